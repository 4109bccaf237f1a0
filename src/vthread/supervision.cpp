// What the watchdog does for one scheduler: it keeps as many carriers open and not stuck as the scheduler was given.

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

#include "base/clock.hpp"
#include "vthread/carrier.hpp"
#include "vthread/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

bool is_stuck(Carrier& carrier) noexcept { return carrier.vital_signs().health() == Health::kStuck; }

bool can_take_threads(Carrier& carrier) noexcept {
  return carrier.roster().state() == Roster::State::kOpen && !is_stuck(carrier);
}

}  // namespace

bool still_lasts(const Stall& stall) {
  bool lasts = false;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    for (Carrier* carrier : scheduler.balancer().carriers()) {
      const VitalSigns& signs = carrier->vital_signs();
      lasts |= signs.turns() == stall.turn && signs.running_id(carrier->roster()) == stall.event.thread_id &&
               signs.kernel_id(carrier->roster()) == stall.kernel_id;
    }
  });
  return lasts;
}

bool SchedulerCore::supervise(Deadline time, Duration threshold, std::vector<Stall>& stalls,
                              std::vector<Event>& events) {
  bool is_active = false;
  bool threads_wait = false;
  bool has_slow_carrier = false;
  std::size_t healthy = 0;
  for (Carrier* carrier : balancer_.carriers()) {
    VitalSigns& signs = carrier->vital_signs();
    const bool was_stuck = is_stuck(*carrier);
    if (std::optional<Stall> stall = signs.examine(carrier->roster(), time, threshold)) {
      stall->event.source = carrier->name();
      stalls.push_back(std::move(*stall));
    }
    if (!was_stuck && is_stuck(*carrier)) stalls_.fetch_add(1, std::memory_order_relaxed);
    is_active |= signs.was_active();
    has_slow_carrier |= signs.health() != Health::kMoving;
    threads_wait |= carrier->roster().has_fresh();
    if (can_take_threads(*carrier)) ++healthy;
  }
  keep_parallelism(healthy, events);
  balancer_.take_report(threads_wait, has_slow_carrier);
  return is_active || has_slow_carrier;
}

bool SchedulerCore::is_asleep() const noexcept {
  return std::ranges::all_of(balancer_.carriers(),
                             [](Carrier* carrier) { return !carrier->is_running() || carrier->inbox().is_asleep(); });
}

void SchedulerCore::keep_parallelism(std::size_t healthy, std::vector<Event>& events) {
  for (Carrier* spare : balancer_.carriers().subspan(parallelism_)) {
    if (healthy <= parallelism_) break;
    if (!can_take_threads(*spare)) continue;
    spare->drain();
    --healthy;
  }
  try {
    for (; healthy < parallelism_ && max_spares_ > 0; ++healthy) add_spare();
    lacks_spare_ = false;
  } catch (const std::exception& error) {
    if (std::exchange(lacks_spare_, true)) return;
    events.push_back(
        {.kind = EventKind::kSpareCarrierFailed, .source = name_, .reason = error.what(), .time = real_now()});
  }
}

void SchedulerCore::add_spare() {
  const std::span<Carrier* const> spares = balancer_.carriers().subspan(parallelism_);
  for (Carrier* spare : spares) {
    if (is_stuck(*spare) || !spare->roster().try_move(Roster::State::kDraining, Roster::State::kOpen)) continue;
    spare->inbox().nudge();
    return;
  }
  if (const auto ended = std::ranges::find(spares, false, &Carrier::is_running); ended != spares.end()) {
    (*ended)->start().detach();
  } else if (spares.size() < max_spares_) {
    add_carrier(fmt::format("{}-s{}", name_, spares.size() + 1)).start().detach();
  } else {
    throw Error(fmt::format("all {} are in use; raise SchedulerOptions::max_spares", max_spares_));
  }
}

}  // namespace bobbin::detail
