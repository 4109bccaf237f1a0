// The pthread functions that take a thread. A virtual one counts as detached, and cannot be cancelled. Unless it runs
// in the fallback, the kernel does not know it. So only the thread itself may change its scheduling, and another may
// signal it only while it has changed its signal mask, as a thread that expects a signal does.
//
// A sanitizer calls some of these before it is ready, so on the way to libc they run nothing that it checks.

#include "hooks/threads/thread_handles.hpp"

#include <array>
#include <cstring>
#include <string_view>

#include "base/fork_guard.hpp"
#include "base/thread_pointer.hpp"
#include "hooks/libc.hpp"
#include "hooks/process/modules.hpp"
#include "hooks/threads/kernel_state.hpp"
#include "task/thread_name.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kNameSize = 16;

struct GivenName {
  Lock lock;
  bool is_set = false;
  std::array<char, kNameSize> text{};
};

constinit thread_local GivenName given_name;

// Every thread has its copy of a variable of the hooks at the same distance from its pthread_t.
template <class T>
[[gnu::always_inline]] inline T& copy_of(pthread_t thread, T& own) noexcept {
  return *reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(&own) + (thread - pthread_self()));
}

[[gnu::always_inline]] inline bool has_thread_block(pthread_t thread) noexcept {
  return !has_sanitizer() && !uses_pthread_contexts && is_virtual_handle(thread) && !is_forked_child();
}

const ThreadControl& control_of(pthread_t thread) noexcept {
  return *static_cast<const ThreadControl*>(copy_of(thread, bobbin_own_context)->parker);
}

// The kernel thread to query in place of `thread`: the caller's own carrier, or else its scheduler's first.
pid_t kernel_id_for(pthread_t thread) noexcept {
  return thread == pthread_self() ? 0 : control_of(thread).scheduler.carriers().front()->own_kernel_id();
}

template <class Call>
int error_of_call(const Call& call) noexcept {
  return static_cast<int>(-std::min(outcome_of(call), 0L));
}

template <class Call>
int only_for_self(pthread_t thread, const Call& call) noexcept {
  return thread == pthread_self() ? error_of_call(call) : ENOTSUP;
}

}  // namespace

bool is_virtual_handle(pthread_t thread) noexcept {
  const ThreadContext* context =
      thread != 0 ? __atomic_load_n(&copy_of(thread, bobbin_own_context), __ATOMIC_ACQUIRE) : nullptr;
  return context != nullptr && context->is_virtual;
}

}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_detach(pthread_t thread) noexcept {
  return is_virtual_handle(thread) ? EINVAL : libc::pthread_detach(thread);
}

int pthread_cancel(pthread_t thread) { return is_virtual_handle(thread) ? ENOTSUP : libc::pthread_cancel(thread); }

BOBBIN_UNWINDABLE_HOOK(int, pthread_kill, pthread_t thread, int signal) {
  if (!has_thread_block(thread) || thread == pthread_self()) return libc::pthread_kill(thread, signal);
  const auto send = [&](pid_t id) { return error_of_call([&] { return tgkill(getpid(), id, signal); }); };
  return signal == 0 ? 0 : copy_of(thread, own_signal_address).with_kernel_id(send);
}

int pthread_sigqueue(pthread_t thread, int signal, const sigval value) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_sigqueue(thread, signal, value);
  const pthread_t carrier = thread - read_thread_pointer() + platform_locals().thread_pointer;
  return thread == pthread_self() ? libc::pthread_sigqueue(carrier, signal, value) : ENOTSUP;
}

int pthread_getattr_np(pthread_t thread, pthread_attr_t* attributes) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_getattr_np(thread, attributes);
  const std::span<std::byte> stack = stack_of(control_of(thread));
  pthread_attr_init(attributes);
  pthread_attr_setdetachstate(attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setguardsize(attributes, Slab::kGuardSize);
  return pthread_attr_setstack(attributes, stack.data(), stack.size());
}

int pthread_getcpuclockid(pthread_t thread, clockid_t* clock) noexcept {
  return has_thread_block(thread) ? ENOENT : libc::pthread_getcpuclockid(thread, clock);
}

int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_setname_np(thread, name);
  const std::size_t length = std::strlen(name);
  if (length >= kNameSize) return ERANGE;
  GivenName& given = copy_of(thread, given_name);
  const LockGuard guard(given.lock);
  std::memcpy(given.text.data(), name, length + 1);
  given.is_set = true;
  return 0;
}

int pthread_getname_np(pthread_t thread, char* name, size_t size) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_getname_np(thread, name, size);
  if (size < kNameSize) return ERANGE;
  GivenName& given = copy_of(thread, given_name);
  const LockGuard guard(given.lock);
  read_name(control_of(thread).context, [&](std::string_view own) {
    const std::string_view text = given.is_set ? given.text.data() : own;
    name[text.copy(name, kNameSize - 1)] = '\0';
  });
  return 0;
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t* cpus) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_getaffinity_np(thread, size, cpus);
  return error_of_call([&] { return sched_getaffinity(kernel_id_for(thread), size, cpus); });
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t* cpus) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_setaffinity_np(thread, size, cpus);
  return only_for_self(thread, [&] { return sched_setaffinity(0, size, cpus); });
}

int pthread_getschedparam(pthread_t thread, int* policy, sched_param* parameters) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_getschedparam(thread, policy, parameters);
  const pid_t kernel_id = kernel_id_for(thread);
  return error_of_call(
      [&] { return (*policy = sched_getscheduler(kernel_id)) < 0 ? -1 : sched_getparam(kernel_id, parameters); });
}

int pthread_setschedparam(pthread_t thread, int policy, const sched_param* parameters) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_setschedparam(thread, policy, parameters);
  return only_for_self(thread, [&] { return sched_setscheduler(0, policy, parameters); });
}

int pthread_setschedprio(pthread_t thread, int priority) noexcept {
  if (!has_thread_block(thread)) return libc::pthread_setschedprio(thread, priority);
  const sched_param parameters{.sched_priority = priority};
  return only_for_self(thread, [&] { return sched_setparam(0, &parameters); });
}

}  // extern "C"
