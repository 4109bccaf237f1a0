#pragma once

#include <pthread.h>

#include <csignal>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// Blocks every signal that could be meant for another thread. A thread that is started meanwhile inherits that mask,
/// and so cannot take one before its first instruction. Faults stay unblocked, or they would bypass crash handlers.
class [[nodiscard]] SignalsBlocked : Immovable {
 public:
  SignalsBlocked() noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

  [[nodiscard]] const sigset_t& earlier_mask() const noexcept { return earlier_; }

 private:
  sigset_t earlier_{};
};

}  // namespace bobbin::detail
