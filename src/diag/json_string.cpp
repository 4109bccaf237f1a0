#include "diag/json_string.hpp"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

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
    } else if (point > 0xFFFF) {
      json.append(first, next);  // none is a control, and Perfetto takes an escaped pair of surrogates for an error
    } else {
      json += fmt::format("\\u{:04x}", point);
    }
  }
  return json += '"';
}

}  // namespace bobbin::detail
