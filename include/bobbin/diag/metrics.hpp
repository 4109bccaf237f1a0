#pragma once

#include <string>

namespace bobbin {

/// The figures of every executor, scheduler, resource pool, circuit breaker, TLS context and HTTP server, and the
/// counts of retries and events, in Prometheus's text format 0.0.4. Those of one class that share a name, or have none,
/// are added up. It neither parks nor needs a carrier to be moving. Throws Error in a forked child that cannot use
/// bobbin. Thread-safe.
[[nodiscard]] std::string metrics_text();

}  // namespace bobbin
