#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "diag/stacks/stack_reader.hpp"

namespace bobbin::detail {

/// Numbers the different stacks of a snapshot or a profile, so that each is symbolised once. 0 is the empty one.
class StackTable {
 public:
  /// Once it has `room` stacks, any other gets the number 0.
  explicit StackTable(std::size_t room = SIZE_MAX) : room_(room) {}

  [[nodiscard]] std::size_t add(const StackImage& image) {
    CallChain chain = reader_.unwinder.unwind(image);
    if (is_full() && !numbers_.contains(chain)) return 0;
    const auto [entry, is_new] = numbers_.try_emplace(std::move(chain), numbers_.size());
    if (is_new) chains_.push_back(&entry->first);
    return entry->second;
  }

  [[nodiscard]] bool is_full() const noexcept { return numbers_.size() >= room_; }

  [[nodiscard]] SourceStack symbolise(std::size_t number) { return reader_.symboliser.symbolise(*chains_[number]); }

  /// By number.
  [[nodiscard]] std::vector<SourceStack> symbolise() {
    std::vector<SourceStack> stacks(numbers_.size());
    for (std::size_t number = 0; number < stacks.size(); ++number) stacks[number] = symbolise(number);
    return stacks;
  }

  /// Whether a thread that waits on a futex does so to lock one of glibc's mutexes.
  [[nodiscard]] bool is_in_pthread_mutex_lock(const StackImage& image) {
    CallChain innermost = reader_.unwinder.unwind(image);
    if (innermost.size() > 2) innermost.erase(innermost.begin() + 2, innermost.end());
    for (const SourceFrame& frame : reader_.symboliser.symbolise(innermost)) {
      if (frame.function.ends_with("pthread_mutex_lock")) return true;
    }
    return false;
  }

 private:
  std::size_t room_;
  StackReader reader_;
  std::map<CallChain, std::size_t> numbers_{{CallChain(), 0}};
  std::vector<const CallChain*> chains_{&numbers_.begin()->first};  // by number
};

}  // namespace bobbin::detail
