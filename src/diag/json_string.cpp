#include "diag/json_string.hpp"

#include <iterator>

#include <boost/locale/utf.hpp>
#include <fmt/core.h>

namespace bobbin::detail {

std::string json_string(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string json = "\"";
  for (const char* next = text.begin(); next != text.end();) {
    const char* const first = next;
    utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == utf::illegal || point == utf::incomplete) {
      point = 0xFFFD;
      next = first + 1;
    }
    if (point >= ' ' && point <= '~') {
      if (point == '"' || point == '\\') json += '\\';
      json += static_cast<char>(point);
      continue;
    }
    std::u16string units;
    utf::utf_traits<char16_t>::encode(point, std::back_inserter(units));
    for (const char16_t unit : units) json += fmt::format("\\u{:04x}", static_cast<unsigned>(unit));
  }
  return json += '"';
}

std::string json_strings(const std::vector<std::string>& texts) {
  std::string json;
  for (const std::string& text : texts) json += (json.empty() ? "" : ",") + json_string(text);
  return '[' + json + ']';
}

}  // namespace bobbin::detail
