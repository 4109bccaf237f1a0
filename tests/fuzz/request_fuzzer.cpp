// The input is what a client sends to the control socket.

#include <unistd.h>

#include <stdexcept>
#include <string>

#include "base/system_files.hpp"
#include "diag/control/control_address.hpp"
#include "diag/control/control_connection.hpp"
#include "diag/control/requests.hpp"
#include "diag/dump/dump_formats.hpp"
#include "diag/events/recording.hpp"
#include "diag/monitor/inventory.hpp"
#include "diag/monitor/take_reading.hpp"
#include "diag/profile/profile_leases.hpp"
#include "fuzz/socket_pair.hpp"
#include "task/destructor_costs.hpp"
#include "trace/event_demand.hpp"
#include "trace/observation.hpp"

// Stubs for the runtime, as in an empty process. Only the lease functions receive any part of a request.
namespace bobbin::detail {

std::vector<ExecutorReport> list_executors() { return {}; }
std::vector<SchedulerReport> list_schedulers() { return {}; }
Snapshot take_snapshot() { return {}; }
std::string dump_as_text(const Snapshot& /*snapshot*/) { return {}; }
std::string dump_as_json(const Snapshot& /*snapshot*/) { return {}; }
LiveRecording take_recording(EventSet /*kinds*/, MissingStacks /*stacks*/) { return {}; }
std::string as_trace_json(const LiveRecording& /*recording*/) { return {}; }
Reading take_reading() { return {}; }
void begin_observation() {}
void begin_measuring_destructors() {}
Observations take_observations() { return {}; }

void lease_events(std::uint64_t holder, EventSet kinds, Deadline /*expiry*/, std::optional<Duration> threshold) {
  fuzz::expect(holder >= 1 && holder <= UINT32_MAX, "a holder is from 1 to 2^32-1");
  fuzz::expect(kinds >> kEventKinds == 0, "a lease is of events that exist");
  fuzz::expect(threshold != Duration::forever(), "a threshold is finite");
}

void lease_profile(std::uint64_t holder, ProfileKind kind, Deadline /*expiry*/) {
  fuzz::expect(holder >= 1 && holder <= UINT32_MAX, "a holder is from 1 to 2^32-1");
  fuzz::expect(kind <= ProfileKind::kLocks, "a profile is of a kind that exists");
}

void drop_profile(std::uint64_t /*holder*/) noexcept {}

std::optional<ProfileData> finish_profile(std::uint64_t holder) {
  return holder % 2 == 0 ? std::optional(ProfileData{.stacks = {{}}, .rows = {{}}}) : std::nullopt;
}

}  // namespace bobbin::detail

namespace bobbin::fuzz {
namespace {

// A connection would turn any exception into a reply, and so hide those of the wrong type.
std::string answer_or_refuse(std::string_view request) {
  try {
    return detail::answer_request(request);
  } catch (const std::exception& error) {
    expect(dynamic_cast<const std::invalid_argument*>(&error) != nullptr, "a refusal is a std::invalid_argument");
    throw;
  }
}

/// The reply to `input`, which arrives in two pieces.
std::string reply_to(std::string_view input, std::size_t cut) {
  auto [client, server] = make_socket_pair();
  detail::ControlConnection connection(std::move(server), {.request_time = std::chrono::hours(1)});
  const detail::Responder respond = [&](std::string_view request) {
    expect(request == input.substr(0, input.find('\n')), "the request is the first line");
    return answer_or_refuse(request);
  };
  for (const std::string_view piece : {input.substr(0, cut), input.substr(cut)}) {
    detail::write_all(client.get(), piece, "cannot send");
    if (!connection.advance(respond)) break;
  }
  std::string reply(16 * detail::kLongestRequest, '\0');
  reply.resize(std::max<ssize_t>(read(client.get(), reply.data(), reply.size()), 0));
  return reply;
}

}  // namespace

void check_input(std::string_view input) {
  const std::string reply = reply_to(input, input.size() / 2);
  const bool is_unfinished = input.size() < detail::kLongestRequest && input.find('\n') == std::string_view::npos;
  expect(reply.empty() == is_unfinished, "a whole line gets a reply, and so does one that is too long");
  if (is_unfinished) return;

  std::string_view body = reply;
  const std::string_view status = take_until(body, ' ');
  const std::string_view length = take_until(body, '\n');
  expect(length == std::to_string(body.size()), "a reply gives its length");
  if (status == detail::kReplyOk) {
    expect(input.find('\n') < detail::kLongestRequest, "a request past the limit is refused");
  } else {
    expect(status == detail::kReplyError && !body.empty() && is_plain_text(body), "a refusal is plain text");
  }
}

}  // namespace bobbin::fuzz
