#include "diag/stacks/frame_rule.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <span>

namespace bobbin::detail {
namespace {

// DWARF's numbers for the registers.
#ifdef __x86_64__
constexpr unsigned kFpNumber = 6;
constexpr unsigned kSpNumber = 7;
#else
constexpr unsigned kFpNumber = 29;
constexpr unsigned kSpNumber = 31;
#endif

RegisterRule from_register(Dwarf_Word number, Dwarf_Word offset) noexcept {
  if (number != kSpNumber && number != kFpNumber) return {};
  return {.base = number == kSpNumber ? RegisterRule::Base::kSp : RegisterRule::Base::kFp, .offset = offset};
}

RegisterRule value_of_expression(std::span<const Dwarf_Op> operations) noexcept {
  RegisterRule rule;
  for (const Dwarf_Op& operation : operations) {
    if (operation.atom == DW_OP_call_frame_cfa) {
      rule = {.base = RegisterRule::Base::kCfa};
    } else if (operation.atom == DW_OP_bregx) {
      rule = from_register(operation.number, operation.number2);
    } else if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31) {
      rule = from_register(operation.atom - DW_OP_breg0, operation.number);
    } else if (operation.atom == DW_OP_plus_uconst && rule.loads == 0) {
      rule.offset += operation.number;
    } else if (operation.atom == DW_OP_deref) {
      ++rule.loads;
    } else {
      return {};
    }
  }
  return rule;
}

RegisterRule rule_for_register(Dwarf_Frame* frame, int number) noexcept {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, number, room.data(), &operations, &count) != 0) return {};
  if (count == 0)
    return {.base = operations == nullptr ? RegisterRule::Base::kUnchanged : RegisterRule::Base::kUnknown};
  if (operations[count - 1].atom == DW_OP_stack_value) return value_of_expression({operations, count - 1});
  RegisterRule location = value_of_expression({operations, count});
  ++location.loads;
  return location;
}

Dwarf_Frame* find_frame(Dwfl_Module* module, std::uintptr_t address) noexcept {
  for (const auto table_of : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    Dwarf_Frame* frame = nullptr;
    Dwarf_CFI* table = table_of(module, &bias);
    if (table != nullptr && dwarf_cfi_addrframe(table, address - bias, &frame) == 0) return frame;
  }
  return nullptr;
}

}  // namespace

FrameRule frame_rule_at(const Modules& modules, std::uintptr_t address) {
  Dwfl_Module* module = modules.at(address);
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(module != nullptr ? find_frame(module, address) : nullptr,
                                                            std::free);
  FrameRule rule;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (frame == nullptr || dwarf_frame_cfa(frame.get(), &operations, &count) != 0) return rule;
  rule.cfa = value_of_expression({operations, count});
  rule.pc = rule_for_register(frame.get(), dwarf_frame_info(frame.get(), nullptr, nullptr, &rule.is_signal_frame));
  rule.fp = rule_for_register(frame.get(), kFpNumber);
  return rule;
}

}  // namespace bobbin::detail
