#include "soak/load/load.hpp"

#include <array>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "soak/scenario.hpp"

namespace bobbin::soak {
namespace {

constexpr std::array kMixed{
    Scenario{"tree_of_threads", tree_of_threads},
    Scenario{"short_lived_scheduler", short_lived_scheduler},
    Scenario{"task_scope", task_scope},
    Scenario{"held_carriers", held_carriers},
    Scenario{"thread_locals", thread_locals},
    Scenario{"mutexes", mutexes},
    Scenario{"condition", condition},
    Scenario{"semaphore", semaphore},
    Scenario{"queues", queues},
    Scenario{"pthread_mutexes", pthread_mutexes},
    Scenario{"pthread_condition", pthread_condition},
    Scenario{"posix_semaphore", posix_semaphore},
    Scenario{"once", once},
    Scenario{"resource_pool", resource_pool},
    Scenario{"connection", connection},
    Scenario{"blocking_connection", blocking_connection},
    Scenario{"blocking_pipe", blocking_pipe},
    Scenario{"shared_file", shared_file},
    Scenario{"metrics", metrics},
    Scenario{"lasting_executor", lasting_executor},
    Scenario{"short_lived_executor", short_lived_executor},
    Scenario{"scheduled_tasks", scheduled_tasks},
    Scenario{"batch", batch},
    Scenario{"fork_and_join", fork_and_join},
    Scenario{"chain_of_stages", chain_of_stages},
    Scenario{"combinators", combinators},
    Scenario{"promise_race", promise_race},
};

ThreadLocal<std::string> own_text;
const ScopedValue<int> bound_number;

void sleep_until_timeout() {
  try {
    with_timeout(short_time(), [] {
      const std::stop_callback callback(this_thread::stop_token(), [] {});
      this_thread::sleep_until(kNever);
    });
  } catch (const Timeout&) {
  }
}

}  // namespace

std::span<const Scenario> mixed_scenarios() { return kMixed; }

void maybe_pause() {
  if (one_in(3)) this_thread::yield();
  if (one_in(6)) this_thread::sleep_for(short_time());
}

void compute_for(Duration length) {
  const Deadline end = deadline_after(length);
  while (now() < end) {
  }
}

void contend(Trial& trial, const std::function<void()>& step) {
  const auto repeat_step = [&] {
    for (int turn = 0; turn < 6; ++turn) {
      std::optional<PinGuard> pin;
      if (one_in(12)) pin.emplace();
      trial.attempt(step);
    }
  };
  std::array<VirtualThread, 3> threads;
  for (VirtualThread& thread : threads) thread = trial.start(repeat_step);
  maybe_pause();
  if (one_in(2)) threads[0].request_stop();
  repeat_step();
  for (VirtualThread& thread : threads) thread.join();
}

void random_work() {
  switch (random_below(24)) {
    case 0:
      throw PlannedFailure();
    case 1:
      sleep_until_timeout();
      break;
    case 2:
      offload(maybe_pause);
      break;
    case 3:
      if (this_thread::is_virtual()) own_text.get().assign(100, 'x');  // on a pool's thread it would look like a leak
      break;
    case 4:
      bound_number.where(1, maybe_pause);
      break;
    case 5: {
      const PinGuard pin;
      this_thread::sleep_for(one_in(200) ? std::chrono::milliseconds(30) : short_time());  // long enough for a report
      break;
    }
    case 6:
      compute_for(one_in(100) ? std::chrono::milliseconds(25) : short_time());  // long enough for a report
      break;
    case 7:
      std::this_thread::sleep_for(std::chrono::microseconds(random_below(300)));  // parks through the hooks
      break;
    default:
      maybe_pause();
  }
}

ExecutorService& any_executor(Trial& trial) {
  return *trial.world.executors[random_below(static_cast<std::uint32_t>(trial.world.executors.size()))];
}

}  // namespace bobbin::soak
