#include <optional>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/resilience/circuit_breaker.hpp>
#include <bobbin/resilience/resource_pool.hpp>

#include "diag/dumps.hpp"
#include "diag/monitor/take_reading.hpp"

namespace bobbin::test {
namespace {

using testing::HasSubstr;

TEST(ComponentTest, ThoseOfOneNameAreAddedUpAndTheirCountsDoNotFall) {
  const auto used_pool = [](std::optional<ResourcePool<int>>& pool) {
    std::ignore = *pool.emplace(ResourcePoolOptions{.name = "db"}, [] { return 0; }).acquire();
  };
  std::optional<ResourcePool<int>> lasting;
  std::optional<ResourcePool<int>> passing;
  const ResourcePool<int> other({.name = "cache"}, [] { return 0; });
  used_pool(lasting);
  used_pool(passing);
  EXPECT_THAT(metrics_text(), HasSubstr("gauge\nbobbin_resource_pool_idle{name=\"cache\"} 0\n"
                                        "bobbin_resource_pool_idle{name=\"db\"} 2\n#"));
  passing.reset();
  EXPECT_THAT(metrics_text(),
              testing::AllOf(HasSubstr("_idle{name=\"db\"} 1\n"), HasSubstr("_made_total{name=\"db\"} 2\n"),
                             HasSubstr("_wait_time_seconds_count{name=\"db\"} 2\n")));
  lasting.reset();
  EXPECT_THAT(metrics_text(), testing::Not(HasSubstr("\"db\"")));
}

TEST(ComponentTest, ANameStaysTextInDumpsAndReadings) {
  const std::string name = "a\"\n\033[2J";
  CircuitBreaker breaker({.name = name});
  breaker.call([] {});
  EXPECT_THAT(thread_dump(),
              HasSubstr(R"(CircuitBreaker "a\"\n\x1b[2J": open 0, openings_total 0, successes_total 1,)"));

  const auto dumped = nlohmann::json::parse(thread_dump(DumpFormat::kJson)).at("threadDump").at("components").at(0);
  EXPECT_EQ(dumped.at("kind"), "CircuitBreaker");
  EXPECT_EQ(dumped.at("name"), name);
  EXPECT_EQ(dumped.at("successes_total"), 1);

  const detail::ComponentReading read = detail::take_reading().components.at(0);
  EXPECT_EQ(read.name, name);
  EXPECT_EQ(read.metrics.at(2).value, 1);
}

}  // namespace
}  // namespace bobbin::test
