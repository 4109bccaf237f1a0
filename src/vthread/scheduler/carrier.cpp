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

constexpr std::uint8_t kMostSwitchesPerPoll = 64;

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
  current_context();  // registers the thread for dumps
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
  static_cast<void>(heartbeat_.count_switch());  // makes the watchdog request a sweep, which trims those stacks
  announce_awake();                              // or the watchdog would skip a spare that has timed out
  locals_.close();
  // A tainted spare hands its threads over. A tainted regular carrier stays stuck until the watchdog restarts it.
  if (std::exchange(is_tainted_, false) && is_spare()) {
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
  while (!is_tainted_) {
    ThreadControl* thread = next_ != nullptr ? std::exchange(next_, nullptr) : choose_next();
    if (thread == nullptr) {
      if (!await_work()) return;
      continue;
    }
    idle_since_ = kNever;
    stop_searching();
    if (!try_prepare_fast(*thread) && !try_prepare(*thread)) continue;
    own_context_.switch_to(mount(*thread));
    finish_switch();
  }
}

inline ThreadControl* Carrier::choose_next() noexcept {
  if (heartbeat_.count_switch() || --switches_until_poll_ == 0) [[unlikely]] {
    poll();
  }
  ThreadControl* next = std::exchange(next_, nullptr);
  if (next == nullptr) {
    if (is_spare() && idle_set_.shortage() < 0) return nullptr;
    if (!injected_.seems_empty()) [[unlikely]] {
      take_injected();
    }
    skips_hand_off_ = false;
    next = queue_.pop();
  }
  if (!queue_.seems_empty()) idle_set_.wake_searcher();
  return next;
}

// Reading the clock costs as much as a switch. So the carrier polls every so many switches, and adapts that number to
// aim at kPollInterval.
void Carrier::poll() noexcept {
  unmark_stuck();
  skips_hand_off_ |= heartbeat_.lower(Heartbeat::kSkipHandOff);
  const bool was_asked = heartbeat_.lower(Heartbeat::kPoll);
  if (was_asked) locals_.slice_is_over.store(false, std::memory_order_relaxed);
  switches_until_poll_ = kMostSwitchesPerPoll;
  const bool has_events = events_ != nullptr && events_->is_used();
  if (!has_events && !was_asked) return;

  const Deadline time = real_now();
  const auto elapsed = time - std::exchange(recent_time_, time);
  if (!has_events) return;
  if (elapsed > kPollInterval)
    switches_per_poll_ = static_cast<std::uint8_t>(std::max<long>(switches_per_poll_ * kPollInterval / elapsed, 1));
  if (elapsed < kPollInterval / 2)
    switches_per_poll_ = static_cast<std::uint8_t>(std::min(2 * switches_per_poll_, int{kMostSwitchesPerPoll}));
  switches_until_poll_ = switches_per_poll_;

  const WakeMode outer = std::exchange(wake_mode_, WakeMode::kQueuesOnly);
  events_->polled_at.store(time, std::memory_order_relaxed);
  if (time - descriptors_polled_at_ >= 2 * kPollInterval) {
    descriptors_polled_at_ = time;
    events_->poll_descriptors(ready_);
  }
  events_->expire_timers(time);
  wake_mode_ = outer;
}

// Takes this carrier's share of the injection queue, and wakes another carrier for the rest.
void Carrier::take_injected() noexcept {
  const std::size_t share = (injected_.size() + scheduler_.parallelism() - 1) / scheduler_.parallelism();
  expects_injected_ |= queue_.take_from(injected_, std::min(share, kBatchOfThreads));
  if (!injected_.seems_empty()) idle_set_.wake_one();
}

void Carrier::schedule(ThreadControl& thread) noexcept {
  if (wake_mode_ == WakeMode::kHandsOff && next_ == nullptr) {
    next_ = &thread;
  } else if (is_stuck()) [[unlikely]] {
    scheduler_.inject(thread);
  } else if (queue_.push(thread) && wake_mode_ == WakeMode::kWakesSearcher) {
    is_stuck() ? scheduler_.take_over(queue_) : idle_set_.wake_searcher();  // it may have been marked meanwhile
  }
}

inline Context& Carrier::mount(ThreadControl& thread) noexcept {
  if (thread.delay_weight != 0) scheduler_.delays().add(index_, thread);
  thread.carrier.store(this, std::memory_order_release);  // release: a dump that sees this reads the thread's stack
  heartbeat_.set_running(&thread);
  return thread.execution;
}

inline Context& Carrier::leave(ThreadControl& self, SwitchReason reason, ThreadControl* next) noexcept {
  self.left_at.store(recent_time_, std::memory_order_relaxed);
  previous_ = &self;
  switch_reason_ = reason;
  const bool needs_carrier = reason == SwitchReason::kEnds && (uses_pthread_contexts || is_tainted_);
  if (next != nullptr && !needs_carrier && try_prepare_fast(*next)) return mount(*next);
  next_ = next;
  heartbeat_.set_running(nullptr);
  return own_context_;
}

void Carrier::park(ThreadControl& self) noexcept {
  self.execution.switch_to(leave(self, SwitchReason::kParks, choose_next()));
  self.own_carrier().finish_switch();
}

void Carrier::yield(ThreadControl& self) noexcept {
  locals_.slice_is_over.store(false, std::memory_order_relaxed);
  ThreadControl* next = choose_next();
  if (next == nullptr && (!is_spare() || idle_set_.shortage() >= 0)) return;
  self.execution.switch_to(leave(self, SwitchReason::kYields, next));
  self.own_carrier().finish_switch();
}

// A thread that ends hands off to its joiner, bypassing the queue. The watchdog makes the carrier skip one hand-off now
// and then. Otherwise a thread that joins one child after another would starve the queue.
Context& Carrier::end(ThreadControl& self) noexcept {
  heartbeat_.set_running(nullptr);
  is_tainted_ = self.libc_pins > 0 && !uses_pthread_contexts;
  if (is_stuck()) unmark_stuck();
  wake_mode_ = skips_hand_off_ || is_tainted_ ? WakeMode::kQueuesOnly : WakeMode::kHandsOff;
  scheduler_.announce_end(self);
  wake_mode_ = WakeMode::kWakesSearcher;
  return leave(self, SwitchReason::kEnds, is_tainted_ ? nullptr : choose_next());
}

void Carrier::finish_switch() noexcept {
  ThreadControl* const previous = std::exchange(previous_, nullptr);
  if (previous == nullptr || (switch_reason_ == SwitchReason::kParks && previous->try_commit_park())) return;
  if (switch_reason_ != SwitchReason::kEnds) {
    previous->has_yielded = switch_reason_ == SwitchReason::kYields;
    if (queue_.push(*previous) && (next_ != nullptr || heartbeat_.running() != nullptr)) idle_set_.wake_searcher();
    return;
  }
  if (uses_pthread_contexts) previous->execution.await_end_of_pthread();
  stacks_.give_back(previous->stack_size, previous->stack);
  const Pin pinned("bobbin");  // the program's operator delete must not park inside the next thread's park
  previous->release();
}

// The fast path. It may run on another virtual thread's stack and block, so it must not allocate or wait.
inline bool Carrier::try_prepare_fast(ThreadControl& thread) noexcept {
  if (thread.stack.slab != nullptr) return thread.compacted.words() == nullptr;
  if (!stacks_.try_reuse_block(thread.stack_size)) return false;
  thread.stack = stacks_.take(thread.stack_size);
  create_switched_context(thread);
  return true;
}

bool Carrier::try_prepare(ThreadControl& thread) noexcept {
  if (thread.stack.slab == nullptr) return try_begin(thread, stacks_);
  thread.compacted.restore(thread.stack, thread.execution.saved_registers());
  thread.shard->with_lock([&] { thread.compacted.discard(); });  // a dump may be reading the copy
  return true;
}

void Carrier::mark_stuck() noexcept {
  if (heartbeat_.raise(Heartbeat::kStuck)) idle_set_.add_to_shortage(1);
  scheduler_.take_over(queue_);
}

// A thread that is past its slice may be pinned, and go from one blocking call to the next without yielding. So its
// carrier stays stuck until the next switch.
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
