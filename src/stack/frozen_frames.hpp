#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "stack/stack_pool.hpp"

namespace bobbin::detail {

/// The frames of a suspended context, kept on the heap while its stack has no pages. `live` is their lowest address.
class FrozenFrames {
 public:
  /// Copies the frames and seals their pages. Does nothing if they are too many to be worth it, or the system refuses.
  void freeze(const Stack& stack, const void* live) noexcept;

  /// Puts them back. They must be frozen.
  void thaw(const Stack& stack, const void* live) noexcept;

  /// The word that was at `live`, and those above it. Null unless they are frozen.
  [[nodiscard]] const std::uintptr_t* words() const noexcept { return words_.get(); }

  /// Whether `address` may lie in a stack that is or was frozen. Safe in a signal handler.
  [[nodiscard]] static bool may_have_held(const void* address) noexcept;

 private:
  std::unique_ptr<std::uintptr_t[]> words_;
};

/// Reads or writes between the variables of another context's frames, which both sanitizers would report.
void copy_frame_words(const volatile std::uintptr_t* from, volatile std::uintptr_t* to, std::size_t count) noexcept;

}  // namespace bobbin::detail
