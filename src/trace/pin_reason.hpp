#pragma once

#include <cstdint>

namespace bobbin::detail {

/// Why the hooks keep a virtual thread on its carrier.
enum class PinReason : std::uint8_t { kNone, kKernelLock, kAllocatorLock, kSignalHandler, kKernelState };

/// Completes "pinned by ...".
constexpr const char* name_of(PinReason reason) noexcept {
  switch (reason) {
    case PinReason::kNone:
      return "nothing";
    case PinReason::kKernelLock:
      return "a process-shared, robust or priority-aware pthread object";
    case PinReason::kAllocatorLock:
      return "a lock of the allocator";
    case PinReason::kSignalHandler:
      return "a signal handler";
    case PinReason::kKernelState:
      return "a change to its signal mask, credentials, namespaces or scheduling";
  }
  return "something unknown";
}

}  // namespace bobbin::detail
