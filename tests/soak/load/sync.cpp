#include <semaphore.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

// Pauses in a critical section, and checks that the weights of the threads inside never exceed `limit`.
void critical_section(Trial& trial, std::atomic<int>& inside, int limit, int weight = 1) {
  const StopShield shield;
  trial.expect((inside += weight) <= limit, "no more get in than there is room for");
  maybe_pause();
  inside -= weight;
}

template <class Guard>
bool lock_somehow(Guard& guard) {
  if (one_in(3)) return guard.try_lock_for(std::chrono::microseconds(random_below(100)));
  guard.lock();
  return true;
}

template <class Exclusive, class Shared>
void share_mutexes(Trial& trial) {
  constexpr int kEveryone = 4;
  Exclusive mutex;
  Shared shared_mutex;
  std::atomic<int> owners{0};
  std::atomic<int> sharers{0};
  contend(trial, [&] {
    if (std::unique_lock guard(mutex, std::defer_lock); lock_somehow(guard)) critical_section(trial, owners, 1);
    if (one_in(3)) {
      std::unique_lock writer(shared_mutex, std::defer_lock);
      if (lock_somehow(writer)) critical_section(trial, sharers, kEveryone, kEveryone);
    } else if (std::shared_lock reader(shared_mutex, std::defer_lock); lock_somehow(reader)) {
      critical_section(trial, sharers, kEveryone);
    }
  });
}

template <class Exclusive, class Condition>
void share_condition(Trial& trial) {
  Exclusive mutex;
  Condition freed;
  bool is_free = true;
  std::atomic<int> owners{0};
  contend(trial, [&] {
    std::unique_lock guard(mutex);
    const auto may_enter = [&] { return is_free; };
    if (!one_in(3)) {
      freed.wait(guard, may_enter);
    } else if (!freed.wait_for(guard, std::chrono::microseconds(random_below(300)), may_enter)) {
      return;
    }
    is_free = false;
    guard.unlock();
    critical_section(trial, owners, 1);
    guard.lock();
    is_free = true;
    if (one_in(2)) guard.unlock();
    one_in(4) ? freed.notify_all() : freed.notify_one();
  });
}

using TaskQueue = BlockingQueue<Task>;

void produce(Trial& trial, TaskQueue& queue) {
  for (int count = 0; count < 6; ++count) {
    Task task = trial.task([] {});
    Record& record = task.record();
    record.expectation = Record::Expectation::kMustNotRun;
    if (one_in(3) ? queue.put_for(std::move(task), short_time()) : queue.put(std::move(task))) {
      record.expectation = Record::Expectation::kMustRun;
    }
  }
}

// Returns false once both queues are closed and empty.
bool consume_one(Trial& trial, TaskQueue& left, TaskQueue& right) {
  try {
    if (std::optional<Task> task = one_in(3) ? left.take_for(short_time()) : std::nullopt) (*task)();
    auto either = one_in(3) ? take_any_for(short_time(), left, right) : take_any(left, right);
    if (!either) return false;
    std::visit([](Task& task) { task(); }, *either);
  } catch (const Timeout&) {
  } catch (const std::bad_alloc&) {
    trial.check_failure(std::current_exception());
  }
  return true;
}

}  // namespace

void mutexes(Trial& trial) { share_mutexes<Mutex, SharedMutex>(trial); }
void condition(Trial& trial) { share_condition<Mutex, ConditionVariable>(trial); }
void pthread_condition(Trial& trial) { share_condition<std::mutex, std::condition_variable>(trial); }

void pthread_mutexes(Trial& trial) {
  if (one_in(2)) {
    share_mutexes<std::timed_mutex, std::shared_timed_mutex>(trial);
    return;
  }
  std::recursive_mutex mutex;
  std::atomic<int> owners{0};
  contend(trial, [&] {
    std::unique_lock outer(mutex, std::defer_lock);
    if (!one_in(8)) outer.lock();
    while (!outer.owns_lock()) static_cast<void>(outer.try_lock());
    maybe_pause();
    const std::unique_lock inner(mutex, std::try_to_lock);
    trial.expect(inner.owns_lock(), "a recursive mutex knows its owner on any carrier");
    critical_section(trial, owners, 1);
  });
}

void posix_semaphore(Trial& trial) {
  sem_t permits;
  sem_init(&permits, 0, 2);
  std::atomic<int> holders{0};
  contend(trial, [&] {
    while (sem_wait(&permits) != 0) trial.expect(errno == EINTR, "only a signal ends sem_wait()");
    critical_section(trial, holders, 2);
    sem_post(&permits);
  });
  int left = 0;
  trial.expect(sem_getvalue(&permits, &left) == 0 && left == 2, "a semaphore keeps its permits");
  sem_destroy(&permits);
}

void once(Trial& trial) {
  std::once_flag flag;
  std::atomic<int> callers{0};
  std::atomic<int> successes{0};
  contend(trial, [&] {
    std::call_once(flag, [&] {
      critical_section(trial, callers, 1);
      if (one_in(2)) throw PlannedFailure();
      ++successes;
    });
    trial.expect(successes == 1, "call_once() returns after the one call that succeeds");
  });
}

void semaphore(Trial& trial) {
  Semaphore permits(2);
  std::atomic<int> holders{0};
  contend(trial, [&] {
    const int needed = one_in(4) ? 2 : 1;
    if (!permits.try_acquire_for(needed, one_in(3) ? short_time() : Duration::forever())) return;
    critical_section(trial, holders, 2, needed);
    permits.release(needed);
  });
  trial.expect(permits.available() == 2, "a semaphore keeps its permits");
}

// Each item is a job, which whoever takes it runs.
void queues(Trial& trial) {
  TaskQueue left(random_below(3));
  TaskQueue right(one_in(2) ? kUnbounded : 1);
  const auto consume = [&] {
    while (consume_one(trial, left, right)) maybe_pause();
  };
  std::array<VirtualThread, 4> threads;
  {
    // The last producer to be destroyed closes the queues, whether or not it has run.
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
  maybe_pause();
  threads[random_below(4)].request_stop();
  consume();
}

}  // namespace bobbin::soak
