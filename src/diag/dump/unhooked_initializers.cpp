// A thread that is blocked in __cxa_guard_acquire() waits for another that is in the same function of the program, and
// has got past that call. A thread that is blocked in call_once() waits for another that is inside a call_once() and
// has the flag's address on its stack, where glibc keeps it for cancellation. Other threads can match too, as in two
// instances of a template. The true owner always matches, so an owner is named only if exactly one thread does.

#include <algorithm>
#include <map>
#include <span>
#include <string_view>

#include "diag/dump/snapshot_steps.hpp"

namespace bobbin::detail {
namespace {

using Candidates = std::vector<const ThreadSnapshot*>;

bool is_guard_call(const SourceFrame& frame) noexcept { return frame.function == "__cxa_guard_acquire"; }

bool is_once_call(const SourceFrame& frame) noexcept {
  return frame.is_in_runtime && frame.function.find("_once") != std::string::npos;
}

// Skips the library frames through which the thread blocked.
SourceStack::const_iterator first_frame_of_program(const SourceStack& stack) noexcept {
  return std::ranges::find(stack, false, &SourceFrame::is_in_runtime);
}

// Without debug information, a function that has been inlined in two callers has two names.
Candidates inside_function(const Snapshot& snapshot, const SourceFrame& function) {
  Candidates in_function;
  Candidates on_line;
  if (function.place.find(':') == std::string::npos) return in_function;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    const SourceStack& stack = snapshot.stacks[thread.stack];
    const auto guard = std::ranges::find_if(stack, is_guard_call);
    const std::span outer(stack.end() - guard >= 2 ? guard + 2 : stack.begin(), stack.end());
    if (std::ranges::count(outer, function.function, &SourceFrame::function) != 0) in_function.push_back(&thread);
    if (std::ranges::count(outer, function.place, &SourceFrame::place) != 0) on_line.push_back(&thread);
  }
  return in_function.size() > 1 ? on_line : in_function;
}

Candidates inside_once(const Snapshot& snapshot, std::uintptr_t flag) {
  Candidates candidates;
  std::vector<std::uintptr_t> words(kLargestImage / sizeof flag);
  for (const ThreadSnapshot& thread : snapshot.threads) {
    const SourceStack& stack = snapshot.stacks[thread.stack];
    if (thread.futex_word == flag || std::ranges::none_of(stack, is_once_call)) continue;
    const std::size_t bytes = read_own_memory(thread.stack_pointer, std::as_writable_bytes(std::span(words)));
    if (std::ranges::count(std::span(words).first(bytes / sizeof flag), flag) != 0) candidates.push_back(&thread);
  }
  return candidates;
}

// A thread that waits for `guard` also matches if it is inside another initializer. It is named only if no other does.
std::uint64_t sole_owner(Candidates candidates, std::uintptr_t guard) {
  if (candidates.size() > 1)
    std::erase_if(candidates, [&](const ThreadSnapshot* one) { return one->futex_word == guard; });
  return candidates.size() == 1 ? candidates.front()->id : 0;
}

}  // namespace

void find_initializers_in_stacks(Snapshot& snapshot) {
  std::map<std::uintptr_t, std::uint64_t> owners;
  for (ThreadSnapshot& thread : snapshot.threads) {
    if (thread.state != ThreadState::kBlocked || thread.futex_word == 0 || thread.wait.object != nullptr) continue;
    const SourceStack& stack = snapshot.stacks[thread.stack];
    const auto program = first_frame_of_program(stack);
    const auto guard = std::find_if(stack.begin(), program, is_guard_call);
    const bool is_static = stack.end() - guard >= 2 && guard != program;
    if (!is_static && std::none_of(stack.begin(), program, is_once_call)) continue;
    const auto [owner, is_new] = owners.try_emplace(thread.futex_word);
    if (is_new) {
      owner->second =
          sole_owner(is_static ? inside_function(snapshot, guard[1]) : inside_once(snapshot, thread.futex_word),
                     thread.futex_word);
    }
    thread.wait = {.reason = WaitReason::kInitializer, .object = reinterpret_cast<const void*>(thread.futex_word)};
    thread.owner = owner->second;
  }
}

}  // namespace bobbin::detail
