#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <bobbin/base/time.hpp>

#include "diag/profile/profile_data.hpp"

// The profiles that the control thread is taking. They are thread-local, so a forked child, which starts a new control
// thread, inherits none.

namespace bobbin::detail {

inline constexpr std::size_t kMostProfiles = 4;

/// Starts a profile for `holder`, or renews it. It is dropped at `expiry`, so that a command that is killed does not
/// leave it running. Throws std::runtime_error if kMostProfiles are being taken for others.
void lease_profile(std::uint64_t holder, ProfileKind kind, Deadline expiry);

/// Discards the profile of `holder`, if there is one.
void drop_profile(std::uint64_t holder) noexcept;
[[nodiscard]] std::optional<ProfileData> finish_profile(std::uint64_t holder);

/// When advance_profiles() is next to be called. kNever while there is none.
[[nodiscard]] Deadline next_step_of_profiles() noexcept;

/// Takes the samples that are due at `time`, and drops the profiles that have expired by then.
void advance_profiles(Deadline time);

}  // namespace bobbin::detail
