// Graphs so deep or wide that handling them by recursion would overflow a virtual thread's stack.

#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

constexpr int kDepth = static_cast<int>(scaled(1'000'000));

Future<int> awaited_plus_one(Future<int> input) { co_return co_await input + 1; }

Future<int> link_of_kind(int kind, Future<int> source) {
  const auto increment = [](int n) { return n + 1; };
  if (kind == 0) return std::move(source).then_apply(increment);
  if (kind == 1) return std::move(source).then_compose([](int n) { return completed_future(n + 1); });
  if (kind == 2) return std::move(source).then_combine(completed_future(1), std::plus());
  if (kind == 3) return std::move(source).share().then_apply(increment);
  if (kind == 4) return std::move(source).then_apply_async(increment, Executor([](Job job) { job(); }));
  return awaited_plus_one(std::move(source));
}

class DepthTest : public FailsOnUncaught<testing::TestWithParam<int>> {};
INSTANTIATE_TEST_SUITE_P(EveryLink, DepthTest, testing::Range(0, 6));

TEST_P(DepthTest, AChainCompletesFailsAndIsCancelledInConstantStack) {
  const int depth = GetParam() == 0 ? kDepth : kDepth / 20;
  const auto chain = [&](const Promise<int>& first) {
    Future<int> last = first.get_future();
    for (int i = 0; i < depth; ++i) last = link_of_kind(GetParam(), std::move(last));
    return last;
  };
  start_virtual_thread([&] {
    const std::array<Promise<int>, 2> promises;
    auto completed = chain(promises[0]);
    promises[0].complete(0);
    EXPECT_EQ(completed.get(), depth);
    chain(promises[1]).cancel_and_wait();
    EXPECT_TRUE(promises[1].stop_token().stop_requested());
    auto broken = chain(Promise<int>());
    EXPECT_THROW(broken.get(), BrokenPromise);
  }).join();
}

Future<int> count_down(int left) {
  if (left == 0) return completed_future(0);
  return completed_future(left - 1).then_compose(count_down);
}

TEST(RecursionTest, ComposingOverFinishedFuturesDoesNotOverflow) {
  start_virtual_thread([] { EXPECT_EQ(count_down(kDepth).get(), 0); }).join();
}

int nest_and_wait(int levels) {
  return levels == 0 ? 0 : completed_future(levels - 1).then_apply(nest_and_wait).get() + 1;
}

TEST(RecursionTest, AWaitRunsTheStagesThatItsThreadHasDeferred) { EXPECT_EQ(nest_and_wait(40), 40); }

int nest_and_offload(int levels) {
  if (levels == 0) return 0;
  auto inner = completed_future(levels - 1).then_apply(nest_and_offload);
  return offload([&] { return inner.get(); }) + 1;
}

TEST(RecursionTest, AnOffloadedCallRunsThemFirstToo) {
  start_virtual_thread([] { EXPECT_EQ(nest_and_offload(20), 20); }).join();
}

TEST(RecursionTest, WaitingForSharedDiamondsTakesLinearTime) {
  const Promise<int> promise;
  auto last = promise.get_future().share();
  for (int i = 0; i < 100; ++i) last = last.then_combine(last.future(), std::plus()).share();
  last.cancel_and_wait();
  EXPECT_TRUE(promise.stop_token().stop_requested());
}

TEST(RecursionTest, AWideFanRunsEachConsumerOnceAndNoneInsideAnothersWait) {
  start_virtual_thread([] {
    const Promise<int> promise;
    const auto shared = promise.get_future().share();
    std::vector<Future<int>> consumers(kDepth / 10);
    Mutex mutex;
    const auto consume = [&](int n) {
      const std::scoped_lock lock(mutex);
      this_thread::sleep_for(0s);
      return n;
    };
    for (auto& consumer : consumers) consumer = shared.then_apply(consume);
    auto all = all_of(std::move(consumers));
    promise.complete(1);
    EXPECT_EQ(std::ranges::count(all.get(), 1), kDepth / 10);
  }).join();
}

}  // namespace
}  // namespace bobbin::test
