#include <cstdio>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/pool/thread_pool.hpp>

#include "programs.hpp"

namespace shop::test {
namespace {

void expect_promtool_accepts(const std::string& metrics) {
  if (std::string_view(PROMTOOL).ends_with("NOTFOUND")) GTEST_SKIP() << "there is no promtool; scripts/test fetches it";
  std::FILE* promtool = popen("'" PROMTOOL "' check metrics", "we");
  ASSERT_NE(promtool, nullptr);
  EXPECT_EQ(std::fwrite(metrics.data(), 1, metrics.size(), promtool), metrics.size());
  EXPECT_EQ(pclose(promtool), 0) << metrics;
}

TEST(OrderMetrics, AreServedWhileEveryWorkerIsBusy) {
  MockInventory inventory;
  const Program orders = start_orders(inventory.listener.port(), {"--workers", "1"});
  TcpStream client = orders.send(get("/orders/1"));
  TcpStream call = inventory.accept("/stock/1");
  const std::string reply = ask(orders, get("/metrics"));
  MockInventory::answer(call, "5");
  EXPECT_THAT(read_message(client), is_reply(200));
  EXPECT_THAT(ask(orders, get("/metrics/1")), is_reply(404));

  EXPECT_THAT(reply, is_reply(200, "Content-Type: text/plain; version=0.0.4"));
  EXPECT_THAT(reply, HasSubstr("\nbobbin_executor_active_threads{executor=\"requests\"} 1\n"));
  EXPECT_THAT(reply, HasSubstr("\nbobbin_executor_queue_capacity{executor=\"requests\"} +Inf\n"));
  EXPECT_THAT(reply, HasSubstr("\nbobbin_scheduler_carriers{scheduler="));
  expect_promtool_accepts(reply.substr(reply.find("\r\n\r\n") + 4));
}

TEST(OrderMetrics, KeepAnyNameAsTextAndAddUpNamesakes) {
  const bobbin::ThreadPoolOptions options{.name = "a\"} 1\n\\\033\xffé"};
  bobbin::ThreadPool first(options);
  bobbin::ThreadPool second(options);
  first.submit([] {}).get();
  second.submit([] {}).get();
  const std::string metrics = bobbin::metrics_text();
  const std::string label = R"({executor="a\"} 1\n\\\\x1b\\xffé")";
  EXPECT_THAT(metrics, HasSubstr("\nbobbin_executor_completed_total" + label + "} 2\n"));
  EXPECT_THAT(metrics, HasSubstr("\nbobbin_executor_run_time_seconds_bucket" + label + ",le=\"68.719476736\"} 2\n"));
  expect_promtool_accepts(metrics);
}

}  // namespace
}  // namespace shop::test
