#include "hooks/threads/kernel_state.hpp"

#include <sys/stat.h>

#include <array>
#include <functional>
#include <string_view>

#include "base/system_call.hpp"
#include "hooks/libc.hpp"
#include "hooks/pin.hpp"

namespace bobbin::detail {
namespace {

// For each state that the thread has changed: a bit, and a fingerprint of what it was before.
constinit thread_local std::uint8_t changed_states = 0;
constinit thread_local std::array<std::size_t, 6> original_states{};

template <class T>
std::size_t hash_of(const T& value) noexcept {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&value), sizeof value});
}

// Without /proc a return to the original namespaces cannot be detected, so every fingerprint differs and the pin stays.
std::size_t fingerprint_of_namespaces() noexcept {
  constexpr std::array kFiles{"/proc/thread-self/ns/net",
                              "/proc/thread-self/ns/uts",
                              "/proc/thread-self/ns/ipc",
                              "/proc/thread-self/ns/mnt",
                              "/proc/thread-self/ns/cgroup",
                              "/proc/thread-self/ns/pid_for_children",
                              "/proc/thread-self/ns/time_for_children"};
  static constinit std::atomic<std::size_t> unknowns{0};
  std::array<ino_t, kFiles.size()> inodes{};
  for (std::size_t index = 0; index < kFiles.size(); ++index) {
    if (struct stat status{}; outcome_of([&] { return stat(kFiles[index], &status); }) == 0)
      inodes[index] = status.st_ino;
  }
  return inodes[0] != 0 ? hash_of(inodes) : ++unknowns;
}

std::size_t fingerprint_of(KernelState state) noexcept {
  std::array<std::size_t, 128> words{};  // room for 8,192 CPUs
  switch (state) {
    case KernelState::kSignalMask:
      system_call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, words.data(), sizeof words[0]);
      return words[0];
    case KernelState::kFileUser:
      return static_cast<std::size_t>(system_call(SYS_setfsuid, -1));  // an invalid id changes nothing
    case KernelState::kFileGroup:
      return static_cast<std::size_t>(system_call(SYS_setfsgid, -1));
    case KernelState::kNamespaces:
      return fingerprint_of_namespaces();
    case KernelState::kAffinity:
      system_call(SYS_sched_getaffinity, 0, sizeof words, words.data());
      break;
    case KernelState::kScheduling:
      system_call(SYS_sched_getparam, 0, words.data());
      words[1] = static_cast<std::size_t>(system_call(SYS_sched_getscheduler, 0));
      break;
  }
  return hash_of(words);
}

// The kernel undoes a handler's change of the mask, and the child of a vfork() is a thread of its own.
bool shares_kernel_thread(Caller caller) noexcept {
  return caller.is_virtual_task() && !uses_pthread_contexts && !is_vfork_child();
}

// sched_setaffinity() and the like take a thread's id, or 0 for the caller.
int change_scheduling(Caller caller, pid_t thread, KernelState state, FunctionRef<int()> call) noexcept {
  return thread == 0 || thread == system_call(SYS_gettid) ? change_kernel_state(caller, state, call) : call();
}

}  // namespace

int change_kernel_state(Caller caller, KernelState state, FunctionRef<int()> call) noexcept {
  if (!shares_kernel_thread(caller)) return call();
  const auto index = static_cast<std::size_t>(state);
  const auto bit = static_cast<std::uint8_t>(1U << index);
  if ((changed_states & bit) == 0) {
    pin_in_libc(PinReason::kKernelState);
    original_states[index] = fingerprint_of(state);
    changed_states |= bit;
    if (state == KernelState::kSignalMask) own_signal_address.publish();
  }
  const int result = call();
  if (fingerprint_of(state) == original_states[index]) {
    changed_states ^= bit;
    if (state == KernelState::kSignalMask) own_signal_address.withdraw();
    unpin_in_libc();
  }
  return result;
}

}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_sigmask(int how, const sigset_t* mask, sigset_t* earlier) noexcept {
  const auto call = [&] { return libc::pthread_sigmask(how, mask, earlier); };
  return mask != nullptr ? change_kernel_state(Caller(), KernelState::kSignalMask, call) : call();
}

int sigprocmask(int how, const sigset_t* mask, sigset_t* earlier) noexcept {
  const auto call = [&] { return libc::sigprocmask(how, mask, earlier); };
  return mask != nullptr ? change_kernel_state(Caller(), KernelState::kSignalMask, call) : call();
}

int setfsuid(uid_t user) noexcept {
  return change_kernel_state(Caller(), KernelState::kFileUser, [&] { return libc::setfsuid(user); });
}

int setfsgid(gid_t group) noexcept {
  return change_kernel_state(Caller(), KernelState::kFileGroup, [&] { return libc::setfsgid(group); });
}

int setns(int number, int type) noexcept {
  return change_kernel_state(Caller(), KernelState::kNamespaces, [&] { return libc::setns(number, type); });
}

int unshare(int flags) noexcept {
  const int result = change_kernel_state(Caller(), KernelState::kNamespaces, [&] { return libc::unshare(flags); });
  constexpr int kNoUndo = CLONE_FILES | CLONE_FS | CLONE_NEWNS | CLONE_SYSVSEM;  // so the pin is permanent
  if (result == 0 && (flags & kNoUndo) != 0 && shares_kernel_thread(Caller())) pin_in_libc(PinReason::kKernelState);
  return result;
}

int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t* cpus) noexcept {
  return change_scheduling(Caller(), thread, KernelState::kAffinity,
                           [&] { return libc::sched_setaffinity(thread, size, cpus); });
}

int sched_setscheduler(pid_t thread, int policy, const sched_param* parameters) noexcept {
  return change_scheduling(Caller(), thread, KernelState::kScheduling,
                           [&] { return libc::sched_setscheduler(thread, policy, parameters); });
}

int sched_setparam(pid_t thread, const sched_param* parameters) noexcept {
  return change_scheduling(Caller(), thread, KernelState::kScheduling,
                           [&] { return libc::sched_setparam(thread, parameters); });
}

}  // extern "C"
