#include "hooks/wake_relay.hpp"

#include <array>
#include <atomic>
#include <exception>

#include "base/futex.hpp"
#include "base/own_errno.hpp"
#include "base/platform_thread.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {
namespace {

constinit std::atomic<bool> relay_runs{false};
constinit std::atomic<std::uint32_t> relay_requests{0};
constinit std::array<std::atomic<const void*>, 64> words_to_wake{};

// A handler on this thread would wait for it, and as a helper thread it runs none.
[[noreturn]] void run_relay() noexcept {
  for (;;) {
    const std::uint32_t seen = relay_requests.load();
    for (std::atomic<const void*>& slot : words_to_wake) {
      if (const void* word = slot.exchange(nullptr)) wake_all(word);
    }
    futex_wait(relay_requests, seen);
  }
}

bool try_list(const void* word) noexcept {
  for (std::atomic<const void*>& slot : words_to_wake) {
    const void* listed = nullptr;
    if (slot.compare_exchange_strong(listed, word) || listed == word) return true;
  }
  return false;
}

}  // namespace

void start_wake_relay() noexcept {
  if (relay_runs.load() || relay_runs.exchange(true)) return;
  const ErrnoKeeper keeper;
  try {
    start_helper_thread("bobbin-relay", run_relay);
  } catch (const std::exception&) {
    relay_runs.store(false);
  }
}

void relay_wake(const void* word) noexcept {
  while (!try_list(word) && relay_runs.load()) system_call(SYS_sched_yield);
  ++relay_requests;
  futex_wake(relay_requests);
}

}  // namespace bobbin::detail
