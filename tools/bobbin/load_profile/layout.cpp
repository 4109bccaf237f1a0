#include "load_profile/layout.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "load_profile/column_name.hpp"
#include "load_profile/csv_parser.hpp"
#include "load_profile/profile_error.hpp"
#include "load_profile/recognise.hpp"

namespace bobbin::tool {
namespace {

using Indices = std::vector<std::size_t>;

/// A row that may be the header, with its candidates for the time and duration columns.
struct Candidate {
  Dialect dialect{};
  std::size_t line = 0;
  std::vector<std::string> cells{};
  const KnownFormat* known = nullptr;
  Timing timing = Timing::kStartAndDuration;
  Indices times{};  ///< For Layout::time, and the next for Layout::duration. Either may hold the ends.
  Indices durations{};
  std::optional<std::size_t> date{};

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

Indices columns_asked_for(const std::optional<std::string>& asked, const Candidate& row) {
  if (const auto number = column_number(asked)) return *number <= row.cells.size() ? Indices{*number - 1} : Indices{};
  return asked ? columns_called(row.cells, *asked) : Indices{};
}

/// The columns that have the first name of a known format's list.
Indices known_columns(std::string_view list, const Candidate& row) {
  return list.empty() ? Indices{} : columns_called(row.cells, detail::split(list, " ").front());
}

Indices columns_for(ColumnRole role, const std::optional<std::string>& asked, const Candidate& row) {
  if (asked) return columns_asked_for(asked, row);
  if (row.known) return known_columns(role == ColumnRole::kTime ? row.known->start : row.known->durations, row);
  Indices found;
  for (std::size_t index = 0; index < row.cells.size(); ++index) {
    if (is_usual_name(row.cells[index], role)) found.push_back(index);
  }
  return found;
}

Timing timing_of(const Candidate& row, const Indices& ends, const ProfileFormat& format) {
  if (format.end_column) {
    const bool lacks_start = !format.time_column && row.times.empty() && !row.durations.empty();
    return format.duration_column || lacks_start ? Timing::kEndAndDuration : Timing::kStartAndEnd;
  }
  if (ends.empty()) return Timing::kStartAndDuration;
  if (row.known->durations.empty()) return format.duration_column ? Timing::kStartAndDuration : Timing::kStartAndEnd;
  // A format's only time is still the end when --time-column names it.
  return format.time_column && row.times != ends ? Timing::kStartAndDuration : Timing::kEndAndDuration;
}

Candidate examine(Candidate row, const ProfileFormat& format) {
  row.times = columns_for(ColumnRole::kTime, format.time_column, row);
  row.durations = columns_for(ColumnRole::kDuration, format.duration_column, row);
  const Indices ends =
      row.known && !format.end_column ? known_columns(row.known->end, row) : columns_asked_for(format.end_column, row);
  if (!format.time_column && row.durations.size() == 1) std::erase(row.times, row.durations[0]);
  if (!format.duration_column && row.times.size() == 1) std::erase(row.durations, row.times[0]);
  if (!format.time_column && ends.size() == 1) std::erase(row.times, ends[0]);

  const Indices dates = columns_called(row.cells, "date");
  const Indices clocks = columns_called(row.cells, "time");
  if (dates.size() == 1 && clocks.size() == 1 && row.durations != clocks) {
    if (!format.time_column) std::erase(row.times, dates[0]);
    if (row.times == clocks || ends == clocks) row.date = dates[0];
  }

  row.timing = timing_of(row, ends, format);
  if (row.timing == Timing::kEndAndDuration) row.times = ends;
  if (row.timing == Timing::kStartAndEnd) row.durations = ends;
  return row;
}

/// The first row with both columns or, for the message, the one that looks most like a header.
Candidate find_header(std::string_view head, const ProfileFormat& format) {
  Candidate best;
  const auto rank = [](const Candidate& row) {
    if (row.columns_found() == 2) return std::tuple(true, 2, SIZE_MAX - row.line);
    return std::tuple(row.cells.size() > 1, row.columns_found(), row.cells.size());
  };
  for (const char delimiter : kDelimiters) {
    parse_head(head, {delimiter}, [&](const CsvRow& row) {
      if (best.columns_found() == 2 && row.line >= best.line) return;
      Candidate candidate = examine({{delimiter}, row.line, {row.cells.begin(), row.cells.end()}}, format);
      if (rank(candidate) > rank(best)) best = std::move(candidate);
    });
  }
  if (best.columns_found() < 2) {
    if (head.find('\0') != std::string_view::npos)
      throw ProfileError(0, "it is not UTF-8 text; save it as CSV in UTF-8");
    if (best.cells.empty()) throw ProfileError(0, "it has no header and no requests");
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

/// What the flags say of one column.
struct Wanted {
  std::string_view role;
  std::optional<std::string> asked;
  std::optional<Nanoseconds> unit;
};

Column choose(const Candidate& header, const Indices& found, const Wanted& wanted) {
  const auto& [role, asked, unit] = wanted;
  if (found.size() == 1) return {found[0], header.cells[found[0]], unit ? unit : unit_in_name(header.cells[found[0]])};
  const std::string fix = fmt::format("give its name or number with --{}-column", role);
  if (found.size() > 1) {
    throw ProfileError(header.line,
                       fmt::format("the {} column may be any of {}; {}", role, list_of(header, found), fix));
  }
  Indices all;
  while (all.size() < header.cells.size()) all.push_back(all.size());
  throw ProfileError(
      header.line,
      fmt::format("found no {} column{} among {}; {}{}", role, asked ? ' ' + excerpt(*asked) : "", list_of(header, all),
                  fix, role == "duration" && !asked ? ", or that of the end times with --end-column" : ""));
}

Layout lay_out(const Candidate& header, const ProfileFormat& format) {
  const Wanted end{"end", format.end_column, format.time_unit};
  const Wanted first =
      header.timing == Timing::kEndAndDuration ? end : Wanted{"time", format.time_column, format.time_unit};
  const Wanted second =
      header.timing == Timing::kStartAndEnd ? end : Wanted{"duration", format.duration_column, format.duration_unit};
  Layout layout{.dialect = header.dialect,
                .first_line = header.line + 1,
                .width = header.cells.size(),
                .timing = header.timing,
                .date = header.date,
                .known = header.known};
  layout.time = choose(header, header.times, first);
  layout.duration = choose(header, header.durations, second);
  if (layout.time.index == layout.duration.index) {
    throw ProfileError(header.line, fmt::format("the {} and the {} are one column", first.role, second.role));
  }

  // Columns that are given by number need no header, and a name does not start with a digit.
  if (header.known == nullptr && column_number(first.asked) && column_number(second.asked) &&
      (layout.time.name.find_first_of("0123456789") == 0 || layout.duration.name.find_first_of("0123456789") == 0)) {
    layout.first_line = header.line;
    layout.time = {layout.time.index, "column " + *first.asked, first.unit};
    layout.duration = {layout.duration.index, "column " + *second.asked, second.unit};
  }
  return layout;
}

bool is_among(const Column& column, std::string_view list) {
  return std::ranges::any_of(detail::split(list, " "),
                             [&](auto name) { return column_key(name) == column_key(column.name); });
}

Layout lay_out_known(const Recognised& found, const ProfileFormat& format) {
  const KnownFormat& known = *found.format;
  const Candidate header = examine({found.dialect, found.line, found.names, &known}, format);
  Layout layout = lay_out(header, format);
  layout.first_line = found.is_header ? found.line + 1 : found.line;
  layout.width = found.width;
  layout.may_be_wider = !found.is_header;

  if (!layout.time.unit && is_among(layout.time, known.start)) layout.time.unit = known.time_unit;
  if (!layout.duration.unit && layout.timing != Timing::kStartAndEnd && is_among(layout.duration, known.durations)) {
    layout.duration.unit = known.duration_unit;
    layout.has_whole_durations = !known.whole_unit.empty();
  }

  const auto index_of = [&](std::string_view name) {
    const Indices indices = known_columns(name, header);
    return indices.empty() ? std::nullopt : std::optional(indices[0]);
  };
  layout.filtered = index_of(known.filter.column);
  layout.label = index_of(known.label);
  layout.thread = index_of(known.thread);
  if (const auto own = index_of(known.durations); layout.label && own && *own != layout.duration.index) {
    layout.elapsed = {*own, header.cells[*own], known.duration_unit};
  }
  return layout;
}

}  // namespace

Layout find_layout(std::string_view head, const ProfileFormat& format) {
  if (format.time_column && format.duration_column && format.end_column) {
    throw ProfileError(0, "give at most two of --time-column, --duration-column and --end-column");
  }
  refuse_other_files(head);
  if (const std::optional<Recognised> found = recognise(head)) return lay_out_known(*found, format);
  return lay_out(find_header(head, format), format);
}

}  // namespace bobbin::tool
