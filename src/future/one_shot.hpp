#pragma once

#include <bobbin/timer/detail/timer.hpp>

namespace bobbin::detail {

/// A timer that is its own follow-up. Once it is armed, either run() is called or try_withdraw() returns true.
class OneShot : public Timer, public Work {
 public:
  /// One thread at a time.
  [[nodiscard]] bool try_withdraw() noexcept {
    disarm();
    return !has_expired_;
  }

 private:
  Work* expire() noexcept final {
    has_expired_ = true;
    return this;
  }

  void drop(const std::exception_ptr& /*failure*/) noexcept final { run(); }

  bool has_expired_ = false;
};

}  // namespace bobbin::detail
