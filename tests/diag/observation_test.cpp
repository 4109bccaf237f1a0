#include "trace/observation.hpp"

#include <optional>

#include <bobbin/sync/blocking_queue.hpp>
#include <bobbin/task/thread_local.hpp>

#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using detail::observation;

TEST(ObservationTest, WeighingTheHeapEndsWhenItsTimeIsSpent) {
  ThreadLocal<int> local;
  const auto is_on_after_a_build = [&](std::chrono::nanoseconds budget) {
    detail::begin_observation();
    observation.weighing_nanoseconds_left = budget.count();
    start_virtual_thread([&] { local.get() = 1; }).join();
    const bool is_on = observation.is_on;
    static_cast<void>(detail::end_observation());
    return is_on;
  };
  EXPECT_TRUE(is_on_after_a_build(1h));
  EXPECT_FALSE(is_on_after_a_build(1ns));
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
