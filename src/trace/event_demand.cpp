#include "trace/event_demand.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"

namespace bobbin {
namespace detail {
namespace {

struct EventLease {
  std::uint64_t holder = 0;
  EventSet kinds = 0;  // none if the entry is free
  Deadline expiry{};
  std::optional<Duration> wait_threshold{};
};

constexpr std::size_t kMostLeases = 16;

constinit std::atomic<std::int64_t> pinned_threshold_nanoseconds{-1};  // negative until one is chosen
constinit Lock demand_lock;
constinit std::array<EventLease, kMostLeases> event_leases BOBBIN_GUARDED_BY(demand_lock){};

void recompute_demand(Deadline time) noexcept BOBBIN_REQUIRES(demand_lock) {
  EventSet leased = 0;
  Deadline first_expiry = kNever;
  std::chrono::nanoseconds threshold = std::chrono::nanoseconds::max();
  for (EventLease& lease : event_leases) {
    if (lease.expiry <= time) lease.kinds = 0;
    if (lease.kinds != 0) first_expiry = std::min(first_expiry, lease.expiry);
    leased |= lease.kinds;
    if (!contains(lease.kinds, EventKind::kThreadWait)) continue;
    threshold = std::min(threshold, lease.wait_threshold.value_or(event_demand.wait_threshold.load()).nanoseconds());
  }
  if (event_demand.recorded_wait_threshold.exchange(threshold) != threshold) {
    event_demand.waits_recorded_since = threshold != std::chrono::nanoseconds::max() ? time : kNever;
  }
  event_demand.first_expiry = first_expiry;
  event_demand.leased = leased;
  event_demand.wanted = leased | event_demand.subscribed;
}

}  // namespace

constinit EventDemand event_demand;

void set_subscribed_events(EventSet kinds) noexcept {
  const LockGuard guard(demand_lock);
  event_demand.subscribed = kinds;
  recompute_demand(real_now());
}

void lease_events(std::uint64_t holder, EventSet kinds, Deadline expiry, std::optional<Duration> wait_threshold) {
  const LockGuard guard(demand_lock);
  recompute_demand(real_now());
  auto* entry = std::ranges::find(event_leases, holder, &EventLease::holder);
  if (entry == event_leases.end()) entry = std::ranges::find(event_leases, EventSet{0}, &EventLease::kinds);
  if (entry == event_leases.end()) throw std::runtime_error(fmt::format("{} are recording it already", kMostLeases));
  *entry = {.holder = holder, .kinds = kinds, .expiry = expiry, .wait_threshold = wait_threshold};
  recompute_demand(real_now());
}

bool is_recorded(EventKind kind, Deadline time) noexcept {
  if (time >= event_demand.first_expiry.load(std::memory_order_relaxed)) {
    const LockGuard guard(demand_lock);
    recompute_demand(time);
  }
  return contains(kDefaultEvents | event_demand.leased.load(std::memory_order_relaxed), kind);
}

std::optional<Duration> chosen_pinned_threshold() noexcept {
  const std::chrono::nanoseconds chosen(pinned_threshold_nanoseconds.load());
  return chosen.count() >= 0 ? std::optional<Duration>(chosen) : std::nullopt;
}

}  // namespace detail

void set_pinned_threshold(Duration threshold) noexcept {
  detail::pinned_threshold_nanoseconds.store(threshold.nanoseconds().count());
}

void set_wait_threshold(Duration threshold) noexcept {
  const detail::LockGuard guard(detail::demand_lock);
  detail::event_demand.wait_threshold = threshold.nanoseconds();
  detail::recompute_demand(detail::real_now());
}

}  // namespace bobbin
