// The input is lines of NAME=VALUE, which are flags of `bobbin rehearse`. Each value is also read as every quantity.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "fuzz/fuzzer.hpp"
#include "quantities.hpp"
#include "rehearsal/plan.hpp"

namespace bobbin::fuzz {
namespace {

using namespace std::chrono_literals;
using Options = tool::RehearseOptions;

constexpr std::pair<std::string_view, Options::Flag Options::*> kFlags[]{
    {"time-unit", &Options::time_unit},
    {"duration-unit", &Options::duration_unit},
    {"decimal-mark", &Options::decimal_mark},
    {"date-order", &Options::date_order},
    {"executor", &Options::executor},
    {"threads", &Options::threads},
    {"max-threads", &Options::max_threads},
    {"max-concurrency", &Options::max_concurrency},
    {"queue", &Options::queue},
    {"keep-alive", &Options::keep_alive},
    {"max-queue-delay", &Options::max_queue_delay},
    {"policy", &Options::policy},
    {"block-timeout", &Options::block_timeout},
    {"callers", &Options::callers},
    {"speed", &Options::speed},
    {"drain", &Options::drain},
    {"outage-at", &Options::outage_at},
    {"outage-for", &Options::outage_for},
    {"outage-mode", &Options::outage_mode},
    {"timeout", &Options::timeout},
    {"max-p99", &Options::max_p99},
    {"max-wait", &Options::max_wait},
    {"max-rejected", &Options::max_rejected},
    {"max-failed", &Options::max_failed},
};

void unless_refused(auto check) {
  try {
    check();
  } catch (const std::invalid_argument& error) {
    expect(std::string_view(error.what()).find("--") != std::string_view::npos, "a refusal names a flag");
  }
}

bool is_within(auto value, auto least, auto most) { return value >= least && value <= most; }

void check_quantities(std::string_view text) {
  unless_refused([&] {
    const tool::Nanoseconds length = tool::parse_length("--length", text);
    expect(is_within(length, 0ns, 366 * 24h), "a length is from zero to a year");
    std::string shown = tool::format_length(length);
    std::erase(shown, ',');
    expect(is_within(tool::parse_length("--length", shown), length * 0.99, length * 1.01),
           "a length is shown to three digits");
  });
  unless_refused([&] { expect(is_within(tool::parse_count("--count", text, 2, 99), 2U, 99U), "a count is in range"); });
  unless_refused([&] { expect(is_within(tool::parse_rate("--rate", text), 1e-6, 1e9), "a rate is in range"); });
  unless_refused([&] { expect(is_within(tool::parse_factor("--factor", text), 1e-3, 1e6), "a factor is in range"); });
  unless_refused([&] {
    const double share = tool::parse_share("--share", text);
    expect(is_within(share, 0.0, 1.0), "a share is from 0 to 1");
    expect(is_within(tool::parse_share("--share", tool::format_share(share)), share * 0.9, share * 1.1),
           "a share is shown as it is");
  });
}

void check_plan(const tool::Plan& plan) {
  const tool::ExecutorPlan& executor = plan.executor;
  expect(executor.max_threads >= std::max<std::size_t>(executor.core_threads, 1), "the maximum is at least the core");
  expect(executor.max_threads == kUnbounded || executor.max_threads <= executor.thread_limit(), "threads are limited");
  expect(executor.keep_alive > 0ns && plan.drain > 0ns && executor.callers > 0, "what must be positive is");
  expect(!plan.downstream.outage || plan.downstream.outage->begin < plan.downstream.outage->end, "an outage lasts");
  expect(plan.goals.p99_latency || plan.goals.p99_wait, "there is a goal for time");
}

}  // namespace

void check_input(std::string_view input) {
  Options options;
  while (!input.empty()) {
    std::string_view value = take_until(input, '\n');
    const std::string_view name = take_until(value, '=');
    if (name == "grow-first") options.grow_first = true;
    for (const auto& [known, flag] : kFlags) {
      if (name == known) options.*flag = value;
    }
    check_quantities(value);
  }
  unless_refused([&] { static_cast<void>(tool::make_profile_format(options)); });
  unless_refused([&] { check_plan(tool::make_plan(options)); });
}

}  // namespace bobbin::fuzz
