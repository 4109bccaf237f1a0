#include <memory>
#include <utility>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

struct Resource {
  std::shared_ptr<void> counted;
  bool is_in_exchange = false;
};

}  // namespace

void resource_pool(Trial& trial) {
  trial.allow(kTimesOut);
  const auto live_resources = std::make_shared<int>();
  const auto make = [&] {
    maybe_pause();
    if (one_in(8)) throw PlannedFailure();
    return Resource{.counted = live_resources};
  };
  const auto is_healthy = [](Resource&) {
    maybe_pause();
    return !one_in(8);
  };
  const auto soon = [] {
    return one_in(2) ? Duration(short_time().nanoseconds() + std::chrono::microseconds(1)) : Duration::forever();
  };
  {
    ResourcePool<Resource> pool({.max_size = 2, .max_idle = soon(), .max_lifetime = soon(), .make_timeout = soon()},
                                make, is_healthy);
    contend(trial, [&] {
      with_timeout(soon(), [&] {
        const auto resource = pool.acquire();
        trial.expect(!std::exchange(resource->is_in_exchange, true),
                     "no borrower gets what another has, or has left unfinished");
        this_thread::sleep_for(short_time());
        resource->is_in_exchange = false;
      });
    });
    trial.expect(pool.stats().waiters == 0, "a pool forgets those who have left");
  }
  trial.expect(live_resources.use_count() == 1, "a pool destroys all that it has made");
}

}  // namespace bobbin::soak
