#include "support/waiting.hpp"

#include <stop_token>
#include <thread>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/stop.hpp>

#include "park/wait_queue.hpp"

namespace bobbin::test {

bool eventually(const std::function<bool()>& holds) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

bool eventually_queued(const void* key, std::size_t count) {
  return eventually([&] {
    const detail::WaitQueue queue(key);
    std::size_t queued = 0;
    if (!queue.empty()) {
      for ([[maybe_unused]] const detail::WaitNode& node : queue.front()->waiters) ++queued;
    }
    return queued == count;
  });
}

void sleep_until_stopped() { this_thread::sleep_until(kNever); }

void while_stopped(const std::function<void()>& body) {
  std::stop_source source;
  source.request_stop();
  with_stop_token(source.get_token(), body);
}

}  // namespace bobbin::test
