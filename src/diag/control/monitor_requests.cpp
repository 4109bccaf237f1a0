#include "diag/control/monitor_requests.hpp"

#include <stdexcept>
#include <type_traits>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "diag/events/recording.hpp"
#include "diag/json_string.hpp"
#include "diag/monitor/take_reading.hpp"
#include "diag/profile/profile_leases.hpp"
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

Duration wait_threshold(std::string_view word) {
  const std::optional<std::uint64_t> nanoseconds = word == "0" ? 0 : parse_positive(word);
  if (!nanoseconds || *nanoseconds >= INT64_MAX) {
    throw std::invalid_argument("a threshold is a number of nanoseconds, not " + in_quotes(word));
  }
  return std::chrono::nanoseconds(*nanoseconds);
}

}  // namespace

std::string answer_lease(std::string_view arguments) {
  const std::string_view holder = arguments.substr(0, arguments.find(' '));
  const std::string_view rest = arguments.substr(holder.size());
  const std::string_view events = rest.substr(0, rest.find('>'));
  const std::optional<Duration> threshold =
      events.size() < rest.size() ? std::optional(wait_threshold(rest.substr(events.size() + 1))) : std::nullopt;
  lease_events(lease_holder(holder), parse_events("the lease", events), real_now() + kEventLease, threshold);
  return {};
}

std::string answer_profile(std::string_view arguments) {
  const std::vector<std::string_view> words = split(arguments, " ");
  const std::optional<ProfileKind> kind = words.size() == 2 ? find_profile_kind(words[1]) : std::nullopt;
  if (!kind) throw std::invalid_argument("a profile takes a holder and a kind, not " + in_quotes(arguments));
  lease_profile(lease_holder(words[0]), *kind, real_now() + kEventLease);
  return {};
}

std::string answer_samples(std::string_view arguments) {
  const std::optional<ProfileData> data = finish_profile(lease_holder(arguments));
  if (!data) throw std::invalid_argument("no profile is being taken for that holder, whose lease may have run out");
  return reading_as_json(*data);
}

std::string answer_release(std::string_view arguments) {
  drop_profile(lease_holder(arguments));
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
