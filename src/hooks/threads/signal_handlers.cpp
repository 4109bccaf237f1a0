// A handler may interrupt the runtime anywhere, so the hooks that it calls must know that they are in one. Each handler
// is therefore installed behind one of ours, which the program never sees.

#include <array>
#include <atomic>
#include <utility>

#include "hooks/caller.hpp"
#include "hooks/libc.hpp"
#include "hooks/pin.hpp"
#include "hooks/threads/signal_watch.hpp"
#include "vthread/scheduler/thread_life.hpp"

namespace bobbin::detail {
namespace {

using Action = void (*)(int, siginfo_t*, void*);

// Two tables, so that a signal that arrives during a change finds a handler of the shape that it was installed with.
constinit std::array<std::atomic<sighandler_t>, NSIG> plain_handlers{};
constinit std::array<std::atomic<Action>, NSIG> actions{};

class [[nodiscard]] HandlerScope : Immovable {
 public:
  ~HandlerScope() { is_in_handler = was_in_handler_; }

 private:
  bool was_in_handler_ = std::exchange(is_in_handler, true);
  LibcPin pin_{PinReason::kSignalHandler};
};

void run_plain_handler(int number) {
  const HandlerScope in_handler;
  note_signal(number);
  plain_handlers[number].load()(number);
}

void run_action(int number, siginfo_t* info, void* context) {
  const HandlerScope in_handler;
  if (number != kSampleSignal || info->si_code != SI_TIMER) note_signal(number);  // a dump interrupts no call
  actions[number].load()(number, info, context);
}

/// Translates between the program's handlers for one signal and ours, for one change of them.
class HandlerWrapper {
 public:
  explicit HandlerWrapper(int number) noexcept
      : number_(number), earlier_handler_(plain_handlers[number].load()), earlier_action_(actions[number].load()) {}

  void wrap(struct sigaction& action) const noexcept {
    if (!is_programs(action.sa_handler) || action.sa_sigaction == run_action) return;
    if ((action.sa_flags & SA_SIGINFO) != 0) {
      actions[number_] = std::exchange(action.sa_sigaction, run_action);
    } else {
      plain_handlers[number_] = std::exchange(action.sa_handler, run_plain_handler);
    }
  }

  void unwrap(struct sigaction& action) const noexcept {
    if (action.sa_handler == run_plain_handler) action.sa_handler = earlier_handler_;
    if (action.sa_sigaction == run_action) action.sa_sigaction = earlier_action_;
  }

 private:
  // sigset() and the like are not hooked, and may have shown the program one of ours.
  static bool is_programs(sighandler_t handler) noexcept {
    return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_ERR && handler != run_plain_handler;
  }

  int number_;
  sighandler_t earlier_handler_;
  Action earlier_action_;
};

constexpr bool is_signal(int number) noexcept { return number > 0 && number < NSIG; }

template <class Signal>
sighandler_t install(Signal& signal, int number, sighandler_t handler) noexcept {
  if (!is_signal(number)) return signal(number, handler);
  const HandlerWrapper wrapper(number);
  struct sigaction action{};
  action.sa_handler = handler;
  wrapper.wrap(action);
  action.sa_handler = signal(number, action.sa_handler);
  wrapper.unwrap(action);
  return action.sa_handler;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int sigaction(int number, const struct sigaction* wanted, struct sigaction* earlier) noexcept {
  if (!is_signal(number)) return libc::sigaction(number, wanted, earlier);
  const HandlerWrapper wrapper(number);
  struct sigaction action{};
  if (wanted != nullptr) wrapper.wrap(action = *wanted);
  const int result = libc::sigaction(number, wanted != nullptr ? &action : nullptr, earlier);
  if (result == 0 && earlier != nullptr) wrapper.unwrap(*earlier);
  return result;
}

sighandler_t signal(int number, sighandler_t handler) noexcept { return install(libc::signal, number, handler); }

sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
  return install(libc::sysv_signal, number, handler);
}

// What signal() becomes in strict C.
[[gnu::alias("sysv_signal")]] decltype(sysv_signal) __sysv_signal;

}  // extern "C"
