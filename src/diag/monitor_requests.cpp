#include "diag/monitor_requests.hpp"

#include <stdexcept>
#include <type_traits>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "diag/json_string.hpp"
#include "diag/recording.hpp"
#include "diag/take_reading.hpp"
#include "task/destructor_costs.hpp"
#include "trace/event_demand.hpp"
#include "trace/observation.hpp"

namespace bobbin::detail {
namespace {

template <class T>
std::string reading_as_json(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return json_string(value);
  } else if constexpr (requires { value.begin(); }) {
    return json_array(value, reading_as_json<typename T::value_type>);
  } else {
    std::string json;
    T::fields(value, [&](const char* key, const auto& field) {
      json += fmt::format(R"({}"{}":{})", json.empty() ? "" : ",", key, reading_as_json(field));
    });
    return '{' + json + '}';
  }
}

std::uint64_t lease_holder(std::string_view word) {
  const std::optional<std::uint64_t> holder = parse_positive(word);
  if (!holder || *holder > UINT32_MAX) {
    throw std::invalid_argument("the holder of a lease is a number from 1 to 2^32-1, not " + in_quotes(word));
  }
  return *holder;
}

}  // namespace

std::string answer_lease(std::string_view arguments) {
  const std::string_view holder = arguments.substr(0, arguments.find(' '));
  lease_events(lease_holder(holder), parse_events("the lease", arguments.substr(holder.size())),
               real_now() + kEventLease);
  return {};
}

std::string answer_release(std::string_view arguments) {
  lease_events(lease_holder(arguments), 0, kNever);
  return {};
}

std::string answer_recording(std::string_view /*arguments*/) {
  const LiveRecording recording = take_recording(~EventSet{0}, MissingStacks::kRead);
  return fmt::format("{} {}\n", recording.events.size(), recording.overwritten) + as_trace_json(recording);
}

std::string answer_reading(std::string_view /*arguments*/) { return reading_as_json(take_reading()); }

std::string answer_observe(std::string_view /*arguments*/) {
  begin_observation();
  begin_measuring_destructors();
  return {};
}

std::string answer_observations(std::string_view /*arguments*/) { return reading_as_json(take_observations()); }

}  // namespace bobbin::detail
