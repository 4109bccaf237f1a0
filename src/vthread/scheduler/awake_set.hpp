#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bobbin::detail {

/// The carriers that may be awake, by their index. The watchdog and the searching carrier look only at these, so a
/// carrier that sleeps costs them nothing.
///
/// A carrier says that it is awake and then inserts itself. The watchdog erases one that sleeps, then examines it, and
/// inserts it again unless it still sleeps. All four steps are sequentially consistent, so a carrier that wakes
/// meanwhile is put back by one of the two. One that wakes often finds itself here already, and writes nothing.
class AwakeSet {
 public:
  explicit AwakeSet(std::size_t most_carriers) : words_((most_carriers + kBits - 1) / kBits) {}

  void insert(std::size_t index) noexcept {
    std::atomic<std::uint64_t>& word = words_[index / kBits];
    if ((word.load() & bit_of(index)) == 0) word.fetch_or(bit_of(index));
  }

  void erase(std::size_t index) noexcept { words_[index / kBits].fetch_and(~bit_of(index)); }

  /// Calls `test` with each member from `begin` up to `end`, until it returns true. Returns whether it has.
  template <class Test>
  bool any_of(std::size_t begin, std::size_t end, const Test& test) const {
    for (std::size_t base = begin / kBits * kBits; base < end; base += kBits) {
      for (std::uint64_t bits = words_[base / kBits].load(); bits != 0; bits &= bits - 1) {
        const std::size_t index = base + static_cast<std::size_t>(std::countr_zero(bits));
        if (index >= begin && index < end && test(index)) return true;
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t kBits = 64;

  static std::uint64_t bit_of(std::size_t index) noexcept { return std::uint64_t{1} << (index % kBits); }

  std::vector<std::atomic<std::uint64_t>> words_;
};

}  // namespace bobbin::detail
