#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "diag/symboliser.hpp"

namespace bobbin::detail {

/// Numbers the different stacks of a snapshot, so that each is symbolised once. 0 is the empty one.
class StackTable {
 public:
  [[nodiscard]] std::size_t add(const StackImage& image) {
    return numbers_.try_emplace(unwinder_.unwind(image), numbers_.size()).first->second;
  }

  /// By number.
  [[nodiscard]] std::vector<SourceStack> symbolise() {
    std::vector<SourceStack> stacks(numbers_.size());
    for (const auto& [chain, number] : numbers_) stacks[number] = symboliser_.symbolise(chain);
    return stacks;
  }

  /// Whether a thread that waits on a futex does so to lock one of glibc's mutexes.
  [[nodiscard]] bool is_in_pthread_mutex_lock(const StackImage& image) {
    CallChain innermost = unwinder_.unwind(image);
    if (innermost.size() > 2) innermost.erase(innermost.begin() + 2, innermost.end());
    for (const SourceFrame& frame : symboliser_.symbolise(innermost)) {
      if (frame.function.ends_with("pthread_mutex_lock")) return true;
    }
    return false;
  }

 private:
  Modules modules_;
  Unwinder unwinder_{modules_};
  Symboliser symboliser_{modules_};
  std::map<CallChain, std::size_t> numbers_{{CallChain(), 0}};
};

}  // namespace bobbin::detail
