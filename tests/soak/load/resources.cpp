#include <memory>
#include <utility>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

struct Line {
  std::shared_ptr<void> presence;
  bool is_in_exchange = false;
};

}  // namespace

void resource_pool(Trial& trial) {
  trial.allow(kTimesOut);
  const auto lines = std::make_shared<int>();
  const auto make = [&] {
    dawdle();
    if (one_in(8)) throw PlannedFailure();
    return Line{.presence = lines};
  };
  const auto is_healthy = [](Line&) {
    dawdle();
    return !one_in(8);
  };
  const auto soon = [] {
    return one_in(2) ? Duration(moment().nanoseconds() + std::chrono::microseconds(1)) : Duration::forever();
  };
  {
    ResourcePool<Line> pool({.max_size = 2, .max_idle = soon(), .max_lifetime = soon(), .make_timeout = soon()}, make,
                            is_healthy);
    contend(trial, [&] {
      with_timeout(soon(), [&] {
        const auto line = pool.acquire();
        trial.expect(!std::exchange(line->is_in_exchange, true),
                     "no borrower gets what another has, or has left unfinished");
        this_thread::sleep_for(moment());
        line->is_in_exchange = false;
      });
    });
    trial.expect(pool.stats().waiters == 0, "a pool forgets those who have left");
  }
  trial.expect(lines.use_count() == 1, "a pool destroys all that it has made");
}

}  // namespace bobbin::soak
