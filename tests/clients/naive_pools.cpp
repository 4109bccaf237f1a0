// Timeouts strike at random moments in real clients, whose pools take every connection back and check only the
// library's own health flag. Each reply repeats its request's token, so one that is another's or is cut short shows.
// BOBBIN_TEST_SECONDS sets how long each library is driven, in place of a fixed number of requests.

#include <optional>
#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "../../examples/bank/postgres.hpp"
#include "curl.hpp"
#include "mariadb.hpp"
#include "redis.hpp"
#include "support/seed.hpp"
#include "support/tasks.hpp"
#include "web_server.hpp"

namespace bobbin::test {
namespace {

using namespace clients;

constexpr int kConnections = 6;
constexpr int kCallers = 12;

/// The server is to answer with `parts` times `copies` of the token, and to take about `delay` over it.
struct Request {
  std::string token;
  int parts = 1;
  int copies = 1;
  std::chrono::duration<double> delay{};

  [[nodiscard]] std::string reply() const {
    std::string text;
    for (int count = 0; count < parts * copies; ++count) text += token;
    return text;
  }
};

/// `Client` has a constructor that takes the number of its place in the pool, is_healthy() and ask().
template <class Client>
class NaivePool {
 public:
  NaivePool() {
    for (int place = 0; place < kConnections; ++place) EXPECT_TRUE(free_.put(place));
  }

  std::string ask(const Request& request) {
    const int place = free_.take().value();
    const std::shared_ptr<void> give_back(nullptr, [&](void*) { EXPECT_TRUE(free_.put(place)); });
    return ask_at(place, request);
  }

  std::string ask_at(int place, const Request& request) {
    std::optional<Client>& client = clients_.at(place);
    if (!client || !client->is_healthy()) client.emplace(place);
    const std::shared_ptr<void> count_cut(nullptr, [this](void*) { cut += detail::has_cut_current_task() ? 1 : 0; });
    return client->ask(request);
  }

  std::atomic<long> cut{0};  // requests whose connection was reset under the library

 private:
  BlockingQueue<int> free_;
  std::array<std::optional<Client>, kConnections> clients_;
};

class NaivePools : public FailsOnUncaught<> {
 protected:
  template <class Client>
  void drive() {
    NaivePool<Client> pool;
    const std::uint64_t seed = announced_seed();
    {
      auto callers = virtual_thread_per_task_executor();
      for (int caller = 0; caller < kCallers; ++caller) {
        callers.execute(
            [&, caller] { call_repeatedly(caller, seed + caller, [&](const Request& one) { return pool.ask(one); }); });
      }
    }
    for (int place = 0; place < kConnections; ++place) {
      const Request last{.token = fmt::format("last{}.", place)};
      EXPECT_EQ(pool.ask_at(place, last), last.reply());
    }
    fmt::print("{} right, {} wrong, {} timed out, {} failed, {} cut inside the library\n", right_.load(), wrong_.load(),
               timed_out_.load(), failed_.load(), pool.cut.load());
    EXPECT_GT(right_, 0);
    EXPECT_GT(pool.cut, 0);
  }

 private:
  using Ask = std::function<std::string(const Request&)>;

  void call_repeatedly(int caller, std::uint64_t seed, const Ask& ask) {
    const char* seconds = std::getenv("BOBBIN_TEST_SECONDS");  // NOLINT(concurrency-mt-unsafe): nobody sets it
    const Deadline end = now() + std::chrono::seconds(seconds != nullptr ? std::stoi(seconds) : 0);
    std::mt19937_64 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    for (int count = 0; count < (detail::kSanitized ? 30 : 120) || now() < end; ++count) {
      const Request request{.token = fmt::format("c{}n{}.", caller, count),
                            .parts = 1 + below(4),
                            .copies = 1 << below(12),
                            .delay = below(3) == 0 ? 0us : below(6000) * 1us};
      const Duration limit = count % 4 == 3 ? Duration::forever() : Duration(below(1 << (8 + below(9))) * 1us);
      try {
        const std::string reply = within(limit, below(4), [&ask, request] { return ask(request); });
        ++(reply == request.reply() ? right_ : wrong_);
        EXPECT_TRUE(reply == request.reply())
            << request.token << " got " << reply.size() << " bytes: " << reply.substr(0, 40);
      } catch (const Timeout&) {
        ++timed_out_;
      } catch (const std::exception& error) {
        ++failed_;
        ADD_FAILURE() << request.token << ' ' << error.what();
      }
    }
  }

  // Each way of setting a limit, on each kind of thread.
  std::string within(Duration limit, int way, const std::function<std::string()>& call) {
    if (way == 0) return with_timeout(limit, call);
    if (way == 1) return with_timeout(limit, [&] { return workers_.submit(call).get(); });
    if (way == 2) {
      Future<std::string> reply = workers_.submit(call).or_timeout(limit);
      reply.wait();
      reply.cancel_and_wait();  // the pool must outlive the call
      return reply.get();
    }
    TaskScope scope({.timeout = limit});
    Future<std::string> reply = scope.fork(call);
    scope.join();
    return reply.get();
  }

  std::atomic<long> right_{0};
  std::atomic<long> wrong_{0};
  std::atomic<long> timed_out_{0};
  std::atomic<long> failed_{0};
  ThreadPool workers_ = fixed_thread_pool(kConnections);
};

TEST_F(NaivePools, Libpq) {
  struct Client : Postgres {
    explicit Client(int place) : Postgres(std::array{"sslmode=disable", "sslmode=verify-full"}.at(place % 2)) {}

    std::string ask(const Request& request) {
      return run(fmt::format("select repeat('{}', {}), pg_sleep({:f})", request.token, request.parts * request.copies,
                             request.delay.count()));
    }
  };
  drive<Client>();
}

TEST_F(NaivePools, Hiredis) {
  struct Client : Redis {
    explicit Client(int place) : Redis(place % 2 == 0) {}

    std::string ask(const Request& request) {
      if (request.delay > 1ms) queue(fmt::format("BLPOP nothing {:f}", request.delay.count()));
      return run("ECHO " + request.reply());
    }
  };
  drive<Client>();
}

TEST_F(NaivePools, MariaDb) {
  struct Client : clients::MariaDb {
    explicit Client(int place) : MariaDb(place % 2 == 0) {}

    std::string ask(const Request& request) {
      const std::string row = fmt::format("select repeat('{}', {}), sleep({:f})", request.token, request.copies,
                                          request.delay.count() / request.parts);
      return run(fmt::format("{}", fmt::join(std::vector(request.parts, row), " union all ")));
    }
  };
  ASSERT_EQ(mysql_library_init(0, nullptr, nullptr), 0);
  drive<Client>();
}

// libcurl has no flag to check: a handle keeps its connection, or makes another, by itself.
TEST_F(NaivePools, Libcurl) {
  static std::array<const WebServer*, 2> servers{};
  struct Client : Curl {
    explicit Client(int place) : server(servers.at(place % 2)) {}

    static bool is_healthy() { return true; }
    std::string ask(const Request& request) { return get(server->url('/' + request.reply())).substr(1); }

    const WebServer* server;
  };
  std::atomic<int> pauses{0};
  const auto pause = [&] { this_thread::sleep_for(++pauses % 5 * 700us); };
  curl_global_init(CURL_GLOBAL_DEFAULT);
  const WebServer plain(Security::kPlain, pause, pause);
  const WebServer secure(Security::kTls, pause, pause);
  servers = {&plain, &secure};
  drive<Client>();
}

}  // namespace
}  // namespace bobbin::test
