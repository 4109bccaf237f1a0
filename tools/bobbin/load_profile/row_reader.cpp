#include "load_profile/row_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "load_profile/column_name.hpp"
#include "load_profile/flaw.hpp"

namespace bobbin::tool {
namespace {

/// Returns what `read` makes of the row's cell in `column`, and adds to its complaint which cell that is.
template <class Read>
Nanoseconds read_cell(const CsvRow& row, const Column& column, Read read) {
  const std::string& text = row.cells[column.index];
  if (text.empty()) throw Flaw(row.line, excerpt(column.name) + " is empty");
  try {
    return read(text);
  } catch (const BadCell& bad) {
    throw Flaw(row.line, fmt::format("{} in {} {}", excerpt(text), excerpt(column.name), bad.what()));
  }
}

}  // namespace

Flaw too_many_lines(std::size_t limit) {
  return {0, fmt::format("it passes the limit of {}; split it", format_count(limit, "line"))};
}

RowReader::RowReader(Layout layout, const ProfileFormat& format)
    : layout_(std::move(layout)),
      most_lines_(format.most_lines),
      calendar_(format.date_order),
      marks_(layout_.delimiter, format.decimal_mark) {}

void RowReader::read(const CsvRow& row) {
  if (row.line > most_lines_) throw too_many_lines(most_lines_);
  if (!is_request(row)) return;
  check_width(row);
  const Nanoseconds arrival = read_cell(row, layout_.time, [&](const auto& text) { return read_arrival(text, row); });
  const Nanoseconds service =
      read_cell(row, layout_.duration, [&](const auto& text) { return read_service(text, row); });
  requests_.push_back({arrival, service});
}

// Titles, comments and the header are none. The header comes again where two files were joined.
bool RowReader::is_request(const CsvRow& row) const {
  if (row.line < layout_.first_line) return false;
  const Column& time = layout_.time;
  const std::string_view text = time.index < row.cells.size() ? row.cells[time.index] : std::string_view{};
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') return true;
  // A spreadsheet's #N/A in the first column starts no comment.
  if (row.cells[0].starts_with("# ") || (row.cells[0].starts_with('#') && row.cells.size() == 1)) return false;
  return text.empty() || column_key(text) != column_key(time.name);
}

void RowReader::check_width(const CsvRow& row) const {
  const std::size_t width = row.cells.size();
  const auto counts = [&] {
    return fmt::format("the row has {} for {}", format_count(width, "cell"), format_count(layout_.width, "column"));
  };
  if (width > layout_.width && !std::ranges::all_of(row.cells.subspan(layout_.width), &std::string::empty)) {
    throw Flaw(row.line, fmt::format("{}; a cell that holds '{}' needs quotes", counts(), layout_.delimiter));
  }
  if (width < layout_.width && !row.has_line_break) throw Flaw(row.line, counts() + "; was the file cut short?");
  if (width <= std::max({layout_.time.index, layout_.duration.index, layout_.date.value_or(0)})) {
    throw Flaw(row.line, counts() + ", and starts with " + excerpt(row.cells[0]));
  }
}

Nanoseconds RowReader::read_arrival(const std::string& text, const CsvRow& row) {
  CellValue time = read_time(text, layout_.time.unit, calendar_);
  if (time.number) marks_.note(*time.number, text, row.line, requests_.size(), &Request::arrival);
  if (layout_.date && time.kind == TimeKind::kWithoutDate) {
    const auto midnight = calendar_.read(row.cells[*layout_.date]);
    if (!midnight) throw BadCell("goes with " + excerpt(row.cells[*layout_.date]) + ", which is not a date");
    time = {.value = *midnight + time.value, .kind = TimeKind::kWithoutZone};
  }

  if (requests_.empty()) {
    kind_ = time.kind;
    earliest_ = latest_ = {time.value, row.line};
  }
  if (time.kind != kind_) {
    const bool is_about_date = time.kind == TimeKind::kWithoutDate || kind_ == TimeKind::kWithoutDate;
    throw BadCell(fmt::format("cannot be compared with the time on line {}: only one of them has a {}", earliest_.line,
                              is_about_date ? "date" : "zone"));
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
  return time.value;
}

Nanoseconds RowReader::read_service(const std::string& text, const CsvRow& row) {
  CellValue service = read_duration(text, layout_.duration.unit);
  if (layout_.has_jmeter_unit && service.number && service.number->suffix.empty()) {
    if (service.number->doubtful_mark != 0) {
      service.value *= 1000;
    } else if (service.number->fraction > 0) {
      throw BadCell("is not the whole milliseconds that JMeter writes; give --duration-unit");
    }
  } else if (service.number) {
    marks_.note(*service.number, text, row.line, requests_.size(), &Request::service);
  }
  if (service.value > kLongestService) throw BadCell("is more than the limit of 24 hours; is the unit right?");
  return service.value;
}

std::vector<Request> RowReader::finish() && {
  if (requests_.empty()) throw Flaw(layout_.first_line - 1, "no request follows the header");
  marks_.settle(requests_);
  std::ranges::sort(requests_, [](const Request& left, const Request& right) {
    return left.arrival != right.arrival ? left.arrival < right.arrival : left.service < right.service;
  });
  const Nanoseconds first = requests_.front().arrival;
  for (Request& request : requests_) {
    request.arrival -= first;
    if (request.arrival > kLongestProfile || request.service > kLongestService) {
      throw Flaw(0, "with its marks read as thousands, it passes the limit of a year, or of 24 hours for a request");
    }
  }
  return std::move(requests_);
}

}  // namespace bobbin::tool
