#include <memory>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/task/detail/work.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "base/failure.hpp"
#include "base/never_destroyed.hpp"
#include "base/terminal.hpp"
#include "task/report_event.hpp"

namespace bobbin {
namespace {

using SharedHandler = std::shared_ptr<const std::function<void(std::exception_ptr)>>;

constinit detail::Lock handler_lock;
constinit detail::NeverDestroyed<SharedHandler> installed_handler BOBBIN_GUARDED_BY(handler_lock);

SharedHandler current_handler() noexcept {
  const detail::LockGuard guard(handler_lock);
  return *installed_handler;
}

void print_uncaught(const std::exception_ptr& error) noexcept {
  try {
    detail::write_to_stderr(
        {fmt::format("bobbin: uncaught exception in thread #{} {}: {}\n", this_thread::id(),
                     detail::in_quotes(this_thread::name()), detail::in_quotes(detail::describe(error)))});
  } catch (const std::bad_alloc&) {
    detail::write_to_stderr({"bobbin: uncaught exception, and no memory left to describe it\n"});
  }
}

}  // namespace

void set_uncaught_handler(std::function<void(std::exception_ptr)> handler) {
  SharedHandler other = handler ? std::make_shared<SharedHandler::element_type>(std::move(handler)) : nullptr;
  const detail::LockGuard guard(handler_lock);
  installed_handler->swap(other);  // the old one is destroyed after the lock is released
}

void detail::report_uncaught(const std::exception_ptr& error) noexcept {
  report_failure(EventKind::kFailureLost, {}, error);
  const StopShield shield;
  const SharedHandler handler = current_handler();
  if (!handler) {
    print_uncaught(error);
    return;
  }
  try {
    (*handler)(error);
  } catch (...) {
    const std::exception_ptr own_failure = caught_failure();
    print_uncaught(error);
    print_uncaught(own_failure);
  }
}

void detail::report_caught() noexcept {
  const bool is_exception = std::current_exception() != nullptr;
  const std::exception_ptr failure = caught_failure();
  if (!has_cut_current_task() && (is_exception || !is_thread_exiting())) report_uncaught(failure);
}

}  // namespace bobbin
