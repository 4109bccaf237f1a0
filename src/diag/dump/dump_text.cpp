#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/version.hpp>

#include "base/system_call.hpp"
#include "base/terminal.hpp"
#include "context/context_kind.hpp"
#include "diag/dump/dump_formats.hpp"
#include "diag/dump/ignored_stop.hpp"
#include "diag/dump/lock_holders.hpp"
#include "diag/wording.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostThreadsNamed = 12;
constexpr std::size_t kMostLocksApart = 4;

using Threads = std::vector<const ThreadSnapshot*>;

// One container, or all the scopes of one name within one section, since a server has one for each request.
struct Section {
  const Container* first = nullptr;
  const Container* parent = nullptr;
  std::size_t containers = 0;
  Threads threads{};
};

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_scope(const Container& container) noexcept {
  return container.executor && container.executor->kind == ExecutorKind::kScope;
}

std::vector<Section> sections_of(const Snapshot& snapshot) {
  std::vector<Section> sections;
  std::vector<std::size_t> section_of(snapshot.containers.size());
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> scopes;
  for (const std::size_t index : snapshot.containers_in_order()) {
    const Container& container = snapshot.containers[index];
    std::size_t& number = section_of[index];
    number = sections.size();
    if (is_scope(container)) {
      number = scopes.try_emplace({section_of[container.parent], container.name}, number).first->second;
    }
    if (number == sections.size()) {
      sections.push_back(
          {.first = &container, .parent = container.parent != 0 ? &snapshot.containers[container.parent] : nullptr});
    }
    ++sections[number].containers;
    for (const std::size_t thread : container.threads) sections[number].threads.push_back(&snapshot.threads[thread]);
  }
  return sections;
}

std::string heading_of(const Snapshot& snapshot, const Section& section) {
  const Container& first = *section.first;
  const std::string threads = count_of(section.threads.size(), "thread");
  if (&first == snapshot.containers.data()) return "In no executor: " + threads;
  if (!first.executor)
    return fmt::format("Scheduler {}: {}", in_quotes(first.name), count_of(section.threads.size(), "carrier"));
  const std::string title = fmt::format("{} {}", name_of(first.executor->kind), in_quotes(first.name));
  if (!is_scope(first)) {
    return fmt::format("{}: {}, {} queued{}", title, threads, count_of(first.queued, "task"),
                       first.executor->is_shutdown ? ", shut down" : "");
  }
  return fmt::format("{} of {}{}{}: {}", title, label_of_thread(snapshot, first.executor->owner),
                     section.containers > 1 ? fmt::format(" and {} more like it", section.containers - 1) : "",
                     section.parent != nullptr ? ", in " + in_quotes(section.parent->name) : "", threads);
}

std::string time_in_state(const Snapshot& snapshot, const Threads& threads) {
  Deadline earliest = kNever;
  Deadline latest;
  for (const ThreadSnapshot* thread : threads) {
    earliest = std::min(earliest, thread->since.value_or(kNever));
    latest = std::max(latest, thread->since.value_or(Deadline()));
  }
  if (earliest == kNever) return {};
  const std::string shortest = length_of_time(snapshot.time - latest);
  const std::string longest = length_of_time(snapshot.time - earliest);
  return shortest == longest ? fmt::format("for {}: ", longest) : fmt::format("for {} to {}: ", shortest, longest);
}

std::vector<std::uint64_t> different_ids(const Threads& threads, std::uint64_t ThreadSnapshot::* field) {
  std::vector<std::uint64_t> ids(threads.size());
  std::ranges::transform(threads, ids.begin(), field);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::string status_of_group(const Snapshot& snapshot, const Threads& threads) {
  const ThreadSnapshot& first = *threads.front();
  const std::vector<std::uint64_t> owners = different_ids(threads, &ThreadSnapshot::owner);
  const bool share_object = std::ranges::all_of(
      threads, [&](const ThreadSnapshot* thread) { return thread->wait.object == first.wait.object; });
  if (owners.size() > 1 || (first.owner != 0 && !share_object)) return status_with_many_owners(snapshot, first, owners);
  return status_of(snapshot, first, share_object ? Detail::kAll : Detail::kSharedOnly);
}

std::string group_text(const Snapshot& snapshot, const Threads& threads) {
  const ThreadSnapshot& first = *threads.front();
  const char* const kind = first.is_virtual() ? "virtual thread" : "platform thread";
  std::string who =
      fmt::format("{}: {}", count_of(threads.size(), kind),
                  labels_of_threads(snapshot, different_ids(threads, &ThreadSnapshot::id), kMostThreadsNamed));
  if (threads.size() == 1) {
    const bool has_two_numbers = !first.is_virtual() && first.id < kFirstForeignId;
    who = fmt::format("{} {}{}", kind, label_of_thread(snapshot, first.id),
                      has_two_numbers ? fmt::format(" (tid {})", first.kernel_id) : "");
  }
  return fmt::format("\n  {}\n    {}{}\n{}{}", who, time_in_state(snapshot, threads),
                     status_of_group(snapshot, threads),
                     first.stopped_at ? fmt::format("    Cure: {}\n", fix_for_ignored_stop(first)) : "",
                     stack_lines(snapshot.stacks[first.stack]));
}

// In the order of their first threads.
template <class KeyOf>
std::vector<Threads> split_by(const Threads& threads, const KeyOf& key_of) {
  std::vector<Threads> groups;
  std::map<std::invoke_result_t<KeyOf, const ThreadSnapshot&>, std::size_t> numbers;
  for (const ThreadSnapshot* thread : threads) {
    const auto [entry, is_new] = numbers.try_emplace(key_of(*thread), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(thread);
  }
  return groups;
}

// Threads with the same stack and status form one group. But a lock's holder is often the cause of a hang, so the few
// locks with the most waiters get a group each, which names the holder.
std::vector<Threads> groups_of(const Snapshot& snapshot, const Threads& threads) {
  const auto place_of = [&](const ThreadSnapshot& thread) {
    return std::tuple(thread.stack, thread.is_virtual(), thread.owner != 0,
                      status_of(snapshot, thread, Detail::kPlaceOnly));
  };
  std::vector<Threads> groups;
  for (Threads& place : split_by(threads, place_of)) {
    if (place.front()->owner == 0 || !is_for_lock(place.front()->wait)) {
      groups.push_back(std::move(place));
      continue;
    }
    std::vector<Threads> locks = split_by(place, [](const ThreadSnapshot& thread) { return thread.wait.object; });
    std::ranges::sort(locks, {},
                      [](const Threads& waiters) { return std::pair(-std::ssize(waiters), waiters.front()->id); });
    for (std::size_t i = 0; i < locks.size(); ++i) {
      if (i <= kMostLocksApart) groups.emplace_back();
      groups.back().insert(groups.back().end(), locks[i].begin(), locks[i].end());
    }
  }
  return groups;
}

std::string component_text(const ComponentReport& component) {
  std::string figures;
  for (const Metric& metric : component.metrics) {
    if (metric.histogram.empty())
      figures += fmt::format("{} {} {}", figures.empty() ? "" : ",", metric.name, metric.value);
  }
  return fmt::format("\n{}:{}\n", label_of_component(component), figures);
}

}  // namespace

std::string dump_as_text(const Snapshot& snapshot) {
  const auto virtual_threads =
      static_cast<std::size_t>(std::ranges::count(snapshot.threads, 0, &ThreadSnapshot::kernel_id));
  std::string text =
      fmt::format("Process {} at {}, bobbin {}\n{}, {}, {}\n", system_call(SYS_getpid), iso_date(snapshot.date),
                  BOBBIN_VERSION_STRING, count_of(virtual_threads, "virtual thread"),
                  count_of(snapshot.threads.size() - virtual_threads, "platform thread"),
                  count_of(snapshot.deadlocks.size(), "deadlock"));
  if (const ContextChoice* choice = context_choice()) {
    text += choice->kind == ContextKind::kSwitched
                ? "Virtual threads are switched\n"
                : fmt::format("Virtual threads are pthreads, the fallback, because {}\n", choice->reason);
  }
  for (const std::vector<std::uint64_t>& cycle : snapshot.deadlocks) {
    text += fmt::format("\nDeadlock of {}\n", count_of(cycle.size(), "thread"));
    for (const std::uint64_t id : cycle) {
      text += fmt::format("  {} is {}\n", label_of_thread(snapshot, id),
                          status_of(snapshot, *snapshot.find(id), Detail::kAll));
    }
  }
  for (const ComponentReport& component : snapshot.components) text += component_text(component);
  for (const Section& section : sections_of(snapshot)) {
    text += fmt::format("\n{}\n", heading_of(snapshot, section));
    for (const Threads& group : groups_of(snapshot, section.threads)) text += group_text(snapshot, group);
  }
  return text;
}

}  // namespace bobbin::detail
