#include "vthread/thread/thread_control.hpp"

namespace bobbin::detail {

ThreadControl::ThreadControl(SchedulerCore& home, StackClass stack_class) noexcept
    : stack_size(stack_class), scheduler(home) {
  context.id = next_virtual_thread_id();
  context.parker = this;
  context.is_virtual = true;
  context.owns_name = true;
}

void ThreadControl::run_body() noexcept {
  Work& work = *body.load(std::memory_order_relaxed);
  body.store(nullptr, std::memory_order_relaxed);
  const StopBinding binding(&stop);
  work.run();
}

std::span<std::byte> stack_of(const ThreadControl& thread) noexcept { return thread.stack.memory(); }

}  // namespace bobbin::detail
