#include "load_profile/end_times.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "load_profile/profile_error.hpp"

namespace bobbin::tool {

using namespace std::chrono_literals;

void subtract_starts(std::vector<Request>& requests) {
  for (Request& request : requests) {
    if (request.service < request.arrival || request.service - kLongestService > request.arrival) {
      throw ProfileError(0, "a request ends before it starts, or more than 24 hours after; is --decimal-mark needed?");
    }
    request.service -= request.arrival;
  }
}

void subtract_durations(std::vector<Request>& requests) {
  for (Request& request : requests) request.arrival -= request.service;
}

bool spread_whole_seconds(std::vector<Request>& requests) {
  if (!are_whole_seconds(requests)) return false;
  struct Second {
    std::int64_t requests = 0;
    std::int64_t placed = 0;
  };
  std::map<Nanoseconds, Second> seconds;
  for (const Request& request : requests) ++seconds[request.arrival].requests;
  for (Request& request : requests) {
    Second& second = seconds[request.arrival];
    // Only differences count, so going back a second changes nothing, and the largest time cannot overflow.
    request.arrival += Nanoseconds(1s) * second.placed++ / second.requests - 1s;
  }
  return seconds.size() < requests.size();
}

bool are_whole_seconds(const std::vector<Request>& requests) {
  return std::ranges::all_of(requests, [](const Request& request) { return request.arrival % 1s == 0s; });
}

}  // namespace bobbin::tool
