#pragma once

#include <string>
#include <string_view>

namespace bobbin::detail {

/// `text` as a JSON string, quotes included. All is escaped but printable ASCII and characters beyond U+FFFF, so it
/// cannot control a terminal. Invalid UTF-8 becomes U+FFFD.
[[nodiscard]] std::string json_string(std::string_view text);

/// Each of `items` as `write` gives it, in brackets and on one line.
template <class Items, class Write>
[[nodiscard]] std::string json_array(const Items& items, const Write& write, std::string_view separator = ",") {
  std::string json = "[";
  for (const auto& item : items) json.append(json.size() > 1 ? separator : "").append(write(item));
  return json += ']';
}

}  // namespace bobbin::detail
