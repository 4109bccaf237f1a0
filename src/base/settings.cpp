#include "base/settings.hpp"

#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/terminal.hpp"
#include "base/text.hpp"

namespace bobbin::detail {
namespace {

std::string raw_value_of(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

std::string value_of(const char* variable) { return boost::to_lower_copy(boost::trim_copy(raw_value_of(variable))); }

// `names` is in the order of the enumerators, and the first is the default.
template <class Choice>
Choice choice_of(const char* variable, std::initializer_list<std::string_view> names) {
  const std::string value = value_of(variable);
  if (value.empty()) return Choice{};
  const auto* found = std::ranges::find(names, value);
  if (found == names.end()) {
    throw std::invalid_argument(fmt::format("{} is {}, but must be one of: {}", variable, in_quotes(value),
                                            fmt::join(names.begin(), names.end(), ", ")));
  }
  return static_cast<Choice>(found - names.begin());
}

std::optional<std::uint64_t> number_of(const char* variable) {
  const std::string value = value_of(variable);
  if (value.empty()) return std::nullopt;
  if (const auto number = parse_positive(value)) return number;
  throw std::invalid_argument(fmt::format("{} is {}, but must be a number above 0", variable, in_quotes(value)));
}

}  // namespace

std::optional<std::size_t> carriers_setting() { return number_of("BOBBIN_CARRIERS"); }

ContextSetting context_setting() {
  return choice_of<ContextSetting>("BOBBIN_CONTEXT", {"auto", "switched", "pthread"});
}

StackGuard stack_guard_setting() { return choice_of<StackGuard>("BOBBIN_STACK_GUARD", {"auto", "mprotect", "off"}); }

TracePinned trace_pinned_setting() { return choice_of<TracePinned>("BOBBIN_TRACE_PINNED", {"off", "short", "full"}); }

ControlSocket control_setting() { return choice_of<ControlSocket>("BOBBIN_CONTROL", {"auto", "on", "off"}); }

std::string control_dir_setting() {
  std::string value = raw_value_of("BOBBIN_CONTROL_DIR");
  if (value.empty()) return "/tmp";
  if (value.front() == '/') return value;
  throw std::invalid_argument(fmt::format("BOBBIN_CONTROL_DIR is {}, but must be an absolute path", in_quotes(value)));
}

std::string record_setting() { return raw_value_of("BOBBIN_RECORD"); }

std::string record_events_setting() { return value_of("BOBBIN_RECORD_EVENTS"); }

std::optional<std::chrono::milliseconds> pinned_threshold_setting() {
  const std::optional<std::uint64_t> number = number_of("BOBBIN_PINNED_THRESHOLD_MS");
  if (!number) return std::nullopt;
  return std::chrono::milliseconds(std::min<std::uint64_t>(*number, UINT32_MAX));
}

}  // namespace bobbin::detail
