#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "rehearsal/tally.hpp"

namespace bobbin::tool {

/// One goal, and how the rehearsal did.
struct Check {
  std::string name;
  bool passes;
  std::string finding;
};

/// What every format shows. It borrows its inputs.
struct Report {
  const Profile& profile;
  const Demand& demand;
  const Plan& plan;
  Tally total{};
  std::vector<Tally> timeline{};  ///< Fine enough for a plot.
  std::vector<Tally> outline{};   ///< Short enough for a table.
  Nanoseconds p99_lateness{};     ///< Of the replay, in handing over requests.
  double stretch = 0;             ///< The share by which requests held their threads for longer than they should.
  std::vector<Check> checks{};
  std::vector<std::string> notes{};

  [[nodiscard]] bool passes() const { return std::ranges::all_of(checks, &Check::passes); }
};

[[nodiscard]] Report make_report(const Profile& profile, const Demand& demand, const Plan& plan,
                                 const Recording& recording);

}  // namespace bobbin::tool
