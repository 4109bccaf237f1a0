#include <map>
#include <string_view>

#include <nlohmann/json.hpp>

#include "printable.hpp"
#include "profile/call_paths.hpp"
#include "profile/formats.hpp"

namespace bobbin::tool {
namespace {

constexpr std::string_view kFlameGraphPage =
#include "flame_graph_page.inc"  // flame_graph.html, which the build puts in quotes
    ;

constexpr std::string_view kPlaceOfProfile = "PROFILE_AS_JSON";

// The page's script says what each key holds.
nlohmann::json profile_for_page(pid_t process, const detail::ProfileData& data) {
  CallPaths call_paths(data);
  std::map<std::vector<std::uint64_t>, std::size_t> numbers;
  nlohmann::json paths = nlohmann::json::array();
  nlohmann::json rows = nlohmann::json::array();
  for (const detail::ProfileRow& row : data.rows) {
    const auto [path, is_new] = numbers.try_emplace(call_paths.path_of(row), numbers.size());
    if (is_new) paths.push_back(path->first);
    rows.push_back({path->second, row.seconds, printable(row.executor), printable(row.thread_name)});
  }
  nlohmann::json frames = nlohmann::json::array();
  for (const detail::ProfileFrame& frame : call_paths.frames()) {
    const char* const kind_of_code = frame.is_in_runtime ? "library" : "program";
    frames.push_back({frame.function, frame.place, call_paths.is_in_brackets(frames.size()) ? "state" : kind_of_code});
  }
  return {{"title", printable(data.program + ": " + data.kind + " profile")},
          {"summary", summary_of(process, data)},
          {"frames", std::move(frames)},
          {"paths", std::move(paths)},
          {"rows", std::move(rows)}};
}

}  // namespace

// Within a script element only "<" can begin markup, and in JSON it occurs only in strings.
std::string as_flame_graph(pid_t process, const detail::ProfileData& data) {
  const std::size_t place = kFlameGraphPage.find(kPlaceOfProfile);
  std::string page(kFlameGraphPage.substr(0, place));
  for (const char byte : profile_for_page(process, data).dump()) {
    byte == '<' ? page.append("\\u003c") : page.append(1, byte);
  }
  return page.append(kFlameGraphPage.substr(place + kPlaceOfProfile.size()));
}

}  // namespace bobbin::tool
