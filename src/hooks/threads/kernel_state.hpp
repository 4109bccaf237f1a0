#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>

#include <bobbin/base/detail/function_ref.hpp>

#include "base/system_call.hpp"
#include "hooks/caller.hpp"

// Some state belongs to the kernel's thread, which virtual threads share. One that changes any is pinned until it has
// put it back, so that it keeps the change and no other thread sees it. If it ends first, its carrier's thread is
// replaced.

namespace bobbin::detail {

enum class KernelState : std::uint8_t { kSignalMask, kFileUser, kFileGroup, kNamespaces, kAffinity, kScheduling };

/// Where another thread can send a virtual one a signal: to its carrier, while a change of its mask keeps it there.
class SignalAddress {
 public:
  /// Returns `send(id)`, an error number, for the id of the kernel's thread; or ENOTSUP. Safe in a signal handler.
  template <class Send>
  int with_kernel_id(const Send& send) noexcept {
    ++senders_;
    const pid_t id = kernel_id_.load();
    const int error = id != 0 ? send(id) : ENOTSUP;
    --senders_;
    return error;
  }

  // For the thread itself.
  void publish() noexcept { kernel_id_.store(static_cast<pid_t>(system_call(SYS_gettid))); }

  void withdraw() noexcept {
    kernel_id_.store(0);
    while (senders_.load() != 0) system_call(SYS_sched_yield);
  }

 private:
  std::atomic<pid_t> kernel_id_{0};
  std::atomic<std::uint32_t> senders_{0};
};

inline constinit thread_local SignalAddress own_signal_address;

/// Returns `call()`, with its errno, which may change `state` for the calling thread.
int change_kernel_state(Caller caller, KernelState state, FunctionRef<int()> call) noexcept;

}  // namespace bobbin::detail
