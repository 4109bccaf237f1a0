#include "vthread/balancer.hpp"

#include <algorithm>
#include <utility>

#include "vthread/carrier.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::microseconds kPatience{50};
constexpr std::chrono::milliseconds kPatienceOfHeavierThief{5};
constexpr std::chrono::milliseconds kLongestNap{1};
constexpr std::size_t kPeersInGlance = 4;

// Where the calling platform thread last placed a thread, and last looked for one. If they were one cursor, a carrier
// that did both by turns would only ever visit every second peer.
constinit thread_local std::size_t cursor = 0;
constinit thread_local std::size_t search_cursor = 0;

// The margin lets a parent and a child share a carrier, and keeps two crowded carriers from trading threads.
constexpr bool is_clearly_more(std::size_t threads, std::size_t than) { return threads >= than + 2 + (than / 16); }

bool is_open(Carrier& carrier) noexcept { return carrier.roster().state() == Roster::State::kOpen; }

bool is_moving(Carrier& carrier) noexcept { return carrier.vital_signs().health() == Health::kMoving; }

bool try_steal(Carrier& thief, Carrier& victim, Deadline time) noexcept {
  const bool is_heavier = is_moving(victim) && is_clearly_more(thief.roster().load(), victim.roster().load());
  ThreadList stolen = victim.roster().steal(time, is_heavier ? Duration(kPatienceOfHeavierThief) : Duration(kPatience));
  if (stolen.empty()) return false;
  thief.roster().adopt(std::move(stolen));
  return true;
}

}  // namespace

void Balancer::enrol(Carrier& carrier) noexcept {
  carriers_[count_.load()] = &carrier;
  count_.fetch_add(1);
}

Carrier* Balancer::next_healthy_carrier(const Carrier* other_than) const noexcept {
  const std::span<Carrier* const> all = carriers();
  for (std::size_t tries = 0; tries < all.size(); ++tries) {
    if (++cursor >= all.size()) cursor = 0;
    Carrier& carrier = *all[cursor];
    if (&carrier != other_than && is_open(carrier) && is_moving(carrier)) return &carrier;
  }
  return nullptr;
}

void Balancer::place(ThreadControl& thread, Carrier* parent) noexcept {
  if (parent != nullptr && parent->offer(thread, Roster::Origin::kNew)) return;
  if (Carrier* first = next_healthy_carrier(nullptr)) {
    Carrier* second = next_healthy_carrier(first);
    Carrier& lighter = second != nullptr && second->roster().load() < first->roster().load() ? *second : *first;
    if (lighter.offer_from_outside(thread)) return;
  }
  // The first is no spare, so it is open for as long as threads may be started.
  if (!carriers().front()->offer_from_outside(thread)) panic("a thread was started in a destroyed Scheduler");
}

void Balancer::hand_on_surplus(Carrier& carrier) noexcept {
  Roster& roster = carrier.roster();
  const auto has_surplus = [&](std::size_t other) {
    return is_clearly_more(roster.residents(), other) || !is_open(carrier);
  };
  while (has_surplus(0)) {
    Carrier* peer = next_healthy_carrier(&carrier);
    if (peer == nullptr || !has_surplus(peer->roster().load())) return;
    ThreadControl* thread = roster.take_to_hand_on();
    if (thread == nullptr) return;
    if (peer->offer(*thread, Roster::Origin::kHandedOn)) continue;
    ThreadList refused;
    refused.push_back(*thread);
    roster.adopt(std::move(refused));
  }
}

Deadline Balancer::look_for_work(Carrier& thief, Post& post, Deadline time) noexcept {
  if (!is_open(thief)) {
    leave_post(post);
    return kNever;
  }
  // It resigns before it looks, so that whoever queues a thread behind its back calls for a lookout.
  const bool was_lookout = std::exchange(post.is_lookout, false);
  if (was_lookout) lookout_.store(Lookout::kNone);
  const bool visits_all = was_lookout || try_change(Lookout::kWanted, Lookout::kNone);

  bool threads_wait = false;
  bool stole = false;
  Ticket tickets = 0;
  const std::span<Carrier* const> all = carriers();
  const std::size_t start = ++search_cursor;
  const std::size_t steps = visits_all ? all.size() : std::min(all.size(), kPeersInGlance);
  for (std::size_t step = 0; step < steps && !stole; ++step) {
    Carrier& victim = *all[(start + step) % all.size()];
    if (&victim == &thief) continue;
    tickets += victim.roster().next_ticket();
    if (!victim.roster().has_fresh()) continue;
    threads_wait = true;
    stole = try_steal(thief, victim, time);
  }

  // Where threads are being started, more will be. A thief holds the post too, to pass it on as it leaves.
  const bool threads_come = visits_all && std::exchange(post.tickets_seen, tickets) != tickets && was_lookout;
  post.is_lookout = (threads_wait || threads_come) &&
                    (try_change(Lookout::kNone, Lookout::kPosted) || try_change(Lookout::kWanted, Lookout::kPosted));
  post.nap = std::clamp<std::chrono::nanoseconds>(was_lookout ? 2 * post.nap : kPatience, kPatience, kLongestNap);
  if (stole) return time;
  return post.is_lookout ? time + post.nap : kNever;
}

void Balancer::resign(Post& post) noexcept {
  post.is_lookout = false;
  lookout_.store(Lookout::kNone);
  if (std::ranges::any_of(carriers(), [](Carrier* carrier) { return carrier->roster().has_fresh(); })) call_lookout();
}

void Balancer::relieve_slow_carriers(Carrier& thief, Deadline time) const noexcept {
  if (!has_slow_carrier_.load(std::memory_order_relaxed) || !is_open(thief)) return;
  const Health worth_relief = thief.roster().has_fresh() ? Health::kStuck : Health::kSlow;
  for (Carrier* victim : carriers()) {
    if (victim == &thief || victim->vital_signs().health() < worth_relief || !victim->roster().has_fresh()) continue;
    if (try_steal(thief, *victim, time)) return;
  }
}

void Balancer::take_report(bool threads_wait, bool has_slow_carrier) noexcept {
  if (has_slow_carrier_.load(std::memory_order_relaxed) != has_slow_carrier) {
    has_slow_carrier_.store(has_slow_carrier, std::memory_order_relaxed);
  }
  if (!threads_wait) return;
  try_change(Lookout::kNone, Lookout::kWanted);
  wake_lookout();
}

void Balancer::wake_lookout() noexcept {
  for (Carrier* carrier : carriers()) {
    if (!is_open(*carrier) || !carrier->inbox().is_asleep()) continue;
    if (!try_change(Lookout::kWanted, Lookout::kPosted) || carrier->inbox().try_call()) return;
    lookout_.store(Lookout::kWanted);
  }
}

}  // namespace bobbin::detail
