#include <bobbin/pool/scheduled_thread_pool.hpp>

#include "base/failure.hpp"
#include "pool/scheduled_core.hpp"

namespace bobbin {

using detail::ScheduledCore;

ScheduledThreadPool::ScheduledThreadPool(ScheduledThreadPoolOptions options)
    : ExecutorService(std::make_shared<ScheduledCore>(std::move(options))) {}

void ScheduledThreadPool::add_job(Job& job, Duration delay, detail::Recurrence recurrence) {
  detail::require(recurrence.kind == detail::Recurrence::Kind::kOnce || recurrence.period > Duration(),
                  "ScheduledThreadPool: the period or delay between runs must be above zero");
  static_cast<ScheduledCore&>(core()).schedule(job, delay, recurrence);
}

void ScheduledThreadPool::set_at_shutdown(AtShutdown delayed_tasks, AtShutdown periodic_tasks) {
  const auto kept = core().shared_from_this();
  static_cast<ScheduledCore&>(*kept).set_at_shutdown(delayed_tasks, periodic_tasks);
}

ScheduledThreadPool scheduled_thread_pool(std::size_t threads) { return ScheduledThreadPool({.threads = threads}); }

}  // namespace bobbin
