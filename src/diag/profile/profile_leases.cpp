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

// No destructor: registering one for a thread_local takes the loader's lock, which a stuck program may hold.
struct ProfileLease {
  std::uint64_t holder = 0;
  Profiler* profiler = nullptr;  // owned; null if the entry is free
  Deadline expiry{};
};

using ProfileLeases = std::array<ProfileLease, kMostProfiles>;

// Owned, and null while there is no lease. A pointer, since every virtual thread has a copy of each thread_local.
constinit thread_local ProfileLeases* own_profiles = nullptr;

std::span<ProfileLease> profile_leases() noexcept {
  return own_profiles != nullptr ? *own_profiles : std::span<ProfileLease>();
}

std::unique_ptr<Profiler> end_lease(std::uint64_t holder) noexcept {
  const std::span leases = profile_leases();
  const auto lease = std::ranges::find(leases, holder, &ProfileLease::holder);
  if (lease == leases.end()) return nullptr;
  std::unique_ptr<Profiler> profiler(std::exchange(*lease, {}).profiler);
  if (std::ranges::none_of(leases, &ProfileLease::profiler)) delete std::exchange(own_profiles, nullptr);
  return profiler;
}

}  // namespace

void lease_profile(std::uint64_t holder, ProfileKind kind, Deadline expiry) {
  const std::span leases = profile_leases();
  if (const auto own = std::ranges::find(leases, holder, &ProfileLease::holder); own != leases.end()) {
    own->expiry = expiry;
    return;
  }
  if (!leases.empty() && std::ranges::all_of(leases, &ProfileLease::profiler)) {
    throw std::runtime_error(fmt::format("{} profiles of it are being taken already", kMostProfiles));
  }
  auto profiler = std::make_unique<Profiler>(kind);
  if (own_profiles == nullptr) own_profiles = new ProfileLeases;
  *std::ranges::find(*own_profiles, nullptr, &ProfileLease::profiler) = {holder, profiler.release(), expiry};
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
  for (const ProfileLease& lease : own_profiles != nullptr ? ProfileLeases(*own_profiles) : ProfileLeases()) {
    if (lease.profiler == nullptr) continue;
    if (lease.expiry <= time) {
      drop_profile(lease.holder);
    } else if (lease.profiler->next_step() <= time) {
      lease.profiler->advance();
    }
  }
}

}  // namespace bobbin::detail
