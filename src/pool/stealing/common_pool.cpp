#include <algorithm>

#include <bobbin/base/limits.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

#include "base/singleton.hpp"
#include "park/event_count.hpp"
#include "pool/stealing/stealing_core.hpp"
#include "task/report_event.hpp"
#include "trace/event_thread.hpp"
#include "trace/publish.hpp"
#include "trace/recorder.hpp"

namespace bobbin {
namespace detail {
namespace {

class CommonCore final : public StealingCore {
 public:
  CommonCore()
      : StealingCore({.name = "common", .parallelism = std::max<std::size_t>(usable_cpus(), 2) - 1},
                     ExecutorKind::kCommon) {}

  WaitResult await_termination(Deadline deadline, OnStop on_stop) override {
    yield_if_slice_is_over();
    for (EventCount::Epoch seen = worker_went_idle_.epoch(); !is_quiescent(); seen = worker_went_idle_.epoch()) {
      const Wait wait{.reason = WaitReason::kTermination, .deadline = deadline, .on_stop = on_stop};
      if (const WaitResult result = worker_went_idle_.wait(seen, wait); result != WaitResult::kSignalled) return result;
    }
    return WaitResult::kTimedOut;
  }

 private:
  void on_worker_idle() noexcept override { worker_went_idle_.notify_all(); }

  // The worker is in the middle of a wait, so the listeners run elsewhere.
  void on_task_blocked(WaitReason reason) noexcept override {
    try {
      const std::string waiting = std::string("waiting for ").append(name_of(reason));
      const EventView event = event_of_caller(EventKind::kCommonPoolBlocked, name(), waiting);
      record(event);
      if (!has_subscriber(event.kind)) return;
      report_later([copy = event.copy()] { notify_subscribers(copy); });
    } catch (const std::bad_alloc&) {
      // With no memory to be had, the wait goes unreported.
    }
  }

  EventCount worker_went_idle_;
};

}  // namespace

StealingCore& common_core() {
  static constinit Singleton<std::shared_ptr<CommonCore>> core;
  return *core.get([] {
    auto* kept = new std::shared_ptr(std::make_shared<CommonCore>());
    (*kept)->list();
    return kept;
  });
}

}  // namespace detail

WorkStealingPool& common_pool() {
  static constinit detail::Singleton<WorkStealingPool> pool;
  return pool.get([] { return new WorkStealingPool(detail::common_core().shared_from_this()); });
}

}  // namespace bobbin
