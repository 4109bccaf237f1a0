#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rehearsal/report.hpp"

namespace bobbin::tool {

/// One line of a plot. It has a gap where `value` gives none.
struct Series {
  std::string_view name;
  std::optional<double> (*value)(const Tally& interval);
};

/// An HTML figure of up to three series over the report's timeline, with the outage shaded. Its words are not escaped.
/// The page's style sheet colours the classes line0 to line2, grid and outage.
[[nodiscard]] std::string draw_plot(const Report& report, std::string_view title, const std::vector<Series>& lines);

}  // namespace bobbin::tool
