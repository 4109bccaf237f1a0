#include <fmt/format.h>

#include "printable.hpp"
#include "rehearsal/formats.hpp"
#include "rehearsal/plot.hpp"
#include "rehearsal/wording.hpp"

namespace bobbin::tool {
namespace {

constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 1120px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.5em; }
.pass { color: #1a9550; } .fail { color: #dc3a30; }
ul { list-style: none; padding: 0; } li b { display: inline-block; width: 5em; }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 1em 2em; }
dl { display: grid; grid-template-columns: 7em 1fr; align-content: start; } dt { opacity: .7; } dd, figure { margin: 0; }
figcaption span { margin-left: .7em; white-space: nowrap; }
figcaption span::before { content: "\25a0  "; color: var(--line); }
svg text { font-size: 11px; fill: currentColor; opacity: .7; }
svg path { fill: none; stroke: var(--line); stroke-width: 1.5; }
svg .grid { --line: #8884; stroke-width: 1; }
.line0 { --line: #e08a00; } .line1 { --line: #2478d4; } .line2 { --line: #a855c8; }
.outage { --line: #dc3a3050; fill: #dc3a3020; }
.tip { fill: transparent; } .tip:hover { fill: #8884; }
table { border-collapse: collapse; margin-top: 2em; white-space: nowrap; }
th, td { padding: .1em .8em; text-align: right; border-bottom: 1px solid #8884; }
div { overflow-x: auto; }
</style>
)";

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char byte : printable(text)) {
    if (std::string_view("&<>\"'").find(byte) == std::string_view::npos) {
      html += byte;
    } else {
      html += fmt::format("&#{};", static_cast<int>(byte));
    }
  }
  return html;
}

// So that no line ends between a number and its unit.
std::string bind_units(std::string_view html) {
  std::string bound;
  for (const char byte : html) {
    const bool follows_digit = !bound.empty() && bound.back() >= '0' && bound.back() <= '9';
    bound += byte == ' ' && follows_digit ? "&nbsp;" : std::string(1, byte);
  }
  return bound;
}

std::string facts_as_html(const std::vector<Fact>& facts) {
  std::string html = "<dl>\n";
  for (const Fact& fact : facts) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", fact.label, bind_units(escape_html(fact.value)));
  }
  return html + "</dl>\n";
}

std::string table_as_html(const std::vector<TableRow>& rows) {
  std::string html = "<div><table>\n";
  for (const TableRow& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

template <std::size_t Tally::* Count>
std::optional<double> rate_of(const Tally& interval) {
  return interval.per_second(interval.*Count);
}

template <std::size_t Level::* Gauge>
std::optional<double> peak_of(const Tally& interval) {
  return static_cast<double>(interval.peak.*Gauge);
}

template <std::optional<Percentiles> Tally::* Lengths, Nanoseconds Percentiles::* Rank>
std::optional<double> milliseconds_of(const Tally& interval) {
  if (!(interval.*Lengths)) return std::nullopt;
  return in_seconds(*(interval.*Lengths).*Rank) * 1000;
}

template <std::optional<Percentiles> Tally::* Lengths>
std::vector<Series> percentile_lines() {
  return {{"p99", milliseconds_of<Lengths, &Percentiles::p99>},
          {"p90", milliseconds_of<Lengths, &Percentiles::p90>},
          {"p50", milliseconds_of<Lengths, &Percentiles::p50>}};
}

std::string draw_plots(const Report& report) {
  return draw_plot(report, "Throughput, per second",
                   {{"arrived", rate_of<&Tally::arrived>}, {"completed", rate_of<&Tally::completions>}}) +
         draw_plot(report, "Latency, ms", percentile_lines<&Tally::latency>()) +
         draw_plot(report, "Queue depth", {{"queued", peak_of<&Level::queued>}}) +
         draw_plot(report, "Wait for a thread, ms", percentile_lines<&Tally::wait>()) +
         draw_plot(report, "Threads", {{"started", peak_of<&Level::threads>}, {"busy", peak_of<&Level::active>}}) +
         draw_plot(report, "Lost, per second",
                   {{"rejected", rate_of<&Tally::rejected>},
                    {"failed", rate_of<&Tally::failed>},
                    {"unfinished", rate_of<&Tally::unfinished>}});
}

}  // namespace

std::string report_as_html(const Report& report) {
  std::string html(kPageHead);
  html += fmt::format(
      "<title>{0}: rehearsal of {1}</title>\n<h1><span class=\"{2}\">{0}</span> Rehearsal of {1}</h1>\n<ul>\n",
      report.passes() ? "PASS" : "FAIL", escape_html(report.profile.path), report.passes() ? "pass" : "fail");
  for (const Check& check : report.checks) {
    html += fmt::format("<li><b class=\"{}\">{}</b>{}</li>\n", check.passes ? "pass" : "fail",
                        check.passes ? "ok" : "FAILED", escape_html(check.finding));
  }
  html += "</ul>\n";
  for (const std::string& note : report.notes) html += fmt::format("<p>{}</p>\n", escape_html(note));
  html += fmt::format("<section>\n{}{}{}</section>\n", facts_as_html(setup_facts(report)),
                      facts_as_html(result_facts(report)), draw_plots(report));
  html += "<p>Latency and wait are drawn where a request arrived. A gap means that none of those completed.</p>\n";
  return html + table_as_html(outline_table(report)) + "</html>\n";
}

}  // namespace bobbin::tool
