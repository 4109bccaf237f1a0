#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/pool/histogram.hpp>

#include "base/platform.hpp"
#include "metrics/component.hpp"

namespace bobbin::detail {

/// What a server has done. Requests are counted in a stripe for each carrier, so that they share no cache line.
/// Thread-safe.
class ServerCounts {
 public:
  void begin_request() noexcept;

  /// A `status` of 0 means that no whole reply was sent.
  void end_request(unsigned status, Duration length) noexcept;

  /// Requests of which a byte has come, and whose reply has not been sent.
  [[nodiscard]] std::uint64_t active_requests() const noexcept;

  [[nodiscard]] std::vector<Metric> measure(std::size_t max_connections) const;

  std::atomic<std::uint64_t> opened_connections{0};
  std::atomic<std::uint64_t> closed_connections{0};
  std::atomic<std::uint64_t> refused_connections{0};

 private:
  static constexpr std::size_t kStripes = 16;

  struct Requests {
    std::uint64_t begun = 0;
    std::uint64_t ended = 0;
    std::uint64_t client_errors = 0;
    std::uint64_t server_errors = 0;
    std::uint64_t overloads = 0;
    std::uint64_t timeouts = 0;
    std::uint64_t unanswered = 0;
    Histogram lengths;
  };

  struct alignas(kCacheLine) Stripe {
    mutable Lock lock;
    Requests requests BOBBIN_GUARDED_BY(lock);
  };

  [[nodiscard]] Stripe& own_stripe() noexcept;
  [[nodiscard]] Requests sum() const noexcept;

  std::array<Stripe, kStripes> stripes_;
};

}  // namespace bobbin::detail
