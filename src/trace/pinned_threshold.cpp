#include "trace/pinned_threshold.hpp"

#include <atomic>
#include <cstdint>

#include <bobbin/trace/events.hpp>

namespace bobbin {
namespace {

constinit std::atomic<std::int64_t> threshold_nanoseconds{-1};  // negative until one is chosen

}  // namespace

void set_pinned_threshold(Duration threshold) noexcept { threshold_nanoseconds.store(threshold.nanoseconds().count()); }

std::optional<Duration> detail::chosen_pinned_threshold() noexcept {
  const std::chrono::nanoseconds chosen(threshold_nanoseconds.load());
  return chosen.count() >= 0 ? std::optional<Duration>(chosen) : std::nullopt;
}

}  // namespace bobbin
