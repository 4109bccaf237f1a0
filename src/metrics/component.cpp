#include "metrics/component.hpp"

#include <map>
#include <new>

#include <bobbin/base/detail/lock.hpp>

#include "base/fork_guard.hpp"

namespace bobbin::detail {
namespace {

struct Group {
  ComponentKind kind;
  IntrusiveList<Component> members{};
  std::vector<Metric> departed{};  // with gauges of zero
};

using Groups = std::map<std::pair<std::string_view, std::string>, Group>;

constinit Lock groups_lock;
constinit Groups* groups BOBBIN_GUARDED_BY(groups_lock) = nullptr;  // never destroyed

void add_to(std::vector<Metric>& sums, std::vector<Metric> metrics) {
  for (std::size_t index = 0; index < sums.size(); ++index) {
    metrics[index].value += sums[index].value;
    for (const Histogram& lengths : sums[index].histogram) metrics[index].histogram.front() += lengths;
  }
  sums = std::move(metrics);
}

}  // namespace

// In a forked child, a thread that no longer exists may hold the lock, so nothing is listed there.
Component::Component(ComponentKind kind, std::string name, const void* object, Measure measure)
    : key_(kind.prefix, std::move(name)), object_(object), measure_(std::move(measure)) {
  if (is_forked_child()) return;
  const LockGuard guard(groups_lock);
  if (groups == nullptr) groups = new Groups;
  groups->try_emplace(key_, Group{kind}).first->second.members.push_back(*this);
}

Component::~Component() {
  if (is_forked_child()) return;
  const LockGuard guard(groups_lock);
  const auto entry = groups->find(key_);
  Group& group = entry->second;
  group.members.remove(*this);
  if (group.members.empty()) {
    groups->erase(entry);
    return;
  }
  try {
    add_to(group.departed, measure_());
  } catch (const std::bad_alloc&) {
    // Its counts are lost.
  }
  for (Metric& metric : group.departed) {
    if (!metric.is_counter()) metric.value = 0;
  }
}

std::vector<ComponentReport> Component::list() {
  std::vector<ComponentReport> reports;
  const LockGuard guard(groups_lock);
  if (groups == nullptr) return reports;
  for (const auto& [key, group] : *groups) {
    ComponentReport report{.kind = group.kind, .name = key.second, .metrics = group.departed};
    for (const Component& member : group.members) {
      report.objects.push_back(member.object_);
      add_to(report.metrics, member.measure_());
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace bobbin::detail
