#pragma once

#include <chrono>
#include <type_traits>

#include <bobbin/base/time.hpp>

namespace bobbin {

/// A Deadline made from a time point of any clock, as the standard's timed locks accept. One of another clock is
/// converted once, so a later step of that clock does not move it. One that is too far away means "never".
class AnyDeadline {
 public:
  template <class Clock, class Length>
  AnyDeadline(std::chrono::time_point<Clock, Length> moment) {
    if constexpr (std::is_same_v<Clock, Deadline::clock>) {
      value_ = deadline_after(moment.time_since_epoch(), Deadline());
    } else {
      using Wide = std::chrono::duration<long double, std::nano>;  // the difference cannot overflow
      value_ = deadline_after(Wide(moment.time_since_epoch()) - Wide(Clock::now().time_since_epoch()));
    }
  }

  operator Deadline() const noexcept { return value_; }

 private:
  Deadline value_;
};

}  // namespace bobbin
