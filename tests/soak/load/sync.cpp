#include <array>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

// The caller and three threads each take turns at `step`. One of the threads may be stopped on the way.
void contend(Trial& trial, const std::function<void()>& step) {
  const auto take_turns = [&] {
    for (int turn = 0; turn < 6; ++turn) trial.attempt(step);
  };
  std::array<VirtualThread, 3> threads;
  for (VirtualThread& thread : threads) thread = trial.start(take_turns);
  dawdle();
  if (one_in(2)) threads[0].request_stop();
  take_turns();
  for (VirtualThread& thread : threads) thread.join();
}

// Stays a moment in a place that has room for `limit`.
void visit(Trial& trial, std::atomic<int>& visitors, int limit, int weight = 1) {
  const StopShield shield;
  trial.expect((visitors += weight) <= limit, "no more get in than there is room for");
  dawdle();
  visitors -= weight;
}

template <class Guard>
bool lock_somehow(Guard& guard) {
  if (one_in(3)) return guard.try_lock_for(std::chrono::microseconds(random_below(100)));
  guard.lock();
  return true;
}

using TaskQueue = BlockingQueue<Task>;

void produce(Trial& trial, TaskQueue& queue) {
  for (int count = 0; count < 6; ++count) {
    Task task = trial.task([] {});
    Record& record = task.record();
    record.duty = Record::Duty::kMustNotRun;
    if (one_in(3) ? queue.put_for(std::move(task), moment()) : queue.put(std::move(task))) {
      record.duty = Record::Duty::kMustRun;
    }
  }
}

// Returns false once both queues are closed and empty.
bool consume_one(Trial& trial, TaskQueue& left, TaskQueue& right) {
  try {
    if (std::optional<Task> task = one_in(3) ? left.take_for(moment()) : std::nullopt) (*task)();
    auto either = one_in(3) ? take_any_for(moment(), left, right) : take_any(left, right);
    if (!either) return false;
    std::visit([](Task& task) { task(); }, *either);
  } catch (const Timeout&) {
  } catch (const std::bad_alloc&) {
    trial.excuse(std::current_exception());
  }
  return true;
}

}  // namespace

void mutexes(Trial& trial) {
  constexpr int kEveryone = 4;
  Mutex mutex;
  SharedMutex shared_mutex;
  std::atomic<int> owners{0};
  std::atomic<int> sharers{0};
  contend(trial, [&] {
    if (std::unique_lock guard(mutex, std::defer_lock); lock_somehow(guard)) visit(trial, owners, 1);
    if (one_in(3)) {
      std::unique_lock writer(shared_mutex, std::defer_lock);
      if (lock_somehow(writer)) visit(trial, sharers, kEveryone, kEveryone);
    } else if (std::shared_lock reader(shared_mutex, std::defer_lock); lock_somehow(reader)) {
      visit(trial, sharers, kEveryone);
    }
  });
}

void condition(Trial& trial) {
  Mutex mutex;
  ConditionVariable freed;
  bool is_free = true;
  std::atomic<int> owners{0};
  contend(trial, [&] {
    std::unique_lock guard(mutex);
    if (!freed.wait_for(guard, one_in(3) ? moment() : Duration::forever(), [&] { return is_free; })) return;
    is_free = false;
    guard.unlock();
    visit(trial, owners, 1);
    guard.lock();
    is_free = true;
    if (one_in(2)) guard.unlock();
    one_in(4) ? freed.notify_all() : freed.notify_one();
  });
}

void semaphore(Trial& trial) {
  Semaphore permits(2);
  std::atomic<int> holders{0};
  contend(trial, [&] {
    if (!permits.try_acquire_for(one_in(3) ? moment() : Duration::forever())) return;
    visit(trial, holders, 2);
    permits.release();
  });
  trial.expect(permits.available() == 2, "a semaphore keeps its permits");
}

// Each item is a job, which whoever takes it runs.
void queues(Trial& trial) {
  TaskQueue left(random_below(3));
  TaskQueue right(one_in(2) ? kUnbounded : 1);
  const auto consume = [&] {
    while (consume_one(trial, left, right)) dawdle();
  };
  std::array<VirtualThread, 4> threads;
  {
    // The last producer to go closes them, whether or not it has run.
    const std::shared_ptr<void> closer(nullptr, [&](void*) {
      left.close();
      right.close();
    });
    trial.attempt([&] {
      threads[0] = trial.start([&, closer] { produce(trial, left); });
      threads[1] = trial.start([&, closer] { produce(trial, left); });
      threads[2] = trial.start([&, closer] { produce(trial, right); });
      threads[3] = trial.start(consume);
    });
  }
  dawdle();
  threads[random_below(4)].request_stop();
  consume();
}

}  // namespace bobbin::soak
