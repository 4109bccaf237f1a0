#pragma once

#include <algorithm>
#include <optional>

#include "quantities.hpp"

namespace bobbin::tool {

enum class OutageMode {
  kHang,  ///< Calls make no progress until it is over.
  kFail,  ///< Calls under way fail when it begins, and new ones at once.
};

struct Outage {
  Nanoseconds begin{};
  Nanoseconds end{};
  OutageMode mode = OutageMode::kHang;
};

struct Call {
  Nanoseconds end{};
  bool fails = false;

  friend bool operator==(const Call&, const Call&) = default;
};

/// What every request waits for, for as long as the profile says.
struct Downstream {
  std::optional<Outage> outage{};
  std::optional<Nanoseconds> timeout{};

  /// How a call ends that begins at `start`, and would take `service` if all were well.
  [[nodiscard]] Call call(Nanoseconds start, Nanoseconds service) const {
    Call outcome{.end = start + service};
    if (outage && start < outage->end && (outcome.end > outage->begin || start == outage->begin)) {
      const Nanoseconds hit = std::max(start, outage->begin);
      outcome = outage->mode == OutageMode::kHang ? Call{outcome.end + (outage->end - hit)} : Call{hit, true};
    }
    return timeout && outcome.end - start > *timeout ? Call{start + *timeout, true} : outcome;
  }
};

}  // namespace bobbin::tool
