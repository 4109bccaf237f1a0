#include <chrono>
#include <map>

#include "programs.hpp"
#include "support/residence.hpp"
#include "support/waiting.hpp"

namespace shop::test {
namespace {

using namespace std::chrono_literals;

class OrderReports : public testing::TestWithParam<std::string> {
 protected:
  static std::string report(int order) { return get("/" + GetParam() + "/" + std::to_string(order)); }
};

INSTANTIATE_TEST_SUITE_P(As, OrderReports, testing::Values("reports", "scoped-reports"),
                         [](const auto& route) { return route.index == 0 ? "Chain" : "Scope"; });

TEST_P(OrderReports, CombineThreeCalls) {
  const Program inventory("inventory_service", {"--delay-ms", "1"});
  const Program orders = start_orders(inventory.port(), {"--report-ms", "30000"});
  EXPECT_THAT(ask(orders, report(1234)), is_reply(200, R"({"items":4,"customer":34})"));
}

TEST_P(OrderReports, AFailedCallAbandonsTheOtherAtOnce) {
  MockInventory inventory;
  const Program orders = start_orders(inventory.listener.port(), {"--report-ms", "3600000"});
  TcpStream client = orders.send(report(5));
  std::map<std::string, TcpStream> calls;
  while (calls.size() < 2) {
    TcpStream call = inventory.listener.accept();
    const std::string asked = read_message(call).substr(0, 12);
    calls[asked] = std::move(call);
  }
  MockInventory::answer(calls.at("GET /baskets"), "", "500 Internal Server Error");
  EXPECT_THAT(read_message(client), is_reply(200, R"({"order":5,"fallback":true})"));
  EXPECT_TRUE(has_ended(calls.at("GET /custome")));
}

// The inventory never answers, so the reply can only have come from a limit, and the service's next is five seconds.
TEST_P(OrderReports, AHungInventoryGivesTheFallbackAfterTwoSecondsAndItsSocketsAreClosed) {
  const Program inventory("inventory_service", {});
  const Program orders = start_orders(inventory.port());
  TcpStream client = orders.send(get("/nothing"));
  read_message(client);
  const long sockets = orders.sockets();
  inventory.signal(SIGSTOP);

  const auto start = std::chrono::steady_clock::now();
  client.write_all(report(7));
  EXPECT_THAT(read_message(client), is_reply(200, R"({"order":7,"fallback":true})"));
  EXPECT_THAT(std::chrono::steady_clock::now() - start, AllOf(testing::Ge(2s), testing::Lt(5s)));
  EXPECT_TRUE(bobbin::test::eventually([&] { return orders.sockets() == sockets; }));
}

TEST_P(OrderReports, ThreadsAndMemoryStayFlatWhileTheInventoryHangs) {
  const Program inventory("inventory_service", {});
  const Program orders = start_orders(inventory.port(), {"--report-ms", "20"});
  std::vector<TcpStream> clients(bobbin::test::scaled(200));
  for (TcpStream& client : clients) client = orders.send(get("/nothing"));
  for (TcpStream& client : clients) read_message(client);
  const long sockets = orders.sockets();
  inventory.signal(SIGSTOP);
  const auto load = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      for (TcpStream& client : clients) client.write_all(report(round));
      for (TcpStream& client : clients) ASSERT_THAT(read_message(client), is_reply(200, "fallback"));
    }
  };

  load(10);
  const long kibibytes = orders.status("VmHWM:");
  load(30);
  EXPECT_TRUE(bobbin::test::eventually([&] { return orders.sockets() == sockets; }));
  EXPECT_LT(orders.status("Threads:"), 100 + (bobbin::test::is_fallback() ? std::ssize(clients) : 0));
  // 12,000 calls that ran on would hold over 100 MiB. A sanitizer keeps freed memory back.
  if (!bobbin::detail::kSanitized) {
    EXPECT_LT(orders.status("VmHWM:") - kibibytes, 16 * 1024);
  }
}

TEST(OrderPool, AWorkerOwnsARequestAndNotAConnection) {
  MockInventory inventory;
  const Program orders = start_orders(inventory.listener.port(), {"--workers", "1"});
  TcpStream first = orders.send(get("/orders/1"));
  TcpStream call = inventory.accept("/stock/1");
  TcpStream second = orders.send(get("/orders/2"));
  MockInventory::answer(call, "11");
  EXPECT_THAT(read_message(first), is_reply(200, "11"));
  MockInventory::expect(call, "/stock/2");  // on the same connection, so it did wait for the one worker
  MockInventory::answer(call, "22");
  EXPECT_THAT(read_message(second), is_reply(200, "22"));
}

}  // namespace
}  // namespace shop::test
