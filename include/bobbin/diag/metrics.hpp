#pragma once

#include <string>

namespace bobbin {

/// The figures of every executor and scheduler, and the counts of events, in Prometheus's text format 0.0.4. Those that
/// share a name are added up, as are the unnamed executors of each class. It neither parks nor needs a carrier to be
/// moving. Throws Error in a forked child that cannot use bobbin. Thread-safe.
[[nodiscard]] std::string metrics_text();

}  // namespace bobbin
