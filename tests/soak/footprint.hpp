#pragma once

#include <cstdint>

namespace bobbin::soak {

/// What the process holds.
struct Footprint {
  std::int64_t heap_bytes = 0;    ///< Live, and whatever the block cache keeps beyond its capacity.
  std::int64_t mapped_bytes = 0;  ///< In every mapping but malloc's heap and the main thread's stack.
  std::int64_t descriptors = 0;

  /// By how much each figure exceeds `baseline`, or zero.
  [[nodiscard]] Footprint growth_since(const Footprint& baseline) const noexcept;
  bool operator==(const Footprint&) const = default;
};

/// Keeps glibc from holding on to arenas and to the stacks of ended threads. It may re-execute the program.
void turn_off_caches_of_libc(char** arguments);

[[nodiscard]] Footprint measure_footprint();
[[nodiscard]] std::int64_t resident_bytes();
[[nodiscard]] std::int64_t platform_threads();

}  // namespace bobbin::soak
