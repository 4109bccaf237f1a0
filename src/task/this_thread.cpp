#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/platform_thread.hpp"
#include "task/pin.hpp"
#include "task/thread_context.hpp"

namespace bobbin {

PinGuard::PinGuard() noexcept { detail::pin(detail::current_context(), "a PinGuard"); }

PinGuard::~PinGuard() { detail::unpin(detail::current_context()); }

namespace this_thread {

bool is_virtual() noexcept { return detail::current_context().is_virtual; }

std::uint64_t id() noexcept { return detail::current_context().id; }

std::string name() {
  const detail::ThreadContext& context = detail::current_context();
  if (context.name != nullptr) return *context.name;
  return context.is_virtual ? std::string() : detail::kernel_thread_name();
}

bool stop_requested() noexcept { return detail::current_context().stop_requested(); }

void throw_if_stop_requested() {
  if (stop_requested()) detail::throw_cancelled();
}

Deadline deadline() noexcept {
  const detail::StopState* state = detail::current_context().stop;
  return state != nullptr ? state->deadline() : kNever;
}

std::stop_token stop_token() {
  detail::StopState* state = detail::current_context().stop;
  return state != nullptr ? state->token() : std::stop_token();
}

}  // namespace this_thread
}  // namespace bobbin
