// Calls into unmodified client libraries.

#include <atomic>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include <bobbin/bobbin.hpp>

#include "../../examples/bank/postgres.hpp"
#include "../../tests/clients/curl.hpp"
#include "../../tests/clients/redis.hpp"
#include "../../tests/clients/web_server.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace clients;
using namespace std::chrono_literals;

enum class Mode {
  kNew,     // each call makes its connection
  kKept,    // from one run to the next
  kStalls,  // four calls, and the checksum is how many were reported as stuck
};

/// Batches of calls on one carrier, each of which waits half a second at the server.
/// `call` returns whether the answer was right. It makes the connection if there is none.
template <class Connection>
[[noreturn]] void answer_batches(Mode mode, int calls, const std::function<bool(std::optional<Connection>&)>& call) {
  std::atomic<Checksum> stalls{0};
  const bobbin::EventSubscription subscription([&](const bobbin::Event& event) {
    if (event.reason.starts_with("blocked in a call")) ++stalls;
  });
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  std::vector<std::optional<Connection>> connections(mode == Mode::kStalls ? 4 : calls);
  answer_runs([&] {
    std::atomic<Checksum> right{0};
    auto threads = bobbin::virtual_thread_per_task_executor({.scheduler = &scheduler});
    for (std::optional<Connection>& connection : connections) {
      threads.execute([&] {
        if (call(connection)) ++right;
        if (mode != Mode::kKept) connection.reset();
      });
    }
    threads.close();
    return mode == Mode::kStalls ? stalls.exchange(0) : right.load();
  });
}

// BLPOP times out with an empty reply.
template <Mode M>
void hiredis() {
  answer_batches<Redis>(M, kThousand, [](std::optional<Redis>& redis) {
    return (redis ? *redis : redis.emplace()).run("BLPOP nothing 0.5").empty();
  });
}

// A thousand clients send PINGs, so that nearly every read finds no reply yet. They send enough that starting the
// threads hardly counts.
template <auto start_thread>
void round_trips() {
  std::vector<Redis> connections(kThousand);
  answer_runs([&] {
    std::atomic<Checksum> right{0};
    std::vector<decltype(start_thread([] {}))> threads;
    threads.reserve(connections.size());
    for (Redis& redis : connections) {
      threads.push_back(start_thread([&] {
        int pongs = 0;
        for (int i = 0; i < 300; ++i) pongs += redis.run("PING") == "PONG" ? 1 : 0;
        right += pongs;
      }));
    }
    for (auto& thread : threads) thread.join();
    return right.load();
  });
}

constexpr auto kStartVirtual = [](auto body) { return bobbin::start_virtual_thread(body); };
constexpr auto kStartPthread = [](auto body) { return std::thread(body); };

template <Mode M, Security S>
void libcurl() {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  const WebServer server(S, [] { bobbin::this_thread::sleep_for(500ms); });
  answer_batches<Curl>(M, kThousand, [&](std::optional<Curl>& curl) {
    return (curl ? *curl : curl.emplace()).get(server.url("/slow")) == "/slow";
  });
}

template <Mode M, Security S>
void libpq() {
  answer_batches<Postgres>(M, 90, [](std::optional<Postgres>& database) {
    if (!database) database.emplace(S == Security::kTls ? "sslmode=verify-full" : "sslmode=disable");
    return database->run("select 7, pg_sleep(0.5)") == "7";
  });
}

}  // namespace

Workloads client_workloads() {
  using enum Mode;
  using enum Security;
  return {
      {"hiredis", hiredis<kNew>, "new"},
      {"hiredis", hiredis<kKept>, "kept"},
      {"hiredis", hiredis<kStalls>, "stalls"},
      {"libcurl", libcurl<kNew, kPlain>, "new"},
      {"libcurl", libcurl<kKept, kPlain>, "kept"},
      {"libcurl", libcurl<kStalls, kPlain>, "stalls"},
      {"libcurl_tls", libcurl<kNew, kTls>, "new"},
      {"libcurl_tls", libcurl<kKept, kTls>, "kept"},
      {"libpq", libpq<kNew, kPlain>, "new"},
      {"libpq", libpq<kKept, kPlain>, "kept"},
      {"libpq", libpq<kStalls, kPlain>, "stalls"},
      {"libpq_tls", libpq<kNew, kTls>, "new"},
      {"libpq_tls", libpq<kKept, kTls>, "kept"},
      {"hooked_round_trip", round_trips<kStartVirtual>, "virtual"},
      {"hooked_round_trip", round_trips<kStartPthread>, "thread"},
  };
}

}  // namespace bench
