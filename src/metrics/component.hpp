#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/pool/histogram.hpp>

// How a resource pool, a circuit breaker, a server and their like appear in dumps, `bobbin top` and the metrics. Each
// publishes a list of numbers, so the diagnostics need not know its type, which may be in another library.

namespace bobbin::detail {

struct Metric {
  template <class Number>
  Metric(const char* metric_name, const char* metric_help, Number number)
      : name(metric_name), help(metric_help), value(static_cast<double>(number)) {}

  Metric(const char* metric_name, const char* metric_help, const Histogram& lengths)
      : name(metric_name), help(metric_help), histogram(1, lengths) {}

  /// By Prometheus's convention. Any other number is a gauge.
  [[nodiscard]] bool is_counter() const noexcept { return name.ends_with("_total"); }

  std::string_view name;
  std::string_view help;
  double value = 0;
  std::vector<Histogram> histogram;  // none or one; at 2 KiB, it is too large for every metric to have room for
};

struct ComponentKind {
  std::string_view title;   // "ResourcePool"
  std::string_view prefix;  // "resource_pool", which follows "bobbin_" in the names of its metrics
};

/// The components of one kind and name, added up. Its counters include those of destroyed components, because
/// Prometheus takes a counter that falls for a restart.
struct ComponentReport {
  ComponentKind kind;
  std::string name{};
  std::vector<const void*> objects{};  // only compared
  std::vector<Metric> metrics{};
};

/// Publishes its owner's metrics for as long as it lives, so make it the owner's last member.
class Component : public ListNode<Component>, Immovable {
 public:
  /// Returns the same metrics in the same order for every component of a kind. It runs on any thread, under an internal
  /// lock, and may take the owner's lock.
  using Measure = std::function<std::vector<Metric>()>;

  /// `object` is the Wait::object of the threads that wait for the owner.
  Component(ComponentKind kind, std::string name, const void* object, Measure measure);
  ~Component();

  /// By kind and then by name.
  [[nodiscard]] static std::vector<ComponentReport> list();

 private:
  std::pair<std::string_view, std::string> key_;
  const void* object_;
  Measure measure_;
};

}  // namespace bobbin::detail
