#pragma once

#include <cstddef>
#include <cstdint>

namespace bobbin {

/// As a capacity or a maximum: no limit.
inline constexpr std::size_t kUnbounded = SIZE_MAX;

/// How many CPUs the caller can keep busy: the smaller of its affinity mask and the CPU quotas of its cgroup and that
/// group's parents, rounded up. At least 1. Reads the system's files on every call.
[[nodiscard]] std::size_t usable_cpus();

}  // namespace bobbin
