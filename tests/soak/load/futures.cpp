#include <memory>
#include <vector>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

// A stage's function, which runs its task and adds one.
struct Increment {
  Task task;

  int operator()(int value) {
    task();
    return value + 1;
  }
};

Future<int> supply_answer(Trial& trial) { return supply_async(trial.task(random_work), any_executor(trial)); }

Future<int> increment_in_coroutine(Future<int> input, Executor executor, Increment increment) {
  const int value = co_await input;
  co_await resume_on(executor);
  co_return increment(value);
}

// Each of these gives one more than `input`, if it succeeds.
Future<int> add_stage(Trial& trial, Future<int> input) {
  Increment increment{trial.task(random_work)};
  switch (random_below(7)) {
    case 0:
      return std::move(input).then_apply_async(std::move(increment), any_executor(trial));
    case 1:
      return std::move(input).then_compose([&trial, increment = std::move(increment)](int value) mutable {
        return supply_async([value = increment(value)] { return value; }, any_executor(trial));
      });
    case 2:
      return std::move(input).then_combine(supply_answer(trial), [](int value, int /*answer*/) { return value + 1; });
    case 3:
      return increment_in_coroutine(std::move(input), any_executor(trial), std::move(increment));
    case 4:
      return std::move(input).share().future().then_apply(std::move(increment));
    default:
      return std::move(input).then_apply(std::move(increment));
  }
}

// Sometimes a time limit or another thread ends `future` early.
void await_value(Trial& trial, Future<int> future, int expected) {
  if (one_in(3)) {
    trial.allow(kTimesOut);
    future = std::move(future).or_timeout(short_time());
  }
  VirtualThread canceller;
  if (one_in(3)) {
    trial.allow(kCancels);
    canceller = trial.start([&] {
      maybe_pause();
      one_in(2) ? future.cancel_and_wait() : static_cast<void>(future.cancel());
    });
  }
  trial.expect(future.get() == expected, "a future has the value that its stages made");
}

}  // namespace

void chain_of_stages(Trial& trial) {
  const int stages = static_cast<int>(random_below(6));
  Future<int> future = supply_answer(trial);
  for (int stage = 0; stage < stages; ++stage) future = add_stage(trial, std::move(future));

  Task observer = trial.task([] {});
  Record& record = observer.record();
  future = std::move(future).when_complete([task = std::move(observer)](const Result<int>&) mutable { task(); });
  record.expectation = Record::Expectation::kMustRun;
  await_value(trial, std::move(future), Task::kAnswer + stages);
}

void combinators(Trial& trial) {
  constexpr int kInputs = 3;
  std::vector<Future<int>> inputs(kInputs);
  for (Future<int>& input : inputs) {
    input = one_in(4)
                ? retry([&trial, kept = std::make_shared<Task>(trial.task([] {}))] { return supply_answer(trial); },
                        {.initial_delay = short_time()})
                : supply_answer(trial);
  }
  if (one_in(2)) {
    const auto count = [](const std::vector<int>& values) { return static_cast<int>(values.size()); };
    await_value(trial, all_of(std::move(inputs)).then_apply(count), kInputs);
  } else {
    await_value(trial, one_in(2) ? any_of(std::move(inputs)) : first_success(std::move(inputs)), Task::kAnswer);
  }
}

void promise_race(Trial& trial) {
  trial.allow(kBreaksPromises);
  auto promise = std::make_shared<Promise<int>>();
  Future<int> future = promise->get_future().then_apply(Increment{trial.task(random_work)});
  const auto winners = std::make_shared<std::atomic<int>>();
  for (int completer = 0; completer < 2; ++completer) {
    const auto complete = [&trial, promise, winners] {
      maybe_pause();
      if (!one_in(3) && promise->complete(1)) trial.expect(++*winners == 1, "a promise is completed only once");
    };
    trial.start(complete).detach();
  }
  promise.reset();
  await_value(trial, std::move(future), 2);
}

}  // namespace bobbin::soak
