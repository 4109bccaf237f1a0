// How a carrier learns of timers, sockets and mail: between turns while it is busy, and asleep in its poller otherwise.

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "vthread/carrier.hpp"
#include "vthread/watchdog.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::microseconds kBusyPollInterval{200};
constexpr std::chrono::seconds kIdleBeforeFlush{1};

// More than run between two looks, so a backlog shrinks, and few enough to still be in the cache when they run.
constexpr int kMostTimersAtOnce = 128;

}  // namespace

void Carrier::collect_mail(ThreadControl* threads) noexcept {
  if (threads == nullptr) return;
  ready_.push_back_reversed(*threads);
  expects_mail_ = true;
}

void Carrier::expire_timers(Deadline time) noexcept {
  for (int count = 0; count < kMostTimersAtOnce; ++count) {
    Timer* alarm = timers_.pop_due(time);
    if (alarm == nullptr) return;
    static_cast<void>(alarm->expire());  // only parkers' alarms are here, and they have no follow-up
  }
}

// Not inlined, since it reads a thread-local for a caller that may have migrated.
[[gnu::noinline]] void Carrier::look_around() noexcept {
  const bool ticked = signs_.take_tick();
  Poller& poller = inbox_.poller();
  if (!ticked && timers_.size() == 0 && !poller.is_used()) return;

  ThreadControl* const running = signs_.running();
  signs_.set_running(nullptr);  // the time is not that thread's
  const Deadline time = recent_time_ = real_now();
  expire_timers(time);
  if (poller.is_used() && time - last_poll_ >= kBusyPollInterval) {
    last_poll_ = time;
    poller.wait(Duration());
    poller.dispatch();
  }
  if (ticked) {
    if (running != nullptr) running->context.slice_is_over.store(false, std::memory_order_relaxed);
    while (chained_ != nullptr) make_ready(unchain());
    is_sweep_due_ = time >= sweeper_.next_due();
    balancer_.relieve_slow_carriers(*this, time);
  }
  signs_.set_running(running);
}

void Carrier::sweep() noexcept {
  sweeper_.take_step();
  look_around();
  is_sweep_due_ = false;
}

// Returns when to wake; `time` itself if there is work after all.
Deadline Carrier::plan_sleep(Deadline time) noexcept {
  if (roster_.has_fresh() || (roster_.state() == Roster::State::kDraining && roster_.load() == 0)) return time;
  idle_since_ = std::min(idle_since_, time);
  const Deadline flush_due = stacks_.empty() ? kNever : idle_since_ + kIdleBeforeFlush;
  return std::min({balancer_.look_for_work(*this, post_, time), timers_.next_due(), flush_due, sweeper_.next_due()});
}

void Carrier::idle() noexcept {
  // A sender on another core often has more to come, and waking a sleeper would cost it a system call.
  if (std::exchange(expects_mail_, false) && spin_.until([this] { return inbox_.has_mail() || roster_.has_fresh(); })) {
    expects_mail_ = true;
    return;
  }
  if (!inbox_.try_fall_asleep()) return;
  Deadline time = real_now();
  Poller& poller = inbox_.poller();
  if (const Deadline until = plan_sleep(time); until > time) {
    poller.wait(until == kNever ? Duration::forever() : Duration(until - time));
    time = last_poll_ = real_now();
  }
  recent_time_ = time;
  const Inbox::Awakening awakening = inbox_.wake_up();
  if (awakening.was_called) post_.take();
  expects_mail_ = awakening.was_rung && !awakening.was_called;
  collect_mail(awakening.threads);
  if (idle_since_ != kNever && time - idle_since_ >= kIdleBeforeFlush) stacks_.flush();
  alert_watchdog();
  expire_timers(time);
  poller.dispatch();
  is_sweep_due_ = time >= sweeper_.next_due();
}

}  // namespace bobbin::detail
