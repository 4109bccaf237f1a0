#include <optional>

#include "support/tasks.hpp"
#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

// Neither copyable nor movable.
struct Handle : detail::Immovable {
  Handle(int serial, std::atomic<int>& count) : number(serial), alive(count) { ++alive; }
  ~Handle() {
    EXPECT_FALSE(this_thread::stop_requested());
    --alive;
  }

  int number;
  std::atomic<int>& alive;
  bool is_healthy = true;
  bool is_in_exchange = false;
};

using Pool = ResourcePool<Handle>;

class ResourcePoolTest : public FailsOnUncaught<SyncTest> {
 protected:
  // `before_making` gets the number of the attempt, from 1.
  Pool& make_pool(ResourcePoolOptions options, const std::function<void(int)>& before_making = [](int) {}) {
    const auto make = [this, before_making] {
      const int attempt = ++attempts_;
      before_making(attempt);
      return Handle(attempt, alive_);
    };
    return pool_.emplace(std::move(options), make, [this](Handle& handle) { return check_(handle); });
  }

  // Starts `body`, and returns once all threads wait.
  AnyThread start_waiting(std::function<void()> body) {
    AnyThread thread = start(std::move(body));
    clock_->settle();
    return thread;
  }

  AnyThread start_borrower(int expected) {
    return start_waiting([this, expected] { EXPECT_NO_THROW(EXPECT_EQ(pool_->acquire()->number, expected)); });
  }

  int borrow() {
    int number = 0;
    run([&] { number = pool_->acquire()->number; });
    return number;
  }

  void TearDown() override {
    pool_.reset();
    EXPECT_EQ(alive_, 0);
    FailsOnUncaught::TearDown();
  }

  std::optional<ManualClock> clock_{std::in_place};
  std::atomic<int> attempts_ = 0;
  std::atomic<int> alive_ = 0;
  std::function<bool(Handle&)> check_ = [](Handle& handle) { return handle.is_healthy; };
  Gate factory_may_end_;
  std::optional<Pool> pool_;
};
BOBBIN_ON_EVERY_THREAD_KIND(ResourcePoolTest);

void hang_first(int attempt) {
  if (attempt == 1) sleep_until_stopped();
}

TEST_P(ResourcePoolTest, MakesOnDemandAndLeasesTheOneUsedLast) {
  Pool& pool = make_pool({});
  EXPECT_EQ(attempts_, 0);
  run([&] {
    const auto first = pool.acquire();
    const auto second = pool.acquire();
    EXPECT_EQ((*second).number, 2);
    EXPECT_EQ(pool.stats().in_use, 2);
  });
  EXPECT_EQ(borrow(), 1);
  EXPECT_EQ(borrow(), 1);
  EXPECT_EQ(pool.stats().idle, 2);
  EXPECT_EQ(pool.stats().wait_time.count(), 4);
}

TEST_P(ResourcePoolTest, LeasesInOrderOfArrivalAndRefusesBeyondMaxWaiters) {
  Pool& pool = make_pool({.name = "db", .max_size = 1, .max_waiters = 3});
  Pool::Lease held = pool.acquire();
  Journal<int> order;
  std::vector<AnyThread> waiters(3);
  for (int position = 0; position < 3; ++position) {
    waiters[position] = start_waiting([&, position] {
      const auto lease = pool.acquire();
      order.add(position);
    });
  }
  EXPECT_THAT(thrown<Rejected>([&] { std::ignore = pool.acquire(); }), HasSubstr("\"db\" is full"));
  EXPECT_THAT(thread_dump(),
              AllOf(HasSubstr("waiting for a resource of ResourcePool \"db\""),
                    HasSubstr("\nResourcePool \"db\": in_use 1, idle 0, making 0, overdue 0, max_size 1, waiters 3,")));
  held = {};
  const auto last = pool.acquire();
  EXPECT_THAT(order.take(), ElementsAre(0, 1, 2));
}

TEST_P(ResourcePoolTest, AWaiterThatTimesOutOrIsStoppedTakesNothing) {
  Pool& pool = make_pool({.max_size = 1});
  Pool::Lease held = pool.acquire();
  AnyThread timed =
      start_waiting([&] { EXPECT_THROW(with_timeout(1s, [&] { std::ignore = pool.acquire(); }), Timeout); });
  AnyThread stopped = start_waiting([&] { EXPECT_THROW(std::ignore = pool.acquire(), Cancelled); });
  AnyThread untimed = start_borrower(1);
  clock_->advance(1s);
  timed.join();
  stopped = {};
  held = {};
  untimed.join();
  run([&] { EXPECT_THROW(while_stopped([&] { std::ignore = pool.acquire(); }), Cancelled); });
  EXPECT_EQ(borrow(), 1);
}

TEST_P(ResourcePoolTest, AUseThatMayHaveBeenCutShortDestroysTheResource) {
  Pool& pool = make_pool({.max_size = 1});
  auto threads = virtual_thread_per_task_executor();
  const std::vector<std::function<void()>> uses{
      [&] { EXPECT_THROW((pool.acquire()->number = 0, throw Boom()), Boom); },
      [&] {
        const auto lease = pool.acquire();
        EXPECT_THROW(with_timeout(0s, sleep_until_stopped), Timeout);
      },
      [&] {
        const auto lease = pool.acquire();
        auto ends = UnixStream::pair();
        ends.first.set_timeout(0s);
        char byte = 0;
        EXPECT_THROW(std::ignore = ends.first.read({&byte, 1}), Timeout);
      },
      [&] {
        std::stop_source source;
        with_stop_token(source.get_token(), [&] {
          const auto lease = pool.acquire();
          source.request_stop();
        });
      },
      [&] { EXPECT_EQ(error_of(threads.submit([lease = pool.acquire()] { throw Boom(); })), "boom"); },
      [&] {
        const auto lease = pool.acquire();
        with_timeout(0s, [] { EXPECT_THROW(sleep_until_stopped(), Cancelled); });
      },
      [&] {
        const auto lease = pool.acquire();
        TaskScope scope({.policy = JoinPolicy::kFirstSuccess});
        scope.fork(sleep_until_stopped);
        scope.fork([] {});
        scope.join();
      },
      [&] {
        const auto lease = pool.acquire();
        EXPECT_THROW(threads.submit([] { throw Cancelled(); }).get(), Cancelled);
      },
      [&] {
        const auto interrupted = [&] {
          auto lease = pool.acquire();
          EXPECT_THROW(with_timeout(0s, sleep_until_stopped), Timeout);
          return std::optional(std::move(lease));
        };
        std::ignore = threads.submit(interrupted).get();
      },
      [&] {
        auto lease = pool.acquire();
        lease.discard();
        EXPECT_EQ(alive_, 0);
        EXPECT_THROW(*lease, std::logic_error);
      }};
  for (const auto& use : uses) {
    const int before = borrow();
    run(use);
    EXPECT_EQ(borrow(), before + 1);
  }
}

TEST_P(ResourcePoolTest, AGoodUseKeepsItOnAnotherThreadAndDuringUnwinding) {
  Pool& pool = make_pool({.max_size = 1});
  virtual_thread_per_task_executor().execute([lease = pool.acquire()] {});
  auto worker = single_thread_executor();
  EXPECT_EQ(error_of(worker.submit([] { throw Boom(); })), "boom");
  worker.submit([lease = pool.acquire()] {}).get();
  struct CleanUp {
    ~CleanUp() { std::ignore = pool.acquire()->number; }
    Pool& pool;
  };
  run([&] {
    EXPECT_THROW(with_timeout(0s, sleep_until_stopped), Timeout);
    EXPECT_THROW((static_cast<void>(CleanUp{pool}), throw Boom()), Boom);
  });
  EXPECT_EQ(borrow(), 1);
}

TEST_P(ResourcePoolTest, AnUnhealthyOneIsReplacedAndItsBorrowerKeepsItsTurn) {
  Pool& pool = make_pool({.max_size = 1}, [&](int) { EXPECT_EQ(alive_, 0); });
  Pool::Lease held = pool.acquire();
  AnyThread first = start_waiting([&] { pool.acquire()->number = 20; });
  AnyThread second = start_borrower(20);
  held->is_healthy = false;
  held = {};
  second.join();
  check_ = [](Handle&) -> bool { throw Boom(); };
  EXPECT_EQ(borrow(), 3);
  check_ = [](Handle&) { return sleep_until_stopped(), true; };
  start_waiting([&] { EXPECT_THROW(std::ignore = pool.acquire(), Cancelled); }).request_stop();
  EXPECT_EQ(borrow(), 4);
  EXPECT_EQ(pool.stats().discarded, 3);
}

TEST_P(ResourcePoolTest, IdleAndOldOnesAreDestroyedUnasked) {
  Pool& pool = make_pool({.max_idle = 10min, .max_lifetime = 25min});
  EXPECT_EQ(borrow(), 1);
  clock_->advance(10min);
  EXPECT_EQ(alive_, 0);
  for (int use = 0; use < 2; ++use) {
    EXPECT_EQ(borrow(), 2);
    clock_->advance(9min);
  }
  EXPECT_EQ(borrow(), 2);
  clock_->advance(7min);
  EXPECT_EQ(alive_, 0);
  {
    const auto lease = pool.acquire();
    clock_->advance(1h);
    EXPECT_EQ(alive_, 1);
  }
  EXPECT_EQ(alive_, 0);
  EXPECT_EQ(pool.stats().expired, 3);
}

TEST_P(ResourcePoolTest, AFailureOfTheFactoryGoesToItsBorrowerAndTheNextTriesAgain) {
  Pool& pool = make_pool({.max_size = 1}, [&](int attempt) {
    if (attempt > 1) return;
    factory_may_end_.wait();
    throw Boom();
  });
  AnyThread first = start_waiting([&] { EXPECT_THROW(std::ignore = pool.acquire(), Boom); });
  AnyThread second = start_borrower(2);
  factory_may_end_.open();
  first.join();
  second.join();
  EXPECT_EQ(pool.stats().make_failures, 1);
}

TEST_P(ResourcePoolTest, ABorrowerWhoseFactoryHangsTakesOneThatIsGivenBack) {
  make_pool({.max_size = 2}, hang_first);
  AnyThread first = start_borrower(2);
  EXPECT_EQ(borrow(), 2);
  first.join();
  EXPECT_EQ(pool_->stats().making, 1);
}

TEST_P(ResourcePoolTest, AFactoryIsStoppedWhenItsBorrowerGivesUp) {
  Pool& pool = make_pool({.max_size = 1}, [](int attempt) { hang_first((attempt + 1) / 2); });
  AnyThread timed =
      start_waiting([&] { EXPECT_THROW(with_timeout(1s, [&] { std::ignore = pool.acquire(); }), Timeout); });
  AnyThread stopped = start_waiting([&] { EXPECT_THROW(std::ignore = pool.acquire(), Cancelled); });
  AnyThread untimed = start_borrower(3);
  clock_->advance(1s);
  clock_->settle();
  stopped = {};
  untimed.join();
}

TEST_P(ResourcePoolTest, AFactoryThatBeganLateGetsAsLongAsItsBorrowerWaited) {
  Pool& pool = make_pool({.max_size = 1}, [](int attempt) { this_thread::sleep_for((attempt - 1) * 500ms); });
  Pool::Lease held = pool.acquire();
  AnyThread timed =
      start_waiting([&] { EXPECT_THROW(with_timeout(1s, [&] { std::ignore = pool.acquire(); }), Timeout); });
  AnyThread next = start_borrower(2);
  clock_->advance(990ms);
  held.discard();
  for (const auto step : {10ms, 490ms}) {
    clock_->settle();
    clock_->advance(step);
  }
  next.join();
}

TEST_P(ResourcePoolTest, AResourceIsMadeThoughThatTakesLongerThanAnyRequestMay) {
  Pool& pool = make_pool({.max_size = 1}, [](int) { this_thread::sleep_for(3s); });
  std::atomic<bool> is_served = false;
  const AnyThread timed = start([&] {
    while (!is_served)
      thrown<Timeout>([&] { is_served = with_timeout(1s, [&] { return pool.acquire()->number > 0; }); });
  });
  for (int second = 0; second < 10; ++second) {
    clock_->settle();
    clock_->advance(1s);
  }
  EXPECT_TRUE(is_served);
}

TEST_P(ResourcePoolTest, OneThatWasUsedBeforeTheClockFollowsIt) {
  clock_.reset();
  make_pool({});
  EXPECT_EQ(borrow(), 1);
  clock_.emplace();
  EXPECT_EQ(borrow(), 1);
  clock_->advance(10min);
  EXPECT_EQ(alive_, 0);
}

TEST_P(ResourcePoolTest, AFactoryThatIgnoresStopsLosesItsSlotAndItsResource) {
  Pool& pool = make_pool({.max_size = 1, .make_timeout = 5s}, [&](int attempt) {
    EXPECT_EQ(this_thread::deadline(), now() + 5s);
    if (attempt == 1) factory_may_end_.wait();
  });
  AnyThread first = start_waiting(
      [&] { EXPECT_THAT(thrown<Timeout>([&] { std::ignore = pool.acquire(); }), HasSubstr("make_timeout")); });
  AnyThread second = start_borrower(2);
  clock_->advance(5s);
  first.join();
  second.join();
  EXPECT_EQ(pool.stats().overdue, 1);
  factory_may_end_.open();
  clock_->settle();
  EXPECT_EQ(pool.stats().overdue, 0);
  EXPECT_EQ(alive_, 1);
  EXPECT_EQ(borrow(), 2);
}

TEST_P(ResourcePoolTest, ALeaseMayOutliveThePool) {
  const auto lease = make_pool({}).acquire();
  EXPECT_EQ(borrow(), 2);
  pool_.reset();
  EXPECT_EQ(alive_, 1);
  EXPECT_EQ(lease->number, 1);
}

TEST_P(ResourcePoolTest, Stress) {
  clock_.reset();
  Pool& pool = make_pool({.max_size = 3, .max_idle = 200us, .max_lifetime = 2ms, .make_timeout = 1h}, [&](int attempt) {
    EXPECT_LT(alive_, 3);
    this_thread::sleep_for(attempt % 3 * 20us);
    if (attempt % 7 == 0) throw Boom();
  });
  const auto use = [&](Random& random) {
    const auto lease = pool.acquire();
    EXPECT_FALSE(std::exchange(lease->is_in_exchange, true));
    if (!unless_stopped_soon(random, [&] { this_thread::sleep_for(random() % 2 * 10us); })) return;
    lease->is_in_exchange = false;
    lease->is_healthy = random() % 10 != 0;
  };
  stress(6, [&](int, Random& random) {
    for (std::size_t step = 0; step < scaled(300); ++step) {
      thrown<Boom>([&] { random() % 2 == 0 ? use(random) : void(unless_stopped_soon(random, [&] { use(random); })); });
    }
  });
  ResourcePoolStats stats;
  EXPECT_TRUE(eventually([&] {
    stats = pool.stats();
    return stats.in_use + stats.making + stats.idle == 0;
  }));
  EXPECT_EQ(stats.made, stats.discarded + stats.expired);
  EXPECT_EQ(stats.made + stats.make_failures, attempts_);
}

TEST(ResourcePoolOptionsTest, NonsenseIsRefusedByName) {
  const auto refusal = [](
                           const ResourcePoolOptions& options, const std::function<int()>& make = [] { return 0; }) {
    return thrown<std::invalid_argument>([&] { const ResourcePool<int> pool(options, make); });
  };
  EXPECT_THAT(refusal({.max_size = 0}), HasSubstr("::max_size"));
  EXPECT_THAT(refusal({.max_idle = 0s}), HasSubstr("::max_idle"));
  EXPECT_THAT(refusal({.max_lifetime = -1s}), HasSubstr("::max_lifetime"));
  EXPECT_THAT(refusal({.make_timeout = 0s}), HasSubstr("::make_timeout"));
  EXPECT_THAT(refusal({}, nullptr), HasSubstr("make must not be empty"));
}

}  // namespace
}  // namespace bobbin::test
