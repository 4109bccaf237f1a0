// This guesses from machine code, and stays because the alternatives are worse. Of a thread that is blocked in a system
// call, /proc gives only the stack pointer and the program counter. The unwind tables of code that is built with frame
// pointers, as all of Ubuntu 24.04 and Fedora is, need the frame pointer as well. Without a guess, the stack of a
// blocked thread would end at the first such function. Asking the thread with a signal would fail its call with EINTR,
// and a process cannot ptrace itself. A wrong guess can spoil only a printed stack, and the unwinder tests each.
//
// A frame pointer points at its saved predecessor, which the return address follows. A frame's unused bytes can hold
// stale return addresses. So the search skips as many bytes as the function's prologue reserves, and prefers an address
// that follows a call of this very function to one that follows any call.

#include "diag/stacks/frame_search.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

namespace bobbin::detail {
namespace {

constexpr std::uintptr_t kFrameAlignment = 16;
constexpr std::uintptr_t kBytesToLookFurther = 256;
constexpr std::uintptr_t kIndirectCall = 1;

template <class T>
T decode(const std::uint8_t* bytes) noexcept {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

#ifdef __x86_64__

// The operand of the first `sub $N, %rsp`.
std::uintptr_t bytes_reserved_by(std::uintptr_t function) noexcept {
  const auto code = read_own<std::array<std::uint8_t, 64>>(function);
  if (!code) return 0;
  for (const std::uint8_t* at = code->data(); at + 7 <= code->data() + code->size(); ++at) {
    if (at[0] != 0x48 || at[2] != 0xEC) continue;
    if (at[1] == 0x83) return std::max<std::int8_t>(decode<std::int8_t>(at + 3), 0);
    if (at[1] == 0x81) return std::max(decode<std::int32_t>(at + 3), 0);
  }
  return 0;
}

// What the instruction before `address` calls: a function, kIndirectCall, or nothing.
std::optional<std::uintptr_t> call_before(std::uintptr_t address) noexcept {
  const auto code = read_own<std::array<std::uint8_t, 7>>(address - 7);
  if (!code) return std::nullopt;
  const std::uint8_t* const end = code->data() + code->size();
  if (end[-5] == 0xE8) return address + static_cast<std::uintptr_t>(decode<std::int32_t>(end - 4));
  for (const int length : {2, 3, 4, 6, 7}) {
    if (end[-length] == 0xFF && (end[1 - length] & 0x38U) == 0x10) return kIndirectCall;
  }
  return std::nullopt;
}

#else

// The pair of saved registers may lie anywhere in the frame.
std::uintptr_t bytes_reserved_by(std::uintptr_t /*function*/) noexcept { return 0; }

std::optional<std::uintptr_t> call_before(std::uintptr_t address) noexcept {
  const auto code = read_own<std::array<std::uint8_t, 4>>(address - 4);
  const std::uint32_t instruction = code ? decode<std::uint32_t>(code->data()) : 0;
  if ((instruction & 0xFFFFFC1FU) == 0xD63F0000U) return kIndirectCall;  // blr
  if ((instruction & 0xFC000000U) != 0x94000000U) return std::nullopt;   // bl
  return address - 4 + static_cast<std::uintptr_t>(static_cast<std::int32_t>(instruction << 6U) >> 4);
}

#endif

}  // namespace

std::vector<std::uintptr_t> possible_frame_pointers(const Modules& modules, const StackImage& image,
                                                    const Registers& registers) {
  const std::uintptr_t function = modules.symbol_at(registers.pc - 1).start;
  const std::uintptr_t lowest = registers.sp + bytes_reserved_by(function);
  std::vector<std::uintptr_t> slots;
  for (std::uintptr_t slot = (lowest + kFrameAlignment - 1) & ~(kFrameAlignment - 1);
       slots.empty() || slot <= slots.front() + kBytesToLookFurther; slot += kFrameAlignment) {
    const std::optional<std::uintptr_t> word = image.word_at(slot + sizeof slot);
    if (!word) break;
    const std::uintptr_t address = without_signature(*word);
    const std::optional<std::uintptr_t> callee = modules.at(address) != nullptr ? call_before(address) : std::nullopt;
    if (callee == function) return {slot};
    if (callee) slots.push_back(slot);
  }
  return slots;
}

}  // namespace bobbin::detail
