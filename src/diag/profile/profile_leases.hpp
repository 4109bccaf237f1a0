#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <bobbin/base/time.hpp>

#include "diag/profile/profile_data.hpp"

// The profiles that the calling thread is taking, which is the one that serves the control socket. They need no thread
// of their own, and a forked child, which starts that thread anew, has none of its parent's.

namespace bobbin::detail {

inline constexpr std::size_t kMostProfiles = 4;

/// Starts a profile for `holder` unless it has one, which is dropped at `expiry`. So a command that is killed costs
/// nothing for long. Throws std::runtime_error if kMostProfiles are being taken for others.
void lease_profile(std::uint64_t holder, ProfileKind kind, Deadline expiry);

/// Ends it, if it has one.
void drop_profile(std::uint64_t holder) noexcept;
[[nodiscard]] std::optional<ProfileData> finish_profile(std::uint64_t holder);

/// When advance_profiles() is next to be called. kNever while there is none.
[[nodiscard]] Deadline next_step_of_profiles() noexcept;

/// Takes the samples that are due at `time`, and drops the profiles that have expired by then.
void advance_profiles(Deadline time);

}  // namespace bobbin::detail
