// Deliberate flaws that test the soak's own checks. Each leak happens once, and is as small as it can be.

#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <new>

#include "soak/report.hpp"
#include "soak/scenario.hpp"

namespace bobbin::soak {
namespace {

// Runs `flaw`, after the baseline, until it has succeeded once. An injected fault can fail the allocation to be leaked.
void plant(bool (*flaw)()) {
  static constinit std::atomic<bool> is_planted{false};
  this_thread::sleep_for(std::chrono::milliseconds(10));
  if (!has_baseline || is_planted.exchange(true)) return;
  try {
    is_planted = flaw();
  } catch (const std::bad_alloc&) {
    is_planted = false;
  }
}

// Its first call always fails, so that every run tests the retry in plant().
bool leak_byte() {
  static constinit std::atomic<bool> was_refused{false};
  if (!was_refused.exchange(true)) throw std::bad_alloc();
  static constinit std::atomic<char*> leaked{nullptr};
  return (leaked = new char[1]) != nullptr;
}

bool leak_block() { return release_node(Promise<int>().get_future()).release() != nullptr; }
bool leak_page() { return mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED; }
bool leak_descriptor() { return eventfd(0, 0) >= 0; }

// Gives a job to an executor that passes it to `handle`.
void execute_badly(Trial& trial, void (*handle)(Job)) {
  trial.submit(trial.task([] {}), [handle](Task task) {
    Executor(handle).execute(std::move(task));
    return Future<int>();
  });
}

void run_twice(Trial& trial) {
  Task task = trial.task([] {});
  task();
  task();
}

constexpr std::array kPlanted{
    Scenario{"nothing", [](Trial&) { plant([] { return true; }); }},
    Scenario{"leaked-byte", [](Trial&) { plant(leak_byte); }},
    Scenario{"leaked-block", [](Trial&) { plant(leak_block); }},
    Scenario{"leaked-page", [](Trial&) { plant(leak_page); }},
    Scenario{"leaked-descriptor", [](Trial&) { plant(leak_descriptor); }},
    Scenario{"dropped-job", [](Trial& trial) { execute_badly(trial, [](Job) {}); }},
    Scenario{"forgotten-job", [](Trial& trial) { execute_badly(trial, [](Job job) { detail::release_node(job); }); }},
    Scenario{"repeated-job", run_twice},
    Scenario{"unexplained-failure", [](Trial&) { throw Timeout("no limit was set"); }},
    Scenario{"hang", [](Trial&) { Latch(1).wait(); }},
};

}  // namespace

std::span<const Scenario> planted_scenario(std::string_view name) {
  const auto* found = std::ranges::find(kPlanted, name, &Scenario::name);
  return {found, found != kPlanted.end() ? 1U : 0U};
}

}  // namespace bobbin::soak
