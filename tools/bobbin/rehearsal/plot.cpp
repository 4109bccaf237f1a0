#include "rehearsal/plot.hpp"

#include <cmath>

#include <fmt/format.h>

namespace bobbin::tool {
namespace {

// The edges of the drawing area, in a view of 520 by 210.
constexpr double kLeft = 62;
constexpr double kRight = 500;
constexpr double kTop = 10;
constexpr double kBottom = 185;

struct Axes {
  double seconds;
  double step;  // Between grid lines.
  int steps;

  [[nodiscard]] double x(double time) const { return kLeft + ((kRight - kLeft) * std::min(time / seconds, 1.0)); }
  [[nodiscard]] double y(double value) const { return kBottom - ((kBottom - kTop) * value / (step * steps)); }
};

Axes fit_axes(const std::vector<Tally>& timeline, const std::vector<Series>& lines) {
  double highest = 4;
  for (const Series& line : lines) {
    for (const Tally& interval : timeline) highest = std::max(highest, line.value(interval).value_or(0));
  }
  const double step = round_step(highest / 5);
  return {in_seconds(timeline.back().begin + timeline.back().length), step,
          static_cast<int>(std::ceil(highest / step))};
}

std::string draw_grid(const Axes& axes) {
  std::string svg;
  for (int line = 0; line <= axes.steps; ++line) {
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
                       kLeft, axes.y(line * axes.step), kRight, kLeft - 6, axes.y(line * axes.step) + 4,
                       format_number(line * axes.step));
  }
  std::string_view unit_name = "s";
  if (axes.seconds > 600) unit_name = "min";
  if (axes.seconds > 36000) unit_name = "h";
  const double unit = in_seconds(*find_unit(unit_name));
  const double step = round_step(axes.seconds / unit / 7);
  for (int tick = 0; tick * step * unit <= axes.seconds; ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{} {}</text>)", axes.x(tick * step * unit),
                       kBottom + 18, format_number(tick * step), unit_name);
  }
  return svg;
}

std::string draw_steps(const std::vector<Tally>& timeline, const Series& line, const Axes& axes) {
  std::string path;
  bool is_joined = false;
  for (const Tally& interval : timeline) {
    const std::optional<double> value = line.value(interval);
    if (value) {
      path += fmt::format("{}{:.1f} {:.1f}H{:.1f}", is_joined ? 'L' : 'M', axes.x(in_seconds(interval.begin)),
                          axes.y(*value), axes.x(in_seconds(interval.begin + interval.length)));
    }
    is_joined = value.has_value();
  }
  return path;
}

std::string draw_band(const Axes& axes, Nanoseconds begin, Nanoseconds end, std::string_view kind,
                      std::string_view tip) {
  const double left = axes.x(in_seconds(begin));
  return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"><title>{}</title></rect>)", kind,
                     left, kTop, axes.x(in_seconds(end)) - left, kBottom - kTop, tip);
}

std::string tip_for(const Tally& interval, const std::vector<Series>& lines) {
  std::string tip = "from " + format_length(interval.begin);
  for (const Series& line : lines) {
    if (const auto value = line.value(interval)) tip += fmt::format(", {} {}", line.name, format_number(*value));
  }
  return tip;
}

}  // namespace

std::string draw_plot(const Report& report, std::string_view title, const std::vector<Series>& lines) {
  const Axes axes = fit_axes(report.timeline, lines);
  std::string legend;
  std::string svg = draw_grid(axes);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    legend += fmt::format(R"( <span class="line{}">{}</span>)", index, lines[index].name);
    svg += fmt::format(R"(<path class="line{}" d="{}"/>)", index, draw_steps(report.timeline, lines[index], axes));
  }
  if (const auto& outage = report.plan.downstream.outage) {
    legend += R"( <span class="outage">outage</span>)";
    svg += draw_band(axes, outage->begin, outage->end, "outage", "outage");
  }
  for (const Tally& interval : report.timeline) {
    svg += draw_band(axes, interval.begin, interval.begin + interval.length, "tip", tip_for(interval, lines));
  }
  return fmt::format(
      R"(<figure><figcaption><b>{0}</b>{1}</figcaption><svg viewBox="0 0 520 210" role="img" aria-label="{0}">{2}</svg></figure>)"
      "\n",
      title, legend, svg);
}

}  // namespace bobbin::tool
