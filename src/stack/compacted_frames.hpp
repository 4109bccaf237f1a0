#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>

#include "stack/stack_pool.hpp"

namespace bobbin::detail {

/// The heap copy of a suspended context's frames and thread block, which lets its stack give up all its pages. `live`
/// is the lowest address of the frames.
class CompactedFrames : Immovable {
 public:
  ~CompactedFrames() { delete[] words_.load(std::memory_order_relaxed); }

  /// Copies the frames and the block, and destroys the block. Returns false, having done nothing, if the frames are too
  /// large or the block has to stay. Otherwise the pages may be sealed after glibc::await_list_readers(), and restore()
  /// must be called before the context runs.
  [[nodiscard]] bool try_compact(const Stack& stack, const void* live) noexcept;

  /// Unseals the pages and copies everything back. If memory has run out, it retries until there is some.
  void restore(const Stack& stack, const void* live) const noexcept;

  /// Frees the copy.
  void discard() noexcept { delete[] words_.exchange(nullptr, std::memory_order_relaxed); }

  /// The word that was at `live`, and those above it. Null unless there is a copy.
  [[nodiscard]] const std::uintptr_t* words() const noexcept { return words_.load(std::memory_order_acquire); }

  /// Whether `address` may lie in a stack that is or was compacted. Safe in a signal handler.
  [[nodiscard]] static bool may_have_held(const void* address) noexcept;

 private:
  std::atomic<std::uintptr_t*> words_{nullptr};  // the frames, then a count, then that many ThreadBlock::Changes
};

/// A copy that ASan and TSan do not check: they would report any access to another context's frames.
void copy_frame_words(const volatile std::uintptr_t* from, volatile std::uintptr_t* to, std::size_t count) noexcept;

}  // namespace bobbin::detail
