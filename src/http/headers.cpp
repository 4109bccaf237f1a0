#include <algorithm>
#include <stdexcept>
#include <utility>

#include <bobbin/http/headers.hpp>

#include "base/terminal.hpp"
#include "http/syntax.hpp"

namespace bobbin::http {

using detail::equal_in_any_case;

constexpr std::size_t kUsualFields = 12;

Headers::Headers(std::initializer_list<Field> fields) {
  for (const Field& field : fields) add(field.name, field.value);
}

std::optional<std::string_view> Headers::find(std::string_view name) const noexcept {
  for (const Field& field : fields_) {
    if (equal_in_any_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

std::vector<std::string_view> Headers::find_all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const Field& field : fields_) {
    if (equal_in_any_case(field.name, name)) values.emplace_back(field.value);
  }
  return values;
}

// The message leaves the value out, since it may be a secret.
void Headers::add(std::string name, std::string value) {
  if (name.empty() || !std::ranges::all_of(name, detail::is_token_character)) {
    throw std::invalid_argument(detail::in_quotes(name) + " cannot be the name of a header field");
  }
  if (!std::ranges::all_of(value, detail::is_value_character)) {
    throw std::invalid_argument("the value of the header field " + name + " holds a line break or a control character");
  }
  if (fields_.empty()) fields_.reserve(kUsualFields);
  fields_.push_back({std::move(name), std::move(value)});
}

void Headers::erase(const std::string& name) {
  std::erase_if(fields_, [name](const Field& field) { return equal_in_any_case(field.name, name); });
}

}  // namespace bobbin::http
