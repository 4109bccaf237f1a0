#pragma once

#include <cstdint>

namespace bobbin::detail {

/// Why the hooks keep a virtual thread on its carrier.
enum class PinReason : std::uint8_t { kNone, kStreamLock, kSpinLock, kKernelLock, kAllocatorLock, kSignalHandler };

/// Completes "pinned by ...".
constexpr const char* name_of(PinReason reason) noexcept {
  switch (reason) {
    case PinReason::kNone:
      return "nothing";
    case PinReason::kStreamLock:
      return "flockfile";
    case PinReason::kSpinLock:
      return "a pthread spin lock";
    case PinReason::kKernelLock:
      return "a process-shared, robust or priority-aware pthread object";
    case PinReason::kAllocatorLock:
      return "a lock of the allocator";
    case PinReason::kSignalHandler:
      return "a signal handler";
  }
  return "something unknown";
}

}  // namespace bobbin::detail
