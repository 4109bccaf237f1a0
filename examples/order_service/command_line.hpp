#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace shop {

/// `--name NUMBER`. What `value` holds beforehand is the default.
struct Flag {
  std::string_view name;
  std::uint64_t* value;
  std::uint64_t largest;
  std::string_view meaning;
};

/// A program's main(): fills in `flags`, raises the limit on descriptors as far as it may, and runs `body`.
/// Returns the exit status: 2 for bad arguments, and 1 if `body` throws.
[[nodiscard]] int run_program(std::span<char*> arguments, const std::vector<Flag>& flags,
                              const std::function<void()>& body);

}  // namespace shop
