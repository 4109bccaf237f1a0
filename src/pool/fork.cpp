#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/pool/fork.hpp>
#include <bobbin/pool/managed_block.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "pool/stealing_worker.hpp"
#include "task/task_frame.hpp"

namespace bobbin::detail {

void ForkNode::offer() {
  const ThreadContext& context = current_context();
  stop_ = context.stop;
  bindings_ = context.bindings;
  StealingWorker* worker = current_worker;
  if (worker != nullptr && worker->deque.push(*this)) [[likely]] {
    worker->pool.call_for_help();
    return;
  }
  throw_if_forked_child();
  shared_with_ = worker != nullptr ? &worker->pool : &common_core();
  shared_with_->share(*this);
}

bool ForkNode::reclaim() noexcept {
  if (shared_with_ != nullptr) {
    if (!shared_with_->unshare(*this)) return finish_elsewhere();
  } else {
    // If it has been stolen then so have all before it, so the deque holds only forks that came after.
    for (ForkNode* newest = nullptr; newest != this;) {
      if (is_done() || (newest = current_worker->deque.pop()) == nullptr) return finish_elsewhere();
      if (newest != this) newest->perform();
    }
  }
  const ThreadContext& context = current_context();
  if (context.stop == stop_ && context.bindings == bindings_) [[likely]] {
    return true;
  }
  perform();
  return false;
}

bool ForkNode::finish_elsewhere() noexcept {
  if (current_worker != nullptr) current_worker->help_with(*this);
  yield_if_slice_is_over();
  static_cast<void>(done_.wait({.reason = WaitReason::kFork, .object = this, .on_stop = OnStop::kKeepWaiting}));
  return false;
}

void ForkNode::perform() noexcept {
  {
    const TaskFrame frame(current_context(), stop_, bindings_);
    try {
      compute();
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  done_.set();
}

void ForkNode::join_unread() noexcept {
  if (reclaim()) perform();
  if (error_ && !is_cancellation(error_)) report_uncaught(error_);
}

void ForkNode::throw_joined() { throw std::logic_error("ForkedTask::join: called a second time"); }

ManagedBlock::ManagedBlock() : worker_(current_worker) {
  if (worker_ == nullptr) return;
  if (!worker_->is_blocked()) worker_->pool.refuse_last_thread();
  if (!worker_->before_blocking(WaitReason::kNone)) worker_ = nullptr;
}

ManagedBlock::~ManagedBlock() {
  if (worker_ != nullptr) worker_->after_blocking();
}

}  // namespace bobbin::detail
