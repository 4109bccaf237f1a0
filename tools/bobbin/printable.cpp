#include "printable.hpp"

#include <cstddef>

#include "base/terminal.hpp"

namespace bobbin::tool {

std::string printable(std::string_view text) {
  const std::string escaped = detail::in_quotes(text);
  std::string plain;
  for (std::size_t at = 1; at + 1 < escaped.size(); ++at) {
    if (escaped[at] == '\\' && (escaped[at + 1] == '"' || escaped[at + 1] == '\\')) ++at;
    plain += escaped[at];
  }
  return plain;
}

}  // namespace bobbin::tool
