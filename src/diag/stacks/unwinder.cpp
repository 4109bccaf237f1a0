#include "diag/stacks/unwinder.hpp"

#include <utility>

#include "diag/stacks/frame_search.hpp"

namespace bobbin::detail {
namespace {

using Word = std::optional<std::uintptr_t>;

Word evaluate(const RegisterRule& rule, const StackImage& image, const Registers& registers, Word cfa, Word unchanged) {
  Word value;
  if (rule.base == RegisterRule::Base::kUnchanged) return unchanged;
  if (rule.base == RegisterRule::Base::kSp) value = registers.sp;
  if (rule.base == RegisterRule::Base::kFp) value = registers.fp;
  if (rule.base == RegisterRule::Base::kCfa) value = cfa;
  if (value) *value += rule.offset;
  for (unsigned load = 0; value && load < rule.loads; ++load) value = image.word_at(*value);
  return value;
}

}  // namespace

CallChain Unwinder::unwind(const StackImage& image) {
  CallChain chain;
  chain.reserve(16);
  extend(chain, image, image.registers);
  return chain;
}

bool Unwinder::extend(CallChain& chain, const StackImage& image, Registers registers) {
  while (registers.pc != 0 && chain.size() < kMostFrames) {
    const std::uintptr_t address = registers.is_interrupted ? registers.pc : registers.pc - 1;
    const FrameRule& rule = rule_at(address);
    if (rule.cfa.base == RegisterRule::Base::kFp && !registers.fp)
      return extend_without_frame_pointer(chain, image, registers);
    chain.push_back(address);
    const Word cfa = evaluate(rule.cfa, image, registers, std::nullopt, std::nullopt);
    if (cfa && rule.pc.base == RegisterRule::Base::kUnknown) return true;  // how the ABI marks the outermost frame
    const Word pc = evaluate(rule.pc, image, registers, cfa, registers.link);
    if (!cfa || !pc || *cfa < registers.sp) break;
    // In an epilogue the saved frame pointer may lie below the stack pointer, which means that it has been restored.
    const Word fp = evaluate(rule.fp, image, registers, cfa, registers.fp);
    registers = {
        .pc = without_signature(*pc), .sp = *cfa, .fp = fp ? fp : registers.fp, .is_interrupted = rule.is_signal_frame};
  }
  return false;
}

// A stale return address looks like the real one, but unwinding from it soon fails. So each guess is tried.
bool Unwinder::extend_without_frame_pointer(CallChain& chain, const StackImage& image, Registers registers) {
  const CallChain known = chain;
  chain.push_back(registers.is_interrupted ? registers.pc : registers.pc - 1);
  for (const std::uintptr_t guess : possible_frame_pointers(modules_, image, registers)) {
    CallChain tried = known;
    registers.fp = guess;
    const bool is_whole = extend(tried, image, registers);
    if (is_whole || tried.size() > chain.size()) chain = std::move(tried);
    if (is_whole) return true;
  }
  return false;
}

const FrameRule& Unwinder::rule_at(std::uintptr_t address) {
  const auto [entry, is_new] = rules_.try_emplace(address);
  if (is_new) entry->second = frame_rule_at(modules_, address);
  return entry->second;
}

}  // namespace bobbin::detail
