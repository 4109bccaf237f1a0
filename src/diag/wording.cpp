#include "diag/wording.hpp"

#include <fmt/format.h>

#include "base/terminal.hpp"

namespace bobbin::detail {
namespace {

std::string unquoted(std::string_view text) {
  const std::string escaped = in_quotes(text);
  return escaped.substr(1, escaped.size() - 2);
}

// Otherwise the object is one of the runtime's own, whose address would tell the reader nothing.
bool is_users_object(WaitReason reason) noexcept {
  using enum WaitReason;
  return reason != kJoin && reason != kTask && reason != kRoom && reason != kTermination && reason != kOffload &&
         reason != kManualClock && reason != kFuture && reason != kFork && reason != kScope && reason != kSpare &&
         reason != kCompletions;
}

std::string ownership_of(const Snapshot& snapshot, const ThreadSnapshot& thread) {
  const ThreadSnapshot* owner = snapshot.find(thread.owner);
  const std::string label = label_of_thread(snapshot, thread.owner);
  if (thread.wait.reason == WaitReason::kJoin) return ", which is " + label;
  if (thread.wait.reason == WaitReason::kFuture) return ", to come from " + label;
  if (owner == nullptr) return ", held by " + label + ", which has ended";
  if (owner->state == ThreadState::kReady && owner->wait.object == thread.wait.object)
    return ", which passes to " + label;
  return (!owner->is_virtual() && owner->carrier ? ", held by a virtual thread of " : ", held by ") + label;
}

std::string number_of_thread(std::uint64_t id) {
  return id >= kFirstForeignId ? fmt::format("tid {}", id - kFirstForeignId) : fmt::format("#{}", id);
}

}  // namespace

std::string label_of_thread(const Snapshot& snapshot, std::uint64_t id) {
  const ThreadSnapshot* thread = snapshot.find(id);
  return number_of_thread(id) + (thread == nullptr || thread->name.empty() ? "" : ' ' + in_quotes(thread->name));
}

std::string label_of_component(const ComponentReport& component) {
  return std::string(component.kind.title) + (component.name.empty() ? "" : ' ' + in_quotes(component.name));
}

std::string awaited_by(const ThreadSnapshot& thread) {
  const auto [reason, object, is_timed] = thread.wait;
  if (thread.state == ThreadState::kBlocked && object != nullptr) return fmt::format("a pthread mutex at {}", object);
  if (thread.state != ThreadState::kWaiting) return {};
  if (!thread.component.empty()) return fmt::format("{} of {}", name_of(reason), thread.component);
  if (const std::optional<int> number = descriptor_in(object)) {
    return fmt::format("descriptor {} to become {}", *number,
                       reason == WaitReason::kWritable ? "writable" : "readable");
  }
  return object != nullptr && is_users_object(reason) ? fmt::format("{} at {}", name_of(reason), object)
                                                      : std::string(name_of(reason));
}

std::string activity_of(const ThreadSnapshot& thread, Detail detail) {
  const bool names_object = detail == Detail::kAll || thread.owner != 0 || !thread.component.empty();
  switch (thread.state) {
    case ThreadState::kFresh:
      return "not yet begun";
    case ThreadState::kReady:
      return "ready to run";
    case ThreadState::kRunning:
      return "running";
    case ThreadState::kWaiting:
      return "waiting for " + (names_object ? awaited_by(thread) : std::string(name_of(thread.wait.reason)));
    case ThreadState::kBlocked:
      break;
  }
  return thread.wait.object != nullptr ? "blocked on " + awaited_by(thread) : "blocked in a system call";
}

std::string status_of(const Snapshot& snapshot, const ThreadSnapshot& thread, Detail detail) {
  const CarrierSnapshot* carrier = thread.carrier ? &snapshot.carriers[*thread.carrier] : nullptr;
  if (carrier != nullptr && !thread.is_virtual() && carrier->mounted != 0) {
    return (carrier->is_stuck ? "stuck with " : "carrying ") + label_of_thread(snapshot, carrier->mounted);
  }
  std::string status = activity_of(thread, detail);
  if (thread.state == ThreadState::kWaiting && thread.wait.is_timed && thread.wait.reason != WaitReason::kSleep) {
    status += " with a time limit";
  }
  if (thread.owner != 0) status += ownership_of(snapshot, thread);
  if (thread.stopped_at) status += ", although it was asked to stop";
  if (const std::uint64_t holder = snapshot.holding_up(thread)) {
    return status + fmt::format("; max_spares leaves it no carrier but one that is stuck with {}",
                                label_of_thread(snapshot, holder));
  }
  if (carrier == nullptr || !thread.is_mounted) return status;
  if (thread.pinned_by != nullptr) {
    status += fmt::format("; pinned to {} by {}", in_quotes(carrier->name), thread.pinned_by);
  } else {
    status += (thread.is_in_call ? "; in a blocking call on " : "; on ") + in_quotes(carrier->name);
  }
  return status;
}

std::string length_of_time(std::chrono::nanoseconds length) {
  const long long milliseconds = std::max<long long>(length / std::chrono::milliseconds(1), 0);
  const long long seconds = milliseconds / 1000;
  if (seconds == 0) return fmt::format("{} ms", milliseconds);
  if (seconds < 60) return fmt::format("{}.{} s", seconds, milliseconds % 1000 / 100);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds % 3600 / 60);
}

std::string iso_date(std::chrono::system_clock::time_point date) {
  const auto midnight = std::chrono::floor<std::chrono::days>(date);
  const std::chrono::year_month_day day(midnight);
  const std::chrono::hh_mm_ss time(std::chrono::nanoseconds(date - midnight));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}Z", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()), time.hours().count(),
                     time.minutes().count(), time.seconds().count(), time.subseconds().count());
}

std::string stack_lines(const SourceStack& stack) {
  std::string lines;
  for (const SourceFrame& frame : stack) {
    lines += fmt::format("      {}  {}\n", unquoted(frame.function), unquoted(frame.place));
  }
  return lines;
}

}  // namespace bobbin::detail
