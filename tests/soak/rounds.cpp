// The fault rates are fixed for a round, so its trials know exactly which failures to expect. Rounds are short, because
// later work often hides a lost wake-up, which then shows only when the load stops.

#include "soak/rounds.hpp"

#include <algorithm>
#include <atomic>
#include <iostream>
#include <thread>

#include "soak/faults/heap.hpp"
#include "soak/report.hpp"

namespace bobbin::soak {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kDrivers = 6;
constexpr std::array kSlowScenarios{Scenario{"sleep_until_swept", sleep_until_swept}};

template <std::size_t Size>
std::uint32_t one_of(const std::uint32_t (&choices)[Size]) {
  return choices[random_below(Size)];
}

FaultRates random_fault_rates() {
  FaultRates rates{one_of({8, 64, 512})};
  if (one_in(3)) return rates;
  std::generate(rates.begin() + 1, rates.end(), [] { return one_of({0, 0, 20, 3, 1}); });
  rates[kAllocation] = one_of({0, 0, 1000, 100, 20, 4});
  return rates;
}

// A thread that runs one trial after another.
class Driver {
 public:
  enum Kind : std::uint8_t { kPlatform, kVirtual, kKinds };

  /// Call it while no failures are injected. Returns once the thread has begun.
  void start(Kind kind, World& world, std::span<const Scenario> scenarios, const FaultRates& rates) {
    is_to_stop_ = false;
    const auto drive = [=, this, &world] {
      doing_ = "the start of a round";
      do {
        run_trial(world, scenarios[random_below(static_cast<std::uint32_t>(scenarios.size()))], rates);
      } while (!is_to_stop_);
      since_ = kNever;
    };
    doing_ = nullptr;
    since_ = now();
    if (kind == kPlatform) {
      std::thread(drive).detach();
    } else {
      world.scheduler.start({.name = "driver"}, drive).detach();
    }
    while (doing_ == nullptr) watch();
  }

  void ask_to_stop() { is_to_stop_ = true; }

  void await_stop() const {
    while (since_.load() != kNever) watch();
  }

  /// await_stop(), for diagnostics. They make very many atomic operations, and on busy cores each injected yield costs
  /// a time slice. So a request that is late goes on without delays, and has hung only if it still does not end.
  void await_stop_without_delays_if_late() const {
    while (since_.load() != kNever && now() - (hang_timeout / 3.0) < since_.load()) watch();
    if (since_.load() != kNever) set_fault_rates({});
    await_stop();
  }

  /// Sleeps briefly, and ends the run if the current operation has hung.
  void watch() const {
    std::this_thread::sleep_for(200us);
    if (now() - hang_timeout < since_.load()) return;
    const char* doing = doing_;
    give_up(Violation::kHang, doing != nullptr ? doing : "the start of a round", "an operation has not finished");
  }

 private:
  void run_trial(World& world, const Scenario& scenario, const FaultRates& rates) {
    doing_ = scenario.name;
    since_ = now();
    Trial trial(world, scenario.name, rates);
    try {
      scenario.run(trial);
    } catch (...) {
      trial.check_failure(std::current_exception());
    }
    trial.check_jobs();
    ++operations_done;
    this_thread::yield();
  }

  std::atomic<bool> is_to_stop_{false};
  std::atomic<const char*> doing_{nullptr};
  std::atomic<Deadline> since_{kNever};  // kNever while it has no thread
};

void run_round(World& world, const Load& load) {
  const FaultRates rates = random_fault_rates();
  std::array<Driver, kDrivers> drivers;
  for (std::size_t index = 0; index < kDrivers; ++index) {
    drivers[index].start(static_cast<Driver::Kind>(index % Driver::kKinds), world, load.scenarios, rates);
  }
  Driver inspector;
  if (!load.diagnostics.empty() && one_in(4)) inspector.start(Driver::kPlatform, world, load.diagnostics, rates);
  set_fault_rates(rates);
  std::this_thread::sleep_for(std::chrono::milliseconds(20 + random_below(100)));

  set_fault_rates({rates[kDelay]});  // only delays from now on, since some waits rightly last while failures do
  inspector.ask_to_stop();
  inspector.await_stop_without_delays_if_late();  // first, so that all of a long dump is taken under load
  for (Driver& driver : drivers) driver.ask_to_stop();
  for (const Driver& driver : drivers) driver.await_stop();
}

}  // namespace

void run_rounds(World& world, const Load& load, std::chrono::seconds length) {
  const Deadline start = now();
  Driver slow;
  slow.start(Driver::kPlatform, world, kSlowScenarios, kAllFaults);
  for (std::chrono::minutes next_progress{1}; now() < start + length;) {
    renew_alarm();
    run_round(world, load);
    slow.watch();
    if (now() < start + next_progress) continue;
    std::cout << "minute " << next_progress++.count() << ": " << operations_done << " operations, " << heap_use().live
              << " heap bytes, " << resident_bytes() << " resident\n";
  }
  slow.ask_to_stop();
  slow.await_stop();
  set_fault_rates({});
  if (!load.diagnostics.empty()) end_diagnostics();
  renew_alarm();
}

}  // namespace bobbin::soak
