#include "diag/control/control.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <thread>

#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"
#include "base/fork_guard.hpp"
#include "base/platform_thread.hpp"
#include "base/settings.hpp"
#include "base/signal_mask.hpp"
#include "base/terminal.hpp"
#include "diag/control/control_address.hpp"
#include "diag/control/control_server.hpp"
#include "diag/control/requests.hpp"
#include "diag/fork_gate.hpp"
#include "diag/profile/profile_leases.hpp"
#include "task/thread_context.hpp"
#include "trace/platform_threads.hpp"

// Null unless the program has LeakSanitizer, whether or not bobbin was built with it.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming, readability-redundant-declaration)
extern "C" [[gnu::weak]] void __lsan_disable();

namespace bobbin::detail {
namespace {

constinit Lock control_lock;
constinit std::atomic<bool> has_tried_control{false};
constinit std::atomic<ControlListener*> process_listener{nullptr};  // never destroyed

void remove_socket_at_exit() {
  if (const ControlListener* listener = process_listener.load()) listener->remove_file();
}

// A forked child that kept the socket open would make it look alive after the parent's death. A child that can use
// bobbin opens its own.
void leave_socket_to_parent() {
  if (ControlListener* listener = process_listener.load()) listener->abandon();
  has_tried_control.store(false);
}

// Answering takes the runtime's locks, which a forked child must not inherit locked. So fork() waits meanwhile.
std::string answer_between_forks(std::string_view request) {
  const ForksHeldBack held_back;
  return answer_request(request);
}

Deadline take_samples_between_forks() {
  if (const Deadline time = real_now(); next_step_of_profiles() <= time) {
    const ForksHeldBack held_back;
    advance_profiles(time);
  }
  return next_step_of_profiles();
}

void serve_control_socket(const ControlListener* listener) noexcept {
  set_kernel_thread_name("bobbin-control");
  if (__lsan_disable != nullptr) __lsan_disable();  // or a forked child would report this thread's memory as leaked
  try {
    listener->sweep_folder();
  } catch (const std::exception&) {
    // The next process to start sweeps again.
  }
  ControlServer(*listener, answer_between_forks, {}, take_samples_between_forks).run();
  advance_profiles(kNever);  // expires every profile
}

// Not start_background_thread(), which would bar children forked later from using bobbin. They do not need this thread.
void open_control_socket() BOBBIN_REQUIRES(control_lock) {
  auto listener = std::make_unique<ControlListener>(control_path(geteuid(), getpid()));
  {
    const SignalsBlocked blocked;
    std::thread(serve_control_socket, listener.get()).detach();
  }
  const ControlListener* parents = process_listener.exchange(listener.release());
  if (parents == nullptr) {
    static_cast<void>(std::atexit(remove_socket_at_exit));
    ForksHeldBack::register_fork_handlers();
    pthread_atfork(nullptr, nullptr, leave_socket_to_parent);
  }
  delete parents;
}

}  // namespace

void start_control_socket() {
  if (has_tried_control.load(std::memory_order_acquire) || is_forked_child()) return;
  const ControlSocket setting = control_setting();
  static_cast<void>(control_dir_setting());
  if (const ThreadContext& context = current_context(); !context.is_virtual) {
    register_platform_thread(context.id, static_cast<const void*>(&context.stop));
  }
  const LockGuard guard(control_lock);
  try {
    if (setting != ControlSocket::kOff && !has_tried_control.load()) open_control_socket();
  } catch (const std::exception& error) {
    if (setting == ControlSocket::kOn) write_to_stderr({"bobbin: no control socket: ", error.what(), "\n"});
  }
  has_tried_control.store(true, std::memory_order_release);
}

}  // namespace bobbin::detail
