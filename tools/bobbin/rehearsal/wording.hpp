#pragma once

#include <array>
#include <string>
#include <vector>

#include "rehearsal/report.hpp"

// What the text and the page both say. Names in it are not yet escaped.

namespace bobbin::tool {

struct Fact {
  std::string label;
  std::string value;
};

[[nodiscard]] std::vector<Fact> profile_facts(const Profile& profile, const Demand& demand);

/// The profile's facts, and what was done with it.
[[nodiscard]] std::vector<Fact> setup_facts(const Report& report);
[[nodiscard]] std::vector<Fact> result_facts(const Report& report);

using TableRow = std::array<std::string, 9>;

/// The outline, below a row of headings.
[[nodiscard]] std::vector<TableRow> outline_table(const Report& report);

}  // namespace bobbin::tool
