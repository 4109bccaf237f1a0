#include "vthread/scheduler/watchdog_waker.hpp"

#include <sys/eventfd.h>

#include "base/owned_descriptor.hpp"
#include "base/singleton.hpp"

namespace bobbin::detail {
namespace {

struct Waker {
  OwnedDescriptor event{system_call(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd"};
  long process = system_call(SYS_getpid);
};

Waker& waker() {
  static constinit Singleton<Waker> only;
  return only.get([] { return new Waker; });
}

}  // namespace

int watchdog_descriptor() { return waker().event.get(); }

// The child of a vfork() may get here from a file call. It must not write, since it may have reused the descriptor.
void interrupt_watchdog() noexcept {
  if (system_call(SYS_getpid) != waker().process) return;
  const WatchdogSleep before = watchdog_sleep.exchange(WatchdogSleep::kWoken);
  const std::uint64_t one = 1;
  if (before != WatchdogSleep::kWoken && before != WatchdogSleep::kAwake) {
    system_call(SYS_write, waker().event.get(), &one, sizeof one);
  }
}

}  // namespace bobbin::detail
