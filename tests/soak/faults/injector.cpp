#include "soak/faults/injector.hpp"

#include <atomic>

namespace bobbin::soak {
namespace {

// All relaxed, so that the injector orders nothing that the library has left unordered.
constinit std::array<std::atomic<std::uint32_t>, kFaults> current_rates{};
constinit std::atomic<bool> have_faults_ended{false};
alignas(64) constinit std::array<std::atomic<std::uint64_t>, kFaults> injection_counts{};
constinit std::atomic<std::uint64_t> next_sequence{0};
constinit thread_local std::uint64_t random_state = 0;

// SplitMix64, of Steele, Lea and Flood.
constexpr std::uint64_t kGoldenGamma = 0x9E3779B97F4A7C15U;

std::uint64_t mix(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

}  // namespace

void set_fault_rates(const FaultRates& rates) noexcept {
  for (std::size_t fault = 0; fault < kFaults; ++fault) {
    current_rates[fault].store(rates[fault], std::memory_order_relaxed);
  }
}

void end_faults() noexcept { have_faults_ended.store(true, std::memory_order_relaxed); }

bool should_inject(Fault fault) noexcept {
  const std::uint32_t rate = current_rates[fault].load(std::memory_order_relaxed);
  if (rate == 0 || !one_in(rate) || have_faults_ended.load(std::memory_order_relaxed)) return false;
  injection_counts[fault].fetch_add(1, std::memory_order_relaxed);
  return true;
}

std::uint64_t injection_count(Fault fault) noexcept { return injection_counts[fault].load(std::memory_order_relaxed); }

void reset_counts() noexcept {
  for (auto& count : injection_counts) count.store(0, std::memory_order_relaxed);
}

void set_seed(std::uint64_t seed) noexcept {
  next_sequence.store(mix(seed), std::memory_order_relaxed);
  random_state = 0;
}

std::uint32_t random_below(std::uint32_t bound) noexcept {
  if (random_state == 0) random_state = mix(next_sequence.fetch_add(1, std::memory_order_relaxed));
  random_state += kGoldenGamma;
  return static_cast<std::uint32_t>(((mix(random_state) >> 32U) * bound) >> 32U);
}

}  // namespace bobbin::soak
