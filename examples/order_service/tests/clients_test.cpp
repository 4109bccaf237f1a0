#include <sys/resource.h>

#include "programs.hpp"
#include "support/waiting.hpp"

namespace shop::test {
namespace {

class OrderClients : public testing::Test {
 protected:
  static void expect_service(const Program& orders) {
    EXPECT_THAT(ask(orders, get("/orders/142")), is_reply(200, R"({"order":142,"in_stock":42})"));
  }

  Program inventory_{"inventory_service", {"--delay-ms", "1"}};
};

TEST_F(OrderClients, OneConnectionCarriesManyRequestsInOrder) {
  const Program orders = start_orders(inventory_.port());
  TcpStream client = orders.send(get("/orders/1") + get("/nothing") + get("/orders/x") + get("/orders/-1") +
                                 "POST /orders/1 HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\nhi" +
                                 "HEAD /orders/1 HTTP/1.1\r\nHost: test\r\n\r\n");
  EXPECT_THAT(read_message(client), is_reply(200, R"("order":1,)"));
  EXPECT_THAT(read_message(client), is_reply(404));
  EXPECT_THAT(read_message(client), is_reply(400, "expected a number"));
  EXPECT_THAT(read_message(client), is_reply(400, "expected a number"));
  EXPECT_THAT(read_message(client), is_reply(405, "Allow: GET"));
  EXPECT_THAT(read_header(client), is_reply(200));
  client.write_all("GET /orders/2?fresh HTTP/1.0\r\n\r\n");
  EXPECT_THAT(read_message(client), AllOf(is_reply(200, "Connection: close"), HasSubstr(R"("order":2,)")));
  EXPECT_TRUE(has_ended(client));
}

TEST_F(OrderClients, OversizedRequestsAreRefused) {
  const Program orders = start_orders(inventory_.port());
  const std::string post = "POST /orders/1 HTTP/1.1\r\nHost: test\r\n";
  EXPECT_THAT(ask(orders, post + "Filler: " + std::string(8192, 'x') + "\r\n\r\n"), is_reply(431));
  EXPECT_THAT(ask(orders, post + "Content-Length: 16385\r\n\r\n"), is_reply(413));
}

TEST_F(OrderClients, StalledClientsAreDroppedAndHarmNobody) {
  const Program orders = start_orders(inventory_.port(), {"--client-ms", "300", "--idle-ms", "500"});
  TcpStream silent = orders.send("");
  TcpStream in_header = orders.send("GET /ord");
  TcpStream in_body = orders.send("POST /orders/1 HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\nhalf");
  expect_service(orders);
  EXPECT_TRUE(has_ended(silent));
  for (TcpStream* client : {&in_header, &in_body}) {
    EXPECT_THAT(read_message(*client), is_reply(408));
    EXPECT_TRUE(has_ended(*client));
  }
}

TEST_F(OrderClients, AClientThatTakesNoRepliesIsDropped) {
  const Program orders = start_orders(inventory_.port(), {"--client-ms", "100"});
  TcpStream client = orders.send("");
  const auto ask_without_end = [&] {
    for (const std::string request = get("/nothing");;) client.write_all(request);
  };
  EXPECT_THROW(ask_without_end(), std::system_error);
  expect_service(orders);
}

TEST_F(OrderClients, RunningOutOfDescriptorsOnlyDelaysNewcomers) {
  const Program orders = start_orders(inventory_.port());
  const long full = orders.descriptors() + 4;
  const rlimit limit{.rlim_cur = static_cast<rlim_t>(full), .rlim_max = static_cast<rlim_t>(full)};
  ASSERT_EQ(prlimit(orders.id(), RLIMIT_NOFILE, &limit, nullptr), 0);
  std::vector<TcpStream> clients(8);
  for (TcpStream& client : clients) client = orders.send(get("/nothing"));
  ASSERT_TRUE(bobbin::test::eventually([&] { return orders.descriptors() >= full; }));
  for (TcpStream& client : clients) {
    EXPECT_THAT(read_message(client), is_reply(404));
    client.close();
  }
}

TEST_F(OrderClients, SilentClientsLeaveDescriptorsForTheInventory) {
  const Program orders = start_orders(inventory_.port(), {"--max-clients", "40"});
  const rlimit limit{.rlim_cur = 120, .rlim_max = 120};
  ASSERT_EQ(prlimit(orders.id(), RLIMIT_NOFILE, &limit, nullptr), 0);
  TcpStream customer = orders.send("");
  std::vector<TcpStream> silent(150);
  for (TcpStream& client : silent) client = orders.send("");
  customer.write_all(get("/orders/1"));
  EXPECT_THAT(read_message(customer), is_reply(200));
  EXPECT_LT(orders.descriptors(), 120);
}

TEST_F(OrderClients, MoreClientsAndReportsThanDescriptorsFailNoOrder) {
  const Program orders = start_orders(inventory_.port(), {"--max-clients", "40", "--report-ms", "60000"});
  const rlimit limit{.rlim_cur = 110, .rlim_max = 110};
  ASSERT_EQ(prlimit(orders.id(), RLIMIT_NOFILE, &limit, nullptr), 0);
  inventory_.signal(SIGSTOP);
  std::vector<TcpStream> clients(120);
  const auto is_report = [](std::size_t index) { return index % 4 != 3; };
  for (std::size_t index = 0; index < clients.size(); ++index) {
    clients[index] = orders.send(get(is_report(index) ? "/reports/1234" : "/orders/142"));
  }
  ASSERT_TRUE(bobbin::test::eventually([&] { return orders.sockets() >= 80; }));
  inventory_.signal(SIGCONT);
  for (std::size_t index = 0; index < clients.size(); ++index) {
    EXPECT_THAT(read_message(clients[index]), is_reply(200, is_report(index) ? R"("items":4)" : R"("in_stock":42)"));
    clients[index].close();
  }
}

TEST_F(OrderClients, BadArgumentsEndTheProgram) {
  const std::string taken = std::to_string(inventory_.port());
  EXPECT_EQ(Program("order_service", {}).exit_status(), 2);
  EXPECT_EQ(Program("order_service", {"--inventory-port"}).exit_status(), 2);
  EXPECT_EQ(start_orders(inventory_.port(), {"--port", "65536"}).exit_status(), 2);
  EXPECT_EQ(start_orders(inventory_.port(), {"--what", "1"}).exit_status(), 2);
  EXPECT_EQ(start_orders(inventory_.port(), {"--port", taken}).exit_status(), 1);
}

}  // namespace
}  // namespace shop::test
