#pragma once

#include <functional>
#include <utility>

namespace bobbin::test {

/// An item that cannot be copied or assigned, shows when it has been moved from, and runs a test's code in each move.
struct Parcel {
  explicit Parcel(int content, std::function<void()> hook = [] {}) : number(content), before_move(std::move(hook)) {}

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): the hook may throw
  Parcel(Parcel&& other) {
    other.before_move();
    number = std::exchange(other.number, 0);
    before_move = std::move(other.before_move);
  }

  int number = 0;
  std::function<void()> before_move;
};

}  // namespace bobbin::test
