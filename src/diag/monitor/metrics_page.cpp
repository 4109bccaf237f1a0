#include "diag/monitor/metrics_page.hpp"

#include <chrono>
#include <cmath>
#include <cstdint>

#include <fmt/format.h>

#include "base/terminal.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::nanoseconds kFirstBound{std::int64_t{1} << 10U};
constexpr std::chrono::nanoseconds kLastBound{std::int64_t{1} << 36U};

// The format has escapes only for a backslash, a quote and a newline. Any other escape gets a second backslash.
std::string label_text(std::string_view label, std::string_view value) {
  const std::string escaped = in_quotes(value);
  std::string text = std::string(label) + '=';
  for (std::size_t at = 0; at < escaped.size(); ++at) {
    text += escaped[at];
    if (escaped[at] != '\\') continue;
    const char next = escaped[++at];
    if (next != '\\' && next != '"' && next != 'n') text += '\\';
    text += next;
  }
  return text;
}

}  // namespace

void MetricsPage::add(std::string_view name, std::string_view help, std::string_view label,
                      const std::map<std::string, double>& series) {
  if (series.empty()) return;
  begin_family(name, help, name.ends_with("_total") ? "counter" : "gauge");
  for (const auto& [key, value] : series) {
    text_ += fmt::format("{}{{{}}} {}\n", name, label_text(label, key),
                         std::isinf(value) ? "+Inf" : fmt::format("{}", value));
  }
}

void MetricsPage::add(std::string_view name, std::string_view help, std::string_view label,
                      const std::map<std::string, Histogram>& series) {
  if (series.empty()) return;
  begin_family(name, help, "histogram");
  for (const auto& [key, histogram] : series) {
    const std::string labels = label_text(label, key);
    std::uint64_t below = 0;
    std::size_t bucket = 0;
    for (auto bound = kFirstBound; bound <= kLastBound; bound *= 4) {
      while (Histogram::limit_of(bucket) <= bound) below += histogram.buckets()[bucket++];
      text_ += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, std::chrono::duration<double>(bound).count(),
                           below);
    }
    text_ += fmt::format("{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n{0}_count{{{1}}} {2}\n", name, labels,
                         histogram.count(), histogram.total().count());
  }
}

void MetricsPage::begin_family(std::string_view name, std::string_view help, std::string_view type) {
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

}  // namespace bobbin::detail
