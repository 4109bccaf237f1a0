#include "diag/profile/profile_leases.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "diag/profile/profiler.hpp"

namespace bobbin::detail {
namespace {

static_assert(kMostProfiles < SampleTimers::kMostAtOnce);

// It has no destructor, since registering one would take the loader's lock, which a stuck program may hold.
struct ProfileLease {
  std::uint64_t holder = 0;
  Profiler* profiler = nullptr;  // owned; null if the place is free
  Deadline expiry{};
};

using ProfileLeases = std::array<ProfileLease, kMostProfiles>;

// A pointer, since every virtual thread has a copy of each thread-local variable.
constinit thread_local ProfileLeases* own_profiles = nullptr;

std::span<ProfileLease> profile_leases() noexcept {
  return own_profiles != nullptr ? *own_profiles : std::span<ProfileLease>();
}

std::unique_ptr<Profiler> end_lease(std::uint64_t holder) noexcept {
  const std::span leases = profile_leases();
  const auto lease = std::ranges::find(leases, holder, &ProfileLease::holder);
  if (lease == leases.end()) return nullptr;
  return std::unique_ptr<Profiler>(std::exchange(*lease, {}).profiler);
}

}  // namespace

void lease_profile(std::uint64_t holder, ProfileKind kind, Deadline expiry) {
  if (own_profiles == nullptr) own_profiles = new ProfileLeases;
  auto* lease = std::ranges::find(*own_profiles, holder, &ProfileLease::holder);
  if (lease == own_profiles->end()) {
    lease = std::ranges::find(*own_profiles, nullptr, &ProfileLease::profiler);
    if (lease == own_profiles->end())
      throw std::runtime_error(fmt::format("{} profiles of it are being taken already", kMostProfiles));
    *lease = {.holder = holder, .profiler = new Profiler(kind)};
  }
  lease->expiry = expiry;
}

void drop_profile(std::uint64_t holder) noexcept { end_lease(holder).reset(); }

std::optional<ProfileData> finish_profile(std::uint64_t holder) {
  const std::unique_ptr<Profiler> profiler = end_lease(holder);
  return profiler ? std::optional(profiler->finish()) : std::nullopt;
}

Deadline next_step_of_profiles() noexcept {
  Deadline next = kNever;
  for (const ProfileLease& lease : profile_leases()) {
    if (lease.profiler != nullptr) next = std::min({next, lease.profiler->next_step(), lease.expiry});
  }
  return next;
}

void advance_profiles(Deadline time) {
  for (const ProfileLease& lease : profile_leases()) {
    if (lease.expiry <= time) drop_profile(lease.holder);
    if (lease.profiler != nullptr && lease.profiler->next_step() <= time) lease.profiler->advance();
  }
}

}  // namespace bobbin::detail
