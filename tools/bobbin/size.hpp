#pragma once

#include <optional>
#include <string>

namespace bobbin::tool {

/// The flags of `bobbin size`, as typed.
struct SizeOptions {
  std::optional<std::string> rate{};
  std::optional<std::string> latency{};
  std::optional<std::string> workers{};
  std::optional<std::string> cores{};
  std::optional<std::string> wait{};
};

/// Prints the third of rate, latency and workers, or the threads that keep the cores busy. Given all three, it checks
/// that the workers are enough. Throws std::invalid_argument for flags that ask no such question.
int run_size(const SizeOptions& options);

}  // namespace bobbin::tool
