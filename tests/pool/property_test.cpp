// Races submissions, cancellations, resizes and a shutdown, on executors of random shapes.

#include <random>
#include <thread>

#include "support/seed.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

constexpr int kSubmitters = 3;
constexpr int kJobsEach = 40;

RejectionPolicy policy_number(unsigned number) {
  const std::vector<RejectionPolicy> policies{AbortPolicy{},         CallerRunsPolicy{}, DiscardPolicy{},
                                              DiscardOldestPolicy{}, BlockPolicy{},      BlockPolicy{50us},
                                              [](Job job) { job(); }};
  return policies[number % policies.size()];
}

ThreadPoolOptions random_pool(std::mt19937& random, RejectionPolicy policy) {
  ThreadPoolOptions options{.core_size = random() % 3, .on_rejection = std::move(policy)};
  options.max_size = options.core_size + 1 + (random() % 2);
  options.keep_alive = std::chrono::microseconds(random() % 200);
  options.queue_capacity = random() % 3 == 0 ? kUnbounded : random() % 4;
  options.growth = random() % 2 == 0 ? Growth::kBeforeQueueing : Growth::kWhenQueueIsFull;
  if (random() % 4 == 0) options.max_queue_delay = 100us;
  options.thread_factory = [calls = std::make_shared<std::atomic<int>>()](std::function<void()> worker) {
    return ++*calls % 4 == 0 ? std::thread() : std::thread(std::move(worker));
  };
  return options;
}

class Race {
 public:
  Race(ExecutorService& service, ThreadPool* resizable) : service_(service), resizable_(resizable) {}

  void run(std::mt19937& random) {
    const auto stop_at = static_cast<int>(random() % (std::size_t{2} * kJobsEach));
    const bool at_once = random() % 2 == 0;
    std::vector<std::jthread> submitters;
    submitters.reserve(kSubmitters);
    for (int who = 0; who < kSubmitters; ++who) {
      submitters.emplace_back([=, this, own = std::mt19937(random())]() mutable {
        for (int step = 0; step < kJobsEach; ++step) {
          act(records_[(who * kJobsEach) + step], own);
          if (who == 0 && step == stop_at) at_once ? static_cast<void>(service_.shutdown_now()) : service_.shutdown();
        }
      });
    }
    submitters.clear();
    service_.close();
    std::size_t not_run = 0;
    for (Record& record : records_) {
      check(record);
      not_run += record.runs == 0 ? 1 : 0;
    }
    const ExecutorStats stats = service_.stats();
    EXPECT_EQ(stats.threads + stats.active + stats.queued, 0U);
    EXPECT_LE(not_run, stats.cancelled + stats.rejected);  // none vanished, with a future or without
    EXPECT_GE(stats.submitted + stats.rejected, records_.size());
    EXPECT_GE(stats.completed + stats.cancelled + stats.rejected, stats.submitted);
  }

 private:
  struct Record {
    std::atomic<int> runs = 0;
    std::shared_ptr<int> capture = std::make_shared<int>();
    Future<void> future;
    bool was_refused = false;
    bool was_cancelled = false;
  };

  void act(Record& record, std::mt19937& random) {
    const auto task = [&record, capture = record.capture, yields = random() % 3 == 0] {
      ++record.runs;
      if (yields) this_thread::yield();
    };
    try {
      if (random() % 4 == 0) {
        service_.execute(task);
      } else {
        record.future = service_.submit(task);
      }
    } catch (const Rejected&) {
      record.was_refused = true;
    }
    if (random() % 4 == 0) this_thread::yield();
    if (random() % 3 == 0) record.was_cancelled = record.future.cancel();
    if (resizable_ != nullptr && random() % 8 == 0) resizable_->resize(random() % 2, 1 + (random() % 3));
  }

  static void check(Record& record) {
    EXPECT_EQ(record.capture.use_count(), 1);
    EXPECT_LE(record.runs, record.was_refused ? 0 : 1);
    if (!record.future.valid()) return;
    const FutureState state = record.future.state();
    ASSERT_NE(state, kPending);
    if (record.was_cancelled) {
      EXPECT_EQ(state, kCancelled);
    } else {
      EXPECT_EQ(record.runs, state == kSucceeded ? 1 : 0);
    }
    if (state == kFailed) {
      EXPECT_THROW(record.future.get(), Rejected);
    }
  }

  ExecutorService& service_;
  ThreadPool* resizable_;
  std::vector<Record> records_{std::size_t{kSubmitters} * kJobsEach};
};

TEST(ExecutorPropertyTest, EachJobIsRunOrDroppedOnceAndEachFutureSettles) {
  std::mt19937 random(announced_seed());
  set_uncaught_handler([](const std::exception_ptr& error) { EXPECT_THAT(text_of(error), HasSubstr("no thread")); });
  for (unsigned round = 0; round < 70 + scaled(280) && !HasFailure(); ++round) {
    ThreadPool pool(random_pool(random, policy_number(round)));
    Race(pool, &pool).run(random);
    VirtualThreadExecutor per_task(
        {.max_concurrency = 1 + (random() % 3), .queue_capacity = random() % 4, .on_rejection = policy_number(round)});
    Race(per_task, nullptr).run(random);
    auto scheduled = scheduled_thread_pool(1 + (random() % 3));
    Race(scheduled, nullptr).run(random);
    WorkStealingPool stealing({.parallelism = 1 + (random() % 3), .keep_alive = 10us});
    Race(stealing, nullptr).run(random);
  }
  set_uncaught_handler(nullptr);
}

}  // namespace
}  // namespace bobbin::test
