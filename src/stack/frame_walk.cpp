#include "stack/frame_walk.hpp"

#include <pthread.h>
#include <unwind.h>

#include <csetjmp>
#include <csignal>
#include <utility>

#include "context/switch.hpp"

namespace bobbin::detail {
namespace {

struct Walk {
  const Stack& stack;
  std::uintptr_t last_frame = 0;  // on that stack; the first frames are the walker's own
  bool has_reached_base = false;
  sigjmp_buf on_fault{};
};

constinit thread_local Walk* walk_under_way = nullptr;

_Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* erased) {
  Walk& walk = *static_cast<Walk*>(erased);
  const std::uintptr_t address = _Unwind_GetCFA(frame);
  const bool is_on_stack = walk.stack.contains(reinterpret_cast<const void*>(address - 1));
  if (!is_on_stack) return walk.last_frame == 0 ? _URC_NO_REASON : _URC_END_OF_STACK;
  if (address <= std::exchange(walk.last_frame, address)) return _URC_END_OF_STACK;
  walk.has_reached_base = _Unwind_GetIP(frame) == reinterpret_cast<std::uintptr_t>(bobbin_stack_base);
  return walk.has_reached_base ? _URC_END_OF_STACK : _URC_NO_REASON;
}

}  // namespace

bool is_lowest_frame(const Stack& stack, const void* live) noexcept {
  if (!stack.contains(live)) return false;
  Walk walk{.stack = stack};
  if (sigsetjmp(walk.on_fault, 0) != 0) {  // NOLINT(cert-err52-cpp): the only way out of a fault
    sigset_t fault;
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &fault, nullptr);
    return false;
  }
  walk_under_way = &walk;
  bobbin_call_on_behalf(live, [](void* erased) { _Unwind_Backtrace(visit_frame, erased); }, &walk);
  walk_under_way = nullptr;
  return walk.has_reached_base;
}

void abandon_frame_walk() noexcept {
  if (Walk* walk = std::exchange(walk_under_way, nullptr)) siglongjmp(walk->on_fault, 1);  // NOLINT(cert-err52-cpp)
}

}  // namespace bobbin::detail
