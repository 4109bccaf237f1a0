#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bobbin::detail {

/// A set of indices below `size`. A search skips 64 absent ones per load. Thread-safe and sequentially consistent.
class IndexSet {
 public:
  explicit IndexSet(std::size_t size) : words_((size + kPerWord - 1) / kPerWord) {}

  void insert(std::size_t index) noexcept { words_[index / kPerWord].fetch_or(bit_of(index)); }
  void erase(std::size_t index) noexcept { words_[index / kPerWord].fetch_and(~bit_of(index)); }

  [[nodiscard]] bool contains(std::size_t index) const noexcept {
    return (words_[index / kPerWord].load() & bit_of(index)) != 0;
  }

  /// Calls `wanted` with each member from `first` up to but not including `end`, until it returns true.
  template <class Wanted>
  [[nodiscard]] bool any_of(std::size_t first, std::size_t end, const Wanted& wanted) const {
    for (std::size_t index = first; index < end;) {
      const std::uint64_t ahead = words_[index / kPerWord].load() >> (index % kPerWord);
      if (ahead == 0) {
        index += kPerWord - (index % kPerWord);
      } else {
        index += static_cast<std::size_t>(std::countr_zero(ahead));
        if (index < end && wanted(index)) return true;
        ++index;
      }
    }
    return false;
  }

  /// Visits each member below `end`.
  template <class Visit>
  void for_each(std::size_t end, const Visit& visit) const {
    static_cast<void>(any_of(0, end, [&](std::size_t index) {
      visit(index);
      return false;
    }));
  }

 private:
  static constexpr std::size_t kPerWord = 64;

  static std::uint64_t bit_of(std::size_t index) noexcept { return std::uint64_t{1} << (index % kPerWord); }

  std::vector<std::atomic<std::uint64_t>> words_;
};

}  // namespace bobbin::detail
