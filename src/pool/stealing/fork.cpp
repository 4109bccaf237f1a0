#include <optional>
#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/pool/fork.hpp>
#include <bobbin/pool/managed_block.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "pool/stealing/stealing_worker.hpp"
#include "task/task_frame.hpp"

namespace bobbin::detail {

inline void ForkNode::inherit(const ThreadContext& context) noexcept {
  stop_ = context.stop;
  bindings_ = context.bindings;
  if (context.has_cancellable_calls) [[unlikely]] {
    has_cancellable_calls_ = true;
  }
}

inline void ForkNode::push_on(StealingWorker& forker) {
  inherit(*own_context());  // a worker always has one
  if (forker.deque.push(*this)) [[likely]] {
    forker.pool.activate_worker_if_needed();
  } else {
    share();
  }
}

// It makes only tail calls, so it needs no stack frame.
[[gnu::noinline]] void ForkNode::offer() {
  if (current_worker != nullptr && current_worker->is_forker()) [[likely]] {
    push_on(*current_worker);
  } else {
    offer_slowly();
  }
}

[[gnu::noinline]] void ForkNode::offer_slowly() {
  if (current_worker != nullptr) {
    current_worker->join_forkers();
    push_on(*current_worker);
  } else {
    inherit(current_context());
    share();
  }
}

[[gnu::noinline]] void ForkNode::share() {
  if (current_worker == nullptr) {
    throw_if_forked_child();
    current_context().shares_stack = true;
  }
  shared_with_ = current_worker != nullptr ? &current_worker->pool : &common_core();
  shared_with_->share(*this);
}

[[gnu::noinline]] bool ForkNode::reclaim() noexcept {
  ForkNode* newest = shared_with_ == nullptr ? current_worker->deque.pop() : nullptr;
  const ThreadContext& context = *own_context();
  return (newest == this && context.stop == stop_ && context.bindings == bindings_) || reclaim_slowly(newest);
}

// Forks may be joined in any order, so newer ones can lie on top of this one in the deque. They are moved to the shared
// list and not run here, since one of them may wait for what the forker does after this join. If this fork has been
// stolen, so have all older ones, and the loop empties the deque.
[[gnu::noinline]] bool ForkNode::reclaim_slowly(ForkNode* newest) noexcept {
  for (; newest != nullptr && newest != this; newest = current_worker->deque.pop()) newest->share();
  if (newest == this || (shared_with_ != nullptr && shared_with_->unshare(*this))) {
    perform();
    return false;
  }
  if (current_worker != nullptr) current_worker->help_with(*this);
  yield_if_slice_is_over();
  static_cast<void>(done_.wait({.reason = WaitReason::kFork, .object = this, .on_stop = OnStop::kKeepWaiting}));
  return false;
}

void ForkNode::perform() noexcept {
  {
    const TaskFrame frame(current_context(), stop_, bindings_);
    std::optional<CancellableCalls> cancellable;
    if (has_cancellable_calls_) cancellable.emplace();
    try {
      compute();
    } catch (...) {
      error_ = caught_failure();
    }
  }
  done_.set();
}

void ForkNode::join_unread() noexcept {
  if (reclaim()) perform();
  const bool has_cut = stop_ != nullptr && stop_->has_cut();
  if (error_ && !has_cut && !is_cancellation(error_)) report_uncaught(error_);
}

void ForkNode::throw_joined() { throw std::logic_error("ForkedTask::join: called a second time"); }

ManagedBlock::ManagedBlock() : worker_(current_worker) {
  if (worker_ != nullptr && !worker_->begin_managed_block()) worker_ = nullptr;
  if (worker_ != nullptr) worker_->pool.managed_blocks.fetch_add(1, std::memory_order_relaxed);
}

ManagedBlock::~ManagedBlock() {
  if (worker_ == nullptr) return;
  worker_->pool.managed_blocks.fetch_sub(1, std::memory_order_relaxed);
  worker_->after_blocking();
}

}  // namespace bobbin::detail
