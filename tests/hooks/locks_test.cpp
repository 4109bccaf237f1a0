#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <latch>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <thread>

#include "fixture.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

class HookedLocks : public OnEveryThreadKind {
 protected:
  void run_together(int count, const std::function<void(int)>& body) {
    std::vector<AnyThread> threads(count);
    for (int index = 0; index < count; ++index) threads[index] = start([&body, index] { body(index); });
    for (AnyThread& thread : threads) thread.join();
  }

  // `wait` can end only if it lets the thread that calls `release` run.
  void expect_released(const std::function<void()>& wait, const std::function<void()>& release) {
    ParkWatch watch;
    std::atomic<bool> has_returned{false};
    int handed_over = 0;
    auto waiter = start([&] {
      watch.begin();
      wait();
      EXPECT_EQ(handed_over, 1);
      has_returned = true;
    });
    run([&] {
      EXPECT_TRUE(eventually([&] { return has_returned || watch.is_waiting(); }));
      handed_over = 1;
      release();
    });
    waiter.join();
  }

  template <class Lock>
  void expect_exclusion() {
    Lock lock;
    int count = 0;
    run_together(8, [&](int index) {
      for (int round = 0; round < 300; ++round) {
        const std::scoped_lock guard(lock);
        const int before = count;
        if ((round + index) % 3 == 0) std::this_thread::yield();
        count = before + 1;
      }
    });
    EXPECT_EQ(count, 8 * 300);
  }
};
BOBBIN_ON_EVERY_THREAD_KIND(HookedLocks);

TEST_P(HookedLocks, EveryMutexExcludes) {
  expect_exclusion<std::mutex>();
  expect_exclusion<std::timed_mutex>();
  expect_exclusion<std::recursive_mutex>();
  expect_exclusion<std::shared_mutex>();
}

TEST_P(HookedLocks, OwnershipFollowsTheThread) {
  std::recursive_timed_mutex mutex;
  run([&] {
    const std::scoped_lock first(mutex);
    const std::scoped_lock second(mutex);
    run([&] {
      EXPECT_FALSE(mutex.try_lock());
      EXPECT_FALSE(mutex.try_lock_for(2ms));
    });
  });
}

TEST_P(HookedLocks, ReadersShareAndWritersExclude) {
  for (pthread_rwlock_t lock : {pthread_rwlock_t(PTHREAD_RWLOCK_INITIALIZER),
                                pthread_rwlock_t(PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP)}) {
    std::array<int, 2> twins{};
    run_together(9, [&](int index) {
      for (int round = 0; round < 200; ++round) {
        const timespec long_ago{};
        const bool writes = index % 3 == 0;
        // Every other writer gives up at once, in the middle of the others' waits.
        if (writes && round % 2 == 0 && pthread_rwlock_timedwrlock(&lock, &long_ago) == 0) pthread_rwlock_unlock(&lock);
        ASSERT_EQ(writes ? pthread_rwlock_wrlock(&lock) : pthread_rwlock_rdlock(&lock), 0);
        const int first = writes ? ++twins[0] : twins[0];
        std::this_thread::yield();
        EXPECT_EQ(writes ? ++twins[1] : twins[1], first);
        pthread_rwlock_unlock(&lock);
      }
    });
    EXPECT_EQ(twins[1], 3 * 200);
  }
}

TEST_P(HookedLocks, AConditionVariableLosesNoNotification) {
  std::mutex mutex;
  std::condition_variable has_item;
  std::condition_variable has_room;
  int slot = 0;
  int sum = 0;
  run_together(8, [&](int index) {
    for (int item = 1; item <= 200; ++item) {
      std::unique_lock lock(mutex);
      if (index < 4) {
        has_room.wait(lock, [&] { return slot == 0; });
        slot = item;
        has_item.notify_one();
      } else {
        while (slot == 0) index == 4 ? static_cast<void>(has_item.wait_for(lock, 20us)) : has_item.wait(lock);
        sum += std::exchange(slot, 0);
        lock.unlock();
        has_room.notify_one();
      }
    }
  });
  EXPECT_EQ(sum, 4 * 200 * 201 / 2);
}

TEST_P(HookedLocks, AConditionVariableMayGoOnceItHasNotifiedAll) {
  std::mutex mutex;
  auto condition = std::make_unique<std::condition_variable>();
  int waiting = 0;
  int woken = 0;
  run_together(5, [&](int index) {
    std::unique_lock lock(mutex);
    if (index > 0) {
      ++waiting;
      while (condition) condition->wait(lock);
      ++woken;
      return;
    }
    while (waiting < 4) lock.unlock(), std::this_thread::yield(), lock.lock();
    condition->notify_all();
    condition.reset();
  });
  EXPECT_EQ(woken, 4);
}

TEST_P(HookedLocks, WhatIsBuiltOnFutexesWaits) {
  std::promise<void> promise;
  expect_released([future = promise.get_future().share()] { future.get(); }, [&] { promise.set_value(); });
  std::latch latch(1);
  expect_released([&] { latch.wait(); }, [&] { latch.count_down(); });
  std::barrier barrier(2);
  expect_released([&] { barrier.arrive_and_wait(); }, [&] { barrier.arrive_and_wait(); });
  std::binary_semaphore semaphore(0);
  expect_released([&] { semaphore.acquire(); }, [&] { semaphore.release(); });
  std::atomic<long> value{0};
  expect_released([&] { value.wait(0); }, [&] { value = 1, value.notify_one(); });
  run([&] {
    std::promise<int> unkept;
    EXPECT_EQ(unkept.get_future().wait_for(6ms), std::future_status::timeout);
    EXPECT_FALSE(semaphore.try_acquire_for(2ms));
  });
}

TEST_P(HookedLocks, ASemaphoreLosesNoPermit) {
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  run_together(8, [&](int index) {
    for (int round = 0; round < 500; ++round) {
      EXPECT_EQ(index % 2 == 0 ? sem_wait(&semaphore) : sem_post(&semaphore), 0);
      if (index % 2 != 0) std::this_thread::yield();
    }
  });
  EXPECT_EQ(sem_trywait(&semaphore), -1);
}

TEST_P(HookedLocks, JoiningAPlatformThreadWaits) {
  std::latch latch(1);
  std::thread thread([&] { latch.wait(); });
  expect_released([&] { thread.join(); }, [&] { latch.count_down(); });
}

TEST_P(HookedLocks, AfterAFailedInitializerTheNextThreadRunsItsOwn) {
  std::once_flag once;
  std::atomic<int> arrived{0};
  std::vector<int> runners;
  const auto initialize = [&](int index) {
    while (arrived < 4) std::this_thread::sleep_for(1ms);
    runners.push_back(index);
    if (runners.size() % 3 != 0) throw index;
    return index;
  };
  run_together(4, [&](int index) {
    ++arrived;
    try {
      std::call_once(once, initialize, index);
    } catch (const int thrower) {
      EXPECT_EQ(thrower, index);
    }
  });
  EXPECT_EQ(runners.size(), 3);

  arrived = 0;
  run_together(4, [&](int index) {
    ++arrived;
    try {
      static const int winner = initialize(index);
      EXPECT_EQ(winner, runners.back());
    } catch (const int thrower) {
      EXPECT_EQ(thrower, index);
    }
  });
  EXPECT_EQ(runners.size(), 6);
}

TEST_P(HookedLocks, EachThreadHasItsOwnSpecificValues) {
  static pthread_key_t key;
  // The first time, the destructor sets the value again.
  ASSERT_EQ(pthread_key_create(&key,
                               [](void* count) {
                                 if (++*static_cast<std::atomic<int>*>(count) == 1) pthread_setspecific(key, count);
                               }),
            0);
  std::array<std::atomic<int>, 4> destructions{};
  std::barrier all_have_set(4);
  run_together(4, [&](int index) {
    EXPECT_EQ(pthread_getspecific(key), nullptr);
    EXPECT_EQ(pthread_setspecific(key, &destructions.at(index)), 0);
    all_have_set.arrive_and_wait();
    EXPECT_EQ(pthread_getspecific(key), &destructions.at(index));
  });
  for (const std::atomic<int>& count : destructions) EXPECT_EQ(count, 2);

  run([&] {
    pthread_setspecific(key, destructions.data());
    pthread_key_delete(key);
    pthread_key_create(&key, nullptr);
    EXPECT_EQ(pthread_getspecific(key), nullptr);
  });
  EXPECT_EQ(destructions[0], 2);
}

TEST_P(HookedLocks, AKeysDestructorFindsTheValueOfAKeyThatHasNone) {
  static pthread_key_t plain;
  static std::atomic<void*> found;
  pthread_key_t cleaner{};
  pthread_key_create(&cleaner, [](void*) { found = pthread_getspecific(plain); });
  pthread_key_create(&plain, nullptr);
  run([&] {
    pthread_setspecific(plain, &plain);
    if (pthread_getspecific(cleaner) == nullptr) pthread_setspecific(cleaner, &cleaner);
  });
  EXPECT_EQ(found, &plain);
}

TEST_P(HookedLocks, AKeyThatOnlyFreesAThreadLocalDoesSoWithThePlatformThread) {
  static pthread_key_t key;
  static thread_local int* value = nullptr;
  static thread_local bool is_freed = false;
  pthread_key_create(&key, [](void* own) {
    delete static_cast<int*>(own);
    is_freed = true;
  });
  for (int thread = 0; thread < 4; ++thread) {
    run([] {
      if (value == nullptr) pthread_setspecific(key, value = new int(0));
      EXPECT_FALSE(is_freed);
    });
  }
}

TEST_P(HookedLocks, ALoopOfWaitsThatHaveExpiredLetsOthersRun) {
  std::mutex mutex;
  std::condition_variable condition;
  std::atomic<bool> has_begun{false};
  bool is_set = false;
  auto waiter = start([&] {
    std::unique_lock lock(mutex);
    has_begun = true;
    while (!condition.wait_for(lock, 0s, [&] { return is_set; })) {
    }
  });
  run([&] {
    EXPECT_TRUE(eventually([&] { return has_begun.load(); }));
    const std::scoped_lock lock(mutex);
    is_set = true;
  });
  waiter.join();
}

}  // namespace
}  // namespace bobbin::test
