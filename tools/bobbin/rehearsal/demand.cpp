#include "rehearsal/demand.hpp"

#include <functional>
#include <queue>

namespace bobbin::tool {

Demand measure_demand(const Profile& profile, const Downstream& downstream) {
  using namespace std::chrono_literals;
  const std::vector<Request>& requests = profile.requests;
  Demand demand{.last_arrival = requests.back().arrival};
  std::priority_queue<Nanoseconds, std::vector<Nanoseconds>, std::greater<>> ends;
  std::chrono::duration<double> busy{};
  std::size_t second_begins = 0;
  bool are_whole_seconds = true;

  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto [arrival, service] = requests[index];
    const Nanoseconds end = downstream.call(arrival, service).end;
    while (!ends.empty() && ends.top() <= arrival) ends.pop();
    ends.push(end);
    while (requests[second_begins].arrival + 1s <= arrival) ++second_begins;

    demand.end = std::max(demand.end, end);
    demand.peak_in_progress = std::max(demand.peak_in_progress, ends.size());
    demand.busiest_second = std::max(demand.busiest_second, index + 1 - second_begins);
    demand.mean_service += service;
    busy += end - arrival;
    are_whole_seconds = are_whole_seconds && arrival % 1s == 0s;
  }

  demand.mean_service /= static_cast<double>(requests.size());
  demand.mean_in_progress = demand.end > 0s ? busy / demand.end : 0;
  demand.has_coarse_times = are_whole_seconds && demand.busiest_second > 1 && demand.last_arrival > 0s;
  return demand;
}

}  // namespace bobbin::tool
