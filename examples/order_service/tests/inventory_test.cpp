#include <thread>

#include "programs.hpp"

namespace shop::test {
namespace {

// Until a draining service refuses connections, it answers on every one that is made.
void await_refusal(const Program& service) try {
  for (;;) ASSERT_THAT(ask(service, get("/nothing")), is_reply(404));
} catch (const std::system_error& failure) {
  ASSERT_EQ(failure.code(), std::errc::connection_refused) << failure.what();
}

class OrderInventory : public testing::Test, protected MockInventory {
 protected:
  Program orders_ = start_orders(listener.port());
};

TEST_F(OrderInventory, ItsConnectionIsReusedForOtherClients) {
  TcpStream first = orders_.send(get("/orders/1"));
  TcpStream call = accept("/stock/1");
  answer(call, "11");
  EXPECT_THAT(read_message(first), is_reply(200, R"({"order":1,"in_stock":11})"));

  TcpStream second = orders_.send(get("/orders/2"));
  expect(call, "/stock/2");
  answer(call, "22");
  EXPECT_THAT(read_message(second), is_reply(200, R"({"order":2,"in_stock":22})"));
}

TEST_F(OrderInventory, AConnectionThatItClosedIsReplacedUnnoticed) {
  TcpStream client = orders_.send("");
  for (int restart = 0; restart < 3; ++restart) {
    client.write_all(get("/orders/1"));
    TcpStream call = accept("/stock/1");
    answer(call, "1");
    EXPECT_THAT(read_message(client), is_reply(200));
  }
}

TEST_F(OrderInventory, ItsFailuresAreBadGatewaysThatGiveTheCause) {
  TcpStream client = orders_.send(get("/orders/1"));
  accept("/stock/1").close();
  EXPECT_THAT(read_message(client), is_reply(502, "end of stream"));

  client.write_all(get("/orders/2") + get("/orders/3"));
  TcpStream call = accept("/stock/2");
  answer(call, "", "503 Service Unavailable");
  EXPECT_THAT(read_message(client), is_reply(502, "503"));
  expect(call, "/stock/3");
  answer(call, "many");
  EXPECT_THAT(read_message(client), is_reply(502, "no number"));
}

TEST_F(OrderInventory, WhileItIsDownOrdersFailAndAfterwardsTheyWork) {
  const std::uint16_t port = listener.port();
  const auto visitor = TcpStream::connect("127.0.0.1", port);
  const TcpStream holds_the_port = listener.accept();
  listener.close();
  EXPECT_THAT(ask(orders_, get("/orders/1")), is_reply(502, "refused"));

  const Program inventory("inventory_service", {"--port", std::to_string(port), "--delay-ms", "0"});
  EXPECT_THAT(ask(orders_, get("/orders/1")), is_reply(200));
}

TEST_F(OrderInventory, SigtermLetsRequestsInFlightFinish) {
  TcpStream idle = orders_.send(get("/nothing"));
  EXPECT_THAT(read_message(idle), is_reply(404));
  TcpStream waiting = orders_.send(get("/orders/1"));
  TcpStream call = accept("/stock/1");
  TcpStream half_sent = orders_.send("GET /nothing HTTP/1.1\r\n");

  orders_.signal(SIGTERM);
  EXPECT_TRUE(has_ended(idle));
  // The open connections keep anyone else from being given the port.
  await_refusal(orders_);

  half_sent.write_all("Host: test\r\n\r\n");
  EXPECT_THAT(read_message(half_sent), is_reply(404));
  half_sent.close();
  answer(call, "5");
  EXPECT_THAT(read_message(waiting), is_reply(200, R"("in_stock":5)"));
  EXPECT_TRUE(has_ended(waiting));
  waiting.close();
  EXPECT_EQ(orders_.exit_status(), 0);
}

TEST_F(OrderInventory, SigtermLeavesAnIdleClientTimeForALastRequest) {
  Program service = start_orders(listener.port(), {"--drain-ms", "60000"});
  TcpStream idle = service.send(get("/nothing"));
  read_message(idle);
  service.signal(SIGTERM);
  await_refusal(service);
  idle.write_all(get("/nothing"));
  EXPECT_THAT(read_message(idle), is_reply(404, "Connection: close"));
  idle.close();
  EXPECT_EQ(service.exit_status(), 0);
}

TEST_F(OrderInventory, SigtermLetsNoNewcomerIntoTheBacklog) {
  Program full = start_orders(listener.port(), {"--max-clients", "1", "--drain-ms", "60000"});
  TcpStream accepted = full.send(get("/nothing"));
  read_message(accepted);
  full.signal(SIGTERM);
  // The accepted client keeps the listener open. Those who connect before the signal takes effect are served.
  std::vector<TcpStream> early;
  const auto connect_until_ignored = [&] {
    while (early.size() < 100) {
      early.push_back(TcpStream::connect("127.0.0.1", full.port(), std::chrono::milliseconds(200)));
      early.back().write_all(get("/nothing"));
      std::this_thread::sleep_for(std::chrono::milliseconds(early.size() * 2));
    }
  };
  EXPECT_THROW(connect_until_ignored(), bobbin::Timeout);
  accepted.close();
  for (TcpStream& client : early) {
    EXPECT_THAT(read_message(client), is_reply(404));
    client.close();
  }
  EXPECT_EQ(full.exit_status(), 0);
}

TEST_F(OrderInventory, SigtermGivesTheSlotOfAnIdleClientToOneInTheBacklog) {
  Program full = start_orders(listener.port(), {"--max-clients", "1"});
  TcpStream idle = full.send(get("/nothing"));
  read_message(idle);
  TcpStream waiting = full.send(get("/nothing"));
  full.signal(SIGTERM);
  EXPECT_THAT(read_message(waiting), is_reply(404));
  waiting.close();
  EXPECT_EQ(full.exit_status(), 0);
}

TEST_F(OrderInventory, SigtermKeepsTheBacklogWhileEverySlotIsBusy) {
  Program full = start_orders(listener.port(), {"--max-clients", "1", "--drain-ms", "500", "--client-ms", "60000"});
  TcpStream busy = full.send("GET /nothing HTTP/1.1\r\n");
  TcpStream waiting = full.send(get("/nothing"));
  full.signal(SIGTERM);
  waiting.set_timeout(std::chrono::milliseconds(2500));
  ASSERT_THROW(read_header(waiting), bobbin::Timeout);
  busy.close();
  waiting.set_timeout(std::chrono::seconds(30));
  EXPECT_THAT(read_message(waiting), is_reply(404));
  waiting.close();
  EXPECT_EQ(full.exit_status(), 0);
}

TEST_F(OrderInventory, SigtermAnswersRequestsStillInTheBacklog) {
  orders_.signal(SIGSTOP);
  std::vector<TcpStream> clients(50);
  for (TcpStream& client : clients) client = orders_.send(get("/nothing"));
  orders_.signal(SIGTERM);
  orders_.signal(SIGCONT);
  for (TcpStream& client : clients) EXPECT_THAT(read_message(client), is_reply(404));
  clients.clear();
  EXPECT_EQ(orders_.exit_status(), 0);
}

}  // namespace
}  // namespace shop::test
