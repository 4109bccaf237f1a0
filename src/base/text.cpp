#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <system_error>

namespace bobbin::detail {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) pieces.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::optional<std::uint64_t> parse_positive(std::string_view text) {
  const auto words = split(text, " \t\r\n");
  if (words.size() != 1) return std::nullopt;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(words[0].begin(), words[0].end(), value);
  if (error != std::errc() || end != words[0].end() || value == 0) return std::nullopt;
  return value;
}

}  // namespace bobbin::detail
