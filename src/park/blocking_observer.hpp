#pragma once

#include <bobbin/base/time.hpp>

#include "trace/wait_reason.hpp"

namespace bobbin::detail {

/// Is notified when a wait puts its platform thread to sleep. It is called in the middle of that wait, so it neither
/// parks nor runs user code.
class BlockingObserver {
 public:
  /// Returns whether after_blocking() is to follow.
  [[nodiscard]] virtual bool before_blocking(WaitReason reason) noexcept = 0;
  virtual void after_blocking() noexcept = 0;

  /// Between the two: when, in real time, the thread should wake to call them again.
  [[nodiscard]] virtual Deadline recheck_at() noexcept = 0;

 protected:
  BlockingObserver() = default;
  ~BlockingObserver() = default;
};

/// The calling platform thread's, or null.
inline constinit thread_local BlockingObserver* blocking_observer = nullptr;

}  // namespace bobbin::detail
