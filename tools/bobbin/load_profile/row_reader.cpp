#include "load_profile/row_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "load_profile/column_name.hpp"
#include "load_profile/end_times.hpp"
#include "load_profile/profile_error.hpp"

namespace bobbin::tool {
namespace {

/// Applies `read` to the row's cell in `column`. Turns BadCell into a ProfileError that names the cell.
template <class Read>
auto read_cell(const CsvRow& row, const Column& column, Read read) {
  const std::string& text = row.cells[column.index];
  if (text.empty()) throw ProfileError(row.line, excerpt(column.name) + " is empty");
  try {
    return read(text);
  } catch (const BadCell& bad) {
    throw ProfileError(row.line, fmt::format("{} in {} {}", excerpt(text), excerpt(column.name), bad.what()));
  }
}

/// Empty if the file or the row has no such column.
std::string_view cell_at(const CsvRow& row, std::optional<std::size_t> index) {
  return index && *index < row.cells.size() ? row.cells[*index] : std::string_view{};
}

bool has_ambiguous_mark(const CellValue& cell) { return cell.number && cell.number->ambiguous_mark != 0; }

std::string_view what_only_one_has(TimeKind one, TimeKind other) {
  return one == TimeKind::kWithoutDate || other == TimeKind::kWithoutDate ? "date" : "zone";
}

/// Sorts `requests`, and counts their arrivals from the first.
void put_in_order(std::vector<Request>& requests) {
  std::ranges::sort(requests, [](const Request& left, const Request& right) {
    return left.arrival != right.arrival ? left.arrival < right.arrival : left.service < right.service;
  });
  const Nanoseconds first = requests.front().arrival;
  for (Request& request : requests) {
    request.arrival -= first;
    if (request.arrival > kLongestProfile || request.service > kLongestService) {
      throw ProfileError(
          0, "it passes the limit of a year, or of 24 hours for a request; are its marks those of thousands?");
    }
  }
}

}  // namespace

ProfileError too_many_lines(std::size_t limit) {
  return {0, fmt::format("it passes the limit of {}; split it", format_count(limit, "line"))};
}

RowReader::RowReader(Layout layout, const ProfileFormat& format)
    : layout_(std::move(layout)),
      most_lines_(format.most_lines),
      calendar_(format.date_order),
      marks_(layout_.dialect.delimiter, format.decimal_mark) {
  if (layout_.known) other_kinds_ = detail::split(layout_.known->filter.others, " ");
}

void RowReader::read(const CsvRow& row) {
  if (row.line > most_lines_) throw too_many_lines(most_lines_);
  if (!is_data(row)) return;
  if (is_filtered_out(row)) {
    ++filtered_out_;
    return;
  }
  check_width(row);
  const CellValue arrival = read_cell(row, layout_.time, [&](const auto& text) { return read_arrival(text, row); });
  const Nanoseconds service = read_cell(row, layout_.duration, [&](const auto& text) {
    return layout_.timing == Timing::kStartAndEnd ? read_end(text, row, arrival) : read_service(text, row);
  });
  if (layout_.label) note_label(row);
  requests_.push_back({arrival.value, service});
}

// Titles, comments and the header are not data. The header is repeated where two files were joined.
bool RowReader::is_data(const CsvRow& row) const {
  if (row.line < layout_.first_line) return false;
  const Column& time = layout_.time;
  const std::string_view text = cell_at(row, time.index);
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') return true;
  // A spreadsheet's #N/A in the first column starts no comment.
  if (row.cells[0].starts_with("# ") || (row.cells[0].starts_with('#') && row.cells.size() == 1)) return false;
  return text.empty() || column_key(text) != column_key(time.name);
}

bool RowReader::is_filtered_out(const CsvRow& row) const {
  if (!layout_.filtered) return false;
  const RowFilter& filter = layout_.known->filter;
  const std::string_view text = cell_at(row, layout_.filtered);
  if (filter.rule == RowFilter::Rule::kLeaveOutIfStartsWith) {
    return detail::equal_in_any_case(text.substr(0, filter.text.size()), filter.text);
  }
  if (detail::equal_in_any_case(text, filter.text)) return false;

  // A row of no known kind may be a damaged request. Without a time it is a title, or the rest of an error's message.
  const auto is_text = [&](std::string_view kind) { return detail::equal_in_any_case(text, kind); };
  if (!other_kinds_.empty() && std::ranges::none_of(other_kinds_, is_text) &&
      cell_at(row, layout_.time.index).find_first_of("0123456789") == 0) {
    throw ProfileError(row.line,
                       fmt::format("{} is no kind of row that {} writes", excerpt(text), layout_.known->name));
  }
  return true;
}

void RowReader::check_width(const CsvRow& row) const {
  const std::size_t width = row.cells.size();
  const auto counts = [&] {
    return fmt::format("the row has {} for {}", format_count(width, "cell"), format_count(layout_.width, "column"));
  };
  if (width > layout_.width && !layout_.may_be_wider &&
      !std::ranges::all_of(row.cells.subspan(layout_.width), &std::string::empty)) {
    throw ProfileError(row.line,
                       fmt::format("{}; a cell that holds '{}' needs quotes", counts(), layout_.dialect.delimiter));
  }
  if (width < layout_.width && !row.has_line_break)
    throw ProfileError(row.line, counts() + "; was the file cut short?");
  const std::size_t elapsed = layout_.elapsed ? layout_.elapsed->index : 0;
  if (width <= std::max({layout_.time.index, layout_.duration.index, layout_.date.value_or(0), elapsed})) {
    throw ProfileError(row.line, counts() + ", and starts with " + excerpt(row.cells[0]));
  }
}

CellValue RowReader::read_moment(const std::string& text, const CsvRow& row, const Column& column,
                                 DecimalMarks::Field field) {
  CellValue time = read_time(text, column.unit, calendar_);
  if (time.number) marks_.note(*time.number, text, row.line, requests_.size(), field);
  if (layout_.date && time.kind == TimeKind::kWithoutDate) {
    const auto midnight = calendar_.read(row.cells[*layout_.date]);
    if (!midnight) throw BadCell("goes with " + excerpt(row.cells[*layout_.date]) + ", which is not a date");
    time = {.value = *midnight + time.value, .kind = TimeKind::kWithoutZone};
  }
  return time;
}

CellValue RowReader::read_arrival(const std::string& text, const CsvRow& row) {
  const CellValue time = read_moment(text, row, layout_.time, &Request::arrival);
  if (requests_.empty()) {
    kind_ = time.kind;
    earliest_ = latest_ = {time.value, row.line};
  }
  if (time.kind != kind_) {
    throw BadCell(fmt::format("cannot be compared with the time on line {}: only one of them has a {}", earliest_.line,
                              what_only_one_has(time.kind, kind_)));
  }
  if (time.value < earliest_.time) earliest_ = {time.value, row.line};
  if (time.value > latest_.time) latest_ = {time.value, row.line};
  const std::size_t other_line = earliest_.line == row.line ? latest_.line : earliest_.line;
  if (latest_.time > earliest_.time && latest_.time - kLongestProfile > earliest_.time) {
    throw BadCell(fmt::format("is more than the limit of a year from the time on line {}", other_line));
  }
  if (kind_ == TimeKind::kWithoutDate && latest_.time - earliest_.time > std::chrono::hours(12)) {
    throw BadCell(fmt::format("has no date, so it may come before or after the time on line {}", other_line));
  }
  return time;
}

Nanoseconds RowReader::read_end(const std::string& text, const CsvRow& row, const CellValue& start) {
  const CellValue end = read_moment(text, row, layout_.duration, &Request::service);
  if (end.kind != start.kind) {
    throw BadCell(fmt::format("cannot be compared with the start: only one of them has a {}",
                              what_only_one_has(end.kind, start.kind)));
  }
  if (has_ambiguous_mark(start) || has_ambiguous_mark(end)) return end.value;  // Either may yet grow a thousandfold.
  if (end.value < start.value) throw BadCell("is before the start, " + excerpt(row.cells[layout_.time.index]));
  if (end.value - kLongestService > start.value) throw BadCell("is more than the limit of 24 hours after the start");
  return end.value;
}

Nanoseconds RowReader::read_service(const std::string& text, const CsvRow& row) {
  CellValue service = read_duration(text, layout_.duration.unit);
  if (layout_.has_whole_durations && service.number && service.number->suffix.empty()) {
    if (service.number->ambiguous_mark != 0) {
      service.value *= 1000;
    } else if (service.number->fraction > 0) {
      throw BadCell(fmt::format("is not the whole {} that {} writes; give --duration-unit", layout_.known->whole_unit,
                                layout_.known->name));
    }
  } else if (service.number) {
    marks_.note(*service.number, text, row.line, requests_.size(), &Request::service);
  }
  if (service.value > kLongestService) throw BadCell("is more than the limit of 24 hours; is the unit right?");
  return service.value;
}

void RowReader::note_label(const CsvRow& row) {
  std::optional<Nanoseconds> elapsed;
  if (layout_.elapsed) {
    elapsed = read_cell(row, *layout_.elapsed, [&](const auto& text) {
      const CellValue length = read_duration(text, layout_.elapsed->unit);
      return std::min<Nanoseconds>(has_ambiguous_mark(length) ? length.value * 1000 : length.value, kLongestService);
    });
  }
  sub_results_.note(cell_at(row, layout_.label), cell_at(row, layout_.thread), elapsed);
}

Profile RowReader::finish() && {
  Profile profile;
  if (layout_.known) profile.format = layout_.known->name;
  (layout_.timing == Timing::kEndAndDuration ? profile.end_column : profile.time_column) = layout_.time.name;
  (layout_.timing == Timing::kStartAndEnd ? profile.end_column : profile.duration_column) = layout_.duration.name;
  if (filtered_out_ > 0) profile.left_out.push_back({filtered_out_, std::string(layout_.known->filter.reason)});
  if (requests_.empty()) {
    if (filtered_out_ > 0) throw ProfileError(0, "it has no request, only " + describe(profile.left_out));
    throw ProfileError(layout_.first_line - 1, "no request follows the header");
  }

  marks_.resolve(requests_);
  if (layout_.timing == Timing::kStartAndEnd) subtract_starts(requests_);
  if (layout_.timing == Timing::kEndAndDuration) {
    profile.has_spread_times = spread_whole_seconds(requests_);
    subtract_durations(requests_);
  }
  if (const std::size_t parts = sub_results_.remove_from(requests_); parts > 0) {
    profile.left_out.push_back({parts, "sub-results"});
  }
  put_in_order(requests_);
  profile.requests = std::move(requests_);
  return profile;
}

}  // namespace bobbin::tool
