// What the control socket can be asked. A handler takes what follows its verb, and returns the reply. It runs on the
// control thread while other clients wait, so it never waits for the program: whatever takes time is started by one
// request and collected by another.

#include "diag/control/requests.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>

#include <fmt/format.h>

#include <bobbin/base/version.hpp>

#include "base/clock.hpp"
#include "base/system_files.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "diag/control/control_address.hpp"
#include "diag/dump/dump_formats.hpp"
#include "diag/events/recording.hpp"
#include "diag/json_string.hpp"
#include "diag/monitor/inventory.hpp"
#include "diag/monitor/take_reading.hpp"
#include "diag/profile/profile_leases.hpp"
#include "task/destructor_costs.hpp"
#include "trace/event_demand.hpp"
#include "trace/observation.hpp"

namespace bobbin::detail {
namespace {

// The version, and the numbers of executors, carriers, stuck carriers, virtual threads and platform threads.
std::string answer_summary(std::string_view /*arguments*/) {
  SchedulerStats total;
  for (const SchedulerReport& scheduler : list_schedulers()) {
    total.carriers += scheduler.stats.carriers;
    total.stuck_carriers += scheduler.stats.stuck_carriers;
    total.threads += scheduler.stats.threads;
  }
  return fmt::format("{} {} {} {} {} {}", BOBBIN_VERSION_STRING, list_executors().size(), total.carriers,
                     total.stuck_carriers, total.threads, list_folder("/proc/self/task").size());
}

std::string answer_dump(std::string_view format) {
  if (format == "text") return dump_as_text(take_snapshot());
  if (format == "json") return dump_as_json(take_snapshot());
  throw std::invalid_argument("a dump is text or json, not " + in_quotes(format));
}

template <class T>
std::string fields_as_json(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return json_string(value);
  } else if constexpr (requires { value.begin(); }) {
    return json_array(value, fields_as_json<typename T::value_type>);
  } else {
    std::string json;
    T::fields(value, [&](const char* key, const auto& field) {
      json += fmt::format(R"({}"{}":{})", json.empty() ? "" : ",", key, fields_as_json(field));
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

// "HOLDER [EVENTS] [>NANOSECONDS]" leases the default events and those named, with that threshold for waits. HOLDER is
// a number of the client's choice.
std::string answer_lease(std::string_view arguments) {
  const std::string_view holder = arguments.substr(0, arguments.find(' '));
  const std::string_view rest = arguments.substr(holder.size());
  const std::string_view events = rest.substr(0, rest.find('>'));
  const std::optional<Duration> threshold =
      events.size() < rest.size() ? std::optional(wait_threshold(rest.substr(events.size() + 1))) : std::nullopt;
  lease_events(lease_holder(holder), parse_events("the lease", events), real_now() + kLeaseDuration, threshold);
  return {};
}

// "HOLDER KIND" starts a profile, or renews its lease.
std::string answer_profile(std::string_view arguments) {
  const std::vector<std::string_view> words = split(arguments, " ");
  const std::optional<ProfileKind> kind = words.size() == 2 ? find_profile_kind(words[1]) : std::nullopt;
  if (!kind) throw std::invalid_argument("a profile takes a holder and a kind, not " + in_quotes(arguments));
  lease_profile(lease_holder(words[0]), *kind, real_now() + kLeaseDuration);
  return {};
}

// "HOLDER" ends that profile, and returns its ProfileData.
std::string answer_samples(std::string_view arguments) {
  const std::optional<ProfileData> data = finish_profile(lease_holder(arguments));
  if (!data) throw std::invalid_argument("no profile is being taken for that holder, whose lease may have run out");
  return fields_as_json(*data);
}

// "HOLDER" ends its leases of both kinds.
std::string answer_release(std::string_view arguments) {
  drop_profile(lease_holder(arguments));
  lease_events(lease_holder(arguments), 0, kNever);
  return {};
}

// The numbers of events held and overwritten, on a line, and then the recording.
std::string answer_recording(std::string_view /*arguments*/) {
  const LiveRecording recording = take_recording(~EventSet{0}, MissingStacks::kRead);
  return fmt::format("{} {}\n", recording.events.size(), recording.overwritten) + as_trace_json(recording);
}

std::string answer_reading(std::string_view /*arguments*/) { return fields_as_json(take_reading()); }

std::string answer_observe(std::string_view /*arguments*/) {
  begin_observation();
  begin_measuring_destructors();
  return {};
}

std::string answer_observations(std::string_view /*arguments*/) { return fields_as_json(take_observations()); }

struct RequestHandler {
  std::string_view verb;
  std::string (*answer)(std::string_view arguments);
};

constexpr RequestHandler kRequestHandlers[]{
    {"summary", answer_summary},     {"dump", answer_dump},
    {"lease", answer_lease},         {"release", answer_release},
    {"recording", answer_recording}, {"reading", answer_reading},
    {"observe", answer_observe},     {"observations", answer_observations},
    {"profile", answer_profile},     {"samples", answer_samples},
};

}  // namespace

std::string answer_request(std::string_view request) {
  const std::string_view verb = request.substr(0, request.find(' '));
  const auto* handler = std::ranges::find(kRequestHandlers, verb, &RequestHandler::verb);
  if (handler == std::end(kRequestHandlers)) {
    throw std::invalid_argument(fmt::format("bobbin {} knows no request {}", BOBBIN_VERSION_STRING, in_quotes(verb)));
  }
  return handler->answer(request.substr(std::min(verb.size() + 1, request.size())));
}

}  // namespace bobbin::detail
