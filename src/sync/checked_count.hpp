#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace bobbin::detail {

/// Throws std::invalid_argument, naming `what`, if `count` is below `least`.
inline std::uint64_t checked_count(std::ptrdiff_t count, const char* what, std::ptrdiff_t least = 0) {
  if (count < least) [[unlikely]] {
    throw std::invalid_argument(std::string(what) + " must be at least " + std::to_string(least) + ", not " +
                                std::to_string(count));
  }
  return static_cast<std::uint64_t>(count);
}

}  // namespace bobbin::detail
