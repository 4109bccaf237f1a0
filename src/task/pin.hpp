#pragma once

#include <bobbin/base/detail/immovable.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// Keeps the calling virtual thread on its carrier until unpin(). `cause` is a literal that completes "pinned by ...";
/// reports give the outermost.
inline void pin(ThreadContext& context, const char* cause) noexcept {
  if (context.pins++ == 0) context.pinned_by.store(cause, std::memory_order_relaxed);
}

inline void unpin(ThreadContext& context) noexcept {
  if (--context.pins == 0) context.pinned_by.store(nullptr, std::memory_order_relaxed);
}

/// A PinGuard that says why.
class [[nodiscard]] Pin : Immovable {
 public:
  explicit Pin(const char* cause) noexcept { pin(current_context(), cause); }
  ~Pin() { unpin(current_context()); }
};

}  // namespace bobbin::detail
