#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/pool/histogram.hpp>

namespace bobbin {

// A length is kept as a tiny floating-point number: its three leading bits, and how far they were shifted down.
std::size_t Histogram::bucket_of(Duration length) noexcept {
  const auto nanoseconds = static_cast<std::uint64_t>(length.nanoseconds().count());
  const auto shift = static_cast<std::size_t>(std::bit_width(nanoseconds >> 3U));
  return (4 * shift) + (nanoseconds >> shift);
}

std::chrono::nanoseconds Histogram::limit_of(std::size_t bucket) noexcept {
  const std::size_t shift = std::max<std::size_t>(bucket / 4, 1) - 1;
  const std::uint64_t leading_bits = bucket - (4 * shift);
  return std::chrono::nanoseconds(((leading_bits + 1) << shift) - 1);
}

void Histogram::add(Duration length, std::uint64_t times) noexcept {
  if (times == 0) return;
  buckets_[bucket_of(length)] += times;
  total_ += length.nanoseconds() * static_cast<double>(times);
  max_ = std::max(max_, length.nanoseconds());
}

Histogram& Histogram::operator+=(const Histogram& other) noexcept {
  std::ranges::transform(buckets_, other.buckets_, buckets_.begin(), std::plus());
  total_ += other.total_;
  max_ = std::max(max_, other.max_);
  return *this;
}

std::uint64_t Histogram::count() const noexcept { return std::reduce(buckets_.begin(), buckets_.end()); }

std::chrono::nanoseconds Histogram::mean() const noexcept {
  return Duration(total_ / static_cast<double>(std::max<std::uint64_t>(count(), 1)));
}

std::chrono::nanoseconds Histogram::percentile(double percent) const {
  if (std::isnan(percent) || percent < 0 || percent > 100) {
    throw std::invalid_argument(fmt::format("Histogram::percentile: percent is {}, and must be 0 to 100", percent));
  }
  const double rank = std::max(1.0, static_cast<double>(count()) * percent / 100);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= rank) return std::min(limit_of(bucket), max_);
  }
  return max_;
}

}  // namespace bobbin
