#pragma once

#include <bobbin/base/detail/immovable.hpp>

#include "park/parker.hpp"

namespace bobbin::detail {

/// While it lives, a virtual thread is in a call that blocks its carrier, and has said so: it is pinned, a spare can
/// stand in for the carrier, and no stall is reported. It does nothing on a platform thread, or inside another.
class [[nodiscard]] BlockingCall : Immovable {
 public:
  explicit BlockingCall(Blocking blocking, OnStop on_stop = OnStop::kKeepWaiting) noexcept : blocking_(blocking) {
    ThreadContext* context = own_context();
    if (context == nullptr || !context->is_virtual || context->is_in_blocking_call) return;
    if (blocking == Blocking::kLong && context->pins > 0) blocking_ = Blocking::kSurely;  // it cannot park for a place
    was_stopped_ = !static_cast<Parker*>(context->parker)->begin_call(blocking_, on_stop);
    if (was_stopped_) return;
    context_ = context;
    context->is_in_blocking_call = true;
    ++context->pins;
  }

  ~BlockingCall() {
    if (context_ == nullptr) return;
    --context_->pins;
    context_->is_in_blocking_call = false;
    static_cast<Parker*>(context_->parker)->end_call(blocking_);
  }

  /// Whether a stop request came before a place did, so that the call is not to be made.
  [[nodiscard]] bool was_stopped() const noexcept { return was_stopped_; }

 private:
  Blocking blocking_;
  bool was_stopped_ = false;
  ThreadContext* context_ = nullptr;
};

}  // namespace bobbin::detail
