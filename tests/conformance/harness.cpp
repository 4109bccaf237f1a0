#include "harness.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <vector>

#include <fmt/core.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/diag/thread_dump.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/sync/blocking_queue.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/timer/with_timeout.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "support/seed.hpp"

namespace conformance {
namespace {

using namespace std::chrono_literals;

constexpr int kCallsPerThread = 4;
constexpr int kFailuresShown = 10;

/// One workload on one scheduler.
class Round {
 public:
  Round(const Options& options, std::uint64_t seed) : options_(options), seed_(seed) {}

  void drive(const std::function<std::unique_ptr<Workload>()>& make_workload, bobbin::Duration length) try {
    for (int place = 0; place < options_.places; ++place) give_back(place);
    const std::unique_ptr<Workload> workload = make_workload();
    const bobbin::Deadline end = bobbin::deadline_after(length);
    std::vector<bobbin::VirtualThread> callers(kThreads);
    for (int caller = 0; caller < kThreads; ++caller) {
      callers[caller] = bobbin::start_virtual_thread([&, caller] { call_until(end, *workload, caller); });
    }
    for (bobbin::VirtualThread& caller : callers) caller.join();
    workload->finish();
    check(right_ > 0, "some call succeeds");
    check(timed_out_ > 0, "some call times out");
    check(reset_ > 0 || !options_.expects_resets, "some time limit resets a connection");
  } catch (const std::exception& error) {
    fail("the round", error.what());
  }

  [[nodiscard]] bool has_passed() const { return failed_ == 0; }

  [[nodiscard]] std::string summary() const {
    return fmt::format("{} right ({} in spite of a stop), {} timed out ({} by a reset), {} failed", right_.load(),
                       late_.load(), timed_out_.load(), reset_.load(), failed_.load());
  }

 private:
  void call_until(bobbin::Deadline end, Workload& workload, int caller) {
    std::mt19937_64 random(seed_ + caller);
    const auto below = [&](long limit) { return static_cast<int>(random() % limit); };
    int count = 0;
    const auto make_calls = [&] {
      for (int index = 0; index < kCallsPerThread; ++index) {
        const Call call{.token = fmt::format("c{}n{}.", caller, count++),
                        .copies = 1 + below(options_.max_copies),
                        .place = places_.take().value(),
                        .delay = below(2) == 0 ? 0us : below(options_.max_delay.count()) * 1us,
                        .choice = static_cast<unsigned>(random()),
                        .is_first_of_thread = index == 0};
        // From microseconds to 65 ms, so that some pass in each step of a call, however fast the machine is.
        const bobbin::Duration limit = below(1 << (6 + below(11))) * 1us;
        attempt(workload, call, (caller + index) % 2 == 0 ? limit : bobbin::Duration::forever());
        give_back(call.place);
      }
    };
    do {
      bobbin::start_virtual_thread(make_calls).join();
    } while (bobbin::now() < end);
  }

  void attempt(Workload& workload, const Call& call, bobbin::Duration limit) {
    bool was_reset = false;
    try {
      const bool was_stopped = bobbin::with_timeout(limit, [&] {
        const std::shared_ptr<void> on_leaving(nullptr,
                                               [&](void*) { was_reset = bobbin::detail::has_cut_current_task(); });
        workload.perform(call);
        return bobbin::this_thread::stop_requested();
      });
      check(!was_reset, "a call whose connection was reset times out");
      ++right_;
      if (was_stopped) ++late_;
    } catch (const bobbin::Timeout&) {
      if (limit == bobbin::Duration::forever()) fail(call.token, "timed out without a time limit");
      ++timed_out_;
      if (was_reset) ++reset_;
    } catch (const bobbin::Cancelled& stop) {
      fail(call.token, stop.what());
    } catch (const std::exception& error) {
      fail(call.token, error.what());
    }
  }

  void give_back(int place) { check(places_.put(place), "the queue of places is open"); }

  void fail(std::string_view where, std::string_view what) {
    if (++failed_ <= kFailuresShown) fmt::print(stderr, "FAILED in {}: {}\n", where, what);
  }

  const Options& options_;
  const std::uint64_t seed_;
  bobbin::BlockingQueue<int> places_;
  std::atomic<long> right_{0};
  std::atomic<long> late_{0};  // of those that were right
  std::atomic<long> timed_out_{0};
  std::atomic<long> reset_{0};  // of those that timed out
  std::atomic<long> failed_{0};
};

std::chrono::milliseconds length_of_round() {
  const char* seconds = std::getenv("BOBBIN_TEST_SECONDS");  // NOLINT(concurrency-mt-unsafe): nobody sets it
  return (seconds != nullptr ? std::stoi(seconds) : 1) * 500ms;
}

}  // namespace

std::string Call::text() const {
  std::string text;
  for (int copy = 0; copy < copies; ++copy) text += token;
  return text;
}

void Call::pause() const {
  if (delay == 0us) bobbin::this_thread::yield();
  bobbin::this_thread::sleep_for(delay);
}

int run(const Options& options, const std::function<std::unique_ptr<Workload>()>& make_workload) {
  const std::uint64_t seed = bobbin::test::announced_seed();
  const std::chrono::milliseconds length = length_of_round();
  // Without spares, a wait that keeps the one carrier is a deadlock instead of a delay that nobody notices.
  const bobbin::SchedulerOptions one{.name = "one", .carriers = 1, .max_spares = 0};
  const bobbin::SchedulerOptions several{.name = "several", .carriers = 6};
  bool has_passed = true;
  for (const bobbin::SchedulerOptions& carriers : {one, several}) {
    Round round(options, seed);
    bobbin::Scheduler scheduler(carriers);
    bobbin::VirtualThread driver = scheduler.start([&] { round.drive(make_workload, length); });
    if (!driver.join_for((4 * length) + 50s)) {  // finish() can take as long as the calls
      fmt::print(stderr, "FAILED: the round does not end\n{}", bobbin::thread_dump());
      std::_Exit(EXIT_FAILURE);
    }
    fmt::print("{}, carriers = {}: {}\n", options.library, carriers.carriers, round.summary());
    static_cast<void>(std::fflush(stdout));
    has_passed = has_passed && round.has_passed();
  }
  return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

void check(bool holds, std::string_view claim) {
  if (!holds) throw std::runtime_error(fmt::format("expected that {}", claim));
}

void check_equal(std::string_view actual, std::string_view expected) {
  if (actual == expected) return;
  throw std::runtime_error(fmt::format("got '{:.60}' ({} bytes), not '{:.60}' ({} bytes)", actual, actual.size(),
                                       expected, expected.size()));
}

}  // namespace conformance
