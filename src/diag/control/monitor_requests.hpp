#pragma once

#include <chrono>
#include <string>
#include <string_view>

// The requests of `bobbin record`, `profile`, `top` and `doctor`. Each takes what follows its verb, and returns the
// reply.

namespace bobbin::detail {

/// How long a lease lasts unless it is renewed.
inline constexpr std::chrono::seconds kEventLease{30};

/// "HOLDER [EVENTS] [>NANOSECONDS]" leases the default events and those named, with that threshold for waits. HOLDER is
/// a number of the client's choice.
[[nodiscard]] std::string answer_lease(std::string_view arguments);

/// "HOLDER KIND" starts a profile, or renews its lease.
[[nodiscard]] std::string answer_profile(std::string_view arguments);

/// "HOLDER" ends that profile, and gives its ProfileData.
[[nodiscard]] std::string answer_samples(std::string_view arguments);

/// "HOLDER" ends its leases of both kinds.
[[nodiscard]] std::string answer_release(std::string_view arguments);

/// The numbers of events held and overwritten, on a line, and then the recording.
[[nodiscard]] std::string answer_recording(std::string_view arguments);

/// A Reading.
[[nodiscard]] std::string answer_reading(std::string_view arguments);

/// Begins an observation.
[[nodiscard]] std::string answer_observe(std::string_view arguments);

/// Ends it, and gives the Observations.
[[nodiscard]] std::string answer_observations(std::string_view arguments);

}  // namespace bobbin::detail
