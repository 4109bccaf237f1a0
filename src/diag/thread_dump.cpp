#include <exception>
#include <system_error>
#include <thread>

#include <bobbin/diag/thread_dump.hpp>
#include <bobbin/park/detail/completion.hpp>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "diag/dump_formats.hpp"
#include "park/parker.hpp"

namespace bobbin {
namespace {

// Shared with the thread that fills it, which may still be in set() when the caller goes on.
struct DumpOrder {
  detail::Completion done;
  std::string text;
  std::exception_ptr failure;
};

}  // namespace

// A new thread does the work: libdw needs more stack than a virtual thread may have, a carrier should not be held for
// so long, and the offload threads may all be part of the hang.
std::string thread_dump(DumpFormat format) {
  detail::yield_if_slice_is_over();
  const auto order = std::make_shared<DumpOrder>();
  const auto fill = [order, format, &caller = detail::current_parker()] {
    // The caller is to be seen waiting, as it would be from outside.
    do {
      detail::pause_platform_thread(std::chrono::milliseconds(1));
    } while (caller.wait_reason() == detail::WaitReason::kNone);
    try {
      const detail::Snapshot snapshot = detail::take_snapshot();
      order->text = format == DumpFormat::kJson ? detail::dump_as_json(snapshot) : detail::dump_as_text(snapshot);
    } catch (...) {
      order->failure = std::current_exception();
    }
    order->done.set();
  };
  detail::start_helper_thread("bobbin-dump", fill);
  static_cast<void>(
      order->done.wait({.reason = detail::WaitReason::kOffload, .on_stop = detail::OnStop::kKeepWaiting}));
  if (order->failure) std::rethrow_exception(order->failure);
  return std::move(order->text);
}

}  // namespace bobbin
