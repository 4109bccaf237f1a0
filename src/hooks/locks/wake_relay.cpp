#include "hooks/locks/wake_relay.hpp"

#include <array>
#include <atomic>
#include <exception>

#include "base/errno_keeper.hpp"
#include "base/helper_thread.hpp"
#include "base/system_call.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {
namespace {

constinit std::atomic<bool> relay_runs{false};
constinit std::array<std::atomic<const void*>, 64> words_to_wake{};

Deadline wake_listed_words() noexcept {
  for (std::atomic<const void*>& slot : words_to_wake) {
    if (slot.load() != nullptr) wake_all(slot.exchange(nullptr));
  }
  return kNever;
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
    add_helper_duty(wake_listed_words);
    wake_helper();  // for a handler that has run meanwhile
  } catch (const std::exception&) {
    relay_runs.store(false);
  }
}

void relay_wake(const void* word) noexcept {
  while (!try_list(word) && relay_runs.load()) {
    if (is_helper_thread()) static_cast<void>(wake_listed_words());  // it takes signals only while it holds no lock
    system_call(SYS_sched_yield);
  }
  wake_helper();
}

}  // namespace bobbin::detail
