#pragma once

#include <string_view>

#include "base/text.hpp"

// The few rules of RFC 9110 that are needed outside the parser.

namespace bobbin::detail {

constexpr bool is_alphanumeric(char byte) noexcept {
  const char lower = to_lower_ascii(byte);
  return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9');
}

constexpr bool is_token_character(char byte) noexcept {
  return is_alphanumeric(byte) || std::string_view("-_!#$%&'*+.^`|~").find(byte) != std::string_view::npos;
}

constexpr bool is_value_character(char byte) noexcept {
  const auto code = static_cast<unsigned char>(byte);
  return code == '\t' || (code >= ' ' && code != 0x7F);
}

}  // namespace bobbin::detail
