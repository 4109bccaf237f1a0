#pragma once

#include <cstddef>
#include <string>

namespace bobbin::detail {

/// The smallest CPU quota of the caller's cgroups, or kUnbounded, with /proc and the mounts looked up under `root`.
[[nodiscard]] std::size_t cpu_quota_under(const std::string& root);

/// usable_cpus(), with /proc and the cgroup mounts looked up under the folder `root`.
[[nodiscard]] std::size_t usable_cpus_under(const std::string& root);

}  // namespace bobbin::detail
