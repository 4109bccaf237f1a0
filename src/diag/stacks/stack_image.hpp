#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace bobbin::detail {

/// Frames beyond this many bytes from the stack pointer are not shown.
inline constexpr std::size_t kLargestImage = std::size_t{256} * 1024;

/// What an unwinder needs of a thread's registers.
struct Registers {
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::optional<std::uintptr_t> fp{};
  std::optional<std::uintptr_t> link{};  // AArch64 only
  bool is_interrupted = false;           // `pc` is the instruction to run, and not one that follows a call
};

/// A copy of a stack from its pointer upwards, so that nothing changes or vanishes while it is unwound.
struct StackImage {
  Registers registers;
  std::vector<std::uintptr_t> words;

  /// Nothing if `address` is outside the copy.
  [[nodiscard]] std::optional<std::uintptr_t> word_at(std::uintptr_t address) const noexcept {
    const std::uintptr_t index = (address - registers.sp) / sizeof(std::uintptr_t);
    return index < words.size() ? std::optional(words[index]) : std::nullopt;
  }
};

/// Room for a signal handler to copy its own thread's stack. Only the pages that it fills cost memory.
class InterruptedStack {
 public:
  void copy(const Registers& registers) noexcept;

  [[nodiscard]] StackImage image() const { return {registers_, {words_->data(), words_->data() + word_count_}}; }

 private:
  using Words = std::array<std::uintptr_t, kLargestImage / sizeof(std::uintptr_t)>;

  std::unique_ptr<Words> words_ = std::make_unique_for_overwrite<Words>();
  std::size_t word_count_ = 0;
  Registers registers_;
};

/// The registers at the point that a signal interrupted.
[[nodiscard]] Registers registers_in(const ucontext_t& context) noexcept;

/// Removes what AArch64's pointer authentication puts in the high bits of a saved return address.
[[nodiscard]] std::uintptr_t without_signature(std::uintptr_t return_address) noexcept;

/// Copies a suspended context, whose SavedRegisters are at `saved` on `stack`. If the context runs meanwhile the image
/// is wrong, but nothing outside `stack` is read. `compacted` is the heap copy of a compacted stack, or null.
[[nodiscard]] StackImage copy_suspended_stack(const void* saved, std::span<const std::byte> stack,
                                              const std::uintptr_t* compacted);

/// Copies this process's memory through the kernel, so any address will do. Returns how many bytes could be read, at
/// most kLargestImage. Safe in a signal handler.
[[nodiscard]] std::size_t read_own_memory(std::uintptr_t address, std::span<std::byte> into) noexcept;

template <class T>
[[nodiscard]] std::optional<T> read_own(std::uintptr_t address) noexcept {
  T value{};
  if (read_own_memory(address, std::as_writable_bytes(std::span(&value, 1))) != sizeof value) return std::nullopt;
  return value;
}

}  // namespace bobbin::detail
