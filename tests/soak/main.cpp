// The program behind scripts/soak.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <latch>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <bobbin/diag/metrics.hpp>

#include "soak/allocation_sites.hpp"
#include "soak/faults/injector.hpp"
#include "soak/footprint.hpp"
#include "soak/report.hpp"
#include "soak/rounds.hpp"

namespace bobbin::soak {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kWarmUp{1};
constexpr std::chrono::milliseconds kLongestKeepAlive{10200};  // of the thread that reads the stacks of stalls

// Keeps every worker of the common pool busy. Otherwise an idle one might exit between two measurements.
class CommonPoolHeld {
 public:
  CommonPoolHeld() {
    for (Future<void>& holder : holders_) {
      holder = common_pool().submit([this] {
        held_.count_down();
        released_.wait();
      });
    }
    held_.wait();
  }

  ~CommonPoolHeld() {
    released_.count_down();
    for (Future<void>& holder : holders_) holder.join();
  }

 private:
  std::vector<Future<void>> holders_{common_pool().parallelism()};
  std::latch held_{std::ssize(holders_)};
  std::latch released_{1};
};

// Waits until idle threads and stacks have gone, and nothing changes. While there is growth, it waits up to a limit.
Footprint footprint_at_rest(std::optional<Footprint> baseline) {
  const CommonPoolHeld held;
  std::this_thread::sleep_for(kLongestKeepAlive);
  static_cast<void>(metrics_text());  // refreshes the list of executors that the metrics keep on the heap
  const Deadline limit = deadline_after(hang_timeout / 2.0);
  for (Footprint earlier = measure_footprint();;) {
    std::this_thread::sleep_for(300ms);
    const Footprint present = measure_footprint();
    const bool has_grown = baseline && present.growth_since(*baseline) != Footprint{};
    if ((present == earlier && !has_grown) || now() >= limit) {
      std::cout << "at rest: " << present.heap_bytes << " heap bytes, " << present.mapped_bytes << " mapped, "
                << resident_bytes() << " resident, " << present.descriptors << " descriptors, " << platform_threads()
                << " platform threads\n";
      return present;
    }
    earlier = present;
  }
}

// The rates are random and few calls reach mprotect, so a short load can miss a kind of fault.
void load_until_every_fault_is_injected(World& world, const Load& load) {
  const Deadline limit = deadline_after(hang_timeout);
  for (std::uint8_t fault = 0; fault < kFaults; ++fault) {
    while (injection_count(Fault{fault}) == 0 && now() < limit) run_rounds(world, load, 1s);
  }
}

// Without faults, so that each runs to its end, and whatever it initialises lazily is part of the baseline.
void run_each_once(World& world, std::span<const Scenario> scenarios) {
  for (const Scenario& scenario : scenarios) {
    Trial trial(world, scenario.name, {});
    trial.attempt([&] { scenario.run(trial); });
    trial.check_jobs();
  }
}

bool soak(std::span<const Scenario> scenarios, std::chrono::seconds length, bool is_planted) {
  renew_alarm();
  const Load load{scenarios, is_planted ? std::span<const Scenario>() : diagnostic_scenarios()};
  World world;
  // An unread failure cannot be traced to its trial, so anything that some trial could cause is accepted.
  Trial anything(world, "the uncaught handler", kAllFaults);
  for (const Allowance allowance : {kOverfills, kTimesOut, kBreaksPromises}) anything.allow(allowance);
  set_uncaught_handler([&](const std::exception_ptr& error) { anything.check_failure(error); });

  skip_short_worker_names();
  run_rounds(world, load, kWarmUp);
  world.fill_caches();
  run_each_once(world, load.diagnostics);
  const Footprint baseline = footprint_at_rest(std::nullopt);
  remember_allocation_sites();
  has_baseline = true;
  run_rounds(world, load, length);
  if (!is_planted) load_until_every_fault_is_injected(world, load);
  const Footprint growth = footprint_at_rest(baseline).growth_since(baseline);
  if (growth.heap_bytes > 0) print_grown_allocation_sites();
  set_uncaught_handler({});
  return print_report(growth);
}

}  // namespace
}  // namespace bobbin::soak

int main(int count, char** arguments) {
  using namespace bobbin::soak;
  const bool is_planted = count == 3;
  const std::span<const Scenario> scenarios = is_planted ? planted_scenario(arguments[2]) : mixed_scenarios();
  if (count < 2 || count > 3 || scenarios.empty()) {
    std::cerr << "Usage: soak SECONDS [PLANTED_FLAW]\n";
    return 2;
  }
  if (is_planted) hang_timeout = std::chrono::seconds(8);
  turn_off_caches_of_libc(arguments);
  print_stack_at_crash();

  const char* chosen = secure_getenv("BOBBIN_TEST_SEED");
  const std::uint64_t seed = chosen != nullptr ? std::stoull(chosen) : std::random_device()();
  set_seed(seed);
  std::cout << std::unitbuf << "BOBBIN_TEST_SEED=" << seed << '\n';
  return soak(scenarios, std::chrono::seconds(std::stoul(arguments[1])), is_planted) ? EXIT_SUCCESS : EXIT_FAILURE;
}
