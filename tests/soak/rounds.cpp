// A round has one weather, so its trials know exactly which failures to excuse. It is short, because a lost wake-up is
// often made good by the next piece of work, and shows only when there is none.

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

Weather random_weather() {
  Weather weather{one_of({8, 64, 512})};
  if (one_in(3)) return weather;
  std::generate(weather.begin() + 1, weather.end(), [] { return one_of({0, 0, 20, 3, 1}); });
  weather[kAllocation] = one_of({0, 0, 1000, 100, 20, 4});
  return weather;
}

// A thread that runs one trial after another.
class Driver {
 public:
  enum Kind : std::uint8_t { kPlatform, kVirtual, kKinds };

  /// In calm weather. It returns once the thread has begun.
  void start(Kind kind, World& world, std::span<const Scenario> scenarios, const Weather& weather) {
    is_to_stop_ = false;
    const auto drive = [=, this, &world] {
      doing_ = "the start of a round";
      do {
        run_trial(world, scenarios[random_below(static_cast<std::uint32_t>(scenarios.size()))], weather);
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

  /// Lets a little time pass.
  void watch() const {
    std::this_thread::sleep_for(200us);
    if (now() - patience < since_.load()) return;
    const char* doing = doing_;
    give_up(Finding::kHang, doing != nullptr ? doing : "the start of a round", "an operation has not finished");
  }

 private:
  void run_trial(World& world, const Scenario& scenario, const Weather& weather) {
    doing_ = scenario.name;
    since_ = now();
    Trial trial(world, scenario.name, weather);
    try {
      scenario.run(trial);
    } catch (...) {
      trial.excuse(std::current_exception());
    }
    trial.audit();
    ++operations_done;
    this_thread::yield();
  }

  std::atomic<bool> is_to_stop_{false};
  std::atomic<const char*> doing_{nullptr};
  std::atomic<Deadline> since_{kNever};  // kNever while it has no thread
};

void run_round(World& world, const Load& load) {
  const Weather weather = random_weather();
  std::array<Driver, kDrivers> drivers;
  for (std::size_t index = 0; index < kDrivers; ++index) {
    drivers[index].start(static_cast<Driver::Kind>(index % Driver::kKinds), world, load.scenarios, weather);
  }
  Driver inspector;
  if (!load.diagnostics.empty() && one_in(4)) inspector.start(Driver::kPlatform, world, load.diagnostics, weather);
  set_weather(weather);
  std::this_thread::sleep_for(std::chrono::milliseconds(20 + random_below(100)));

  set_weather({weather[kDelay]});  // some waits rightly last as long as a shortage does
  inspector.ask_to_stop();
  inspector.await_stop();  // first, so that all of a long dump is taken under load
  for (Driver& driver : drivers) driver.ask_to_stop();
  for (const Driver& driver : drivers) driver.await_stop();
}

}  // namespace

void run_rounds(World& world, const Load& load, std::chrono::seconds length) {
  const Deadline start = now();
  Driver slow;
  slow.start(Driver::kPlatform, world, kSlowScenarios, kAnyWeather);
  for (std::chrono::minutes next_news{1}; now() < start + length;) {
    renew_alarm();
    run_round(world, load);
    slow.watch();
    if (now() < start + next_news) continue;
    std::cout << "minute " << next_news++.count() << ": " << operations_done << " operations, " << heap_use().live
              << " heap bytes, " << resident_bytes() << " resident\n";
  }
  slow.ask_to_stop();
  slow.await_stop();
  set_weather({});
  if (!load.diagnostics.empty()) end_diagnostics();
  renew_alarm();
}

}  // namespace bobbin::soak
