#include "vthread/carrier.hpp"

#include <memory>
#include <utility>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "task/report_event.hpp"
#include "vthread/scheduler_core.hpp"
#include "vthread/stack_faults.hpp"
#include "vthread/watchdog.hpp"

namespace bobbin::detail {

Carrier::Carrier(SchedulerCore& scheduler, std::string name)
    : scheduler_(scheduler), balancer_(scheduler.balancer()), name_(std::move(name)) {}

std::thread Carrier::start() {
  auto signal_stack = std::make_shared<SignalStack>();
  inbox_.open();
  running_.store(kStarting, std::memory_order_relaxed);
  try {
    // The roster opens only once the thread exists, so that no fresh thread is left with a carrier that never runs.
    std::thread thread = start_platform_thread(name_, [this, signal_stack] {
      while (running_.load(std::memory_order_acquire) == kStarting) futex_wait(running_, kStarting);
      signal_stack->install();
      serve();
      signal_stack->uninstall();
    });
    roster_.try_move(Roster::State::kClosed, Roster::State::kOpen);
    running_.store(kRunning, std::memory_order_release);
    futex_wake(running_);
    return thread;
  } catch (...) {
    inbox_.close();
    running_.store(kNotRunning, std::memory_order_relaxed);
    throw;
  }
}

void Carrier::drain() noexcept {
  if (roster_.try_move(Roster::State::kOpen, Roster::State::kDraining)) inbox_.nudge();
}

void Carrier::await_end() const noexcept {
  while (const std::uint32_t seen = running_.load(std::memory_order_acquire)) futex_wait(running_, seen);
}

bool Carrier::offer_from_outside(ThreadControl& thread) noexcept {
  // Under the lock, since once that is free the thread may run and end, and its scheduler with it.
  return roster_.try_add(thread, [this] { announce_first_fresh(); });
}

bool Carrier::offer(ThreadControl& thread, Roster::Origin origin) noexcept {
  const Roster::Added added = roster_.add(thread, origin);
  if (added == Roster::Added::kFirst) announce_first_fresh();
  return added != Roster::Added::kRefused;
}

void Carrier::serve() noexcept {
  mounted = this;
  own_context_ = &current_context();
  mounted_context_ = &bobbin_mounted_context;
  runtime_state_.locate();
  first_state_ = runtime_state_.save();
  own_registers_.adopt_platform_thread();
  Poller::mount(&inbox_.poller());
  recent_time_ = real_now();
  signs_.attach(roster_);
  alert_watchdog();

  run_until_drained();

  balancer_.leave_post(post_);
  stacks_.flush();
  alert_watchdog();
  signs_.detach(roster_);
  Poller::mount(nullptr);
  inbox_.close();
  mounted = nullptr;
  // From here on, the carrier may be destroyed or started again.
  running_.store(kNotRunning, std::memory_order_release);
  futex_wake(running_);
}

void Carrier::run_until_drained() noexcept {
  for (;;) {
    ThreadControl* thread = std::exchange(to_prepare_, nullptr);
    if (thread == nullptr) {
      if (is_sweep_due_) sweep();
      take_turn();
      thread = choose_next();
    }
    if (thread == nullptr) {
      if (roster_.state() == Roster::State::kDraining &&
          roster_.try_move(Roster::State::kDraining, Roster::State::kClosed)) {
        return;
      }
      idle();
      continue;
    }
    idle_since_ = kNever;
    balancer_.leave_post(post_);
    if (!thread->is_prepared && !try_prepare(*thread)) continue;
    mount(thread);
    own_registers_.switch_to(thread->registers, runtime_state_);
    if (to_clear_ != nullptr) {
      clear_up_after(*std::exchange(to_clear_, nullptr));
    } else if (departed_ != nullptr) {
      see_off(*std::exchange(departed_, nullptr));
    }
  }
}

inline ThreadControl* Carrier::choose_next() noexcept {
  if (chained_ != nullptr) return &unchain();
  if (roster_.has_fresh()) {
    const ThreadControl* ready = ready_.front();
    const Ticket limit = ready == nullptr || is_turn_of_fresh_ ? Roster::kAnyTicket : ready->ticket;
    ThreadControl* fresh = limit != 0 ? admit_fresh(limit) : nullptr;
    is_turn_of_fresh_ = fresh == nullptr;
    if (fresh != nullptr) return fresh;
  }
  return ready_.pop_front();
}

ThreadControl* Carrier::admit_fresh(Ticket limit) noexcept {
  balancer_.hand_on_surplus(*this);
  return roster_.admit_oldest(limit);
}

[[gnu::always_inline]] inline void Carrier::hand_over(ThreadControl& self) noexcept {
  self.left_at.store(recent_time_, std::memory_order_relaxed);
  ThreadControl* next = is_sweep_due_ ? nullptr : choose_next();
  if (next == &self) return;
  if (next != nullptr && !next->is_prepared) to_prepare_ = std::exchange(next, nullptr);
  ready_.prefetch();
  mount(next);
  self.registers.switch_to(next != nullptr ? next->registers : own_registers_, runtime_state_);
}

void Carrier::run_others(ThreadControl& self) noexcept {
  self.ticket = 0;
  if (!self.is_unswept) roster_.mark_unswept(self);
  take_turn();
  hand_over(self);
}

void Carrier::yield(ThreadControl& self) noexcept {
  self.context.slice_is_over.store(false, std::memory_order_relaxed);
  take_turn();
  if (self.may_migrate()) [[unlikely]] {
    const bool others_wait = chained_ != nullptr || ready_.front() != nullptr || roster_.has_fresh() || is_sweep_due_;
    if (others_wait || roster_.state() == Roster::State::kDraining) let_go(self, Departure::kToYield);
    return;
  }
  self.ticket = roster_.next_ticket();
  ready_.push_back(self);
  hand_over(self);
}

// The joiner stays ready rather than parking, since a short child ends before it has to.
void Carrier::lend(ThreadControl& self, ThreadControl& child) noexcept {
  if (!roster_.try_admit(child)) return;
  child.runs_for_joiner = true;
  // What could fail or run the user's code is left for the carrier's own stack.
  if (self.may_migrate() || child.has_begun() || !stacks_.has_stack(child.stack_size) || !try_prepare(child)) {
    chain(child);
    return;
  }
  self.ticket = 0;
  self.left_at.store(recent_time_, std::memory_order_relaxed);
  self.lent_to.store(&child, std::memory_order_relaxed);
  chain(self);
  take_turn();
  mount(&child);
  self.registers.switch_to(child.registers, runtime_state_);
  self.lent_to.store(nullptr, std::memory_order_relaxed);
  if (std::exchange(to_clear_, nullptr) == nullptr) return;
  child.runs_for_joiner = false;  // any other joiner waits its turn
  clear_up_after(child);
}

inline bool Carrier::try_prepare(ThreadControl& thread) noexcept {
  thread.carrier = this;
  thread.is_prepared = true;
  if (thread.frozen.words() != nullptr) {
    roster_.with_lock([&] {  // a dump may be reading the copy
      thread.frozen.thaw(thread.stack, thread.registers.saved_registers());
    });
  }
  // The scheduler sets its flag and then visits the residents; this thread has become one and then reads the flag.
  if (scheduler_.is_stopping()) thread.stop.request_stop(StopCause::kShutdown);
  return thread.has_begun() || try_begin(thread);
}

bool Carrier::try_begin(ThreadControl& thread) noexcept {
  std::exception_ptr failure;
  try {
    thread.stack = stacks_.take(thread.stack_size);
    thread.registers.create(thread.stack.memory(), first_frame_);
    return true;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  report_failure(EventKind::kVirtualThreadSubmitFailed, scheduler_.name(), failure);
  std::exchange(thread.body, nullptr)->drop(failure);
  clear_up_after(thread);
  return false;
}

void Carrier::thread_main(Transfer transfer) noexcept {
  ThreadControl& self = *current_virtual_thread();
  self.registers.complete_switch(transfer);
  self.carrier->runtime_state_.restore(self.carrier->first_state_);
  self.run_body();
  Carrier& carrier = *self.carrier;
  carrier.to_clear_ = &self;
  // Going straight back takes no turn, so a tick must end it, or nested joiners would keep the carrier between them.
  const bool goes_back = carrier.chained_ != nullptr &&
                         carrier.chained_->lent_to.load(std::memory_order_relaxed) == &self &&
                         !carrier.signs_.has_tick();
  ThreadControl* joiner = goes_back ? &carrier.unchain() : nullptr;
  carrier.mount(joiner);
  self.registers.leave_for_good(goes_back ? joiner->registers : carrier.own_registers_);
}

void Carrier::clear_up_after(ThreadControl& thread) noexcept {
  roster_.remove_resident(thread);
  if (thread.has_begun()) {
    thread.registers.destroy();
    stacks_.give_back(thread.stack_size, thread.stack);  // not before: a dump may be reading it
  }
  wakes_joiner_ = thread.runs_for_joiner;
  thread.ended.set();
  wakes_joiner_ = false;
  thread.release();
  if (scheduler_.is_stopping() && roster_.load() == 0) scheduler_.announce_empty_carrier();
}

}  // namespace bobbin::detail
