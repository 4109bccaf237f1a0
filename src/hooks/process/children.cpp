// A wait for a child parks where it can: children live long, and a thread blocked in waitpid() could not be stopped.

#include <optional>

#include "base/owned_descriptor.hpp"
#include "hooks/in_place.hpp"
#include "hooks/io/closing.hpp"
#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

// `poll_once` returns 0 while no child has changed state. `exiting` is the child, if only one's exit is waited for.
long await_child(std::optional<pid_t> exiting, FunctionRef<long()> poll_once) {
  if (const long found = poll_once()) return found;
  const OnStop on_stop = on_stop_if_cancellable();
  const auto keep_polling = [&](const auto& wait) -> long {
    for (const SignalWatch signals; !signals.ends_call(Restarts::kWithFlag);) {
      if (wait() == ECANCELED) return -cut_call();
      if (const long found = poll_once()) return found;
    }
    return -EINTR;
  };
  if (const long opened = exiting ? system_call(SYS_pidfd_open, *exiting, 0) : -1; opened >= 0) {
    const OwnedDescriptor child(opened, {});
    if (const std::optional<Descriptor> descriptor = Descriptor::borrow(child.get())) {
      ReadinessWait exit(WaitReason::kChild, 1);
      exit.add(*descriptor, EPOLLIN);
      // A pidfd reports only an exit. But wait() also reports a traced child's stops, whatever its options, and a child
      // can ask to be traced at any time. So this wait polls too, at least once a second.
      using namespace std::chrono_literals;
      return keep_polling([&, start = real_now()] { return exit.wait(next_poll_time(start, 100us, 1s), on_stop); });
    }
  }
  PollBackoff backoff(WaitReason::kChild);
  return keep_polling([&] { return backoff.wait(kNever, on_stop); });
}

std::optional<pid_t> if_only_exit_counts(pid_t child, int options) noexcept {
  return child > 0 && (options & (WSTOPPED | WCONTINUED)) == 0 ? std::optional(child) : std::nullopt;
}

pid_t wait_for_child(Caller caller, pid_t child, int* status, int options, rusage* usage) {
  if (!caller.is_task() || (options & WNOHANG) != 0) return libc::wait4(child, status, options, usage);
  return as_libc_result<pid_t>(await_child(if_only_exit_counts(child, options), [&] {
    return outcome_of([&] { return libc::wait4(child, status, options | WNOHANG, usage); });
  }));
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(pid_t, wait4, pid_t child, int* status, int options, rusage* usage) {
  return wait_for_child(Caller(), child, status, options, usage);
}

pid_t waitpid(pid_t child, int* status, int options) {
  if (!Caller().is_task()) return libc::waitpid(child, status, options);
  return wait_for_child(Caller(), child, status, options, nullptr);
}

pid_t wait(int* status) { return waitpid(-1, status, 0); }

BOBBIN_UNWINDABLE_HOOK(pid_t, wait3, int* status, int options, rusage* usage) {
  return wait_for_child(Caller(), -1, status, options, usage);
}

int waitid(idtype_t type, id_t id, siginfo_t* info, int options) {
  if (!Caller().is_task() || (options & WNOHANG) != 0) return libc::waitid(type, id, info, options);
  siginfo_t unwanted{};
  if (info == nullptr) info = &unwanted;
  const long found = await_child(if_only_exit_counts(type == P_PID ? static_cast<pid_t>(id) : 0, options), [&] {
    return outcome_of([&] { return libc::waitid(type, id, info, options | WNOHANG) == 0 ? info->si_pid : -1; });
  });
  return as_libc_result<int>(std::min(found, 0L));
}

// These wait inside libc, out of the reach of the hooks above.

int system(const char* command) { return call_in_place(Caller(), Blocking::kLong, libc::system, command); }

int pclose(FILE* stream) {
  before_closing(stream);
  return call_in_place(Caller(), Blocking::kLong, libc::pclose, stream);
}

}  // extern "C"
