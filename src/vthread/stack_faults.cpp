#include "vthread/stack_faults.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>

#include "base/fork_guard.hpp"
#include "base/terminal.hpp"
#include "stack/fault_handler.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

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
bool explain_stack_fault(const void* address) noexcept {
  const ThreadControl* running = current_virtual_thread();
  if (running != nullptr && running->stack.slab->is_in_guard(running->stack.slot, address)) {
    print_fault(
        "bobbin: stack overflow in virtual thread #{} {:?}, which has {} KiB; raise ThreadOptions::stack_size\n",
        running->context.id, short_name(*running), size_of(running->stack_size) / 1024);
    return false;
  }
  if (!CompactedFrames::may_have_held(address) || is_forked_child()) return false;
  bool is_found = false;
  const auto explain_if_owner = [&](const ThreadControl& thread) {
    if (!thread.is_compact || thread.execution.saved_registers() == nullptr) return;
    if (!thread.stack.slab->is_above_guard(thread.stack.slot, address)) return;
    is_found = true;
    print_fault(
        "bobbin: another thread touched the stack of virtual thread #{} {:?} while it was compacted; keep shared "
        "data off that stack and out of its thread-local variables, or do not set ThreadOptions::compact\n",
        thread.context.id, short_name(thread));
  };
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    for (RegistryShard& shard : scheduler.registry().shards()) shard.for_each(explain_if_owner);
  });
  return is_found;
}

}  // namespace

void report_stack_faults() noexcept { handle_faults(explain_stack_fault); }

}  // namespace bobbin::detail
