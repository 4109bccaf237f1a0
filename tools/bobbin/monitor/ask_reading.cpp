#include "monitor/ask_reading.hpp"

#include "monitor/parse_reading.hpp"
#include "process/control_client.hpp"

namespace bobbin::tool {

detail::Reading ask_reading(pid_t process) { return parse_reading(process, ask(process, "reading")); }

detail::Observations ask_observations(pid_t process) {
  return parse_observations(process, ask(process, "observations"));
}

detail::ProfileData ask_profile(pid_t process, const std::string& holder) {
  return parse_profile(process, ask(process, "samples " + holder));
}

}  // namespace bobbin::tool
