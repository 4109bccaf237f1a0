// The input is a name that a program chose, for a thread or a function, on its way to a terminal or into JSON.

#include <string>

#include "base/terminal.hpp"
#include "diag/json_string.hpp"
#include "diag/stacks/function_name.hpp"
#include "fuzz/fuzzer.hpp"
#include "printable.hpp"

namespace bobbin::fuzz {
namespace {

/// Whether the first quote that no backslash escapes, after the opening one, is the end of `text`.
bool is_one_string(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return text.starts_with('"') && at + 1 == text.size();
}

}  // namespace

void check_input(std::string_view input) {
  for (const std::string& text : {detail::in_quotes(input), detail::json_string(input)}) {
    expect(is_plain_text(text) && is_one_string(text), "a quoted name is one string of plain text");
    expect(text.size() >= input.size() + 2, "quoting drops nothing");
  }
  const std::string shown = tool::printable(input);
  expect(is_plain_text(shown), "a printable name is plain text");
  expect(tool::printable(shown) == shown, "a second pass changes nothing");
  expect(detail::shorten_function_name(input).size() <= input.size(), "a shortened name is no longer");
}

}  // namespace bobbin::fuzz
