#include "http/service.hpp"

#include <optional>

#include <fmt/format.h>

#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/uncaught.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "http/reply_writer.hpp"

namespace bobbin::detail {

http::Response HttpService::handle(const http::Request& request) {
  std::optional<Semaphore::Permit> slot;
  if (options.max_requests != kUnbounded) {
    slot = handler_slots.try_permit();
    if (!slot) return error_reply(503);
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
