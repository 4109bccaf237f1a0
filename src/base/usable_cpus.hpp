#pragma once

#include <cstddef>
#include <string>

namespace bobbin::detail {

/// usable_cpus(), with /proc and the cgroup mounts looked up under the folder `root`.
[[nodiscard]] std::size_t usable_cpus_under(const std::string& root);

}  // namespace bobbin::detail
