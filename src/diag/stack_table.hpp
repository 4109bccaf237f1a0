#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "diag/stack_reader.hpp"

namespace bobbin::detail {

/// Numbers the different stacks of a snapshot, so that each is symbolised once. 0 is the empty one.
class StackTable {
 public:
  [[nodiscard]] std::size_t add(const StackImage& image) {
    return numbers_.try_emplace(reader_.unwinder.unwind(image), numbers_.size()).first->second;
  }

  /// By number.
  [[nodiscard]] std::vector<SourceStack> symbolise() {
    std::vector<SourceStack> stacks(numbers_.size());
    for (const auto& [chain, number] : numbers_) stacks[number] = reader_.symboliser.symbolise(chain);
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
  StackReader reader_;
  std::map<CallChain, std::size_t> numbers_{{CallChain(), 0}};
};

}  // namespace bobbin::detail
