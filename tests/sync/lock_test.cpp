// What Mutex, ReentrantLock and the writer's side of SharedMutex promise alike.

#include <memory>
#include <mutex>
#include <system_error>

#include <bobbin/sync/mutex.hpp>
#include <bobbin/sync/reentrant_lock.hpp>
#include <bobbin/sync/shared_mutex.hpp>

#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

// One interface, so that each test is compiled once.
struct AnyLock {
  virtual ~AnyLock() = default;
  virtual void lock() = 0;
  virtual void lock_interruptibly() = 0;
  virtual bool try_lock() = 0;
  virtual bool try_lock_for(Duration limit) = 0;
  virtual void unlock() = 0;
  virtual std::uint64_t owner() = 0;
  virtual const void* key() = 0;
};

template <class Lock>
struct LockOf final : AnyLock {
  void lock() override { held.lock(); }
  void lock_interruptibly() override { held.lock_interruptibly(); }
  bool try_lock() override { return held.try_lock(); }
  bool try_lock_for(Duration limit) override { return held.try_lock_for(limit); }
  void unlock() override { held.unlock(); }
  std::uint64_t owner() override { return held.owner(); }
  const void* key() override { return &held; }

  Lock held;
};

std::vector<std::unique_ptr<AnyLock>> every_lock() {
  std::vector<std::unique_ptr<AnyLock>> locks(3);
  locks[0].reset(new LockOf<Mutex>);          // NOLINT(modernize-make-unique): fewer instantiations
  locks[1].reset(new LockOf<ReentrantLock>);  // NOLINT(modernize-make-unique)
  locks[2].reset(new LockOf<SharedMutex>);    // NOLINT(modernize-make-unique)
  return locks;
}

class LockTest : public SyncTest {};
BOBBIN_ON_EVERY_THREAD_KIND(LockTest);

TEST_P(LockTest, ExcludesOthersAndKnowsItsOwner) {
  for (const auto& lock : every_lock()) {
    run([&] {
      EXPECT_EQ(lock->owner(), 0U);
      const std::lock_guard guard(*lock);
      const std::uint64_t self = this_thread::id();
      run([&] {
        EXPECT_FALSE(lock->try_lock());
        EXPECT_FALSE(lock->try_lock_for(0s));
        EXPECT_EQ(lock->owner(), self);
      });
    });
    EXPECT_EQ(lock->owner(), 0U);
  }
}

TEST_P(LockTest, TimedWaitFollowsTheClock) {
  ManualClock clock;
  for (const auto& lock : every_lock()) {
    lock->lock();
    AnyThread short_wait = start_timed(clock, 1, [&] { EXPECT_FALSE(lock->try_lock_for(1h)); });
    AnyThread long_wait = start_timed(clock, 2, [&] { EXPECT_TRUE(std::unique_lock(*lock, 2h).owns_lock()); });
    clock.advance(1h);
    short_wait.join();
    lock->unlock();
    long_wait.join();
  }
}

TEST_P(LockTest, StoppedTaskIsRefusedOnlyByTheInterruptibleForms) {
  for (const auto& lock : every_lock()) {
    run([&] {
      while_stopped([&] {
        EXPECT_THROW(lock->lock_interruptibly(), Cancelled);
        ASSERT_TRUE(lock->try_lock_for(1h));
        lock->unlock();
        const std::lock_guard guard(*lock);
      });
    });
  }
}

TEST_P(LockTest, StopEndsEveryWaitButLock) {
  for (const auto& lock : every_lock()) {
    lock->lock();
    bool locked = false;
    AnyThread uninterruptible = start_queued(lock->key(), 1, [&] {
      const std::lock_guard guard(*lock);
      locked = true;
    });
    AnyThread timed = start_queued(lock->key(), 2, [&] { EXPECT_THROW(lock->try_lock_for(1h), Cancelled); });
    AnyThread interruptible =
        start_queued(lock->key(), 3, [&] { EXPECT_THROW(lock->lock_interruptibly(), Cancelled); });
    for (AnyThread* thread : {&uninterruptible, &timed, &interruptible}) thread->request_stop();
    timed.join();
    interruptible.join();
    lock->unlock();
    uninterruptible.join();
    EXPECT_TRUE(locked);
  }
}

TEST_P(LockTest, WaiterThatGivesUpAsItIsWokenStrandsNobody) {
  ManualClock clock;
  for (const auto& lock : every_lock()) {
    for (int round = 0; round < kRaces / 2; ++round) {
      Latch release(1);
      AnyThread holder = start_queued(&release, 1, [&] {
        const std::lock_guard guard(*lock);
        release.wait();
      });
      AnyThread first = start_timed(clock, 1, [&] { const std::unique_lock guard(*lock, 1s); });
      AnyThread second = start_queued(lock->key(), 2, [&] { const std::lock_guard guard(*lock); });
      race(round, clock, first, [&] { release.count_down(); });
      second.join();
      ASSERT_EQ(lock->owner(), 0U);
    }
  }
}

// On one carrier the waiter runs only while the lock is held, so nothing but a hand-off can give it a turn.
TEST_P(LockTest, GreedyHolderCannotStarveAWaiter) {
  for (const auto& lock : every_lock()) {
    bool served = false;
    run([&] {
      lock->lock();
      AnyThread waiter = start([&] {
        const std::lock_guard guard(*lock);
        served = true;
      });
      while (!served) {
        this_thread::sleep_for(100us);
        lock->unlock();
        lock->lock();
      }
      lock->unlock();
    });
    EXPECT_TRUE(served);
  }
}

TEST_P(LockTest, PinnedThreadGoesAheadOfAWaiterOnItsCarrier) {
  for (const auto& lock : every_lock()) {
    lock->lock();
    AnyThread waiter = start_queued(lock->key(), 1, [&] { const std::lock_guard guard(*lock); });
    AnyThread pinned = start_queued(lock->key(), 2, [&] {
      const PinGuard pin;
      const std::lock_guard guard(*lock);
    });
    lock->unlock();
    pinned.join();
    waiter.join();
    EXPECT_EQ(lock->owner(), 0U);
  }
}

TEST_P(LockTest, NextOwnerMayDestroyIt) {
  for (int round = 0; round < kRaces / 4; ++round) {
    for (auto& lock : every_lock()) {
      AnyLock& alias = *lock;
      alias.lock();
      const auto lock_and_destroy = [&] {
        lock->lock();
        lock->unlock();
        lock.reset();
      };
      AnyThread next = round % 2 == 0 ? start_queued(alias.key(), 1, lock_and_destroy) : start(lock_and_destroy);
      alias.unlock();
      next.join();
      EXPECT_EQ(lock, nullptr);
    }
  }
}

TEST_P(LockTest, Stress) {
  for (const auto& lock : every_lock()) {
    int guarded = 0;
    std::atomic<int> sections = 0;
    const auto try_enter = [&](Random& random) {
      const auto form = random() % 4;
      if (form == 0) return lock->try_lock();
      if (form == 1) return lock->try_lock_for(short_limit(random));
      if (form == 2) return unless_stopped_soon(random, [&] { lock->lock_interruptibly(); });
      lock->lock();
      return true;
    };
    stress(6, [&](int, Random& random) {
      int entered = 0;
      for (int step = 0; step < 400; ++step) {
        if (!try_enter(random)) continue;
        const int before = guarded;
        sometimes_yield(random);
        guarded = before + 1;
        ++entered;
        lock->unlock();
      }
      sections += entered;
    });
    EXPECT_EQ(guarded, sections);
  }
}

TEST_P(LockTest, LockingTwiceIsAnError) {
  const auto expect_deadlock = [](const std::function<void()>& relock) {
    EXPECT_THAT(relock, testing::ThrowsMessage<std::system_error>(testing::HasSubstr("already holds")));
  };
  run([&] {
    Mutex mutex;
    SharedMutex shared;
    const std::scoped_lock guard(mutex, shared);
    EXPECT_FALSE(mutex.try_lock());
    expect_deadlock([&] { mutex.lock(); });
    expect_deadlock([&] { static_cast<void>(mutex.try_lock_for(1h)); });
    expect_deadlock([&] { shared.lock(); });
    expect_deadlock([&] { shared.lock_shared(); });
  });
}

TEST_P(LockTest, ReentrantLockIsFreeAfterAsManyUnlocks) {
  ReentrantLock lock;
  run([&] {
    lock.lock();
    lock.lock_interruptibly();
    EXPECT_TRUE(lock.try_lock());
    EXPECT_TRUE(lock.try_lock_for(0s));
    for (std::uint64_t holds = 4; holds > 0; --holds) {
      EXPECT_EQ(lock.hold_count(), holds);
      run([&] { EXPECT_FALSE(lock.try_lock() || lock.hold_count() != 0); });
      lock.unlock();
    }
    EXPECT_EQ(lock.owner(), 0U);
  });
}

TEST(LockDeadlineTest, MayBeOfAnyClock) {
  using std::chrono::system_clock;
  const ManualClock clock;
  EXPECT_EQ(Deadline(AnyDeadline(now() + 1h)), now() + 1h);
  EXPECT_EQ(Deadline(AnyDeadline(system_clock::now() - 1h)), now());
  EXPECT_EQ(Deadline(AnyDeadline(std::chrono::time_point<system_clock, std::chrono::hours>::max())), kNever);
  const Deadline converted = AnyDeadline(system_clock::now() + 1h);
  EXPECT_TRUE(converted > now() + 59min && converted <= now() + 1h);

  Mutex mutex;
  EXPECT_TRUE(std::unique_lock(mutex, system_clock::now()).owns_lock());
}

TEST(LockDeathTest, UnlockByAnotherThreadAborts) {
  for (const auto& lock : every_lock()) {
    EXPECT_DEATH(lock->unlock(), "unlocked a .* that it does not hold");
    const std::lock_guard guard(*lock);
    EXPECT_DEATH(std::thread([&] { lock->unlock(); }).join(), "unlocked a .* that it does not hold");
  }
  EXPECT_DEATH(SharedMutex().unlock_shared(), "no reader holds");
}

}  // namespace
}  // namespace bobbin::test
