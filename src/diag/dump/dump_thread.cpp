#include "diag/dump/dump_thread.hpp"

#include <exception>
#include <memory>

#include <bobbin/park/detail/completion.hpp>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {

void run_on_dump_thread(FunctionRef<void()> work) {
  const auto done = std::make_shared<Completion>();  // the thread may still be in set() when the caller goes on
  std::exception_ptr failure;
  start_background_thread("bobbin-dump", [done, work, &failure, &caller = current_parker()] {
    do {
      pause_platform_thread(std::chrono::milliseconds(1));
    } while (caller.wait_reason() == WaitReason::kNone);
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    done->set();
  });
  static_cast<void>(done->wait({.reason = WaitReason::kOffload, .on_stop = OnStop::kKeepWaiting}));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bobbin::detail
