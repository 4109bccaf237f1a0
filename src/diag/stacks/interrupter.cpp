#include "diag/stacks/interrupter.hpp"

#include <algorithm>

#include "base/system_call.hpp"

namespace bobbin::detail {
namespace {

constinit Lock interrupter_lock;

}  // namespace

Interrupter::Interrupter(const std::vector<pid_t>& threads)
    : only_one_(interrupter_lock), requests_(requests_for(threads)) {
  for (const pid_t thread : threads) timers_.start(thread, std::chrono::microseconds(100), {});
}

std::vector<Interrupter::Request> Interrupter::requests_for(const std::vector<pid_t>& threads) {
  std::vector<Request> requests(threads.size());
  for (std::size_t i = 0; i < threads.size(); ++i) requests[i].thread = threads[i];
  return requests;
}

void Interrupter::on_sample(const Registers& registers, unsigned /*expiries*/) noexcept {
  const auto request = std::ranges::find(requests_, system_call(SYS_gettid), &Request::thread);
  if (request == requests_.end() || request->is_answered.load()) return;
  request->stack.copy(registers);
  request->is_answered.store(true, std::memory_order_release);
}

std::optional<StackImage> Interrupter::answer_of(std::size_t index) const {
  const Request& request = requests_[index];
  return request.is_answered.load(std::memory_order_acquire) ? std::optional(request.stack.image()) : std::nullopt;
}

}  // namespace bobbin::detail
