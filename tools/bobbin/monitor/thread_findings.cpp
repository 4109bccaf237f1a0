#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/terminal.hpp"
#include "monitor/findings.hpp"
#include "printable.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

using detail::EventReading;
using detail::LocalReading;

constexpr std::size_t kFramesShown = 12;

std::string label_of(std::uint64_t thread, const std::string& name) {
  return fmt::format("thread #{}{}", thread, name.empty() ? "" : ' ' + detail::in_quotes(name));
}

std::vector<std::string> first_frames(const std::vector<std::string>& stack) {
  std::vector<std::string> frames;
  for (const std::string& frame : stack) {
    if (frames.size() < kFramesShown) frames.push_back(printable(frame));
  }
  return frames;
}

std::string fix_for_pin(const EventReading& pin) {
  if (pin.reason.starts_with("pinned")) return "Wait first and pin afterwards, or move the work to a platform thread.";
  if (pin.reason.starts_with("blocked")) return "Link bobbin::hooks, use bobbin's own waits, or offload() the call.";
  return "Call this_thread::yield() in the loop, or move the work to a pool of platform threads.";
}

Finding describe_pins(const std::vector<const EventReading*>& pins) {
  const EventReading& worst = *std::ranges::max(
      pins, {}, [](const EventReading* pin) { return std::pair(!pin->stack.empty(), pin->duration); });
  std::string evidence = fmt::format("It {} the carrier {} for {}{}, {}", worst.lasts ? "has held" : "held",
                                     detail::in_quotes(worst.source), worst.lasts ? "" : "at least ",
                                     format_seconds(worst.duration), printable(worst.reason));
  if (!worst.reason.ends_with(worst.pinned_by)) evidence += fmt::format(" (pinned by {})", printable(worst.pinned_by));
  evidence += pins.size() > 1 ? fmt::format(". {} stalls had that cause.", format_count(pins.size())) : ".";
  return {FindingKind::kPinned, label_of(worst.thread_id, worst.thread_name), evidence, fix_for_pin(worst),
          first_frames(worst.stack)};
}

// One short stall may be a page fault, or a lock whose holder lost the CPU.
void check_pins(const Measurements& measurements, std::vector<Finding>& findings) {
  std::map<std::string, std::vector<const EventReading*>> by_cause;
  const detail::Reading& first = measurements.readings.front();
  // An ended stall keeps the duration at which it was reported, so only the first reading shows that it went on.
  const auto was_going_on = [&](const EventReading& pin) {
    const auto is_stuck = [&](const auto& carrier) { return carrier.name == pin.source && carrier.state == "stuck"; };
    const auto follows = [&](const EventReading& other) {
      return other.source == pin.source && other.time > pin.time && other.time <= first.time;
    };
    return std::ranges::any_of(first.carriers, is_stuck) &&
           std::ranges::none_of(measurements.observations.pins, follows);
  };
  for (const EventReading& pin : measurements.observations.pins) {
    if (pin.time + pin.duration >= first.time || was_going_on(pin)) by_cause[pin.reason].push_back(&pin);
  }
  const auto is_long = [&](const EventReading* pin) {
    const auto sees_it = [&](const detail::Reading& reading) {
      return reading.time >= pin->time + 0.1 && std::ranges::any_of(reading.carriers, [&](const auto& carrier) {
               return carrier.name == pin->source && carrier.state == "stuck";
             });
    };
    return pin->duration >= 0.1 || std::ranges::any_of(measurements.readings, sees_it);
  };
  for (const auto& [cause, pins] : by_cause) {
    if (pins.size() >= 3 || std::ranges::any_of(pins, is_long)) findings.push_back(describe_pins(pins));
  }
}

void check_queues(const Measurements& measurements, std::vector<Finding>& findings) {
  for (const detail::QueueReading& queue : measurements.observations.queues) {
    if (queue.threads < 4) continue;
    findings.push_back(
        {FindingKind::kPooledVirtualThreads, fmt::format("the BlockingQueue at {:#x}", queue.address),
         fmt::format("{} virtual threads, such as #{}, came to it for work {} times and put nothing back.",
                     format_count(queue.threads), queue.first_thread, format_count(queue.items)),
         "Start a thread for each task, with virtual_thread_per_task_executor(). To limit how many run at once, set "
         "max_concurrency or use a Semaphore."});
  }
}

void check_stops(const Measurements& measurements, std::vector<Finding>& findings) {
  for (const detail::IgnoredStop& stop : measurements.observations.ignored_stops) {
    std::string evidence = fmt::format("Its task was asked to stop {} ago, and is still {}.",
                                       format_seconds(stop.duration), printable(stop.activity));
    if (stop.tasks > 1) evidence += fmt::format(" {} stopped tasks are at that place.", format_count(stop.tasks));
    findings.push_back({FindingKind::kStopIgnored, label_of(stop.thread_id, stop.thread_name), evidence,
                        printable(stop.fix), first_frames(stop.stack)});
  }
}

std::string format_bytes(double bytes) {
  const char* unit = "bytes";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (bytes < 1024) break;
    bytes /= 1024;
    unit = larger;
  }
  return fmt::format("{} {}", format_number(bytes), unit);
}

// A thread builds its value once, so builds beyond the number of live threads belonged to threads that have ended.
void check_locals(const Measurements& measurements, std::vector<Finding>& findings) {
  const detail::Reading& first = measurements.readings.front();
  const detail::Reading& last = measurements.readings.back();
  for (const LocalReading& local : last.locals) {
    if (local.bytes < 4096 && local.fastest < 10e-6) continue;
    const auto earlier = std::ranges::find(first.locals, local.id, &LocalReading::id);
    const auto builds = static_cast<double>(local.builds);
    const auto live = static_cast<double>(last.virtual_threads);
    const double lately = builds - static_cast<double>(earlier != first.locals.end() ? earlier->builds : 0);
    const double new_threads = std::max(live - static_cast<double>(first.virtual_threads), 0.0);
    const bool churns_now = lately - new_threads >= std::max(20.0, 10 * (last.time - first.time)) && builds >= 2 * live;
    const bool has_churned = builds - live >= std::max(1000.0, 10 * (last.time - local.first_build));
    if (!churns_now && !has_churned) continue;
    const auto bytes = static_cast<double>(local.bytes);
    findings.push_back(
        {FindingKind::kThreadLocalCache, "the ThreadLocal at " + printable(local.place),
         fmt::format("{} virtual threads have built it in {}, and {} are alive now. A value takes at least "
                     "{} and {}, which makes {} and {} in all.",
                     format_count(local.builds), format_seconds(last.time - local.first_build),
                     format_count(last.virtual_threads), format_bytes(bytes), format_seconds(local.fastest),
                     format_bytes(bytes * builds), format_seconds(local.fastest * builds)),
         "Share one immutable object. If it has to change, keep a few in a BlockingQueue and borrow one."});
  }
}

// A library may have several values, so it is judged by the sum of them.
void check_destructors(const Measurements& measurements, std::vector<Finding>& findings) {
  const double seconds = measurements.readings.back().time - measurements.readings.front().time;
  std::map<std::string, detail::DestructorReading> libraries;
  for (const detail::DestructorReading& one : measurements.observations.destructors) {
    if (static_cast<double>(one.values) < std::max(20.0, 10 * seconds)) continue;
    detail::DestructorReading& sum =
        libraries.try_emplace(one.library, detail::DestructorReading{.is_key = true}).first->second;
    sum = {one.library, sum.is_key && one.is_key, std::max(sum.values, one.values), sum.fastest + one.fastest,
           sum.bytes + one.bytes};
  }
  for (const auto& [library, cost] : libraries) {
    // One free() takes far less than 200 ns. OpenSSL's generator takes twice that to destroy, and 30 µs to build.
    if (cost.bytes < 2048 && cost.fastest < 200e-9) continue;
    const std::string freed = cost.bytes > 0 ? " and frees " + format_bytes(static_cast<double>(cost.bytes)) : "";
    findings.push_back(
        {FindingKind::kThreadLocalCache,
         fmt::format("{} of {}", cost.is_key ? "the pthread keys" : "the thread_local variables",
                     library.empty() ? "the program" : printable(library)),
         fmt::format(
             "{} virtual threads built values there and ended within {}. To destroy one thread's takes at least "
             "{}{}, and to build them can take far longer.",
             format_count(cost.values), format_seconds(seconds), format_seconds(cost.fastest), freed),
         "Have threads that live long make these calls: one for each connection, or a ThreadPool's. In your own code, "
         "share one object, or keep a few in a BlockingQueue and borrow one."});
  }
}

// Schedulers are told apart by their names, since one may come or go between readings.
void check_spares(const Measurements& measurements, std::vector<Finding>& findings) {
  std::map<std::string, std::vector<const detail::SchedulerReading*>> shortages;
  for (const detail::Reading& reading : measurements.readings) {
    for (const detail::SchedulerReading& one : reading.schedulers) {
      const bool is_full = one.max_spares > 0 && one.spares >= one.max_spares && one.queued > 0;
      if (one.waiting_calls > 0 || is_full) shortages[one.name].push_back(&one);
    }
  }
  for (const auto& [name, readings] : shortages) {
    if (2 * readings.size() < measurements.readings.size()) continue;
    const auto& worst =
        *std::ranges::max(readings, {}, [](const auto* one) { return one->waiting_calls + one->queued; });
    findings.push_back(
        {FindingKind::kSparesExhausted, "the scheduler " + detail::in_quotes(name),
         fmt::format("With {} running and {} under way, {} waited for a place and {} for a carrier.",
                     format_count(worst.spares, "spare"), format_count(worst.blocking_calls, "blocking call"),
                     format_count(worst.waiting_calls, "call"), format_count(worst.queued, "thread")),
         "Raise SchedulerOptions::max_spares, or make fewer calls that hold a carrier: with bobbin::hooks, "
         "one that waits for the network needs no offload()."});
  }
}

}  // namespace

std::vector<Finding> check_threads(const Measurements& measurements) {
  std::vector<Finding> findings;
  check_pins(measurements, findings);
  check_queues(measurements, findings);
  check_locals(measurements, findings);
  check_destructors(measurements, findings);
  check_stops(measurements, findings);
  check_spares(measurements, findings);
  return findings;
}

}  // namespace bobbin::tool
