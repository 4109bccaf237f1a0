// Each wait of the executors and scopes ends on a timeout and on a stop, whichever kind of thread waits.

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/vthread/task_scope.hpp>

#include "support/tasks.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

class ExecutorWaits : public OnEveryThreadKind {
 protected:
  /// `wait` takes its limit, which is an hour, and arms one timer for it. It returns whether it has timed out.
  void expect_timeout_and_stop(const std::function<bool(Duration)>& wait) {
    auto timed = start([&] { EXPECT_TRUE(wait(1h)); });
    clock_.wait_for_timers(1);
    clock_.advance(1h);
    timed.join();

    auto stopped = start([&] { EXPECT_THROW(wait(1h), Cancelled); });
    clock_.wait_for_timers(1);
    stopped.request_stop();
    stopped.join();
  }

  template <class Exception>
  static bool throws(const std::function<void()>& call) {
    try {
      call();
    } catch (const Exception&) {
      return true;
    }
    return false;
  }

  ManualClock clock_;
  ThreadPool pool_ = single_thread_executor();
  const std::array<void (*)(), 1> endless_{sleep_until_stopped};
};
BOBBIN_ON_EVERY_THREAD_KIND(ExecutorWaits);

TEST_P(ExecutorWaits, AwaitTermination) {
  expect_timeout_and_stop([&](Duration limit) { return !pool_.await_termination(limit); });
}

TEST_P(ExecutorWaits, BlockPolicy) {
  Hold hold;
  ThreadPool full({.queue_capacity = 0, .on_rejection = BlockPolicy{1h}});
  hold.occupy(full);
  expect_timeout_and_stop([&](Duration) { return throws<Rejected>([&] { full.execute([] {}); }); });
  hold.release();
}

TEST_P(ExecutorWaits, InvokeAll) {
  expect_timeout_and_stop(
      [&](Duration limit) { return pool_.invoke_all(endless_, limit).front().state() == FutureState::kCancelled; });
}

TEST_P(ExecutorWaits, InvokeAny) {
  expect_timeout_and_stop([&](Duration limit) { return throws<Timeout>([&] { pool_.invoke_any(endless_, limit); }); });
}

TEST_P(ExecutorWaits, TaskScopeJoin) {
  expect_timeout_and_stop([&](Duration limit) {
    TaskScope scope({.timeout = limit});
    const Future<void> fork = scope.fork(sleep_until_stopped);
    return throws<Timeout>([&] { scope.join(); });
  });
}

}  // namespace
}  // namespace bobbin::test
