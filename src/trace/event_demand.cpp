#include "trace/event_demand.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"

namespace bobbin::detail {
namespace {

struct EventLease {
  std::uint64_t holder = 0;
  EventSet kinds = 0;  // none if the place is free
  Deadline expiry{};
};

constexpr std::size_t kMostLeases = 16;

constinit Lock demand_lock;
constinit std::array<EventLease, kMostLeases> event_leases BOBBIN_GUARDED_BY(demand_lock){};

void add_up_demand(Deadline time) noexcept BOBBIN_REQUIRES(demand_lock) {
  EventSet leased = 0;
  Deadline first_expiry = kNever;
  for (EventLease& lease : event_leases) {
    if (lease.expiry <= time) lease.kinds = 0;
    if (lease.kinds != 0) first_expiry = std::min(first_expiry, lease.expiry);
    leased |= lease.kinds;
  }
  event_demand.first_expiry = first_expiry;
  event_demand.leased = leased;
  event_demand.wanted = leased | event_demand.subscribed;
}

}  // namespace

void set_subscribed_events(EventSet kinds) noexcept {
  const LockGuard guard(demand_lock);
  event_demand.subscribed = kinds;
  add_up_demand(real_now());
}

void lease_events(std::uint64_t holder, EventSet kinds, Deadline expiry) {
  const LockGuard guard(demand_lock);
  add_up_demand(real_now());
  auto* place = std::ranges::find(event_leases, holder, &EventLease::holder);
  if (place == event_leases.end()) place = std::ranges::find(event_leases, EventSet{0}, &EventLease::kinds);
  if (place == event_leases.end()) throw std::runtime_error(fmt::format("{} are recording it already", kMostLeases));
  *place = {.holder = holder, .kinds = kinds, .expiry = expiry};
  add_up_demand(real_now());
}

bool is_recorded(EventKind kind, Deadline time) noexcept {
  if (time >= event_demand.first_expiry.load(std::memory_order_relaxed)) {
    const LockGuard guard(demand_lock);
    add_up_demand(time);
  }
  return contains(kDefaultEvents | event_demand.leased.load(std::memory_order_relaxed), kind);
}

}  // namespace bobbin::detail
