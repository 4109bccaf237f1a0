// Prints why a virtual thread that waits for the allocator's lock is reported.

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <bobbin/sync/latch.hpp>
#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "../library/library.hpp"

int main() {
  bobbin::Latch reported(1);
  const bobbin::EventSubscription observer([&](const bobbin::Event& event) {
    std::puts(event.reason.c_str());
    reported.count_down();
  });
  std::unique_lock held(allocator_lock);
  const auto thread = bobbin::start_virtual_thread([] {
    void* volatile block = std::malloc(kSizeThatLocks);
    std::free(block);
  });
  reported.wait();
  held.unlock();
}
