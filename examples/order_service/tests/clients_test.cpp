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
  EXPECT_THAT(read_message(client), AllOf(StartsWith("HTTP/1.0 200"), HasSubstr(R"("order":2,)")));
  EXPECT_TRUE(has_ended(client));
}

TEST_F(OrderClients, MalformedAndOversizedRequestsAreRefusedAndHarmNobody) {
  const Program orders = start_orders(inventory_.port());
  TcpStream bystander = orders.send("GET /orders/7 HTTP/1.1\r\n");
  const std::string post = "POST /orders/1 HTTP/1.1\r\nHost: test\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string filler(100'000, 'x');
  const std::vector<std::pair<std::string, int>> refusals{
      {"nonsense\r\n\r\n", 400},
      {std::string("\0\xff\x16\x03\r\n\r\n", 8), 400},
      {"GET /orders/1 HTTP/1.1\r\n\r\n", 400},
      {post + "Content-Length: -1\r\n\r\n", 400},
      {chunked + "zz\r\n", 400},
      {get("/" + filler), 431},
      {post + "Filler: " + filler + "\r\n\r\n", 431},
      {post + "Content-Length: 100000\r\n\r\n" + filler, 413},
      {chunked + "186a0\r\n" + filler, 413},
      {chunked + "0\r\nTrailer: " + filler, 413},
  };
  for (const auto& [request, status] : refusals) {
    SCOPED_TRACE(request.substr(0, 100));
    TcpStream client = orders.send(request);
    EXPECT_THAT(read_message(client), is_reply(status, "Connection: close"));
    EXPECT_TRUE(has_ended(client));
  }
  bystander.write_all("Host: test\r\n\r\n");
  EXPECT_THAT(read_message(bystander), is_reply(200));
}

TEST_F(OrderClients, StalledClientsAreDroppedAndHarmNobody) {
  const Program orders = start_orders(inventory_.port(), {"--patience-ms", "300", "--idle-ms", "500"});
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

TEST_F(OrderClients, ATrickleDoesNotRenewTheLimit) {
  const Program orders = start_orders(inventory_.port(), {"--patience-ms", "100"});
  TcpStream client = orders.send("GET /");
  client.set_timeout(std::chrono::milliseconds(10));
  std::array<char, 12> reply{};
  for (std::size_t size = 0; size == 0;) {
    client.write_all("x");
    try {
      size = client.read(reply);
    } catch (const bobbin::Timeout&) {
    }
  }
  EXPECT_THAT(std::string(reply.data(), reply.size()), is_reply(408));
}

TEST_F(OrderClients, AClientThatTakesNoRepliesIsDropped) {
  const Program orders = start_orders(inventory_.port(), {"--patience-ms", "100"});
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
