#include "trace/observation.hpp"

#include <optional>

#include <bobbin/sync/blocking_queue.hpp>

#include "trace/value_cost.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using detail::observation;

TEST(ObservationTest, TheHeapIsSampledOnlyWithinTheBudget) {
  detail::ValueCost cost;
  const auto wants_more_after_one = [&](std::chrono::nanoseconds budget) {
    detail::begin_observation();
    observation.heap_budget_nanoseconds = budget.count();
    cost.measure(detail::ValueCost::Change::kBuild, [] {});
    const bool wants_more = cost.wants_heap_sample();
    static_cast<void>(detail::end_observation());
    return wants_more;
  };
  EXPECT_TRUE(wants_more_after_one(1h));
  EXPECT_FALSE(cost.wants_heap_sample());
  EXPECT_FALSE(wants_more_after_one(1ns));
}

TEST(ObservationTest, AQueueDoesNotInheritTheConsumersOfTheLastAtItsAddress) {
  std::optional<BlockingQueue<int>> queue;
  detail::begin_observation();
  for (int round = 0; round < 3; ++round) {
    queue.emplace(2);
    ASSERT_TRUE(queue->put(1) && queue->put(2));
    start_virtual_thread([&] { EXPECT_TRUE(queue->take() && queue->take()); }).join();
  }
  EXPECT_THAT(detail::end_observation(), testing::ElementsAre(testing::Field(&detail::QueueConsumers::threads, 1U)));
}

}  // namespace
}  // namespace bobbin::test
