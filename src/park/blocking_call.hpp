#pragma once

#include <bobbin/base/detail/immovable.hpp>

#include "park/parker.hpp"

namespace bobbin::detail {

/// While it lives, a virtual thread is in a call that blocks its carrier, and has said so: it is pinned, a spare can
/// take over the carrier's work, and no stall is reported. It does nothing on a platform thread, or when nested.
class [[nodiscard]] BlockingCall : Immovable {
 public:
  explicit BlockingCall(Blocking blocking, OnStop on_stop = OnStop::kKeepWaiting) noexcept {
    const ThreadContext* context = own_context();
    if (context != nullptr && context->is_virtual) start_ = current_parker().begin_call(blocking, on_stop);
  }

  ~BlockingCall() {
    if (start_ == Parker::CallStart::kBegun) current_parker().end_call();
  }

  /// Whether a stop request ended the wait that precedes a Blocking::kLong call. The caller must then not make it.
  [[nodiscard]] bool was_stopped() const noexcept { return start_ == Parker::CallStart::kStopped; }

 private:
  Parker::CallStart start_ = Parker::CallStart::kNotNeeded;
};

}  // namespace bobbin::detail
