#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// What virtual threads spend on building the values of one ThreadLocal. A few builds in each thousand are measured.
/// Thread-safe. All is relaxed, since a race only skews an estimate.
class LocalCost {
 public:
  struct Build {
    std::optional<Deadline> start{};  // unless it goes unmeasured
    std::optional<std::size_t> heap_before{};
  };

  struct Summary {
    std::uint64_t builds = 0;
    Deadline first_build{};
    std::chrono::nanoseconds fastest{};  // so a thread that lost the CPU in one does not count
    std::size_t bytes = 0;               // of one value, as far as is known
  };

  [[nodiscard]] Build begin_build() noexcept;

  /// For a build that has a `start`.
  void end_build(const Build& build, std::size_t visible_bytes) noexcept;

  [[nodiscard]] Summary summary() const noexcept;

 private:
  static constexpr std::size_t kWeighings = 16;

  std::atomic<Deadline> first_build_{};
  std::atomic<std::chrono::nanoseconds> fastest_{};
  std::atomic<std::size_t> visible_bytes_{0};
  std::atomic<std::size_t> weighings_{0};
  std::array<std::atomic<std::uint32_t>, kWeighings> heap_growth_{};
  std::atomic<std::uint64_t> builds_{0};  // last, away from what a ThreadLocal reads at each use
};

/// The size of `value`, with its elements if it is a container.
template <class T>
std::size_t visible_bytes_of(const T& value) {
  if constexpr (requires {
                  typename T::allocator_type;
                  sizeof(typename T::value_type);  // NOLINT(bugprone-sizeof-expression)
                  std::size_t{value.size()};
                }) {
    return sizeof(T) + (value.size() * sizeof(typename T::value_type));  // NOLINT(bugprone-sizeof-expression)
  } else {
    return sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  }
}

}  // namespace bobbin::detail
