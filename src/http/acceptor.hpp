#pragma once

#include <bobbin/net/tcp_listener.hpp>
#include <bobbin/pool/executor_service.hpp>
#include <bobbin/sync/semaphore.hpp>

#include "http/service.hpp"

namespace bobbin::detail {

/// Whether connections wait at a listener that another thread may be closing. A closed one counts as readable, so that
/// is checked last.
[[nodiscard]] inline bool has_backlog(const TcpListener& listener) {
  return listener.is_readable() && listener.is_open();
}

/// Gives each of a listener's connections a thread, within `max_connections`. It must outlive those threads.
class Acceptor {
 public:
  Acceptor(HttpService& service, TcpListener& listener);

  /// Accepts until the calling task is asked to stop. Then it starts the drain, takes what is in the backlog, closes
  /// the listener, and shuts `threads` down.
  void run(ExecutorService& threads) noexcept;

 private:
  void accept_until_stopped(ExecutorService& threads);
  void admit_pending(ExecutorService& threads, Duration wait);
  void accept_backlog(ExecutorService& threads);

  HttpService& service_;
  TcpListener& listener_;
  Semaphore slots_;
  Semaphore refusals_;
  TcpStream pending_;             // accepted, and waiting for a slot
  Deadline full_since_ = kNever;  // since when no slot has been free
};

}  // namespace bobbin::detail
