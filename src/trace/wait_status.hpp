#pragma once

#include <cstdint>
#include <optional>

#include "trace/wait_reason.hpp"

namespace bobbin::detail {

/// A thread's wait, as another thread sees it. The fields are read one by one, so they can be of different waits.
struct WaitStatus {
  WaitReason reason = WaitReason::kNone;
  const void* object = nullptr;  // it may be gone, so it is only compared and printed
  bool is_timed = false;

  bool operator==(const WaitStatus&) const = default;
};

/// Gives the id of the thread that holds `object`, or 0. It runs on any thread, under the lock of the object's wait
/// queue while a thread stands in it, so the object is alive. It only reads atomics.
using OwnerFinder = std::uint64_t (*)(const void* object) noexcept;

/// The OwnerFinder of a type that has an owner().
template <class Lockable>
std::uint64_t owner_of(const void* object) noexcept {
  return static_cast<const Lockable*>(object)->owner();
}

/// Stands for a descriptor as the object of a wait. No address is that high.
inline const void* descriptor_as_object(int number) noexcept {
  return reinterpret_cast<const void*>(~static_cast<std::uintptr_t>(number));
}

inline std::optional<int> descriptor_in(const void* object) noexcept {
  const std::uintptr_t number = ~reinterpret_cast<std::uintptr_t>(object);
  return number <= INT32_MAX ? std::optional(static_cast<int>(number)) : std::nullopt;
}

}  // namespace bobbin::detail
