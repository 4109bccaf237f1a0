#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// Whether the system can guard a page without splitting its mapping.
[[nodiscard]] bool has_guard_regions() noexcept;

/// One mapping, cut into stacks of one size, each above a guard that faults when touched.
class Slab : Immovable {
 public:
  /// One bit for each slot.
  using Slots = std::uint64_t;
  static constexpr unsigned kMaxSlots = 64;

  /// A frame of 70 KB would step over a guard of one page, in code built without -fstack-clash-protection.
  static constexpr std::size_t kGuardSize = std::size_t{64} * 1024;

  /// Throws std::system_error, naming the limit, if address space or mappings run out.
  explicit Slab(std::size_t stack_size);
  ~Slab();

  [[nodiscard]] unsigned slot_count() const noexcept { return slot_count_; }
  [[nodiscard]] Slots all_slots() const noexcept { return ~Slots{0} >> (kMaxSlots - slot_count_); }

  /// The part of a slot that frames may use. Tops are staggered, or they would all share the same cache sets.
  [[nodiscard]] std::span<std::byte> stack(unsigned slot) const noexcept {
    return {guard_of(slot) + guard_size_, stack_size_ - (slot % kStaggerSteps * kStaggerStep)};
  }

  [[nodiscard]] bool is_in_guard(unsigned slot, const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(guard_of(slot)) < guard_size_;
  }

  /// For whoever holds `slot`, before it runs anything there. Throws std::system_error.
  void ensure_guard(unsigned slot);

  /// Gives the memory of `slots` back to the system. Their guards stay.
  void release_pages(Slots slots) const noexcept;

  // For a slot whose context is suspended, and whose lowest frame is at `live`.

  /// Gives back the pages below the frames.
  void release_below(unsigned slot, const void* live) const noexcept;

  /// Gives back the pages of the frames, and has them fault when touched unless guards are off.
  [[nodiscard]] bool try_seal(unsigned slot, const void* live) const noexcept;

  /// Makes them usable again, after a try_seal() that succeeded or failed. What they hold is undefined.
  void unseal(unsigned slot, const void* live) const noexcept;

 private:
  enum class Guards : std::uint8_t { kMarked, kProtected, kNone };

  static constexpr std::size_t kStaggerStep = 64;
  static constexpr std::size_t kStaggerSteps = 24;  // leaves most of the top page for frames

  [[nodiscard]] std::size_t stride() const noexcept { return guard_size_ + stack_size_; }
  [[nodiscard]] std::byte* guard_of(unsigned slot) const noexcept { return base_ + (slot * stride()); }
  [[nodiscard]] std::span<std::byte> pages_from(unsigned slot, const void* live) const noexcept;
  void protect_guards();

  std::size_t stack_size_;
  std::size_t guard_size_;
  unsigned slot_count_;
  Guards guards_ = Guards::kMarked;
  std::byte* base_ = nullptr;
  std::size_t mappings_ = 0;  // that its guards cost
  std::array<bool, kMaxSlots> is_ready_{};
};

}  // namespace bobbin::detail
