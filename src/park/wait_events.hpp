#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.hpp"
#include "trace/event_demand.hpp"
#include "trace/wait_status.hpp"

// How a wait becomes an EventKind::kThreadWait. The thread that waited reports it once it runs again. Nothing here
// allocates, parks or changes errno, since the thread may still be in a wait queue, or be inside a library's call.

namespace bobbin::detail {

/// A wait of the calling thread that has just ended.
struct EndedWait {
  Deadline began;
  Deadline ready_at = kNever;  // when it was woken, if that is known
  std::uint64_t waker_id = 0;
  std::string_view ended_by{};  // if no thread did it
  bool needs_stack = true;      // false where a stack would tell nothing and only fill the ring
};

/// The real time, or kNever if wait events are off.
[[nodiscard]] inline Deadline start_of_wait() noexcept {
  return is_wanted(EventKind::kThreadWait) ? real_now() : kNever;
}

/// Publishes the wait with the caller's stack, if it lasted for the threshold. Its `began` is not kNever.
[[gnu::cold]] void report_wait(const EndedWait& wait, const WaitStatus& status) noexcept;

/// The same for what is not a park. `reason` completes "waiting for ...".
[[gnu::cold]] void report_wait(const EndedWait& wait, std::string_view reason) noexcept;

/// For a thread that is about to wake or start another. Caches its name for the wait event, and returns its id.
[[gnu::cold]] [[nodiscard]] std::uint64_t note_waker() noexcept;

}  // namespace bobbin::detail
