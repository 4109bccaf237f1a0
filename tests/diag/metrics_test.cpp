#include <algorithm>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

namespace bobbin::test {
namespace {

using testing::HasSubstr;

TEST(MetricsTest, UnnamedExecutorsShareTheSeriesOfTheirClass) {
  const auto lines = [] { return std::ranges::count(metrics_text(), '\n'); };
  const VirtualThreadExecutor tasks;
  std::vector<ThreadPool> pools;
  pools.push_back(fixed_thread_pool(2));
  const auto lines_with_one = lines();
  while (pools.size() < 50) pools.push_back(fixed_thread_pool(2));
  EXPECT_EQ(lines(), lines_with_one);
  EXPECT_THAT(metrics_text(), HasSubstr("_max_threads{executor=\"ThreadPool\"} 100\n"));
  EXPECT_THAT(metrics_text(), HasSubstr("_max_threads{executor=\"VirtualThreadExecutor\"} +Inf\n"));
}

TEST(MetricsTest, ACountDoesNotFallWhenOneOfItsExecutorsGoesAndEndsWithTheLast) {
  const auto used_pool = [] {
    ThreadPool pool({.name = "batch"});
    pool.submit([] {}).get();
    return pool;
  };
  const auto has_completed = [](int count) {
    return HasSubstr("_completed_total{executor=\"batch\"} " + std::to_string(count) + '\n');
  };
  {
    const ThreadPool lasting = used_pool();
    for (int count = 2; count <= 3; ++count) {
      const ThreadPool passing = used_pool();
      EXPECT_THAT(metrics_text(), has_completed(count));
    }
    EXPECT_THAT(metrics_text(), testing::AllOf(has_completed(3), HasSubstr("_max_threads{executor=\"batch\"} 1\n")));
  }
  EXPECT_THAT(metrics_text(), testing::Not(HasSubstr("batch")));
  const ThreadPool again = used_pool();
  EXPECT_THAT(metrics_text(), has_completed(1));
}

}  // namespace
}  // namespace bobbin::test
