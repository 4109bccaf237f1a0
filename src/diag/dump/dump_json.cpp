// Builds the text directly, and formats each distinct stack once. A JSON tree for 100,000 threads would take gigabytes.

#include <algorithm>

#include <fmt/format.h>

#include <bobbin/base/version.hpp>

#include "base/system_call.hpp"
#include "context/context_kind.hpp"
#include "diag/dump/dump_formats.hpp"
#include "diag/dump/ignored_stop.hpp"
#include "diag/json_string.hpp"
#include "diag/wording.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kBytesBesideStack = 320;
constexpr std::string_view kSpacedComma = ", ";

std::string json_id(std::uint64_t id) { return id != 0 ? fmt::format("\"{}\"", id) : "null"; }

std::string json_frame(const SourceFrame& frame) { return json_string(frame.compact()); }

std::string json_deadlock(const std::vector<std::uint64_t>& cycle) {
  return R"({"threads": )" + json_array(cycle, json_id, kSpacedComma) + '}';
}

std::string json_component(const ComponentReport& component) {
  std::string json = fmt::format(R"({{"kind": "{}", "name": {})", component.kind.title, json_string(component.name));
  for (const Metric& metric : component.metrics) {
    if (metric.histogram.empty()) json += fmt::format(R"(, "{}": {})", metric.name, metric.value);
  }
  return json + '}';
}

std::string_view jdk_state(const ThreadSnapshot& thread) noexcept {
  if (thread.state == ThreadState::kWaiting) return thread.wait.is_timed ? "TIMED_WAITING" : "WAITING";
  return thread.state == ThreadState::kBlocked ? "BLOCKED" : "RUNNABLE";
}

class JsonDump {
 public:
  explicit JsonDump(const Snapshot& snapshot) : snapshot_(snapshot), date_(iso_date(snapshot.date)) {
    for (const SourceStack& stack : snapshot.stacks) {
      stacks_.push_back(json_array(stack, json_frame, kSpacedComma));
    }
    std::size_t size = snapshot.containers.size() * kBytesBesideStack;
    for (const ThreadSnapshot& thread : snapshot.threads) {
      size += stacks_[thread.stack].size() + (2 * thread.name.size()) + kBytesBesideStack;
    }
    json_.reserve(size);
  }

  std::string write() {
    add(R"({{"threadDump": {{"formatVersion": {}, "processId": "{}", "time": "{}", )", kDumpVersion,
        system_call(SYS_getpid), date_);
    add(R"("runtimeVersion": "bobbin {}", )", BOBBIN_VERSION_STRING);
    if (const ContextChoice* choice = context_choice()) {
      add(R"("context": "{}", )", name_of(choice->kind));
      if (!choice->reason.empty()) add(R"("contextReason": {}, )", json_string(choice->reason));
    }
    json_ += R"("threadContainers": [)";
    for (const std::size_t index : snapshot_.containers_in_order()) add_container(index);
    add("\n], \"components\": {}", json_array(snapshot_.components, json_component, kSpacedComma));
    add(", \"deadlocks\": {}}}}}\n", json_array(snapshot_.deadlocks, json_deadlock, kSpacedComma));
    return std::move(json_);
  }

 private:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    json_ += fmt::format(format, std::forward<Arguments>(arguments)...);
  }

  [[nodiscard]] std::int64_t millis_since(Deadline time) const noexcept {
    return (std::max(snapshot_.time, time) - time) / std::chrono::milliseconds(1);
  }

  [[nodiscard]] std::string name_of_container(std::size_t index) const {
    const Container& container = snapshot_.containers[index];
    if (index == 0) return R"("<root>")";
    if (!container.executor) return json_string(fmt::format("{}/Scheduler@{:x}", container.name, index));
    return json_string(
        fmt::format("{}/{}@{:x}", container.name, name_of(container.executor->kind), container.executor->id));
  }

  void add_container(std::size_t index) {
    const Container& container = snapshot_.containers[index];
    add("{}\n  {{\"container\": {}, \"parent\": {}, \"owner\": {}, \"threads\": [", index != 0 ? "," : "",
        name_of_container(index), index != 0 ? name_of_container(container.parent) : "null",
        json_id(container.executor ? container.executor->owner : 0));
    for (const std::size_t thread : container.threads) {
      json_ += thread != container.threads.front() ? ",\n    " : "\n    ";
      add_thread(snapshot_.threads[thread]);
    }
    add(R"(], "threadCount": "{}")", container.threads.size());
    if (container.executor) add(R"(, "queuedTasks": "{}")", container.queued);
    json_ += '}';
  }

  void add_thread(const ThreadSnapshot& thread) {
    add(R"({{"tid": "{}", "time": "{}", {}"name": {}, "state": "{}")", thread.id, date_,
        thread.is_virtual() ? R"("virtual": true, )" : "", json_string(thread.name), jdk_state(thread));
    if (thread.state == ThreadState::kWaiting) {
      add(R"(, "parkBlocker": {{"object": {}}})", json_string(awaited_by(thread)));
    } else if (thread.state == ThreadState::kBlocked && thread.wait.object != nullptr) {
      add(R"(, "blockedOn": {})", json_string(awaited_by(thread)));
    }
    json_.append(R"(, "stack": )").append(stacks_[thread.stack]);
    if (thread.is_mounted) add(R"(, "carrier": {})", json_id(snapshot_.carriers[*thread.carrier].thread_id));

    // The JDK's format has none of the keys below.
    if (!thread.is_virtual()) add(R"(, "osThreadId": "{}")", thread.kernel_id);
    add(R"(, "status": {})", json_string(status_of(snapshot_, thread, Detail::kAll)));
    if (thread.since) add(R"(, "millisInState": {})", millis_since(*thread.since));
    if (thread.stopped_at) {
      add(R"(, "ignoredStop": {{"millisSinceRequest": {}, "cure": {}}})", millis_since(*thread.stopped_at),
          json_string(fix_for_ignored_stop(thread)));
    }
    if (thread.owner != 0) add(R"(, "waitsFor": {})", json_id(thread.owner));
    if (thread.awaited_queue != 0) add(R"(, "waitsForQueueOf": {})", name_of_container(thread.awaited_queue));
    if (const std::uint64_t holder = snapshot_.holding_up(thread)) add(R"(, "heldUpBy": {})", json_id(holder));
    if (thread.pinned_by != nullptr) add(R"(, "pinnedBy": {})", json_string(thread.pinned_by));
    json_ += '}';
  }

  const Snapshot& snapshot_;
  std::string date_;
  std::vector<std::string> stacks_;
  std::string json_;
};

}  // namespace

std::string dump_as_json(const Snapshot& snapshot) { return JsonDump(snapshot).write(); }

}  // namespace bobbin::detail
