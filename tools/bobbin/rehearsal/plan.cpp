#include "rehearsal/plan.hpp"

#include <cmath>
#include <span>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

void require(bool holds, std::string_view message) {
  if (!holds) throw std::invalid_argument(std::string(message));
}

/// The position of `text` among `names`.
std::size_t parse_choice(std::string_view flag, const std::string& text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(text));
  require(found != names.end(), fmt::format("{} is '{}': expected one of {}", flag, text, fmt::join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

std::optional<Nanoseconds> length_if_given(std::string_view flag, const RehearseOptions::Flag& text) {
  return text ? std::optional(parse_positive_length(flag, *text)) : std::nullopt;
}

void plan_threads(const RehearseOptions& options, ExecutorPlan& plan) {
  if (plan.kind == ExecutorKind::kVirtual) {
    require(
        !options.threads && !options.max_threads && !options.keep_alive && !options.max_queue_delay &&
            !options.grow_first,
        "--threads, --max-threads, --keep-alive, --max-queue-delay and --grow-first are for a pool; virtual threads "
        "are limited by --max-concurrency");
    require(options.max_concurrency || !options.queue, "--queue needs --max-concurrency, or nothing ever queues");
    if (options.max_concurrency) {
      plan.max_threads = parse_count("--max-concurrency", *options.max_concurrency, 1, kMostVirtualThreads);
    }
    return;
  }

  require(!options.max_concurrency, "--max-concurrency needs --executor virtual");
  if (plan.kind == ExecutorKind::kCached) {
    require(
        !options.threads && !options.queue && !options.grow_first && !options.max_queue_delay,
        "a cached pool has no core and no queue, so it takes no --threads, --queue, --grow-first or --max-queue-delay");
    plan.queue_capacity = 0;
  } else {
    require(options.threads.has_value(), "say what to rehearse: --threads N, --executor cached or --executor virtual");
    plan.core_threads = parse_count("--threads", *options.threads, options.max_threads ? 0 : 1, kMostPlatformThreads);
    plan.max_threads = plan.core_threads;
  }
  if (options.max_threads) {
    const std::size_t least = std::max<std::size_t>(plan.core_threads, 1);
    plan.max_threads = parse_count("--max-threads", *options.max_threads, least, kMostPlatformThreads);
  }
  plan.grows_first = options.grow_first;
  plan.keep_alive = length_if_given("--keep-alive", options.keep_alive).value_or(plan.keep_alive);
  plan.max_queue_delay = length_if_given("--max-queue-delay", options.max_queue_delay);
}

ExecutorPlan plan_executor(const RehearseOptions& options) {
  ExecutorPlan plan{.name = options.name.value_or("")};
  plan.kind = static_cast<ExecutorKind>(parse_choice("--executor", options.executor.value_or("pool"), kExecutorNames));
  plan_threads(options, plan);
  if (options.queue && *options.queue != "unbounded") plan.queue_capacity = parse_count("--queue", *options.queue, 0);

  plan.policy = static_cast<Policy>(parse_choice("--policy", options.policy.value_or("abort"), kPolicyNames));
  require(!options.block_timeout || plan.policy == Policy::kBlock, "--block-timeout needs --policy block");
  require(!options.callers || plan.holds_up_callers(), "--callers needs --policy block or caller-runs");
  plan.block_timeout = length_if_given("--block-timeout", options.block_timeout);
  if (options.callers) plan.callers = parse_count("--callers", *options.callers, 1, 1'000);
  return plan;
}

std::optional<Outage> plan_outage(const RehearseOptions& options) {
  if (!options.outage_at && !options.outage_for && !options.outage_mode) return std::nullopt;
  require(options.outage_at && options.outage_for, "an outage needs both --outage-at and --outage-for");
  constexpr std::string_view kModes[] = {"hang", "fail"};
  const Nanoseconds begin = parse_length("--outage-at", *options.outage_at);
  return Outage{begin, begin + parse_positive_length("--outage-for", *options.outage_for),
                static_cast<OutageMode>(parse_choice("--outage-mode", options.outage_mode.value_or("hang"), kModes))};
}

Goals plan_goals(const RehearseOptions& options) {
  Goals goals{.rejected_share = parse_share("--max-rejected", options.max_rejected.value_or("0")),
              .failed_share = parse_share("--max-failed", options.max_failed.value_or("0")),
              .p99_latency = length_if_given("--max-p99", options.max_p99),
              .p99_wait = length_if_given("--max-wait", options.max_wait)};
  // Without a goal for time, any pool with an unbounded queue would pass.
  if (!goals.p99_latency && !goals.p99_wait) goals.p99_wait = 1s;
  return goals;
}

}  // namespace

ProfileFormat make_profile_format(const RehearseOptions& options) {
  constexpr std::string_view kMarks[] = {"point", "comma"};
  constexpr std::string_view kOrders[] = {"dmy", "mdy"};
  ProfileFormat format{
      .time_column = options.time_column, .duration_column = options.duration_column, .end_column = options.end_column};
  if (options.time_unit) format.time_unit = parse_unit("--time-unit", *options.time_unit);
  if (options.duration_unit) format.duration_unit = parse_unit("--duration-unit", *options.duration_unit);
  if (options.decimal_mark) {
    format.decimal_mark = parse_choice("--decimal-mark", *options.decimal_mark, kMarks) == 0 ? '.' : ',';
  }
  if (options.date_order) {
    const bool is_day_first = parse_choice("--date-order", *options.date_order, kOrders) == 0;
    format.date_order = is_day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  return format;
}

Plan make_plan(const RehearseOptions& options) {
  const double speed = parse_factor("--speed", options.speed.value_or("1"));
  // At a high speed a minute is so short that a hiccup of the machine could outlast it.
  const Nanoseconds usual_drain = std::max<Nanoseconds>(1min, std::chrono::round<Nanoseconds>(10s * speed));
  return {.executor = plan_executor(options),
          .downstream = {plan_outage(options), length_if_given("--timeout", options.timeout)},
          .speed = speed,
          .drain = length_if_given("--drain", options.drain).value_or(usual_drain),
          .goals = plan_goals(options)};
}

void check_limits(const Demand& demand, const Plan& plan) {
  require(demand.end / plan.speed <= 24h,
          fmt::format("the replay would take {}, past the limit of 24 hours; give a --speed of {:.0f} or more",
                      format_length(demand.end / plan.speed), std::ceil(in_seconds(demand.end) / in_seconds(24h))));
  const ExecutorPlan& executor = plan.executor;
  require(std::min(demand.peak_in_progress, executor.max_threads) <= executor.thread_limit(),
          fmt::format("{} requests would be in progress at once, past the limit of {} threads; give {}",
                      format_count(demand.peak_in_progress), format_count(executor.thread_limit()),
                      executor.kind == ExecutorKind::kVirtual ? "--max-concurrency" : "--max-threads"));
  require(!plan.downstream.outage || plan.downstream.outage->begin <= demand.end,
          "--outage-at comes after the profile, which ends at " + format_length(demand.end));
}

}  // namespace bobbin::tool
