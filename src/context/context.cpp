// The switched context. baton.cpp has the fallback.

#include "context/context.hpp"

#include <new>

#include "base/platform_locals.hpp"
#include "base/thread_pointer.hpp"
#include "context/glibc/jemalloc.hpp"
#include "context/glibc/thread_life.hpp"

namespace bobbin::detail {

void Context::create_switched(std::span<std::byte> stack, glibc::ThreadBlock block, FloatingPointMode mode,
                              const Routine& routine, void* argument) noexcept {
  auto* first = new (stack.last(sizeof(SavedRegisters)).data()) SavedRegisters{};
  mode.put_in(*first);
  first->general[0] = reinterpret_cast<std::uintptr_t>(enter);
  first->general[1] = reinterpret_cast<std::uintptr_t>(&routine);
  first->general[2] = reinterpret_cast<std::uintptr_t>(argument);
  first->pc = reinterpret_cast<std::uintptr_t>(bobbin_stack_base);
  thread_pointer_ = block.thread_pointer();
  registers_.store(first, std::memory_order_release);
}

void Context::enter(const Routine* routine, void* argument) noexcept {
  glibc::begin_thread();
  routine->run(argument);
  glibc::run_thread_destructors();
  routine->finish(argument);
  glibc::end_thread();
  glibc::run_thread_destructors();  // again, for whatever finish() and end_thread() created, such as a malloc cache
  if (glibc::has_jemalloc_cache(read_thread_pointer())) glibc::free_jemalloc_cache_unless_reusable();

  Context& next = routine->leave(argument);
  void* const destination = next.registers_.load(std::memory_order_relaxed);
  void* never_resumed = nullptr;
  glibc::move_to_block(read_thread_pointer(), next.thread_pointer_);
#ifdef __x86_64__
  // A call would never return, and would put the processor's return predictor out of step.
  asm volatile("jmp *bobbin_switch_stack@GOTPCREL(%%rip)" : : "D"(&never_resumed), "S"(destination) : "memory");
#else
  bobbin_switch_stack(static_cast<void*>(&never_resumed), destination);
#endif
}

// Not inlined, since a compiler keeps the addresses of thread-local variables within a function.
[[gnu::noinline]] void as_carrier(FunctionRef<void()> call) noexcept {
  const std::uintptr_t own = read_thread_pointer();
  const std::uintptr_t carriers = bobbin_platform_locals->thread_pointer;
  glibc::move_to_block(own, carriers);
  asm volatile("" : : "r"(&call) : "memory");  // nor may `call` be inlined here
  call();
  glibc::move_to_block(carriers, own);
}

}  // namespace bobbin::detail
