#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/time.hpp>

namespace bobbin {

/// How often each length of time occurred. There are four buckets to each power of two, so a bucket's limit is at most
/// a quarter above any length in it. A plain value: it is not thread-safe, and copies are independent.
class Histogram {
 public:
  static constexpr std::size_t kBuckets = 248;

  /// Counts `length`, `times` times.
  void add(Duration length, std::uint64_t times = 1) noexcept;

  /// Counts all that `other` has counted.
  Histogram& operator+=(const Histogram& other) noexcept;

  [[nodiscard]] std::uint64_t count() const noexcept;

  /// The sum of all lengths. A double, because the waits in a deep queue could overflow 64-bit nanoseconds in a day.
  [[nodiscard]] std::chrono::duration<double> total() const noexcept { return total_; }

  /// Like max() and percentile(), zero if nothing was counted.
  [[nodiscard]] std::chrono::nanoseconds mean() const noexcept;

  [[nodiscard]] std::chrono::nanoseconds max() const noexcept { return max_; }

  /// A length that at least `percent` of those counted did not exceed: the limit of a bucket, or max() if that is less.
  /// Throws std::invalid_argument unless `percent` is from 0 to 100.
  [[nodiscard]] std::chrono::nanoseconds percentile(double percent) const;

  /// The count in each bucket, shortest lengths first.
  [[nodiscard]] const std::array<std::uint64_t, kBuckets>& buckets() const noexcept { return buckets_; }

  [[nodiscard]] static std::size_t bucket_of(Duration length) noexcept;

  /// The greatest length that falls into `bucket`, which is below kBuckets.
  [[nodiscard]] static std::chrono::nanoseconds limit_of(std::size_t bucket) noexcept;

 private:
  std::array<std::uint64_t, kBuckets> buckets_{};
  std::chrono::duration<double, std::nano> total_{};
  std::chrono::nanoseconds max_{};
};

}  // namespace bobbin
