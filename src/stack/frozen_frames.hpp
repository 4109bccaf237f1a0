#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>

#include "stack/stack_pool.hpp"

namespace bobbin::detail {

/// The frames and the block of a suspended context, kept on the heap while its stack has no pages. `live` is the lowest
/// address of the frames.
class FrozenFrames : Immovable {
 public:
  ~FrozenFrames() { discard(); }

  /// Copies the frames and puts the block away. Returns false, having done nothing, if the frames are too many to be
  /// worth it or the block has to stay. Otherwise thaw() must follow before the context runs, and the pages may be
  /// sealed after glibc::await_list_readers().
  [[nodiscard]] bool try_freeze(const Stack& stack, const void* live) noexcept;

  /// Unseals the pages and puts everything back. It waits for as long as there is no memory to do that with.
  void thaw(const Stack& stack, const void* live) const noexcept;

  /// Frees the copy.
  void discard() noexcept { delete[] words_.exchange(nullptr, std::memory_order_relaxed); }

  /// The word that was at `live`, and those above it. Null unless there is a copy.
  [[nodiscard]] const std::uintptr_t* words() const noexcept { return words_.load(std::memory_order_acquire); }

  /// Whether `address` may lie in a stack that is or was frozen. Safe in a signal handler.
  [[nodiscard]] static bool may_have_held(const void* address) noexcept;

 private:
  std::atomic<std::uintptr_t*> words_{nullptr};  // the frames, the number of the block's changes, and those
};

/// Reads or writes between the variables of another context's frames, which both sanitizers would report.
void copy_frame_words(const volatile std::uintptr_t* from, volatile std::uintptr_t* to, std::size_t count) noexcept;

}  // namespace bobbin::detail
