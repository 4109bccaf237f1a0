#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/wait_reason.hpp"

namespace bobbin::detail {

/// A thread's wait, as another thread sees it. The fields are read one by one, so they can be of different waits.
struct WaitStatus {
  WaitReason reason = WaitReason::kNone;
  const void* object = nullptr;  // it may be gone, so it is only compared and printed
  bool is_timed = false;

  bool operator==(const WaitStatus&) const = default;
};

/// Stands for a descriptor as the object of a wait. No address is that high.
inline const void* descriptor_as_object(int number) noexcept {
  return reinterpret_cast<const void*>(~static_cast<std::uintptr_t>(number));
}

inline std::optional<int> descriptor_in(const void* object) noexcept {
  const std::uintptr_t number = ~reinterpret_cast<std::uintptr_t>(object);
  return number <= INT32_MAX ? std::optional(static_cast<int>(number)) : std::nullopt;
}

/// Completes "waiting for ...", as in "a mutex at 0x7f00" or "descriptor 7 to become readable". It does not allocate.
class WaitText {
 public:
  explicit WaitText(const WaitStatus& wait) noexcept;

  [[nodiscard]] std::string_view view() const noexcept { return text_.data(); }

 private:
  std::array<char, 80> text_{};
};

}  // namespace bobbin::detail
