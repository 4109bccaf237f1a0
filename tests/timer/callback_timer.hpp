#pragma once

#include <functional>
#include <utility>

#include <bobbin/timer/detail/timer.hpp>

namespace bobbin::test {

/// Calls `on_expiry` under the queue's lock, and then `follow_up`, if there is one, outside it.
class CallbackTimer final : public detail::Timer {
 public:
  explicit CallbackTimer(std::function<void()> on_expiry, std::function<void()> follow_up = nullptr)
      : on_expiry_(std::move(on_expiry)), follow_up_(std::move(follow_up)) {}
  ~CallbackTimer() { disarm(); }

  detail::Work* expire() noexcept override {
    on_expiry_();
    return follow_up_ ? detail::make_work(follow_up_).release() : nullptr;
  }

 private:
  std::function<void()> on_expiry_;
  std::function<void()> follow_up_;
};

}  // namespace bobbin::test
