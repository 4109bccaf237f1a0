#include <coroutine>

#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

struct FireAndForget {
  struct promise_type {  // NOLINT(readability-identifier-naming)
    FireAndForget get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

class ForeignCoroutineTest : public FailsOnUncaught<> {
 protected:
  void note() {
    seen_.add((user_.is_bound() ? user_.get() : "nobody") + (this_thread::stop_requested() ? ", stopped" : ""));
  }

  FireAndForget await_both(Future<void> first, Future<void> second) {
    co_await first;
    note();
    co_await second;
    note();
  }

  FireAndForget sleep_on(Executor executor, Sleeper* sleeper) {
    co_await resume_on(std::move(executor));
    note();
    EXPECT_THROW(sleeper->task()(), Cancelled);
  }

  ScopedValue<std::string> user_;
  Journal<std::string> seen_;
};

TEST_F(ForeignCoroutineTest, KeepsItsOwnValuesAndTakesNothingFromTheCompleter) {
  const std::array<Promise<void>, 2> rows;
  user_.where("alice", [&] { await_both(rows[0].get_future(), rows[1].get_future()); });
  user_.where("bob", [&] {
    while_stopped([&] {
      for (const Promise<void>& row : rows) row.complete();
      note();
    });
  });
  EXPECT_THAT(seen_.take(), ElementsAre("alice", "alice", "bob, stopped"));
}

TEST_F(ForeignCoroutineTest, OneThatHadNoValuesGetsNone) {
  const Promise<void> row;
  await_both(row.get_future(), completed_future());
  user_.where("bob", [&] { row.complete(); });
  EXPECT_THAT(seen_.take(), ElementsAre("nobody", "nobody"));
}

TEST_F(ForeignCoroutineTest, OnlyTheShutdownOfAnExecutorThatItChoseStopsIt) {
  auto completers = virtual_thread_per_task_executor();
  Hold hold;
  await_both(completers.submit(hold.task()), completed_future());
  hold.await(1);
  completers.shutdown_now();
  hold.release();
  completers.close();
  EXPECT_THAT(seen_.take(), ElementsAre("nobody", "nobody"));

  auto chosen = fixed_thread_pool(1);
  Sleeper sleeper;
  user_.where("alice", [&] { sleep_on(chosen, &sleeper); });
  sleeper.begun.wait();
  chosen.shutdown_now();
  chosen.close();
  EXPECT_THAT(seen_.take(), ElementsAre("alice"));
}

}  // namespace
}  // namespace bobbin::test
