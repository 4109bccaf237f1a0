#include "trace/wait_status.hpp"

#include <fmt/format.h>

namespace bobbin::detail {
namespace {

// Otherwise the object is one of the runtime's own, whose address would tell the reader nothing.
bool is_users_object(WaitReason reason) noexcept {
  using enum WaitReason;
  return reason != kJoin && reason != kTask && reason != kRoom && reason != kTermination && reason != kOffload &&
         reason != kManualClock && reason != kFuture && reason != kFork && reason != kScope && reason != kSpare &&
         reason != kCompletions && reason != kResource;
}

}  // namespace

WaitText::WaitText(const WaitStatus& wait) noexcept {
  const std::size_t room = text_.size() - 1;
  if (const std::optional<int> number = descriptor_in(wait.object)) {
    fmt::format_to_n(text_.data(), room, "descriptor {} to become {}", *number,
                     wait.reason == WaitReason::kWritable ? "writable" : "readable");
  } else if (wait.object != nullptr && is_users_object(wait.reason)) {
    fmt::format_to_n(text_.data(), room, "{} at {}", name_of(wait.reason), wait.object);
  } else {
    name_of(wait.reason).copy(text_.data(), room);
  }
}

}  // namespace bobbin::detail
