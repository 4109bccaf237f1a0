#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/terminal.hpp"
#include "printable.hpp"
#include "profile/formats.hpp"
#include "profile/places.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

constexpr std::size_t kPlacesListed = 10;
constexpr std::size_t kFramesOfPlace = 6;
constexpr std::string_view kPlaceRow = "{:>6} {:>9} {:>8}  {}\n";

double seconds_in(const detail::ProfileData& data) {
  double seconds = 0;
  for (const detail::ProfileRow& row : data.rows) seconds += row.seconds;
  return seconds;
}

std::string detail_line(std::string_view text) { return fmt::format(kPlaceRow, "", "", "", text); }

std::string frame_lines(const detail::ProfileData& data, std::uint64_t stack) {
  std::string lines;
  for (const std::string& frame : frames_to_show(data, stack, kFramesOfPlace)) lines += detail_line("  at " + frame);
  return lines;
}

// Such as `executor "orders"` or `thread "a" and 7 others`.
std::string usual_label(const Place& place, std::string_view noun, std::string detail::ProfileRow::* label) {
  std::map<std::string_view, double> seconds;
  for (const detail::ProfileRow* row : place.rows) {
    if (!(row->*label).empty()) seconds[row->*label] += row->seconds;
  }
  if (seconds.empty()) return {};
  const std::string_view usual =
      std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; })->first;
  return fmt::format("; {} {}{}", noun, detail::in_quotes(usual),
                     seconds.size() > 1 ? " and " + format_count(seconds.size() - 1, "other") : "");
}

std::string place_text(const detail::ProfileData& data, const Place& place, double total) {
  const detail::ProfileRow& row = *place.heaviest;
  const std::string function = function_at(data, row);
  const std::string executor = usual_label(place, "executor", &detail::ProfileRow::executor);
  const std::string what =
      fmt::format("{}{}{}", printable(row.state), function.empty() ? ", with no stack" : " in " + function,
                  executor.empty() ? usual_label(place, "thread", &detail::ProfileRow::thread_name) : executor);
  std::string text = fmt::format(kPlaceRow, fmt::format("{:.1f}%", 100 * place.seconds / total),
                                 format_seconds(place.seconds), format_number(place.seconds / data.duration), what) +
                     frame_lines(data, row.stack);
  if (const std::optional<Place> holder = usual_place_of_holder(data, place.rows)) {
    text += detail_line(fmt::format("For {} of that, the lock's holder was {}",
                                    format_share(holder->seconds / place.seconds),
                                    printable(holder->heaviest->holder_state)));
    text += frame_lines(data, holder->heaviest->holder_stack);
  }
  return text;
}

}  // namespace

std::string summary_of(pid_t process, const detail::ProfileData& data) {
  std::uint64_t samples = 0;
  for (const detail::ProfileRow& row : data.rows) samples += row.samples;
  return fmt::format(
      "A {} profile of process {} ({}) for {}: {} over all threads, from {}.{}", printable(data.kind), process,
      printable(data.program), format_seconds(data.duration), format_seconds(seconds_in(data)),
      format_count(samples, "sample"),
      data.is_truncated ? " It grew past its limit, so some lack their threads' names or their stacks." : "");
}

std::string as_top_ten(pid_t process, const detail::ProfileData& data) {
  Rows rows;
  for (const detail::ProfileRow& row : data.rows) rows.push_back(&row);
  std::vector<Place> places = places_of_threads(data, rows);
  places.resize(std::min(places.size(), kPlacesListed));
  std::string text = summary_of(process, data) + '\n';
  if (!places.empty()) text += '\n' + fmt::format(kPlaceRow, "SHARE", "TIME", "THREADS", "PLACE");
  for (const Place& place : places) text += place_text(data, place, seconds_in(data));
  return text;
}

}  // namespace bobbin::tool
