#include "load_profile/recognise.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "load_profile/column_name.hpp"
#include "load_profile/number.hpp"
#include "load_profile/profile_error.hpp"

namespace bobbin::tool {
namespace {

using Cells = std::span<const std::string>;

bool is_number_from(std::string_view cell, std::int64_t least) try {
  const std::optional<Number> number = read_number(cell);
  return number && number->suffix.empty() && number->whole >= least;
} catch (const BadCell&) {
  return false;
}

bool has_shape(std::string_view cell, std::string_view shape) {
  if (shape == "<any>") return true;
  if (shape == "<empty>") return cell.empty();
  if (shape == "<number>") return is_number_from(cell, 0);
  if (shape == "<epoch_ns>") return is_number_from(cell, 1'000'000'000'000'000'000);
  if (shape == "<time>") {
    return is_number_from(cell, 1'000'000'000) ||
           (cell.find_first_of("0123456789") == 0 && cell.find(':') != std::string_view::npos);
  }
  return detail::equal_in_any_case(cell, shape);
}

bool starts_like(Cells cells, std::string_view row) {
  const std::vector<std::string_view> shapes = detail::split(row, " ");
  if (shapes.empty() || cells.size() < shapes.size()) return false;
  return std::ranges::equal(cells.first(shapes.size()), shapes, [](std::string_view cell, std::string_view choices) {
    return std::ranges::any_of(detail::split(choices, "|"),
                               [&](std::string_view shape) { return has_shape(cell, shape); });
  });
}

bool has_names(const std::vector<std::string>& keys, std::string_view header) {
  const auto has = [&](std::string_view name) { return std::ranges::find(keys, column_key(name)) != keys.end(); };
  return !header.empty() && std::ranges::all_of(detail::split(header, " "), [&](std::string_view choices) {
    return std::ranges::any_of(detail::split(choices, "|"), has);
  });
}

/// The format's names, after `margin` empty columns, and then numbers for the rest of `row`.
Recognised name_columns(const KnownFormat& format, const CsvRow& row, std::size_t margin, Dialect dialect) {
  std::vector<std::string> names(margin);
  for (const std::string_view name : detail::split(format.columns, " ")) names.emplace_back(name);
  const std::size_t width = names.size();
  while (names.size() < row.cells.size()) names.push_back("column " + std::to_string(names.size() + 1));
  return {&format, dialect, row.line, false, std::move(names), width};
}

std::optional<Recognised> recognise_row(const CsvRow& row, Dialect dialect, bool may_be_under_header) {
  std::vector<std::string> keys;
  for (const std::string& cell : row.cells) keys.push_back(column_key(cell));
  const auto margin =
      static_cast<std::size_t>(std::ranges::find_if_not(row.cells, &std::string::empty) - row.cells.begin());

  for (const KnownFormat& format : known_formats()) {
    if (dialect.quotes == Quotes::kNone && format.quotes != Quotes::kNone) continue;
    if (has_names(keys, format.header)) {
      return Recognised{&format, dialect, row.line, true, {row.cells.begin(), row.cells.end()}, row.cells.size()};
    }
    // Below an unknown header, the same numbers may be in other units. A row that names its own kind is still safe.
    if (may_be_under_header && format.filter.rule != RowFilter::Rule::kKeepIfEqual) continue;
    if (std::ranges::any_of(format.rows, [&](auto shapes) { return starts_like(row.cells.subspan(margin), shapes); })) {
      return name_columns(format, row, margin, dialect);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Recognised> recognise(std::string_view head) {
  constexpr std::ptrdiff_t kMostCellsOfATitle = 3;
  std::optional<Recognised> first;
  const auto search = [&](Dialect dialect) {
    bool may_be_under_header = false;
    parse_head(head, dialect, [&](const CsvRow& row) {
      if (first && row.line >= first->line) return;
      if (auto found = recognise_row(row, dialect, may_be_under_header)) first = std::move(found);
      may_be_under_header |= std::ssize(row.cells) - std::ranges::count(row.cells, "") > kMostCellsOfATitle;
    });
  };
  search({'\t', Quotes::kNone});
  for (const char delimiter : kDelimiters) search({delimiter});
  return first;
}

void refuse_other_files(std::string_view head) {
  using namespace std::string_view_literals;
  // A record type of zero, and the version after four bytes of its length.
  if (head.size() > 6 && head.starts_with("\0\0\0\0"sv) && head[5] >= '3' && head[5] <= '9' && head[6] == '.') {
    throw ProfileError(
        0,
        "it is the binary log of Gatling 3.12 or later; convert it to a CSV file of starts and ends, and give "
        "--end-column");
  }
  // Go's gob encoding starts with the name of the type, after its length.
  if (head.substr(0, 32).find("\x06Result\x01") != std::string_view::npos) {
    throw ProfileError(0, "it is vegeta's binary format; convert it with vegeta encode --to csv");
  }
  if (head.starts_with("\x1f\x8b")) throw ProfileError(0, "it is compressed; unpack it with gunzip");
  if (head.starts_with("<?xml")) throw ProfileError(0, "it is XML; have the results saved as CSV");
  if (head.starts_with("{\"")) throw ProfileError(0, "it is JSON; have the results saved as CSV");
}

}  // namespace bobbin::tool
