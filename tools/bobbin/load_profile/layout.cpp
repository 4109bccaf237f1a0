#include "load_profile/layout.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "load_profile/column_name.hpp"
#include "load_profile/csv_parser.hpp"
#include "load_profile/flaw.hpp"

namespace bobbin::tool {
namespace {

using Indices = std::vector<std::size_t>;

/// A row that may be the header, with the columns that may be the two.
struct Candidate {
  char delimiter = ',';
  std::size_t line = 0;
  std::vector<std::string> cells{};
  Indices times{};
  Indices durations{};
  bool is_jmeter = false;

  [[nodiscard]] int columns_found() const { return (times.empty() ? 0 : 1) + (durations.empty() ? 0 : 1); }
};

Indices columns_called(const std::vector<std::string>& cells, std::string_view name) {
  const std::string key = column_key(name);
  Indices found;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (key.empty() ? cells[index] == name : column_key(cells[index]) == key) found.push_back(index);
  }
  return found;
}

std::optional<std::size_t> column_number(const std::optional<std::string>& asked) {
  if (!asked) return std::nullopt;
  const std::string_view text = *asked;
  std::size_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && rest == text.end() && number > 0 ? std::optional(number) : std::nullopt;
}

Indices columns_for(ColumnRole role, const std::optional<std::string>& asked, const Candidate& row) {
  if (const auto number = column_number(asked)) return *number <= row.cells.size() ? Indices{*number - 1} : Indices{};
  if (asked) return columns_called(row.cells, *asked);
  if (row.is_jmeter) return columns_called(row.cells, role == ColumnRole::kTime ? "timeStamp" : "elapsed");
  Indices found;
  for (std::size_t index = 0; index < row.cells.size(); ++index) {
    if (is_usual_name(row.cells[index], role)) found.push_back(index);
  }
  return found;
}

Candidate examine(const CsvRow& row, char delimiter, const ProfileFormat& format) {
  Candidate candidate{.delimiter = delimiter, .line = row.line, .cells = {row.cells.begin(), row.cells.end()}};
  const auto has = [&](std::string_view name) { return !columns_called(candidate.cells, name).empty(); };
  candidate.is_jmeter =
      has("timeStamp") && has("elapsed") && (has("label") || has("responseCode") || has("threadName"));
  candidate.times = columns_for(ColumnRole::kTime, format.time_column, candidate);
  candidate.durations = columns_for(ColumnRole::kDuration, format.duration_column, candidate);
  if (!format.time_column && candidate.durations.size() == 1) std::erase(candidate.times, candidate.durations[0]);
  if (!format.duration_column && candidate.times.size() == 1) std::erase(candidate.durations, candidate.times[0]);
  return candidate;
}

/// The first row with both columns or, for the message, the one that looks most like a header.
Candidate find_header(std::string_view head, const ProfileFormat& format) {
  Candidate best;
  const auto rank = [](const Candidate& row) {
    if (row.columns_found() == 2) return std::tuple(true, 2, SIZE_MAX - row.line);
    return std::tuple(row.cells.size() > 1, row.columns_found(), row.cells.size());
  };
  for (const char delimiter : {';', '\t', ',', '|'}) {
    CsvParser parser(delimiter, [&](const CsvRow& row) {
      if (best.columns_found() == 2 && row.line >= best.line) return;
      if (Candidate candidate = examine(row, delimiter, format); rank(candidate) > rank(best)) best = candidate;
    });
    try {
      parser.feed(head);
      parser.feed("\n");
    } catch (const Flaw&) {
      // Either the delimiter is wrong, or the flaw is met again when the rows are read.
    }
  }
  return best;
}

std::string list_of(const Candidate& header, const Indices& indices) {
  constexpr std::size_t kMostListed = 20;
  std::string list;
  for (std::size_t at = 0; at < std::min(indices.size(), kMostListed); ++at) {
    list += fmt::format("{}{} {}", at == 0 ? "" : ", ", indices[at] + 1, excerpt(header.cells[indices[at]]));
  }
  return list;
}

Column choose(const Candidate& header, const Indices& found, std::string_view role,
              const std::optional<std::string>& asked, std::optional<Nanoseconds> unit) {
  if (found.size() == 1) return {found[0], header.cells[found[0]], unit ? unit : unit_in_name(header.cells[found[0]])};
  const std::string cure = fmt::format("give its name or number with --{}-column", role);
  if (found.size() > 1) {
    throw Flaw(header.line, fmt::format("the {} column may be any of {}; {}", role, list_of(header, found), cure));
  }
  Indices all;
  while (all.size() < header.cells.size()) all.push_back(all.size());
  throw Flaw(header.line, fmt::format("found no {} column{} among {}; {}", role, asked ? ' ' + excerpt(*asked) : "",
                                      list_of(header, all), cure));
}

}  // namespace

Layout find_layout(std::string_view head, const ProfileFormat& format) {
  Candidate header = find_header(head, format);
  if (header.columns_found() < 2) {
    if (head.find('\0') != std::string_view::npos) throw Flaw(0, "it is not UTF-8 text; save it as CSV in UTF-8");
    if (head.starts_with("<?xml")) throw Flaw(0, "it is XML; have the results saved as CSV");
    if (header.cells.empty()) throw Flaw(0, "it has no header and no requests");
  }

  Layout layout{.delimiter = header.delimiter, .first_line = header.line + 1, .width = header.cells.size()};
  const Indices dates = columns_called(header.cells, "date");
  const Indices clocks = columns_called(header.cells, "time");
  if (dates.size() == 1 && clocks.size() == 1 && header.durations != clocks) {
    if (!format.time_column) std::erase(header.times, dates[0]);
    if (header.times == clocks) layout.date = dates[0];
  }
  layout.time = choose(header, header.times, "time", format.time_column, format.time_unit);
  layout.duration = choose(header, header.durations, "duration", format.duration_column, format.duration_unit);
  if (layout.time.index == layout.duration.index) throw Flaw(header.line, "the time and the duration are one column");

  const std::string key = column_key(layout.duration.name);
  if (header.is_jmeter && !layout.duration.unit && (key == "elapsed" || key == "latency" || key == "connect")) {
    layout.duration.unit = std::chrono::milliseconds(1);
    layout.has_jmeter_unit = true;
  }

  // Columns that are given by number need no header, and a name does not start with a digit.
  if (column_number(format.time_column) && column_number(format.duration_column) &&
      (layout.time.name.find_first_of("0123456789") == 0 || layout.duration.name.find_first_of("0123456789") == 0)) {
    layout.first_line = header.line;
    layout.time = {layout.time.index, "column " + *format.time_column, format.time_unit};
    layout.duration = {layout.duration.index, "column " + *format.duration_column, format.duration_unit};
  }
  return layout;
}

}  // namespace bobbin::tool
