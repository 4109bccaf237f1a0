// The server answers no call until it has them all and half a second has passed, so a batch ends only if every call
// of it overlaps with every other.

#include <set>
#include <thread>

#include <gmock/gmock.h>

#include <bobbin/bobbin.hpp>

#include "../../examples/bank/postgres.hpp"
#include "curl.hpp"
#include "redis.hpp"
#include "support/event_log.hpp"
#include "web_server.hpp"

namespace bobbin::test {
namespace {

using namespace clients;
using namespace std::chrono_literals;

constexpr int kCalls = static_cast<int>(scaled(1000));
constexpr int kQueries = static_cast<int>(scaled(90)) + (detail::kSanitized ? 4 : 0);

class Client : public testing::Test {
 protected:
  Client() { curl_global_init(CURL_GLOBAL_DEFAULT); }

  /// Starts `count` calls on the one carrier.
  std::vector<Future<std::string>> start(int count, const std::function<std::string(int)>& call) {
    std::vector<Future<std::string>> answers(count);
    for (int index = 0; index < count; ++index) answers[index] = threads_.submit([=] { return call(index); });
    return answers;
  }

  /// `call` never ends by itself. `arrived` is how many of them the server has.
  void expect_timeouts_to_free(const std::function<std::string()>& call, const std::function<int()>& arrived) {
    auto pool = single_thread_executor();
    std::array stuck{threads_.submit(call), pool.submit(call)};
    EXPECT_TRUE(eventually([&] { return arrived() == 2; }));
    for (Future<std::string>& answer : stuck) EXPECT_THROW(std::move(answer).or_timeout(1ms).get(), Timeout);
    pool.close();
    threads_.close();
  }

  /// `call` lasts until `release`.
  void expect_stuck(const std::function<std::string(int)>& call, const std::function<void()>& release) {
    EventLog log;
    std::atomic<bool> has_returned{false};
    auto answer = threads_.submit([&] {
      call(0);
      has_returned = true;
    });
    // A stall is reported once, and this one may begin as the library's slow start.
    log.await([](const Event& event) { return event.source.starts_with("clients"); });
    auto ran_afterwards = threads_.submit([&] { return has_returned.load(); });
    release();
    EXPECT_TRUE(ran_afterwards.get()) << "the call did not hold the carrier";
    answer.get();
  }

  Scheduler scheduler_{{.name = "clients", .carriers = 1, .max_spares = 0}};
  VirtualThreadExecutor threads_ = virtual_thread_per_task_executor({.scheduler = &scheduler_});
};

class Hiredis : public Client {
 protected:
  static std::string take(int /*index*/ = 0) { return Redis().run("BLPOP items 0"); }

  int blocked() {
    const std::string info = control_.run("INFO clients");
    return std::stoi(info.substr(info.find("blocked_clients:") + 16));
  }

  Redis control_;
};

TEST_F(Hiredis, CallsOverlap) {
  auto answers = start(kCalls, take);
  EXPECT_TRUE(eventually([&] { return blocked() == kCalls; }));
  std::this_thread::sleep_for(500ms);
  for (int item = 0; item < kCalls; ++item) control_.run("RPUSH items " + std::to_string(item));
  const std::vector<std::string> items = all_of(std::move(answers)).get();
  EXPECT_EQ(std::set(items.begin(), items.end()).size(), kCalls);
}

TEST_F(Hiredis, ATimeoutFreesEitherKindOfThread) {
  expect_timeouts_to_free([] { return take(); }, [&] { return blocked(); });
}

TEST_F(Hiredis, WithoutTheHooksACallIsReportedAsStuck) {
  expect_stuck(take, [&] { control_.run("RPUSH items 1"); });
}

class Libcurl : public Client {
 protected:
  void expect_overlap(Security security) {
    Barrier all_have_come(kCalls);
    const WebServer server(security, [&] {
      all_have_come.arrive_and_wait();
      this_thread::sleep_for(500ms);
    });
    auto answers = start(kCalls, [&](int index) { return Curl().get(server.url("/" + std::to_string(index))); });
    for (int index = 0; index < kCalls; ++index) EXPECT_EQ(answers[index].get(), "/" + std::to_string(index));
  }
};

TEST_F(Libcurl, TransfersOverlap) { expect_overlap(Security::kPlain); }

TEST_F(Libcurl, TransfersOverlapWithTls) { expect_overlap(Security::kTls); }

TEST_F(Libcurl, ATimeoutFreesEitherKindOfThread) {
  std::atomic<int> arrived{0};
  const WebServer server(Security::kTls, [&] { ++arrived, sleep_until_stopped(); });
  expect_timeouts_to_free([&] { return Curl().get(server.url("/")); }, [&] { return arrived.load(); });
}

TEST_F(Libcurl, ATimeoutDoesNotHaveTheRequestSentAgain) {
  std::atomic<int> arrived{0};
  const WebServer server(Security::kPlain, [&] {
    if (++arrived == 2) sleep_until_stopped();
  });
  Curl curl;
  curl.get(server.url("/"));  // libcurl repeats a request when a connection that it has used before is reset
  const Future<std::string> charge = threads_.submit([&] { return curl.get(server.url("/charge")); });
  EXPECT_TRUE(eventually([&] { return arrived == 2; }));
  charge.cancel_and_wait();
  EXPECT_EQ(curl.get(server.url("/next")), "/next");
  EXPECT_EQ(arrived, 3);
}

TEST_F(Libcurl, WithoutTheHooksATransferIsReportedAsStuck) {
  Latch released(1);
  const WebServer server(Security::kPlain, [&] { released.wait(); });
  expect_stuck([&](int) { return Curl().get(server.url("/")); }, [&] { released.count_down(); });
}

class Libpq : public Client {
 protected:
  /// Returns whether the connection has TLS, as "t" or "f".
  static std::string query(const std::string& mode) {
    return Postgres("sslmode=" + mode)
        .run(
            "select ssl, pg_advisory_xact_lock_shared(1), pg_sleep(0.5) from pg_stat_ssl where pid = pg_backend_pid()");
  }

  void hold_queries() { control_.run("select pg_advisory_lock(1)"); }
  void release_queries() { control_.run("select pg_advisory_unlock(1)"); }
  int held() {
    return std::stoi(control_.run("select count(*) from pg_locks where locktype = 'advisory' and not granted"));
  }

  Postgres control_;
};

TEST_F(Libpq, QueriesOverlapWithAndWithoutTls) {
  for (const std::string mode : {"disable", "verify-full"}) {
    hold_queries();
    auto answers = start(kQueries, [&](int) { return query(mode); });
    EXPECT_TRUE(eventually([&] { return held() == kQueries; })) << mode;
    release_queries();
    EXPECT_THAT(all_of(std::move(answers)).get(), testing::Each(mode == "disable" ? "f" : "t"));
  }
}

TEST_F(Libpq, ATimeoutFreesEitherKindOfThread) {
  hold_queries();
  expect_timeouts_to_free([] { return query("verify-full"); }, [&] { return held(); });
}

TEST_F(Libpq, WithoutTheHooksAQueryIsReportedAsStuck) {
  hold_queries();
  expect_stuck([](int) { return query("disable"); }, [&] { release_queries(); });
}

}  // namespace
}  // namespace bobbin::test
