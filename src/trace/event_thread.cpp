#include "trace/event_thread.hpp"

#include <atomic>
#include <exception>
#include <utility>
#include <vector>

#include <bobbin/base/detail/lock.hpp>

#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "base/never_destroyed.hpp"
#include "base/platform_thread.hpp"

namespace bobbin::detail {
namespace {

using Reports = std::vector<std::function<void()>>;

constexpr std::size_t kMostQueuedReports = 1024;

constinit Lock reports_lock;
constinit NeverDestroyed<Reports> queued_reports BOBBIN_GUARDED_BY(reports_lock);
constinit std::atomic<std::uint32_t> has_reports{0};  // a futex, written under the lock
constinit bool event_thread_runs BOBBIN_GUARDED_BY(reports_lock) = false;

Reports take_reports() noexcept {
  futex_wait(has_reports, 0);
  const LockGuard guard(reports_lock);
  has_reports.store(0, std::memory_order_relaxed);
  return std::exchange(*queued_reports, {});
}

[[noreturn]] void run_reports() noexcept {
  for (;;) {
    for (std::function<void()>& report : take_reports()) {
      try {
        std::exchange(report, nullptr)();
      } catch (const std::bad_alloc&) {
        // Only this report is lost.
      }
    }
  }
}

}  // namespace

void prepare_event_thread() noexcept try {
  if (is_forked_child()) return;
  const LockGuard guard(reports_lock);
  if (!event_thread_runs) start_background_thread("bobbin-events", run_reports);
  event_thread_runs = true;
} catch (const std::exception&) {
  // Reports wait until a later call succeeds.
}

bool report_later(std::function<void()> report) noexcept try {
  if (is_forked_child()) return false;
  prepare_event_thread();
  const LockGuard guard(reports_lock);
  if (queued_reports->size() == kMostQueuedReports) return false;
  queued_reports->push_back(std::move(report));
  has_reports.store(1, std::memory_order_relaxed);
  futex_wake(has_reports);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace bobbin::detail
