#pragma once

#include <cstdint>

namespace bobbin::detail {

/// Of all the calls of retry() in the process.
struct RetryCounts {
  std::uint64_t retries = 0;
  std::uint64_t given_up = 0;  // series that ended with a failure
};

[[nodiscard]] RetryCounts count_retries() noexcept;

}  // namespace bobbin::detail
