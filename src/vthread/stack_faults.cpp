#include "vthread/stack_faults.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string_view>

#include <fmt/format.h>

#include "base/fork_guard.hpp"
#include "base/terminal.hpp"
#include "vthread/scheduler_core.hpp"
#include "vthread/thread_control.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kSignalStackSize = std::size_t{256} * 1024;  // the program's own crash handler runs on it too

constinit struct sigaction earlier_action{};

template <class... Values>
void print_fault(fmt::format_string<Values...> format, Values&&... values) noexcept {
  std::array<char, 1024> line{};
  const auto written = fmt::format_to_n(line.data(), line.size(), format, std::forward<Values>(values)...);
  write_to_stderr({std::string_view(line.data(), std::min(written.size, line.size()))});
}

std::string_view short_name(const ThreadControl& thread) noexcept {
  return thread.context.name != nullptr ? std::string_view(*thread.context.name).substr(0, 128) : std::string_view();
}

// Returns whether the fault was in the stack of a compact thread.
bool explain_fault(const void* address) noexcept {
  const ThreadControl* running = current_virtual_thread();
  if (running != nullptr && running->stack.slab->is_in_guard(running->stack.slot, address)) {
    print_fault(
        "bobbin: stack overflow in virtual thread #{} {:?}, which has {} KiB; raise ThreadOptions::stack_size\n",
        running->context.id, short_name(*running), size_of(running->stack_size) / 1024);
    return false;
  }
  if (!FrozenFrames::may_have_held(address) || is_forked_child()) return false;
  bool is_found = false;
  SchedulerCore::for_each_thread([&](const ThreadControl& thread) {
    if (!thread.is_compact || thread.registers.saved_registers() == nullptr || !thread.stack.contains(address)) return;
    is_found = true;
    print_fault(
        "bobbin: another thread touched the stack of virtual thread #{} {:?} while it was put away; keep shared "
        "data off that stack, or do not set ThreadOptions::compact\n",
        thread.context.id, short_name(thread));
  });
  return is_found;
}

void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // and not sent with kill
  const bool may_have_thawed = is_fault && explain_fault(info->si_addr);
  if (earlier_action.sa_handler == SIG_IGN && !is_fault) return;
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN ||
      (static_cast<unsigned>(earlier_action.sa_flags) & SA_RESETHAND) != 0) {
    // A fault comes again when its instruction is retried, so a core dump shows the real place.
    sigaction(signal, &earlier_action, nullptr);
    if (!is_fault || may_have_thawed) static_cast<void>(raise(signal));
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

}  // namespace

void report_stack_faults() noexcept {
  static constinit std::atomic<bool> is_installed{false};
  if (is_installed.exchange(true)) return;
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
