#pragma once

#include <bobbin/park/detail/completion.hpp>

#include "park/parker.hpp"

namespace bobbin::test {

/// A latch for the tests of the layers below `sync`.
class Gate {
 public:
  void open() noexcept { opened_.set(); }
  [[nodiscard]] bool is_open() const noexcept { return opened_.is_set(); }

  /// Parks until the gate is open. Ignores stop requests.
  void wait() {
    static_cast<void>(opened_.wait({.reason = detail::WaitReason::kLatch, .on_stop = detail::OnStop::kKeepWaiting}));
  }

 private:
  detail::Completion opened_;
};

}  // namespace bobbin::test
