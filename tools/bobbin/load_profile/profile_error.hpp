#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bobbin::tool {

/// What is wrong with a profile, and where.
struct ProfileError : std::runtime_error {
  ProfileError(std::size_t at_line, const std::string& cause) : std::runtime_error(cause), line(at_line) {}

  std::size_t line;  ///< From 1, or 0 for the file as a whole.
};

/// What is wrong with one cell, as the end of a sentence about it: "is not a number".
struct BadCell : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The start of `text`, in quotes, for a message.
[[nodiscard]] inline std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  text = text.substr(0, text.find('\0'));  // what() would end there.
  return '\'' + std::string(text.substr(0, kLongest)) + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace bobbin::tool
