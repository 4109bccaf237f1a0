#include "stack/fault_handler.hpp"

#include <atomic>
#include <csignal>

#include "stack/frame_walk.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kSignalStackSize = std::size_t{256} * 1024;  // the program's own crash handler runs on it too

constinit struct sigaction earlier_action{};
constinit FaultExplainer explain_fault = nullptr;

void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // and not sent with kill
  if (is_fault) abandon_frame_walk();
  const bool may_succeed = is_fault && explain_fault(info->si_addr);
  if (earlier_action.sa_handler == SIG_IGN && !is_fault) return;
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN ||
      (static_cast<unsigned>(earlier_action.sa_flags) & SA_RESETHAND) != 0) {
    // A fault recurs when its instruction is retried, so a core dump shows the faulting code and not this handler.
    sigaction(signal, &earlier_action, nullptr);
    if (!is_fault || may_succeed) static_cast<void>(raise(signal));
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

}  // namespace

void handle_faults(FaultExplainer explain) noexcept {
  static constinit std::atomic<bool> is_installed{false};
  if (is_installed.exchange(true)) return;
  explain_fault = explain;
  sigaction(SIGSEGV, nullptr, &earlier_action);
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_mask = earlier_action.sa_mask;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (earlier_action.sa_flags & SA_NODEFER);
  sigaction(SIGSEGV, &action, nullptr);
}

SignalStack::SignalStack() : memory_(std::make_unique_for_overwrite<std::byte[]>(kSignalStackSize)) {}

void SignalStack::install() noexcept {
  stack_t present{};
  if (sigaltstack(nullptr, &present) != 0 || (present.ss_flags & SS_DISABLE) == 0) return;
  const stack_t stack{.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = kSignalStackSize};
  is_installed_ = sigaltstack(&stack, nullptr) == 0;
}

void SignalStack::uninstall() const noexcept {
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (is_installed_) sigaltstack(&none, nullptr);
}

}  // namespace bobbin::detail
