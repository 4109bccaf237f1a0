#pragma once

#include <string>

namespace bobbin {

/// The figures of every executor, scheduler, resource pool, circuit breaker, TLS context and HTTP server, and the
/// counts of retries and events, in Prometheus's text format 0.0.4. Objects of one class that share a name, or have
/// none, are added up. It does not park, and works while every carrier is stuck. Throws Error in a forked child that
/// cannot use bobbin. Thread-safe.
[[nodiscard]] std::string metrics_text();

}  // namespace bobbin
