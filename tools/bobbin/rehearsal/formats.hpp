#pragma once

#include <string>

#include "rehearsal/report.hpp"

// In every format, a name from a file or a flag stays text, whatever bytes it holds.

namespace bobbin::tool {

[[nodiscard]] std::string profile_as_text(const Profile& profile, const Demand& demand);
[[nodiscard]] std::string profile_as_json(const Profile& profile, const Demand& demand);

[[nodiscard]] std::string report_as_text(const Report& report);
[[nodiscard]] std::string report_as_json(const Report& report);

/// A page that has no script and loads nothing.
[[nodiscard]] std::string report_as_html(const Report& report);

}  // namespace bobbin::tool
