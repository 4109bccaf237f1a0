#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include <bobbin/http/server.hpp>
#include <bobbin/sync/semaphore.hpp>
#include <bobbin/task/detail/stop_state.hpp>

#include "http/server_counts.hpp"

namespace bobbin::detail {

[[nodiscard]] inline std::ptrdiff_t as_permits(std::size_t limit) noexcept {
  return static_cast<std::ptrdiff_t>(std::min<std::size_t>(limit, Semaphore::max()));
}

/// What the threads of one server share.
struct HttpService {
  /// Runs the handler within its limits, and turns what it throws into a reply. Throws Cancelled only if the calling
  /// task has been asked to stop.
  [[nodiscard]] http::Response handle(const http::Request& request);

  const http::ServerOptions options;  // with `max_connections` filled in
  const http::Handler handler;

  /// Stopped as the shutdown begins.
  StopState draining{};

  /// Whether a shutdown that ran out of time has cost a client its request or its reply.
  std::atomic<bool> has_lost_requests{false};

  /// Whether a new connection has found no slot since one was last freed. Relaxed: a stale value costs one eviction.
  std::atomic<bool> is_full{false};

  alignas(kCacheLine) Semaphore handler_slots{as_permits(options.max_requests)};  // unused without a limit
  ServerCounts counts{};
};

}  // namespace bobbin::detail
