#pragma once

#include <string_view>

namespace bobbin::fuzz {

/// Each fuzzer defines this. An exception that leaves it is a finding.
void check_input(std::string_view input);

/// Aborts, naming `promise`, unless it `holds`.
void expect(bool holds, const char* promise);

/// Whether `text` is UTF-8 without control characters, which a terminal only displays, on one line.
[[nodiscard]] bool is_plain_text(std::string_view text);

/// Removes what comes before the first `separator`, and the separator too, and returns the former.
std::string_view take_until(std::string_view& text, char separator);

}  // namespace bobbin::fuzz
