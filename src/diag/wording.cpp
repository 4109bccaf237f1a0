#include "diag/wording.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/terminal.hpp"

namespace bobbin::detail {
namespace {

std::string unquoted(std::string_view text) {
  const std::string escaped = in_quotes(text);
  return escaped.substr(1, escaped.size() - 2);
}

constexpr std::size_t kMostOwnersNamed = 3;

std::string_view words_before_owner(WaitReason reason) noexcept {
  if (reason == WaitReason::kJoin) return ", which is ";
  if (reason == WaitReason::kInitializer) return ", which runs on ";
  return reason == WaitReason::kFuture ? ", to come from " : ", held by ";
}

std::string ownership_of(const Snapshot& snapshot, const ThreadSnapshot& thread) {
  const ThreadSnapshot* owner = snapshot.find(thread.owner);
  const std::string label = label_of_thread(snapshot, thread.owner);
  const std::string words(words_before_owner(thread.wait.reason));
  if (thread.wait.reason == WaitReason::kJoin || thread.wait.reason == WaitReason::kFuture) return words + label;
  if (owner == nullptr) return words + label + ", which has ended";
  if (owner->state == ThreadState::kReady && owner->wait.object == thread.wait.object)
    return ", which passes to " + label;
  return words + (!owner->is_virtual() && owner->carrier ? "a virtual thread of " : "") + label;
}

std::string status_with_owner(const Snapshot& snapshot, const ThreadSnapshot& thread, Detail detail,
                              const std::string& ownership) {
  const CarrierSnapshot* carrier = thread.carrier ? &snapshot.carriers[*thread.carrier] : nullptr;
  if (carrier != nullptr && !thread.is_virtual() && carrier->mounted != 0) {
    return (carrier->is_stuck ? "stuck with " : "carrying ") + label_of_thread(snapshot, carrier->mounted);
  }
  std::string status = activity_of(thread, detail);
  if (thread.state == ThreadState::kWaiting && thread.wait.is_timed && thread.wait.reason != WaitReason::kSleep) {
    status += " with a time limit";
  }
  status += ownership;
  if (thread.awaited_queue != 0)
    status += ", whose task is queued in " + in_quotes(snapshot.containers[thread.awaited_queue].name);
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

WaitReason reason_shown(const ThreadSnapshot& thread) noexcept {
  return thread.state == ThreadState::kBlocked && thread.wait.reason == WaitReason::kNone ? WaitReason::kPthreadMutex
                                                                                          : thread.wait.reason;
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
  if (thread.state != ThreadState::kWaiting && (thread.state != ThreadState::kBlocked || thread.wait.object == nullptr))
    return {};
  if (!thread.component.empty()) return fmt::format("{} of {}", name_of(thread.wait.reason), thread.component);
  return std::string(WaitText({.reason = reason_shown(thread), .object = thread.wait.object}).view());
}

std::string activity_of(const ThreadSnapshot& thread, Detail detail) {
  const bool names_object =
      detail == Detail::kAll || (detail == Detail::kSharedOnly && thread.owner != 0) || !thread.component.empty();
  const auto awaited = [&] { return names_object ? awaited_by(thread) : std::string(name_of(reason_shown(thread))); };
  switch (thread.state) {
    case ThreadState::kUnstarted:
      return "not yet begun";
    case ThreadState::kReady:
      return "ready to run";
    case ThreadState::kRunning:
      return "running";
    case ThreadState::kWaiting:
      return "waiting for " + awaited();
    case ThreadState::kBlocked:
      break;
  }
  return thread.wait.object != nullptr ? "blocked on " + awaited() : "blocked in a system call";
}

std::string status_of(const Snapshot& snapshot, const ThreadSnapshot& thread, Detail detail) {
  const bool names_owner = thread.owner != 0 && detail != Detail::kPlaceOnly;
  return status_with_owner(snapshot, thread, detail, names_owner ? ownership_of(snapshot, thread) : "");
}

std::string status_with_many_owners(const Snapshot& snapshot, const ThreadSnapshot& thread,
                                    const std::vector<std::uint64_t>& owners) {
  return status_with_owner(
      snapshot, thread, Detail::kPlaceOnly,
      fmt::format("{}{}{}", words_before_owner(thread.wait.reason), owners.size() > 1 ? "one of " : "",
                  labels_of_threads(snapshot, owners, kMostOwnersNamed)));
}

std::string labels_of_threads(const Snapshot& snapshot, const std::vector<std::uint64_t>& ids, std::size_t most) {
  std::string labels;
  for (std::size_t i = 0; i < std::min(ids.size(), most); ++i)
    labels += (i > 0 ? ", " : "") + label_of_thread(snapshot, ids[i]);
  if (ids.size() > most) labels += fmt::format(" and {} more", ids.size() - most);
  return labels;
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
