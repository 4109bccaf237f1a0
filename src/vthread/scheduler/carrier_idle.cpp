// What a carrier does when its queue is empty: it tries to steal, and then sleeps. idle_set.hpp has the protocol.

#include <algorithm>
#include <utility>

#include "base/futex.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/scheduler/tuning.hpp"
#include "vthread/scheduler/watchdog_waker.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::seconds kIdleBeforeFlush{1};
constexpr std::chrono::seconds kSpareKeepAlive{2};

}  // namespace

struct Carrier::Search {
  bool is_worth_repeating = false;
  std::uint32_t pops = 0;
};

void Carrier::interrupt() noexcept {
  if (events_ != nullptr) {
    events_->poller.interrupt();
  } else {
    interrupts_.fetch_add(1);
    futex_wake(interrupts_);
  }
}

// Returns false if the platform thread is to end.
bool Carrier::await_work() noexcept {
  if (scheduler_.is_closing()) return false;
  if (is_spare() && idle_set_.try_shed_spare()) return stand_by();
  if (!queue_.seems_empty() || spin_for_injected() || sleep()) return true;
  unmark_stuck();
  idle_set_.add_to_shortage(1);
  return stand_by();
}

// A thread on another core that injects work often has more, and waking a sleeper would cost it a system call.
bool Carrier::spin_for_injected() noexcept {
  if (!std::exchange(expects_injected_, false)) return false;
  idle_set_.add_spinner(1);
  const bool has_arrived = spin_.until([this] { return !injected_.seems_empty(); });
  idle_set_.add_spinner(-1);
  return has_arrived;
}

// Returns false, without sleeping, for a spare that has no reason to wake up again. That spare goes on standby.
bool Carrier::sleep() noexcept {
  const std::uint32_t interrupts = interrupts_.load();
  if (events_ != nullptr) events_->poller.set_asleep(true);
  idle_set_.add_sleeper(*this);
  wake_mode_ = WakeMode::kQueuesOnly;
  Deadline time = real_now();
  Deadline until = !injected_.empty() || scheduler_.is_closing() ? time : search(time);
  const bool is_needed = until != kNever || !is_spare();
  if (is_needed && until > time) {
    heartbeat_.set_asleep(true);
    if (events_ != nullptr) {
      idle_since_ = std::min(idle_since_, time);
      until = std::min({until, events_->next_due(), stacks_.empty() ? kNever : idle_since_ + kIdleBeforeFlush});
      events_->poller.wait(ready_, until);
    } else {
      futex_wait(interrupts_, interrupts, until);
    }
    time = descriptors_polled_at_ = real_now();
  }
  recent_time_ = time;
  const IdleSet::Wake wake = idle_set_.remove_sleeper(*this);
  note_wake(wake);
  if (events_ != nullptr) {
    events_->poller.set_asleep(false);
    events_->polled_at.store(time, std::memory_order_relaxed);
    ready_.dispatch();
    events_->expire_timers(time);
    if (idle_since_ != kNever && time - idle_since_ >= kIdleBeforeFlush) stacks_.flush();
  }
  wake_mode_ = WakeMode::kWakesSearcher;
  return is_needed || wake != IdleSet::Wake::kByItself;
}

// For a spare that has been added to the shortage. Returns false if it is not woken within kSpareKeepAlive.
bool Carrier::stand_by() noexcept {
  const Deadline give_up = real_now() + kSpareKeepAlive;
  IdleSet::Wake wake = IdleSet::Wake::kByItself;
  // The loop repeats after an interrupt that was meant for an earlier sleep.
  for (bool has_time = true; wake == IdleSet::Wake::kByItself; wake = idle_set_.remove_standby(*this)) {
    const std::uint32_t interrupts = interrupts_.load();
    if (!has_time || scheduler_.is_closing()) return false;
    idle_set_.add_standby(*this);
    stop_searching();
    scheduler_.take_over(queue_);  // this also makes the last check of the injection queue
    heartbeat_.set_asleep(true);
    has_time = futex_wait(interrupts_, interrupts, give_up);
  }
  recent_time_ = real_now();
  note_wake(wake);
  return true;
}

void Carrier::announce_awake() noexcept {
  heartbeat_.set_asleep(false);
  if (IndexSet& awake = scheduler_.awake_set(); !awake.contains(index_)) awake.insert(index_);
  wake_watchdog(WatchdogSleep::kDormant);
}

void Carrier::note_wake(IdleSet::Wake wake) noexcept {
  announce_awake();
  if (wake != IdleSet::Wake::kToSearch) return;
  is_searching_ = true;
  search_backoff_ = {};
}

// Returns `time` if it has found a thread, and otherwise when to search again. The searcher scans every peer that is
// awake. Any other carrier scans only a few, so that going to sleep costs the same however many carriers there are.
Deadline Carrier::search(Deadline time) noexcept {
  // Resign before scanning. Otherwise a thread queued on a peer that was already scanned would wake no searcher.
  const bool was_searching = std::exchange(is_searching_, false);
  if (was_searching) idle_set_.resign_as_searcher();
  const std::span<Carrier* const> peers = scheduler_.carriers();
  std::size_t peers_left = was_searching ? peers.size() : kPeersInShortSearch;
  Search search;
  const auto is_last_peer = [&](std::size_t index) {
    if (index == index_) return false;
    search_cursor_ = index + 1;
    try_steal_from(*peers[index], time, search);
    return !queue_.seems_empty() || --peers_left == 0;
  };
  const IndexSet& awake = scheduler_.awake_set();
  const std::size_t first = std::min(search_cursor_, peers.size());
  if (queue_.seems_empty() && !awake.any_of(first, peers.size(), is_last_peer)) {
    static_cast<void>(awake.any_of(0, first, is_last_peer));
  }
  if (!queue_.seems_empty()) {
    is_searching_ = idle_set_.try_become_searcher();  // so that stop_searching() wakes a replacement if more wait
    return time;
  }
  // If the peers have run threads since the last search, more are likely to come, so keep searching.
  if (was_searching) search.is_worth_repeating |= std::exchange(pops_seen_, search.pops) != search.pops;
  is_searching_ = search.is_worth_repeating && idle_set_.try_become_searcher();
  search_backoff_ = std::clamp<std::chrono::nanoseconds>(was_searching ? 2 * search_backoff_ : kStealDelay, kStealDelay,
                                                         kLongestSearchBackoff);
  return is_searching_ ? time + search_backoff_ : kNever;
}

void Carrier::try_steal_from(Carrier& peer, Deadline time, Search& search) noexcept {
  RunQueue& queue = peer.queue();
  search.pops += queue.pops();
  if (!queue.seems_empty() || !queue.empty()) {
    search.is_worth_repeating = true;
    if (queue.has_backlog(time) && queue_.take_from(queue, std::min((queue.size() + 1) / 2, kBatchOfThreads))) return;
  }
  // Poll for a peer that is late to do so. The watchdog does that for a stuck one.
  EventSource* events = peer.events();
  if (events == nullptr || peer.heartbeat().is_asleep() || !events->is_used() || peer.is_stuck()) return;
  if (time - events->polled_at.load(std::memory_order_relaxed) < kPollInterval + kStealDelay) return;
  search.is_worth_repeating = true;
  events->poll_descriptors(ready_);
  events->expire_timers(time);
}

void Carrier::stop_searching() noexcept {
  if (!is_searching_) return;
  is_searching_ = false;
  idle_set_.resign_as_searcher();
  const std::span<Carrier* const> peers = scheduler_.carriers();
  const auto has_threads = [peers](std::size_t index) { return !peers[index]->queue().empty(); };
  if (scheduler_.awake_set().any_of(0, peers.size(), has_threads)) idle_set_.wake_searcher();
}

}  // namespace bobbin::detail
