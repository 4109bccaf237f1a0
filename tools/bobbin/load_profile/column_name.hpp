#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "quantities.hpp"

namespace bobbin::tool {

enum class ColumnRole { kTime, kDuration };

/// `name` in lower case and without punctuation, so that "Start Time" and "start_time" compare equal.
[[nodiscard]] std::string column_key(std::string_view name);

/// Whether `name`, with or without a unit after it, is a usual one for `role`.
[[nodiscard]] bool is_usual_name(std::string_view name, ColumnRole role);

/// The unit at the end of a name such as "took_ms", "DurationMs" or "Latency (s)".
[[nodiscard]] std::optional<Nanoseconds> unit_in_name(std::string_view name);

}  // namespace bobbin::tool
