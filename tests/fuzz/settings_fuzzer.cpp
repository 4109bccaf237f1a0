// The input is the value of every BOBBIN_ variable in turn.

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/settings.hpp"
#include "fuzz/fuzzer.hpp"
#include "trace/event_kinds.hpp"

namespace bobbin::fuzz {
namespace {

/// Runs `check` with nothing in the environment but `variable`. setenv() would keep every value for ever.
void with_variable(const std::string& variable, const std::string& value, auto check) {
  std::string entry = variable + '=' + value;
  std::array<char*, 2> only{entry.data(), nullptr};
  char** const usual = std::exchange(environ, only.data());
  try {
    check();
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    expect(message.starts_with(variable) && is_plain_text(message), "a refusal names the variable, in plain text");
    expect(!value.empty(), "an empty variable counts as unset");
  }
  environ = usual;
}

}  // namespace

void check_input(std::string_view input) {
  const std::string value(take_until(input, '\0'));
  const std::uint64_t number = std::strtoull(value.c_str(), nullptr, 10);
  with_variable("BOBBIN_CARRIERS", value, [&] {
    const auto carriers = detail::carriers_setting();
    expect(carriers != 0U && carriers.value_or(0) == number, "the carriers are the number given, which is above zero");
  });
  with_variable("BOBBIN_PINNED_THRESHOLD_MS", value, [&] {
    const auto threshold = detail::pinned_threshold_setting();
    expect(!threshold || std::chrono::nanoseconds(*threshold).count() > 0, "a threshold fits a count of nanoseconds");
  });
  with_variable("BOBBIN_STACK_GUARD", value,
                [] { expect(detail::stack_guard_setting() <= detail::StackGuard::kOff, "the guard is a known one"); });
  with_variable("BOBBIN_TRACE_PINNED", value, [] {
    expect(detail::trace_pinned_setting() <= detail::TracePinned::kFull, "the trace is a known one");
  });
  with_variable("BOBBIN_CONTROL", value,
                [] { expect(detail::control_setting() <= detail::ControlSocket::kOff, "the choice is a known one"); });
  with_variable("BOBBIN_CONTROL_DIR", value,
                [] { expect(detail::control_dir_setting().starts_with('/'), "the folder is absolute"); });
  with_variable("BOBBIN_RECORD", value, [&] { expect(detail::record_setting() == value, "a file is taken as it is"); });
  with_variable("BOBBIN_RECORD_EVENTS", value, [] {
    const detail::EventSet events = detail::parse_events("BOBBIN_RECORD_EVENTS", detail::record_events_setting());
    expect((events & detail::kDefaultEvents) == detail::kDefaultEvents && events >> detail::kEventKinds == 0,
           "the events are the default ones and others that exist");
  });
}

}  // namespace bobbin::fuzz
