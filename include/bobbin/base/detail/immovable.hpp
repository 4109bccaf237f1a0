#pragma once

namespace bobbin::detail {

/// The base of whatever others know by its address.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  constexpr Immovable() noexcept = default;
  ~Immovable() = default;
};

}  // namespace bobbin::detail
