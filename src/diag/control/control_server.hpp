#pragma once

#include <functional>
#include <list>

#include "diag/control/control_connection.hpp"
#include "diag/control/control_listener.hpp"

namespace bobbin::detail {

/// Serves the clients of a control socket side by side, on one platform thread that needs nothing of the runtime.
/// Requests are answered one at a time.
class ControlServer {
 public:
  /// Runs the background work that is due, such as sampling for a profile, and returns when more will be.
  using Background = std::function<Deadline()>;

  ControlServer(const ControlListener& listener, Responder respond, ControlLimits limits = {},
                Background background = {});

  /// Returns once the listener has been shut down or closed. With no client and no work, it never wakes.
  void run() noexcept;

 private:
  [[nodiscard]] bool serve_once();
  void accept_client();
  void drop_excess_clients() noexcept;

  const ControlListener& listener_;
  Responder respond_;
  ControlLimits limits_;
  Background background_;
  std::list<ControlConnection> clients_;  // the oldest first
  Deadline next_accept_;                  // in the future after accept() lacked descriptors or memory
};

}  // namespace bobbin::detail
