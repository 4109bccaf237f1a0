#include "vthread/scheduler/carrier.hpp"

#include <algorithm>
#include <utility>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "stack/fault_handler.hpp"
#include "task/pin.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/scheduler/thread_life.hpp"
#include "vthread/scheduler/tuning.hpp"
#include "vthread/scheduler/watchdog_waker.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uint8_t kMostBeatsPerPoll = 64;

}  // namespace

Carrier::Carrier(SchedulerCore& scheduler, std::size_t index, std::string name, Kind kind)
    : scheduler_(scheduler),
      idle_set_(scheduler.idle_set()),
      injected_(scheduler.injection_queue()),
      index_(index),
      name_(std::move(name)),
      events_(kind == Kind::kRegular ? std::make_unique<EventSource>() : nullptr) {
  own_context_.create_for_carrier();
  locals_.carrier = this;
  locals_.poller = events_ != nullptr ? &events_->poller : nullptr;
}

void Carrier::start() {
  auto signal_stack = std::make_shared<SignalStack>();
  is_running_.store(1);
  try {
    const auto body = [this, signal_stack] {
      signal_stack->install();
      serve();
      signal_stack->uninstall();
    };
    start_platform_thread(name_, body).detach();
  } catch (...) {
    is_running_.store(0);
    throw;
  }
}

void Carrier::await_end() const noexcept {
  while (is_running()) futex_wait(is_running_, 1);
}

void Carrier::serve() noexcept {
  current_context();  // so that a dump knows it
  if (bobbin_platform_locals != nullptr)
    bobbin_platform_locals->close();  // a program's operator new may have used them
  locals_.open();
  own_context_.attach_platform_thread();
  own_kernel_id_.store(running_kernel_id(), std::memory_order_relaxed);
  accept_sample_signal();
  recent_time_ = real_now();
  announce_awake();

  run_threads();

  stop_searching();
  stacks_.flush();
  static_cast<void>(heartbeat_.beat());  // so that the watchdog has those trimmed
  announce_awake();                      // or it would not look at a spare that has timed out
  locals_.close();
  // The watchdog gives a regular carrier a new platform thread.
  if (std::exchange(is_spoilt_, false) && is_spare()) {
    unmark_stuck();
    idle_set_.add_to_shortage(1);
    scheduler_.take_over(queue_);
  } else if (!is_spare() && !scheduler_.is_closing()) {
    mark_stuck();
  }
  is_running_.store(0);  // from here on, the carrier may be destroyed or started again
  futex_wake(is_running_);
  wake_watchdog(WatchdogSleep::kShortTick);
}

void Carrier::run_threads() noexcept {
  while (!is_spoilt_) {
    ThreadControl* thread = next_ != nullptr ? std::exchange(next_, nullptr) : choose_next();
    if (thread == nullptr) {
      if (!await_work()) return;
      continue;
    }
    idle_since_ = kNever;
    stop_searching();
    if (!try_prepare_at_once(*thread) && !try_prepare(*thread)) continue;
    own_context_.switch_to(mount(*thread));
    finish_switch();
  }
}

inline ThreadControl* Carrier::choose_next() noexcept {
  if (heartbeat_.beat() || --beats_until_poll_ == 0) [[unlikely]] {
    poll();
  }
  ThreadControl* next = std::exchange(next_, nullptr);
  if (next == nullptr) {
    if (is_spare() && idle_set_.shortage() < 0) return nullptr;
    if (!injected_.empty()) [[unlikely]] {
      take_injected();
    }
    is_queues_turn_ = false;
    next = queue_.pop();
  }
  if (!queue_.empty()) idle_set_.call_searcher();
  return next;
}

// The clock costs as much as a switch, so the carrier counts switches instead, and adapts their number.
void Carrier::poll() noexcept {
  unmark_stuck();
  is_queues_turn_ |= heartbeat_.lower(Heartbeat::kQueuesTurn);
  const bool was_asked = heartbeat_.lower(Heartbeat::kPoll);
  if (was_asked) locals_.slice_is_over.store(false, std::memory_order_relaxed);
  beats_until_poll_ = kMostBeatsPerPoll;
  const bool has_events = events_ != nullptr && events_->is_used();
  if (!has_events && !was_asked) return;

  const Deadline time = real_now();
  const auto elapsed = time - std::exchange(recent_time_, time);
  if (!has_events) return;
  if (elapsed > kPollInterval)
    beats_per_poll_ = static_cast<std::uint8_t>(std::max<long>(beats_per_poll_ * kPollInterval / elapsed, 1));
  if (elapsed < kPollInterval / 2)
    beats_per_poll_ = static_cast<std::uint8_t>(std::min(2 * beats_per_poll_, int{kMostBeatsPerPoll}));
  beats_until_poll_ = beats_per_poll_;

  const Waking outer = std::exchange(waking_, Waking::kQuiet);
  events_->polled_at.store(time, std::memory_order_relaxed);
  if (time - descriptors_polled_at_ >= 2 * kPollInterval) {
    descriptors_polled_at_ = time;
    events_->poll_descriptors(ready_);
  }
  events_->expire_timers(time);
  waking_ = outer;
}

// It takes its share, and wakes another carrier for the rest.
void Carrier::take_injected() noexcept {
  const std::size_t share = (injected_.size() + scheduler_.parallelism() - 1) / scheduler_.parallelism();
  expects_injected_ |= queue_.take_from(injected_, std::min(share, kBatchOfThreads));
  if (!injected_.empty()) idle_set_.wake_one();
}

void Carrier::schedule(ThreadControl& thread) noexcept {
  if (waking_ == Waking::kHandsOff && next_ == nullptr) {
    next_ = &thread;
  } else if (is_stuck()) [[unlikely]] {
    scheduler_.inject(thread);
  } else if (queue_.push(thread) && waking_ == Waking::kCallsSearcher) {
    is_stuck() ? scheduler_.take_over(queue_) : idle_set_.call_searcher();  // it may have been marked meanwhile
  }
}

inline Context& Carrier::mount(ThreadControl& thread) noexcept {
  if (thread.delay_weight != 0) scheduler_.delays().add(index_, thread);
  thread.carrier.store(this, std::memory_order_release);  // a dump that finds it begun reads its stack
  heartbeat_.set_running(&thread);
  return thread.execution;
}

inline Context& Carrier::leave(ThreadControl& self, Departure departure, ThreadControl* next) noexcept {
  self.left_at.store(recent_time_, std::memory_order_relaxed);
  previous_ = &self;
  departure_ = departure;
  const bool needs_carrier = departure == Departure::kEnds && (uses_pthread_contexts || is_spoilt_);
  if (next != nullptr && !needs_carrier && try_prepare_at_once(*next)) return mount(*next);
  next_ = next;
  heartbeat_.set_running(nullptr);
  return own_context_;
}

void Carrier::park(ThreadControl& self) noexcept {
  self.execution.switch_to(leave(self, Departure::kParks, choose_next()));
  self.carrier.load(std::memory_order_relaxed)->finish_switch();
}

void Carrier::yield(ThreadControl& self) noexcept {
  locals_.slice_is_over.store(false, std::memory_order_relaxed);
  ThreadControl* next = choose_next();
  if (next == nullptr && (!is_spare() || idle_set_.shortage() >= 0)) return;
  self.execution.switch_to(leave(self, Departure::kYields, next));
  self.carrier.load(std::memory_order_relaxed)->finish_switch();
}

// A hand-off passes the queue by, so the watchdog has one skipped now and then. Otherwise a thread that joins one child
// after another would keep the carrier for ever.
Context& Carrier::end(ThreadControl& self) noexcept {
  heartbeat_.set_running(nullptr);
  is_spoilt_ = self.libc_pins > 0 && !uses_pthread_contexts;
  if (is_stuck()) unmark_stuck();
  waking_ = is_queues_turn_ || is_spoilt_ ? Waking::kQuiet : Waking::kHandsOff;
  scheduler_.announce_end(self);
  waking_ = Waking::kCallsSearcher;
  return leave(self, Departure::kEnds, is_spoilt_ ? nullptr : choose_next());
}

void Carrier::finish_switch() noexcept {
  ThreadControl* const previous = std::exchange(previous_, nullptr);
  if (previous == nullptr || (departure_ == Departure::kParks && previous->try_commit_park())) return;
  if (departure_ != Departure::kEnds) {
    previous->has_yielded = departure_ == Departure::kYields;
    if (queue_.push(*previous) && (next_ != nullptr || heartbeat_.running() != nullptr)) idle_set_.call_searcher();
    return;
  }
  if (uses_pthread_contexts) previous->execution.await_end_of_pthread();
  stacks_.give_back(previous->stack_size, previous->stack);
  const Pin pinned("bobbin");  // the program's operator delete must not park inside the next thread's park
  previous->release();
}

// It may run on another thread's stack and block, so it neither allocates nor waits.
inline bool Carrier::try_prepare_at_once(ThreadControl& thread) noexcept {
  if (thread.stack.slab != nullptr) return thread.frozen.words() == nullptr;
  if (!stacks_.try_reuse_block(thread.stack_size)) return false;
  thread.stack = stacks_.take(thread.stack_size);
  create_switched_context(thread);
  return true;
}

bool Carrier::try_prepare(ThreadControl& thread) noexcept {
  if (thread.stack.slab == nullptr) return try_begin(thread, stacks_);
  thread.frozen.thaw(thread.stack, thread.execution.saved_registers());
  thread.shard->with_lock([&] { thread.frozen.discard(); });  // a dump may be reading the copy
  return true;
}

void Carrier::mark_stuck() noexcept {
  if (heartbeat_.raise(Heartbeat::kStuck)) idle_set_.add_to_shortage(1);
  scheduler_.take_over(queue_);
}

// A thread that is past its slice may be pinned, and go from one call to the next. The carrier's next beat unmarks it.
void Carrier::end_blocking() noexcept {
  if (!is_stuck()) return;
  locals_.slice_is_over.load(std::memory_order_relaxed) ? wake_watchdog(WatchdogSleep::kDormant) : unmark_stuck();
}

void Carrier::unmark_stuck() noexcept {
  if (!heartbeat_.lower(Heartbeat::kStuck)) return;
  idle_set_.add_to_shortage(-1);
  wake_watchdog(WatchdogSleep::kDormant);
}

}  // namespace bobbin::detail
