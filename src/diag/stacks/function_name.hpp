#pragma once

#include <string>
#include <string_view>

namespace bobbin::detail {

/// A demangled name without its return type, template arguments and parameters, which can run to pages:
/// `int shop::Cart<int>::add(Item) const` becomes `shop::Cart::add`.
[[nodiscard]] std::string shorten_function_name(std::string_view name);

/// The same for a symbol, mangled or not.
[[nodiscard]] std::string function_name_of_symbol(std::string_view symbol);

}  // namespace bobbin::detail
