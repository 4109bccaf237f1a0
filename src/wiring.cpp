// Every call that goes up the layers.

#include <exception>
#include <utility>

#include <bobbin/pool/work_stealing_pool.hpp>

#include "base/fork_guard.hpp"
#include "diag/control/control.hpp"
#include "diag/dump/deadlocks.hpp"
#include "diag/dump/dump_thread.hpp"
#include "diag/dump/quiescence.hpp"
#include "diag/events/exit_recording.hpp"
#include "diag/events/stall_reports.hpp"
#include "diag/events/wait_reporter.hpp"
#include "offload/blocking_pool.hpp"
#include "park/wait_queue.hpp"
#include "timer/upcalls.hpp"
#include "trace/upcalls.hpp"

namespace bobbin::detail {

void run_follow_up(Work& follow_up) noexcept {
  try {
    timeout_pool().post(follow_up);
  } catch (const std::exception&) {
    // Queueing succeeds whenever the helper thread runs, so a stage never runs on the helper and delays other timers.
    if (is_forked_child() || !timeout_pool().try_queue(follow_up)) follow_up.run();
  }
}

Executor default_executor() { return common_pool(); }

void await_armed_timers(const std::atomic<std::uint32_t>& count, std::uint32_t seen) {
  in_time(wait_in_queue({.reason = WaitReason::kManualClock, .object = &count}, [&] { return count.load() == seen; }));
}

void notify_timer_armed(const std::atomic<std::uint32_t>& count) noexcept { wake_all(&count); }

void settle_process() { await_quiescence(); }

void start_diagnostics() {
  record_until_exit();
  start_control_socket();
}

void start_wait_reports() { start_wait_reporter(); }

bool all_wait_for_caller(const std::vector<std::uint64_t>& threads) {
  bool all_do = false;
  run_on_dump_thread(
      [&, caller = current_context().id] { all_do = all_need(take_snapshot_without_stacks(), threads, caller); });
  return all_do;
}

void report_stall(Stall stall, TracePinned tracing) { report_with_stack(std::move(stall), tracing); }

}  // namespace bobbin::detail
