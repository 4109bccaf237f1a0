#include <array>
#include <atomic>
#include <string>
#include <string_view>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/diag/thread_dump.hpp>

#include "base/clock.hpp"
#include "diag/control/requests.hpp"
#include "diag/profile/profile_leases.hpp"
#include "soak/load/load.hpp"
#include "soak/scenario.hpp"

namespace bobbin::soak {
namespace {

using detail::answer_request;

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

void let_load_run() { this_thread::sleep_for(std::chrono::milliseconds(random_below(20))); }

// A thread that keeps parking and moving while a dump is taken.
struct Witness {
  std::string name;
  std::atomic<bool> has_begun{false};
  VirtualThread thread;

  void start(Trial& trial, std::size_t number) {
    ThreadOptions options = Trial::random_options();
    options.name = name = "witness-" + std::to_string(number);
    thread = trial.start(trial.world.scheduler, std::move(options), [this] {
      has_begun = true;
      while (!this_thread::stop_requested()) one_in(2) ? this_thread::yield() : this_thread::sleep_for(short_time());
    });
    while (!has_begun && !thread.join_for(short_time())) {
    }
  }
};

void dump(Trial& trial) {
  std::array<Witness, 4> witnesses;
  for (std::size_t number = 0; number < witnesses.size(); ++number) witnesses[number].start(trial, number);
  const auto check = [&](const std::string& json) {
    for (const Witness& witness : witnesses) {
      trial.expect(!witness.has_begun || mentions(json, witness.name), "a dump misses no thread");
    }
  };
  if (one_in(3)) {
    trial.expect(mentions(answer_request("dump text"), "platform thread"), "a dump shows the platform threads");
  } else if (one_in(2)) {
    check(answer_request("dump json"));
  } else {
    trial.start([&] { check(thread_dump(DumpFormat::kJson)); }).join();
  }
}

void readings(Trial& trial) {
  trial.expect(answer_request("summary").starts_with(BOBBIN_VERSION_STRING), "a summary begins with the version");
  for (int count = 0; count < 4; ++count) {
    trial.expect(mentions(answer_request("reading"), R"("name":"world")"), "a reading has each scheduler");
    let_load_run();
  }
}

void observation(Trial& trial) {
  static_cast<void>(answer_request("observe"));
  let_load_run();
  trial.expect(mentions(answer_request("observations"), R"("destructors":)"), "an observation has its findings");
}

void recording(Trial& trial) {
  static_cast<void>(answer_request("lease 1 threads,tasks,waits,spans>1000000"));
  trial.start(maybe_pause).join();
  let_load_run();
  trial.expect(mentions(answer_request("recording"), "traceEvents"), "a recording is a trace");
  static_cast<void>(answer_request("release 1"));
}

// The witness renames itself while it is sampled.
void profile(Trial& trial) {
  const VirtualThread witness = trial.start([] {
    for (unsigned turn = 0; !this_thread::stop_requested(); this_thread::sleep_for(short_time())) {
      this_thread::set_name("renamed for the turn numbered " + std::to_string(++turn));
    }
  });
  struct Lease {
    ~Lease() { detail::drop_profile(1); }  // no other thread could drop it after an injected failure
  } const lease{};
  static_cast<void>(answer_request(one_in(2) ? "profile 1 wall" : "profile 1 cpu"));
  for (int step = 0; step < 4; ++step) {
    let_load_run();
    detail::advance_profiles(detail::real_now());
  }
  trial.expect(mentions(answer_request("samples 1"), R"("rows":)"), "a profile has its rows");
}

constexpr std::array kDiagnostics{
    Scenario{"dump", dump},           Scenario{"readings", readings}, Scenario{"observation", observation},
    Scenario{"recording", recording}, Scenario{"profile", profile},
};

}  // namespace

std::span<const Scenario> diagnostic_scenarios() { return kDiagnostics; }

void end_diagnostics() {
  static_cast<void>(answer_request("release 1"));
  static_cast<void>(answer_request("observations"));
}

void metrics(Trial& trial) { trial.expect(mentions(metrics_text(), R"("world")"), "the metrics have each scheduler"); }

}  // namespace bobbin::soak
