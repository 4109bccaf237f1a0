#include "park/exit_wait.hpp"

#include <dlfcn.h>
#include <unwind.h>

#include <exception>

#include "base/clock.hpp"
#include "trace/upcalls.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kDeadlockCheckInterval{50};

bool is_task() noexcept {
  const ThreadContext* context = own_context();
  return context != nullptr && (context->is_virtual || context->frame != nullptr);
}

// The address of `exit` may be that of a stub, so the frame is matched by name.
_Unwind_Reason_Code look_for_exit(_Unwind_Context* frame, void* is_found) {
  Dl_info symbol{};
  const bool is_exit = dladdr(reinterpret_cast<void*>(_Unwind_GetRegionStart(frame)), &symbol) != 0 &&
                       symbol.dli_sname != nullptr && std::string_view(symbol.dli_sname) == "exit";
  *static_cast<bool*>(is_found) = is_exit;
  return is_exit ? _URC_END_OF_STACK : _URC_NO_REASON;
}

}  // namespace

bool is_task_in_exit() noexcept {
  bool is_found = false;
  if (is_task()) _Unwind_Backtrace(look_for_exit, &is_found);
  return is_found;
}

bool can_await_in_destructor(Completion& done, Wait wait, FunctionRef<std::vector<std::uint64_t>()> threads,
                             FunctionRef<void()> on_stop) noexcept try {
  if (!is_task()) return true;
  wait.clock = WaitClock::kReal;
  wait.is_recheck = true;
  for (bool is_in_exit = false;; is_in_exit = true) {
    wait.deadline = real_now() + kDeadlockCheckInterval;
    const WaitResult result = done.wait(wait);
    if (result == WaitResult::kSignalled || (!is_in_exit && !is_task_in_exit())) return true;
    if (result == WaitResult::kStopped) {
      on_stop();
      wait.on_stop = OnStop::kKeepWaiting;
    } else if (all_wait_for_caller(threads())) {
      return false;
    }
  }
} catch (const std::exception&) {
  return false;  // in exit(), with no memory or thread to find out with
}

}  // namespace bobbin::detail
