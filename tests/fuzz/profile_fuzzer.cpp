// The input is a line of letters that stand for flags, and then a CSV profile.

#include <sys/mman.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/owned_descriptor.hpp"
#include "base/system_files.hpp"
#include "fuzz/fuzzer.hpp"
#include "load_profile/csv_parser.hpp"
#include "load_profile/profile.hpp"
#include "load_profile/profile_error.hpp"
#include "printable.hpp"

namespace bobbin::fuzz {
namespace {

using namespace std::chrono_literals;
using Requests = std::vector<tool::Request>;

tool::ProfileFormat format_from(std::string_view letters) {
  tool::ProfileFormat format;
  const auto set = [&](char letter, auto& field, auto value) {
    if (letters.find(letter) != std::string_view::npos) field = value;
  };
  set('1', format.time_column, "1");
  set('w', format.time_column, "when");
  set('2', format.duration_column, "2");
  set('t', format.duration_column, "time");
  set('3', format.end_column, "3");
  set('e', format.end_column, "end");
  set('E', format.end_column, "timestamp");
  set('l', format.duration_column, "latency");
  set('s', format.time_unit, 1s);
  set('n', format.time_unit, 1ns);
  set('H', format.time_unit, 1h);
  set('m', format.duration_unit, 1ms);
  set('h', format.duration_unit, 1h);
  set('.', format.decimal_mark, '.');
  set(',', format.decimal_mark, ',');
  set('D', format.date_order, tool::DateOrder::kDayFirst);
  set('M', format.date_order, tool::DateOrder::kMonthFirst);
  set('L', format.most_lines, 4U);
  return format;
}

std::optional<tool::Profile> profile_in(std::string_view contents, const tool::ProfileFormat& format) {
  const detail::OwnedDescriptor file(memfd_create("profile", 0), "cannot make a file");
  detail::write_all(file.get(), contents, "cannot write the file");
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  try {
    return tool::read_profile(path, format);
  } catch (const std::runtime_error& error) {
    const std::string shown = tool::printable(error.what());
    expect(shown.starts_with(path) && is_plain_text(shown), "a complaint names the file, and prints as plain text");
    return std::nullopt;
  }
}

void check_requests(const Requests& requests, const tool::ProfileFormat& format) {
  expect(!requests.empty() && requests.size() <= format.most_lines, "there is a request, and no more than may be");
  expect(std::ranges::is_sorted(requests, {}, [](const auto& one) { return std::pair(one.arrival, one.service); }),
         "requests are in order");
  expect(requests.front().arrival == 0ns && requests.back().arrival <= tool::kLongestProfile,
         "arrivals run from zero to a year at most");
  for (const tool::Request& request : requests) {
    expect(request.service >= 0ns && request.service <= tool::kLongestService, "a request takes from zero to a day");
  }
}

void check_account(const tool::Profile& profile, std::string_view contents) {
  const bool is_missing[] = {profile.time_column.empty(), profile.duration_column.empty(), profile.end_column.empty()};
  expect(std::ranges::count(is_missing, true) >= 1, "no more than two columns are read");
  expect(profile.left_out.empty() || !profile.format.empty(), "only a known format leaves rows out");
  std::size_t rows = profile.requests.size();
  for (const tool::LeftOut& left_out : profile.left_out) {
    expect(left_out.rows > 0 && !left_out.reason.empty(), "rows are left out for a reason");
    rows += left_out.rows;
  }
  const auto breaks = std::ranges::count_if(contents, [](char byte) { return byte == '\n' || byte == '\r'; });
  expect(std::cmp_less_equal(rows, breaks + 1), "no row counts twice");
}

/// Each row's line and cells, and the line of the error if there is one.
std::vector<std::string> rows_in(std::string_view contents, std::size_t block) {
  std::vector<std::string> words;
  tool::CsvParser parser({','}, [&](const tool::CsvRow& row) {
    words.push_back(std::to_string(row.line));
    words.insert(words.end(), row.cells.begin(), row.cells.end());
  });
  try {
    for (std::size_t at = 0; at < contents.size(); at += block) parser.feed(contents.substr(at, block));
    parser.finish();
  } catch (const tool::ProfileError& error) {
    words.push_back("an error on " + std::to_string(error.line));
  }
  return words;
}

}  // namespace

void check_input(std::string_view input) {
  const tool::ProfileFormat format = format_from(take_until(input, '\n'));
  if (const auto profile = profile_in(input, format)) {
    check_requests(profile->requests, format);
    check_account(*profile, input);
  }
  expect(rows_in(input, 3) == rows_in(input, input.size()), "where blocks end makes no difference");
}

}  // namespace bobbin::fuzz
