#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstddef>

#include <bobbin/base/detail/immovable.hpp>

// Reads the resource use of the test's own process, and lowers its limits.

namespace bobbin::test {

[[nodiscard]] std::size_t resident_bytes();
[[nodiscard]] std::size_t mapped_bytes();
[[nodiscard]] std::size_t mapping_count();
[[nodiscard]] std::size_t platform_thread_count();
[[nodiscard]] std::chrono::nanoseconds cpu_time();

/// Without guard regions each stack takes two mappings, and the default vm.max_map_count allows about 32,000 threads.
[[nodiscard]] bool uses_guard_regions();

/// Sets an environment variable. For a process that has one thread.
void set_variable(const char* name, const char* value);

/// Lowers a soft limit while it lives.
class LoweredLimit : detail::Immovable {
 public:
  LoweredLimit(int resource, rlim_t limit);
  ~LoweredLimit();

 private:
  int resource_;
  rlimit usual_{};
};

}  // namespace bobbin::test
