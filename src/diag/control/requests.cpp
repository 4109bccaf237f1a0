// What the control socket can be asked. A handler runs on the control thread while other clients wait, so it never
// waits for the program: whatever takes time is started by one request and collected by another.

#include "diag/control/requests.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/version.hpp>

#include "base/system_files.hpp"
#include "base/terminal.hpp"
#include "diag/control/monitor_requests.hpp"
#include "diag/dump/dump_formats.hpp"
#include "diag/monitor/inventory.hpp"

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
