#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bobbin::detail {

/// Some of the seats of a Crew, a bit for each, so that a search passes over 64 others with one load. Thread-safe, and
/// sequentially consistent.
class SeatSet {
 public:
  explicit SeatSet(std::size_t seats) : words_((seats + kPerWord - 1) / kPerWord) {}

  void insert(std::size_t seat) noexcept { words_[seat / kPerWord].fetch_or(bit_of(seat)); }
  void erase(std::size_t seat) noexcept { words_[seat / kPerWord].fetch_and(~bit_of(seat)); }

  /// Asks `wanted` about each member from `first` up to but not including `end`, until it says yes.
  template <class Wanted>
  [[nodiscard]] bool any_of(std::size_t first, std::size_t end, const Wanted& wanted) const noexcept {
    for (std::size_t seat = first; seat < end;) {
      const std::uint64_t ahead = words_[seat / kPerWord].load() >> (seat % kPerWord);
      if (ahead == 0) {
        seat += kPerWord - (seat % kPerWord);
      } else {
        seat += static_cast<std::size_t>(std::countr_zero(ahead));
        if (seat < end && wanted(seat)) return true;
        ++seat;
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t kPerWord = 64;

  static std::uint64_t bit_of(std::size_t seat) noexcept { return std::uint64_t{1} << (seat % kPerWord); }

  std::vector<std::atomic<std::uint64_t>> words_;
};

}  // namespace bobbin::detail
