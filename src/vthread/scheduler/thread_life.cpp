#include "vthread/scheduler/thread_life.hpp"

#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <tuple>

#include <fmt/format.h>

#include <bobbin/vthread/virtual_thread.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "offload/blocking_pool.hpp"
#include "stack/fault_handler.hpp"
#include "task/local_values.hpp"
#include "task/report_event.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

ThreadControl& thread_at(void* erased) noexcept { return *static_cast<ThreadControl*>(erased); }

// In the fallback, the thread is a real pthread, and needs the signal set-up that a carrier has.
[[gnu::noinline]] void run_body_as_pthread(ThreadControl& self) noexcept {
  accept_sample_signal();
  std::optional<SignalStack> signal_stack;
  try {
    signal_stack.emplace().install();
  } catch (const std::bad_alloc&) {
    // An overflow would end the process without a message.
  }
  self.run_body();
  if (signal_stack) signal_stack->uninstall();
}

void report_first_wait(const ThreadControl& self) noexcept {
  const Deadline started = self.ready_at.load(std::memory_order_relaxed);
  if (started == kNever) return;
  report_wait({.began = started,
               .ready_at = started,
               .waker_id = self.waker_id.load(std::memory_order_relaxed),
               .needs_stack = false},
              "a carrier");
}

void run_thread(void* erased) noexcept {
  ThreadControl& self = thread_at(erased);
  bobbin_own_context = &self.context;
  self.own_carrier().finish_switch();
  if (is_wanted(EventKind::kThreadWait)) report_first_wait(self);
  if (is_wanted(EventKind::kVirtualThreadStart))
    report_event(EventKind::kVirtualThreadStart, self.own_carrier().name());
  uses_pthread_contexts ? run_body_as_pthread(self) : self.run_body();
  if (is_forked_child()) std::_Exit(0);  // it was the child's only thread
  if (is_wanted(EventKind::kVirtualThreadEnd)) report_event(EventKind::kVirtualThreadEnd, self.own_carrier().name());
  self.context.shares_stack = true;  // other threads may use the thread-locals that it is about to destroy
}

void finish_thread(void* erased) noexcept {
  if (Work* last = thread_at(erased).body.load(std::memory_order_relaxed)) last->run();  // from run_last()
  destroy_local_values();  // again, since that work may have used a ThreadLocal
}

Context& leave_thread(void* erased) noexcept {
  if (is_forked_child()) std::_Exit(0);
  return thread_at(erased).own_carrier().end(thread_at(erased));
}

constexpr Routine kThreadLife{.run = run_thread, .finish = finish_thread, .leave = leave_thread};

void fail_on_pool_thread(ThreadControl& thread, const std::exception_ptr& failure) noexcept {
  const auto fail = [&thread, failure] {
    report_failure(EventKind::kVirtualThreadSubmitFailed, thread.scheduler.name(), failure);
    thread.body.exchange(nullptr)->drop(failure);
    const SchedulerCore::ExternalUse use(thread.scheduler);
    thread.scheduler.announce_end(thread);
    thread.release();
  };
  for (;; pause_platform_thread(std::chrono::milliseconds(1))) {
    try {
      OwnedWork work = make_work(fail);
      timeout_pool().post(*work);
      std::ignore = work.release();
      return;
    } catch (const std::exception&) {
      // Out of memory or threads, for now: try again.
    }
  }
}

// A switched thread gets only a credit. A pthread is created at once, so that reaching a limit throws in the caller.
void reserve_stack(ThreadControl& thread) {
  StackPool& pool = StackPool::of(thread.stack_size);
  Carrier* carrier = Carrier::current();
  if (carrier != nullptr) {
    carrier->stacks().reserve(thread.stack_size);
  } else {
    static_cast<void>(pool.reserve(1));
  }
  if (!uses_pthread_contexts) return;
  thread.stack = carrier != nullptr ? carrier->stacks().take(thread.stack_size) : pool.take();
  try {
    thread.execution.create_pthread(thread.stack.memory(), kThreadLife, &thread);
  } catch (...) {
    pool.give_back(0, {&thread.stack, 1});
    throw;
  }
}

}  // namespace

void accept_sample_signal() noexcept {
  const std::uint64_t signals = std::uint64_t{1} << (kSampleSignal - 1U);
  system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof signals);
}

void create_switched_context(ThreadControl& thread) noexcept {
  thread.execution.create_switched(thread.stack.memory(), thread.stack.block(), thread.first_mode, kThreadLife,
                                   &thread);
}

bool try_begin(ThreadControl& thread, StackCache& stacks) noexcept {
  std::exception_ptr failure;
  try {
    const Stack stack = stacks.take(thread.stack_size);
    if (!stack.slab->try_reuse_block(stack.slot) && !stack.slab->try_create_block(stack.slot)) {
      stacks.give_back(thread.stack_size, stack);
      throw_out_of_memory();
    }
    thread.stack = stack;
    create_switched_context(thread);
    return true;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  fail_on_pool_thread(thread, failure);
  return false;
}

void check_stack_size(std::size_t size, const char* field) {
  if (size <= kLargestStack) return;
  throw std::invalid_argument(
      fmt::format("{}::stack_size is {}, but can be at most {} bytes", field, size, kLargestStack));
}

VirtualThread start_thread(SchedulerCore* scheduler, ThreadOptions* options, OwnedWork body) {
  throw_if_forked_child();
  if (options != nullptr) check_stack_size(options->stack_size, "ThreadOptions");
  if (scheduler == nullptr) {
    const ThreadControl* parent = current_virtual_thread();
    scheduler = parent != nullptr ? &parent->scheduler : &SchedulerCore::of(default_scheduler());
  }
  auto thread = std::make_unique<ThreadControl>(*scheduler, scheduler->stack_class_for(options));
  if (options != nullptr) {
    if (!options->name.empty()) thread->context.name = new std::string(std::move(options->name));
    thread->is_compact = options->compact;
  }
  try {
    reserve_stack(*thread);
  } catch (const std::exception&) {
    report_failure(EventKind::kVirtualThreadSubmitFailed, scheduler->name(), std::current_exception());
    throw;
  }
  thread->body.store(body.release(), std::memory_order_relaxed);
  scheduler->start(*thread);
  return VirtualThread(*thread.release());
}

}  // namespace bobbin::detail
