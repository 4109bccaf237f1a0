#include "http/service.hpp"

#include <optional>

#include <fmt/format.h>

#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/uncaught.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "http/reply_writer.hpp"

namespace bobbin::detail {
namespace {

// One of `most` places, if there is one.
class HandlerPlace : Immovable {
 public:
  HandlerPlace(std::atomic<std::size_t>& taken, std::size_t most) noexcept : taken_(taken) {
    for (std::size_t seen = taken.load(std::memory_order_relaxed); !is_held_ && seen < most;) {
      is_held_ = taken.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire, std::memory_order_relaxed);
    }
  }
  ~HandlerPlace() {
    if (is_held_) taken_.fetch_sub(1, std::memory_order_release);
  }

  [[nodiscard]] bool is_held() const noexcept { return is_held_; }

 private:
  std::atomic<std::size_t>& taken_;
  bool is_held_ = false;
};

}  // namespace

http::Response HttpService::handle(const http::Request& request) {
  std::optional<HandlerPlace> place;
  if (options.max_requests != kUnbounded && !place.emplace(running_handlers, options.max_requests).is_held()) {
    return error_reply(503);
  }
  try {
    http::Response response = with_timeout(options.request_timeout, [&] { return handler(request); });
    if (response.status < 200 || response.status > 599) {
      throw std::invalid_argument(fmt::format("Response::status must be from 200 to 599, not {}", response.status));
    }
    return response;
  } catch (const Timeout&) {
    return error_reply(504);
  } catch (const Rejected&) {
    return error_reply(503);
  } catch (const Cancelled&) {
    if (this_thread::stop_requested()) throw;
    report_uncaught(std::make_exception_ptr(Error("Cancelled left an HTTP handler that was not asked to stop")));
  } catch (...) {
    const std::exception_ptr failure = std::current_exception();
    if (!failure) throw;  // pthread_exit() and pthread_cancel() unwind too
    report_uncaught(failure);
  }
  return error_reply(500);
}

}  // namespace bobbin::detail
