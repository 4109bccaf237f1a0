#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <bobbin/pool/histogram.hpp>

namespace bobbin::detail {

/// A Histogram that any thread may add to or read. All is relaxed: no other data hangs on a count.
class LiveHistogram {
 public:
  void add(Duration length, std::uint64_t times) noexcept {
    const std::int64_t nanoseconds = length.nanoseconds().count();
    buckets_[Histogram::bucket_of(length)].fetch_add(times, std::memory_order_relaxed);
    total_.fetch_add(static_cast<double>(nanoseconds) * static_cast<double>(times), std::memory_order_relaxed);
    std::int64_t seen = max_.load(std::memory_order_relaxed);
    while (seen < nanoseconds && !max_.compare_exchange_weak(seen, nanoseconds, std::memory_order_relaxed)) {
    }
  }

  [[nodiscard]] Histogram read() const noexcept {
    Histogram copy;
    for (std::size_t i = 0; i < Histogram::kBuckets; ++i)
      copy.buckets_[i] = buckets_[i].load(std::memory_order_relaxed);
    copy.total_ = std::chrono::duration<double, std::nano>(total_.load(std::memory_order_relaxed));
    copy.max_ = std::chrono::nanoseconds(max_.load(std::memory_order_relaxed));
    return copy;
  }

 private:
  std::array<std::atomic<std::uint64_t>, Histogram::kBuckets> buckets_{};
  std::atomic<double> total_{0};
  std::atomic<std::int64_t> max_{0};
};

}  // namespace bobbin::detail
