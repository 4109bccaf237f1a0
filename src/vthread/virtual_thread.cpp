#include <cerrno>
#include <memory>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>

#include <bobbin/vthread/virtual_thread.hpp>

#include "base/fork_guard.hpp"
#include "task/report_event.hpp"
#include "timer/timer_queue.hpp"
#include "vthread/carrier.hpp"
#include "vthread/scheduler_core.hpp"

namespace bobbin {
namespace detail {
namespace {

constexpr StackClass kDefaultStack = stack_class_for(kDefaultStackSize);

void apply(ThreadOptions& options, ThreadControl& thread) {
  if (!options.name.empty()) thread.context.name = new std::string(std::move(options.name));
  if (options.may_migrate) start_timer_thread();
  thread.context.may_migrate.store(options.may_migrate, std::memory_order_relaxed);
  thread.is_compact = options.compact;
}

}  // namespace

StackClass checked_stack_class(std::size_t size) {
  if (size > 0 && size <= kLargestStack) return stack_class_for(size);
  throw std::invalid_argument(
      fmt::format("ThreadOptions::stack_size is {}, but must be from 1 to {} bytes", size, kLargestStack));
}

[[gnu::noinline]] VirtualThread start_thread(SchedulerCore* scheduler, ThreadOptions* options, OwnedWork body) {
  throw_if_forked_child();
  const StackClass stack_class = options != nullptr ? checked_stack_class(options->stack_size) : kDefaultStack;
  auto thread = std::make_unique<ThreadControl>(stack_class);
  if (options != nullptr) apply(*options, *thread);
  Carrier* carrier = Carrier::current();  // not before: a program's own operator new may park
  if (scheduler == nullptr) {
    scheduler = carrier != nullptr ? &carrier->scheduler() : &SchedulerCore::of(default_scheduler());
  }
  try {
    if (carrier != nullptr) {
      carrier->stacks().reserve(stack_class);
    } else {
      static_cast<void>(StackPool::of(stack_class).reserve(1));
    }
  } catch (const std::exception&) {
    report_failure(EventKind::kVirtualThreadSubmitFailed, scheduler->name(), std::current_exception());
    throw;
  }
  thread->body = body.release();
  scheduler->balancer().place(*thread, carrier != nullptr && &carrier->scheduler() == scheduler ? carrier : nullptr);
  return VirtualThread(*thread.release());
}

}  // namespace detail

VirtualThread& VirtualThread::operator=(VirtualThread&& other) noexcept {
  if (this == &other) return *this;
  if (thread_ != nullptr) stop_and_release();
  thread_ = std::exchange(other.thread_, nullptr);
  return *this;
}

bool VirtualThread::join_until(Deadline deadline) {
  detail::yield_if_slice_is_over();
  if (thread_ == nullptr || thread_->ended.is_set()) return true;
  detail::throw_if_forked_child();
  detail::ThreadControl* joiner = detail::current_virtual_thread();
  if (joiner == thread_) throw std::system_error(EDEADLK, std::generic_category(), "a thread cannot join itself");
  if (joiner != nullptr && joiner->context.pins == 0 && deadline == kNever) {
    joiner->carrier->lend(*joiner, *thread_);
    if (thread_->ended.is_set()) return true;
  }
  return detail::in_time(thread_->ended.wait({.reason = detail::WaitReason::kJoin,
                                              .object = thread_,
                                              .deadline = deadline,
                                              .on_stop = detail::OnStop::kKeepWaiting}));
}

void VirtualThread::detach() noexcept {
  if (thread_ != nullptr) std::exchange(thread_, nullptr)->release();
}

bool VirtualThread::request_stop() const noexcept {
  return thread_ != nullptr && !detail::is_forked_child() && thread_->stop.request_stop(StopCause::kRequested);
}

std::uint64_t VirtualThread::id() const noexcept { return thread_ != nullptr ? thread_->context.id : 0; }

void VirtualThread::stop_and_release() noexcept {
  if (!thread_->ended.is_set() && !detail::is_forked_child()) {
    thread_->stop.request_stop(detail::current_stop_cause());
    if (thread_ != detail::current_virtual_thread()) join();
  }
  detach();
}

}  // namespace bobbin
