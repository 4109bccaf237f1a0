#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include <bobbin/pool/scheduled_thread_pool.hpp>

#include "park/event_count.hpp"
#include "pool/service_core.hpp"

// A ScheduledThreadPool. Of its idle workers one, the leader, waits for the first job's time, and the others for a
// bell. Whoever changes the first job calls attend(), so the pool never has more than one timer, nor a stale one.

namespace bobbin::detail {

class ScheduledCore final : public ServiceCore {
 public:
  explicit ScheduledCore(ScheduledThreadPoolOptions options);

  void accept(Job& job) override { schedule(job, {}, {}); }
  void schedule(Job& job, Duration delay, Recurrence recurrence);
  void set_at_shutdown(AtShutdown delayed_tasks, AtShutdown periodic_tasks) noexcept;
  void cancel_jobs_not_due() noexcept override;

 private:
  using Turn = std::pair<Deadline, std::uint64_t>;  // a job keeps its own in `queued_at` and `tag`
  struct Booking {
    JobNode* job;
    Recurrence recurrence;
  };
  using Timetable = std::map<Turn, Booking>;

  [[nodiscard]] std::size_t queued() const noexcept override BOBBIN_REQUIRES(lock_) { return timetable_.size(); }
  void for_each_queued(FunctionRef<void(const JobNode&)> visit) const override BOBBIN_REQUIRES(lock_) {
    for (const auto& [turn, booking] : timetable_) visit(*booking.job);
  }
  [[nodiscard]] JobNode* pop_job() noexcept override BOBBIN_REQUIRES(lock_);
  void fill_in(ExecutorProfile& profile) const noexcept override;
  bool withdraw(JobNode& job) noexcept override;
  void on_shutdown() noexcept override;

  [[nodiscard]] std::string add_worker();
  void book(Job& job, Timetable::node_type slot, Deadline due) noexcept BOBBIN_REQUIRES(lock_);
  void attend() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool is_unwanted(const Timetable::value_type& entry) const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] Job take_unwanted(Turn& from) noexcept;

  [[nodiscard]] bool serve(Runner& runner) noexcept;
  [[nodiscard]] bool try_book_again(Job& job, Timetable::node_type slot, Deadline due) noexcept;
  void end_series(Runner& runner, Job& job) noexcept;
  [[nodiscard]] Timetable::node_type await_due_job(Runner& runner) noexcept;

  Timetable timetable_ BOBBIN_GUARDED_BY(lock_);
  std::uint64_t bookings_ BOBBIN_GUARDED_BY(lock_) = 0;
  bool has_leader_ BOBBIN_GUARDED_BY(lock_) = false;
  AtShutdown delayed_tasks_ BOBBIN_GUARDED_BY(lock_);
  AtShutdown periodic_tasks_ BOBBIN_GUARDED_BY(lock_);
  EventCount leader_;
  EventCount followers_;
  const std::size_t size_;
};

}  // namespace bobbin::detail
