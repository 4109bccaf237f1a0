// A woken thread may destroy what woke it, and then its scheduler, before the waker has returned.

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "soak/faults/injector.hpp"

namespace bobbin::soak {
namespace {

// An owner that polls sees the new state before it is woken.
enum class Owner : std::uint8_t { kPlatformThread, kVirtualThread, kPolling };

class WokenOwner : public testing::TestWithParam<Owner> {
 protected:
  // Repeats `attempt`, which is given a deadline, until it succeeds.
  template <class Attempt>
  static void repeat_until_done(Attempt attempt) {
    const bool polls = GetParam() == Owner::kPolling;
    while (!attempt(polls ? deadline_after(std::chrono::microseconds(200)) : kNever)) ASSERT_TRUE(polls);
  }

  static constexpr auto kLock = [](auto& mutex) { mutex.lock(); };
  static constexpr auto kUnlock = [](auto& mutex) { mutex.unlock(); };
  static constexpr auto kPassThrough = [](auto& mutex) {
    repeat_until_done([&](Deadline limit) { return mutex.try_lock_until(limit); });
    mutex.unlock();
  };

  // `hold` and then `wake` run on one thread, and `wait` starts between them.
  template <class T, class Hold, class Wake, class Wait>
  static void destroys(std::unique_ptr<T> object, Hold hold, Wake wake, Wait wait) {
    Latch is_held(1);
    const std::jthread waker([&, &shared = *object] {
      hold(shared);
      is_held.count_down();
      go_in_slow_motion();
      wake(shared);
    });
    is_held.wait();
    const auto own = [&] {
      wait(*object);
      object.reset();
    };
    if (GetParam() == Owner::kVirtualThread) {
      std::make_unique<Scheduler>(SchedulerOptions{.carriers = 1})->start(own).join();
    } else {
      own();
    }
  }

  template <class T, class Wake, class Wait>
  static void destroys(std::unique_ptr<T> object, Wake wake, Wait wait) {
    destroys(std::move(object), [](T&) {}, wake, wait);
  }
};

TEST_P(WokenOwner, DestroysLatch) {
  destroys(
      std::make_unique<Latch>(1), [](Latch& latch) { latch.count_down(); },
      [](Latch& latch) { repeat_until_done([&](Deadline limit) { return latch.wait_until(limit); }); });
}

TEST_P(WokenOwner, DestroysSemaphore) {
  destroys(
      std::make_unique<Semaphore>(0), [](Semaphore& permits) { permits.release(); },
      [](Semaphore& permits) { repeat_until_done([&](Deadline limit) { return permits.try_acquire_until(limit); }); });
}

TEST_P(WokenOwner, DestroysBarrier) {
  destroys(
      std::make_unique<Barrier>(2), [](Barrier& barrier) { barrier.arrive_and_wait(); },
      [](Barrier& barrier) {
        repeat_until_done([&](Deadline limit) { return barrier.arrive_and_wait_until(limit); });
      });
}

TEST_P(WokenOwner, DestroysMutex) { destroys(std::make_unique<Mutex>(), kLock, kUnlock, kPassThrough); }
TEST_P(WokenOwner, DestroysReentrantLock) { destroys(std::make_unique<ReentrantLock>(), kLock, kUnlock, kPassThrough); }

TEST_P(WokenOwner, DestroysSharedMutex) {
  destroys(std::make_unique<SharedMutex>(), kLock, kUnlock, kPassThrough);
  destroys(
      std::make_unique<SharedMutex>(), [](SharedMutex& mutex) { mutex.lock_shared(); },
      [](SharedMutex& mutex) { mutex.unlock_shared(); }, kPassThrough);
}

TEST_P(WokenOwner, DestroysConditionVariable) {
  Mutex mutex;
  Latch is_waiting(1);
  destroys(
      std::make_unique<ConditionVariable>(),
      [&](ConditionVariable& condition) {
        is_waiting.wait();
        kPassThrough(mutex);
        condition.notify_all();
      },
      [&](ConditionVariable& condition) {
        std::unique_lock lock(mutex);
        is_waiting.count_down();
        EXPECT_EQ(condition.wait_until(lock, kNever), std::cv_status::no_timeout);
      });
}

TEST_P(WokenOwner, DestroysQueue) {
  using Queue = BlockingQueue<int>;
  const auto put = [](Queue& queue) { EXPECT_TRUE(queue.put(7)); };
  const auto take = [](Queue& queue) { EXPECT_EQ(queue.take(), 7); };
  destroys(std::make_unique<Queue>(), put, take);
  destroys(std::make_unique<Queue>(1), put, take,
           [](Queue& queue) { repeat_until_done([&](Deadline limit) { return queue.put_until(8, limit); }); });
  destroys(
      std::make_unique<Queue>(), [](Queue& queue) { queue.close(); },
      [](Queue& queue) { EXPECT_EQ(queue.take(), std::nullopt); });
}

TEST_P(WokenOwner, DestroysFuture) {
  Promise<int> promise;
  destroys(
      std::make_unique<Future<int>>(promise.get_future()), [&](Future<int>&) { promise.complete(7); },
      [](Future<int>& future) {
        repeat_until_done([&](Deadline limit) { return future.wait_until(limit); });
        EXPECT_EQ(std::move(future).get(), 7);
      });
}

TEST_P(WokenOwner, DestroysWhatItWaitedForUntilStopped) {
  std::stop_source source;
  destroys(
      std::make_unique<Latch>(1), [&](Latch&) { source.request_stop(); },
      [&](Latch& latch) { EXPECT_THROW(with_stop_token(source.get_token(), [&] { latch.wait(); }), Cancelled); });
}

TEST_P(WokenOwner, DestroysCancelledScope) {
  BlockingQueue<TaskScope*> made;
  destroys(
      std::make_unique<Latch>(1), [&](Latch&) { made.take().value_or(nullptr)->cancel(); },
      [&](Latch& never) {
        const auto scope = std::make_unique<TaskScope>();
        const Future<void> fork = scope->fork([&] { never.wait(); });
        made.put(scope.get());
        scope->join();
        EXPECT_EQ(fork.state(), FutureState::kCancelled);
      });
}

constexpr std::array kOwnerNames{"PlatformThread", "VirtualThread", "Polling"};
INSTANTIATE_TEST_SUITE_P(Each, WokenOwner,
                         testing::Values(Owner::kPlatformThread, Owner::kVirtualThread, Owner::kPolling),
                         [](const auto& each) { return kOwnerNames.at(each.index); });

}  // namespace
}  // namespace bobbin::soak
