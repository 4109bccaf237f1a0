// How late threads wake under a mixed load. Timers and bursts follow a fixed schedule, and so do the driver's pings, so
// a delay cannot hide by postponing the measurements that follow it (coordinated omission).

#include <chrono>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <bobbin/net/tcp_listener.hpp>

#include "common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr int kSleepers = kThousand;
constexpr int kSleeps = 100;
constexpr std::chrono::microseconds kSleepPeriod = 20ms;
constexpr int kBursters = 4;
constexpr int kBursts = 400;
constexpr int kStepsInBurst = 500 * kThousand;

// A ping is the time at which it was sent, and its answer is how long ago that was.
void answer_pings(bobbin::TcpStream& client) {
  client.set_no_delay(true);
  for (;;) {
    std::chrono::nanoseconds time{};
    const auto bytes = std::as_writable_bytes(std::span(&time, 1));
    for (std::span<std::byte> rest = bytes; !rest.empty();) {
      const std::size_t size = client.read(rest);
      if (size == 0) return;
      rest = rest.subspan(size);
    }
    time = std::chrono::system_clock::now().time_since_epoch() - time;
    client.write_all(bytes);
  }
}

Answer sleep_and_compute() {
  const bobbin::Deadline start = bobbin::now() + kSleepPeriod;
  std::vector<std::int64_t> lateness(std::size_t{kSleepers} * kSleeps, -1);
  std::vector<Computation> computations(kBursters);
  const auto sleep = [&](int i) {
    bobbin::Deadline due = start + (kSleepPeriod * i / kSleepers);
    for (int turn = 0; turn < kSleeps; ++turn, due += kSleepPeriod) {
      bobbin::this_thread::sleep_until(due);
      lateness[(i * kSleeps) + turn] = (bobbin::now() - due).count();
    }
  };
  const auto compute = [&](int i) {
    // The periods differ, so that bursts overlap in every way.
    for (int turn = 0; turn < kBursts; ++turn) {
      bobbin::this_thread::sleep_until(start + (turn * (5ms - (i * 70us))));
      computations[i].advance(kStepsInBurst);
    }
  };
  start_and_join(kBursters + kSleepers, [&](int i) { i < kBursters ? compute(i) : sleep(i - kBursters); });
  Checksum total = 0;
  for (const Computation& computation : computations) total += computation.checksum();
  return {.checksum = total, .figures = std::move(lateness)};
}

void serve_mixed_load() {
  auto listener = bobbin::TcpListener::bind("127.0.0.1", 0);
  bobbin::start_virtual_thread([&] {
    for (;;) {
      bobbin::start_virtual_thread([client = listener.accept()]() mutable { answer_pings(client); }).detach();
    }
  }).detach();
  answer_requests(
      [&](int) {
        Answer answer;
        bobbin::start_virtual_thread([&] { answer = sleep_and_compute(); }).join();
        return answer;
      },
      listener.port());
}

}  // namespace

Workloads latency_workloads() {
  return {
      {.name = "latency", .main = serve_mixed_load},
  };
}

}  // namespace bench
