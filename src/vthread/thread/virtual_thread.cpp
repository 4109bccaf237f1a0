#include <cerrno>
#include <system_error>

#include <bobbin/vthread/virtual_thread.hpp>

#include "base/fork_guard.hpp"
#include "park/exit_wait.hpp"
#include "vthread/thread/thread_control.hpp"

namespace bobbin {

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
  if (joiner != nullptr && joiner->context.pins == 0 && deadline == kNever) joiner->run_next(*thread_);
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
    const auto list_thread = [this] { return std::vector{id()}; };
    if (thread_ != detail::current_virtual_thread() &&
        detail::can_await_in_destructor(thread_->ended, {.reason = detail::WaitReason::kJoin, .object = thread_},
                                        list_thread, [] {}))
      join();
  }
  detach();
}

}  // namespace bobbin
