#include "base/platform_thread.hpp"

#include <sys/prctl.h>

#include <array>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/errno_keeper.hpp"
#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "base/hooks_link.hpp"
#include "base/sanitizer_check.hpp"
#include "base/signal_mask.hpp"
#include "base/system_call.hpp"
#include "base/system_files.hpp"
#include "base/terminal.hpp"

namespace bobbin::detail {
namespace {

// On a background thread, the signal mask of the program's thread that started it, to pass on to new threads.
constinit thread_local const sigset_t* programs_mask = nullptr;

// If `wanted_mask` is null, the thread keeps the signal mask that it inherits.
std::thread start_thread_with_mask(const std::string& name, const sigset_t* wanted_mask, std::function<void()> body) {
  const ErrnoKeeper keeper;  // a hooked call may fail to start a thread and still succeed
  refuse_foreign_thread_sanitizer();
  throw_if_forked_child();
  watch_for_forks();
  if (bobbin_hooks_check_runtime != nullptr) bobbin_hooks_check_runtime(&forked_child);
  try {
    const std::optional<sigset_t> mask = wanted_mask != nullptr ? std::optional(*wanted_mask) : std::nullopt;
    return std::thread([name, mask, body = std::move(body)] {
      set_kernel_thread_name(name);
      if (mask) pthread_sigmask(SIG_SETMASK, &*mask, nullptr);
      body();
    });
  } catch (const std::system_error& error) {
    throw_no_thread(error.code().value(), name);
  }
}

}  // namespace

// pthread_create() returns EAGAIN for each of these limits, so the message has to name them all.
void throw_no_thread(int error, const std::string& name) {
  throw std::system_error(
      error, std::generic_category(),
      fmt::format("cannot start the thread {} (out of threads or of room for a stack; raise RLIMIT_NPROC with ulimit "
                  "-u, the cgroup's pids.max, kernel.threads-max with sysctl, or RLIMIT_AS with ulimit -v)",
                  in_quotes(name)));
}

std::thread start_platform_thread(const std::string& name, std::function<void()> body) {
  return start_thread_with_mask(name, programs_mask, std::move(body));
}

void start_background_thread(const std::string& name, std::function<void()> body) {
  const SignalsBlocked blocked;
  const sigset_t mask = programs_mask != nullptr ? *programs_mask : blocked.earlier_mask();
  start_thread_with_mask(name, nullptr, [mask, body = std::move(body)] {
    programs_mask = &mask;
    body();
    programs_mask = nullptr;
  }).detach();
}

void set_kernel_thread_name(const std::string& name) noexcept { system_call(SYS_prctl, PR_SET_NAME, name.c_str()); }

std::string kernel_thread_name() {
  std::array<char, 16> name{};
  system_call(SYS_prctl, PR_GET_NAME, name.data());
  return name.data();
}

void await_end_of_kernel_thread(pid_t thread) noexcept {
  constexpr int kYields = 20;
  const long process = system_call(SYS_getpid);
  for (int polls = 0; system_call(SYS_tgkill, process, thread, 0) == 0; polls = std::min(polls + 1, kYields)) {
    polls < kYields ? static_cast<void>(system_call(SYS_sched_yield))
                    : pause_platform_thread(std::chrono::microseconds(20));
  }
}

// The state follows the thread's name, which is in brackets and may hold anything.
std::optional<bool> is_runnable(pid_t thread) {
  const std::string status = read_system_file(fmt::format("/proc/self/task/{}/stat", thread));
  const std::size_t end_of_name = status.rfind(')');
  if (end_of_name == std::string::npos) return std::nullopt;
  return status.compare(end_of_name, 3, ") R") == 0;
}

}  // namespace bobbin::detail
