#include "diag/stacks/function_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace bobbin::detail {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr std::string_view kOperatorSigns = "<>=!+-*/%^&|~[],";

bool take_prefix(std::string_view& text, std::string_view prefix) noexcept {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// `text` starts with an opening bracket. Inside round ones, angles may be comparisons.
void skip_brackets(std::string_view& text) noexcept {
  int round = 0;
  int others = 0;
  do {
    const char next = text.front();
    if (next == '(' || next == ')') round += next == '(' ? 1 : -1;
    if (round == 0 && (next == '<' || next == '[')) ++others;
    if (round == 0 && (next == '>' || next == ']')) --others;
    text.remove_prefix(1);
  } while (!text.empty() && (round > 0 || others > 0));
}

// What follows the keyword: its signs, or the space before a word.
std::string_view take_operator(std::string_view& text) noexcept {
  std::size_t length = std::min(text.find_first_not_of(kOperatorSigns), text.size());
  if (text.starts_with("()")) length = 2;
  if (text.starts_with(' ')) length = 1;
  const std::string_view signs = text.substr(0, length);
  text.remove_prefix(length);
  return signs;
}

}  // namespace

std::string shorten_function_name(std::string_view name) {
  std::string kept;
  while (!name.empty()) {
    const bool starts_word = kept.empty() || kept.back() == ':';
    if (take_prefix(name, "(anonymous namespace)::") || take_prefix(name, " const") || take_prefix(name, " volatile") ||
        take_prefix(name, " &&") || take_prefix(name, " &")) {
      continue;
    }
    if (starts_word && take_prefix(name, kOperator)) {
      kept.append(kOperator).append(take_operator(name));
    } else if (name.front() == '(' || name.front() == '<' || name.front() == '[') {
      skip_brackets(name);
    } else if (take_prefix(name, " ")) {
      if (!name.starts_with('<') && !name.starts_with('[')) kept.clear();  // that was the return type
    } else {
      kept += name.front();
      name.remove_prefix(1);
    }
  }
  return kept;
}

std::string function_name_of_symbol(std::string_view symbol) {
  // A version follows an @, and the compiler's note on a clone follows a dot.
  std::string plain(symbol.substr(0, symbol.find_first_of("@.", 1)));
  if (!plain.starts_with("_Z")) return plain;
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return demangled != nullptr ? shorten_function_name(demangled.get()) : plain;
}

}  // namespace bobbin::detail
