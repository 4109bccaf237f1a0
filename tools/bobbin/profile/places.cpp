#include "profile/places.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "printable.hpp"

namespace bobbin::tool {
namespace {

using detail::ProfileData;
using detail::ProfileRow;
using FrameNumbers = std::vector<std::uint64_t>;

// The program's innermost frame, or the innermost of all if the program has none.
FrameNumbers::const_iterator innermost_of_program(const ProfileData& data, const FrameNumbers& stack) {
  const auto found =
      std::ranges::find_if(stack, [&](std::uint64_t frame) { return !data.frames[frame].is_in_runtime; });
  return found != stack.end() ? found : stack.begin();
}

// From an installed header, or from a shared library with a version and no debug information.
bool is_third_party(const detail::ProfileFrame& frame) {
  return frame.place.starts_with("/usr/include/") || frame.place.starts_with("/usr/local/include/") ||
         frame.place.find(".so.") != std::string::npos;
}

std::vector<std::string_view> key_of_place(const ProfileData& data, const std::string& state,
                                           const FrameNumbers& stack) {
  std::vector<std::string_view> key{state};
  const auto innermost = innermost_of_program(data, stack);
  for (auto number = innermost; number != stack.end(); ++number) {
    const detail::ProfileFrame& frame = data.frames[*number];
    if (frame.is_in_runtime && number != innermost) continue;
    key.push_back(frame.function);
    if (state == detail::kRunningState) break;
    key.push_back(frame.place);
  }
  return key;
}

std::vector<Place> add_up(const ProfileData& data, const Rows& rows, std::string ProfileRow::* state,
                          std::uint64_t ProfileRow::* stack) {
  std::map<std::vector<std::string_view>, Place> by_key;
  for (const ProfileRow* row : rows) {
    Place& place = by_key[key_of_place(data, row->*state, data.stacks[row->*stack])];
    place.seconds += row->seconds;
    place.rows.push_back(row);
  }
  std::vector<Place> places;
  for (auto& [key, place] : by_key) {
    std::map<std::uint64_t, double> by_stack;  // threads with different names have a row each
    for (const ProfileRow* row : place.rows) by_stack[row->*stack] += row->seconds;
    place.heaviest = std::ranges::max(
        place.rows, {}, [&](const ProfileRow* row) { return std::pair(by_stack[row->*stack], row->seconds); });
    places.push_back(std::move(place));
  }
  std::ranges::sort(places, {}, [](const Place& place) { return std::pair(-place.seconds, place.heaviest); });
  return places;
}

}  // namespace

std::vector<Place> places_of_threads(const ProfileData& data, const Rows& rows) {
  return add_up(data, rows, &ProfileRow::state, &ProfileRow::stack);
}

std::optional<Place> usual_place_of_holder(const ProfileData& data, const Rows& rows) {
  Rows known = rows;
  std::erase_if(known, [&](const ProfileRow* row) { return data.stacks[row->holder_stack].empty(); });
  if (known.empty()) return std::nullopt;
  return add_up(data, known, &ProfileRow::holder_state, &ProfileRow::holder_stack).front();
}

std::vector<std::string> frames_to_show(const ProfileData& data, std::uint64_t stack, std::size_t most) {
  const FrameNumbers& numbers = data.stacks[stack];
  const auto innermost = innermost_of_program(data, numbers);
  std::vector<std::string> lines;
  for (auto number = numbers.begin(); number != numbers.end() && lines.size() < most; ++number) {
    const detail::ProfileFrame& frame = data.frames[*number];
    if (frame.is_in_runtime && number + 1 != innermost && !data.frames[*innermost].is_in_runtime) continue;
    const bool is_called_by_library = number + 1 != numbers.end() && is_third_party(data.frames[number[1]]);
    if (number > innermost && is_third_party(frame) && is_called_by_library) continue;
    lines.push_back(printable(fmt::format("{}({})", frame.function, frame.place.substr(frame.place.rfind('/') + 1))));
  }
  return lines;
}

std::string function_at(const ProfileData& data, const ProfileRow& row) {
  const FrameNumbers& numbers = data.stacks[row.stack];
  if (numbers.empty()) return {};
  const auto own = std::ranges::find_if(numbers, [&](std::uint64_t number) {
    return !data.frames[number].is_in_runtime && !is_third_party(data.frames[number]);
  });
  const bool names_own = row.state != detail::kRunningState && own != numbers.end();
  return printable(data.frames[names_own ? *own : *innermost_of_program(data, numbers)].function);
}

}  // namespace bobbin::tool
