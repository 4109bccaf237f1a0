#include "load_profile/sub_results.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "load_profile/end_times.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

/// A request that may have parts.
struct Parent {
  std::size_t key;
  Nanoseconds start;
  Nanoseconds end;  ///< The latest so far for this key, so that one lookup covers all earlier parents too.

  [[nodiscard]] std::pair<std::size_t, Nanoseconds> place() const { return {key, start}; }
};

std::size_t key_of(std::string_view label, std::string_view thread) {
  const std::hash<std::string_view> hash;
  return (hash(thread) * 31) + hash(label);
}

}  // namespace

void SubResults::note(std::string_view label, std::string_view thread, std::optional<Nanoseconds> elapsed) {
  const std::size_t dash = label.find_last_not_of("0123456789");
  if (dash != std::string_view::npos && label[dash] == '-' && dash + 1 < label.size()) {
    // A trailing space was trimmed from the parent's own cell, so it is trimmed here too.
    const std::string_view parent = label.substr(0, dash);
    numbered_.push_back({keys_.size(), key_of(parent.substr(0, parent.find_last_not_of(' ') + 1), thread)});
    if (label.ends_with("-0")) parents_.insert(numbered_.back().parent);
  }
  keys_.push_back(key_of(label, thread));
  if (elapsed) elapsed_.push_back(*elapsed);
}

std::size_t SubResults::remove_from(std::vector<Request>& requests) const {
  if (parents_.empty()) return 0;
  const Nanoseconds origin = requests.front().arrival;  // Counting from here, no end overflows.
  const Nanoseconds rounding = are_whole_seconds(requests) ? 1s : 0s;
  const auto elapsed = [&](std::size_t index) { return elapsed_.empty() ? requests[index].service : elapsed_[index]; };

  std::vector<Parent> parents;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const Nanoseconds start = requests[index].arrival - origin;
    if (parents_.contains(keys_[index])) parents.push_back({keys_[index], start, start + elapsed(index) + rounding});
  }
  std::ranges::sort(parents, {}, &Parent::place);
  for (std::size_t at = 1; at < parents.size(); ++at) {
    if (parents[at].key == parents[at - 1].key) parents[at].end = std::max(parents[at].end, parents[at - 1].end);
  }

  constexpr Nanoseconds kRemoved = Nanoseconds::min();
  for (const auto& [index, key] : numbered_) {
    const Nanoseconds start = requests[index].arrival - origin;
    const auto after = std::ranges::upper_bound(parents, std::pair(key, start), {}, &Parent::place);
    if (after == parents.begin() || std::prev(after)->key != key) continue;
    // The next sampler may start in the millisecond in which the parent ends, and so may a part that takes no time.
    const Nanoseconds end = std::prev(after)->end;
    if (start < end || (start == end && elapsed(index) <= 1ms)) requests[index].arrival = kRemoved;
  }
  return std::erase_if(requests, [&](const Request& request) { return request.arrival == kRemoved; });
}

}  // namespace bobbin::tool
