#include "context/glibc/setxid.hpp"

#include <csignal>
#include <cstdint>

#include "base/fork_guard.hpp"
#include "base/platform_locals.hpp"
#include "base/thread_pointer.hpp"
#include "context/context_kind.hpp"
#include "context/glibc/thread_block.hpp"

namespace bobbin::detail::glibc {
namespace {

constexpr int kSetxidSignal = __SIGRTMIN + 1;

// The kernel's struct sigaction. It takes a raw system call, since glibc's sigaction() refuses this signal.
struct KernelAction {
  void (*handler)(int, siginfo_t*, void*);
  unsigned long flags;
  void* restorer;
  std::uint64_t mask;
};

constinit KernelAction glibcs_action{};

void on_setxid_signal(int signal, siginfo_t* info, void* context) {
  const std::uintptr_t interrupted = read_thread_pointer();
  // In a forked child, the block that forked is the one that glibc knows. A failed self-check leaves this installed.
  const PlatformLocals* locals = uses_pthread_contexts || is_forked_child() ? nullptr : bobbin_platform_locals;
  if (locals != nullptr) write_thread_pointer(locals->thread_pointer);
  glibcs_action.handler(signal, info, context);
  write_thread_pointer(interrupted);
}

}  // namespace

// glibc installs its handler when it starts its first thread, which probe_new_thread() has made it do.
void wrap_setxid_handler() {
  KernelAction action{};
  system_call(SYS_rt_sigaction, kSetxidSignal, nullptr, &action, sizeof action.mask);
  if (action.handler == on_setxid_signal) return;
  expect((action.flags & SA_SIGINFO) != 0, "glibc has no handler for the signal of setuid()");
  glibcs_action = action;
  action.handler = on_setxid_signal;
  expect(system_call(SYS_rt_sigaction, kSetxidSignal, &action, nullptr, sizeof action.mask) == 0,
         "the handler for the signal of setuid() cannot be replaced");
}

}  // namespace bobbin::detail::glibc
