#pragma once

#include <optional>

#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// What set_pinned_threshold() was last given.
[[nodiscard]] std::optional<Duration> chosen_pinned_threshold() noexcept;

}  // namespace bobbin::detail
