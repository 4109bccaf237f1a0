#pragma once

namespace bobbin::detail {

/// A base class for objects that others point to, and that therefore must not be copied or moved.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  constexpr Immovable() noexcept = default;
  ~Immovable() = default;
};

}  // namespace bobbin::detail
