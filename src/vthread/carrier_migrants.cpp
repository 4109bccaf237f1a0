// A migrant is a thread that may move to another carrier once it has begun. Whenever it is ready it goes back among the
// fresh threads, where it can be stolen like them. While it is parked, the timer thread and the shared poller watch for
// it, so a stuck carrier holds up neither its wake-up nor its turn.
//
// Nobody may take it before its registers are saved. So it always leaves for the carrier's own stack, and the carrier
// then parks or queues it.

#include "base/fork_guard.hpp"
#include "vthread/carrier.hpp"

namespace bobbin::detail {

void Carrier::let_go(ThreadControl& self, Departure departure) noexcept {
  if (departure == Departure::kToPark) take_turn();
  self.left_at.store(recent_time_, std::memory_order_relaxed);
  self.is_prepared = false;
  self.has_yielded = departure == Departure::kToYield;
  departed_ = &self;
  mount(nullptr);
  const RuntimeState::Saved saved = runtime_state_.save();
  self.registers.switch_registers_to(own_registers_);
  self.carrier->runtime_state_.restore(saved);  // `this` may be another's carrier by now, or have ended
}

void Carrier::see_off(ThreadControl& migrant) noexcept {
  if (!migrant.has_yielded) {
    roster_.mark_unswept(migrant);
    if (migrant.try_mark_unmounted()) return;
  }
  requeue(migrant);
}

void Carrier::requeue(ThreadControl& migrant) noexcept {
  if (is_forked_child()) return;
  // Under the lock, since once that is free the thread may run and end, and its scheduler with it.
  roster_.requeue(migrant, [this] { announce_first_fresh(); });
}

}  // namespace bobbin::detail
