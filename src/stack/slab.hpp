#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <bobbin/base/detail/immovable.hpp>

#include "context/context_kind.hpp"
#include "context/glibc/thread_block.hpp"

namespace bobbin::detail {

/// Whether the system can guard a page without splitting its mapping.
[[nodiscard]] bool has_guard_regions() noexcept;

/// One mapping, cut into slots of one size. From the bottom, each has a guard that faults when touched, a stack, and
/// the thread's block, which stays for the next thread for as long as the slot has pages.
class Slab : Immovable {
 public:
  /// One bit for each slot.
  using Slots = std::uint64_t;
  static constexpr unsigned kMaxSlots = 64;

  /// A frame of 70 KB would step over a guard of one page, in code built without -fstack-clash-protection.
  static constexpr std::size_t kGuardSize = std::size_t{64} * 1024;

  /// With up to `slots` of them, and fewer if address space is short. Throws std::system_error, naming the limit, if
  /// that or mappings run out.
  Slab(std::size_t stack_size, unsigned slots);
  ~Slab();

  [[nodiscard]] unsigned slot_count() const noexcept { return slot_count_; }
  [[nodiscard]] Slots all_slots() const noexcept { return ~Slots{0} >> (kMaxSlots - slot_count_); }

  /// The part of a slot that frames may use. In the fallback that is all of it, and glibc puts the block there.
  [[nodiscard]] std::span<std::byte> stack(unsigned slot) const noexcept {
    return {guard_of(slot) + guard_size_, uses_pthread_contexts ? guard_of(slot + 1) : block(slot).start()};
  }

  /// The blocks are staggered. Otherwise all blocks and first frames would compete for the same cache sets.
  [[nodiscard]] glibc::ThreadBlock block(unsigned slot) const noexcept {
    return glibc::ThreadBlock(guard_of(slot + 1) - (slot % kStaggerSteps * kStaggerStep));
  }

  [[nodiscard]] bool is_in_guard(unsigned slot, const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(guard_of(slot)) < guard_size_;
  }

  /// Whether `address` is in the stack or the block.
  [[nodiscard]] bool is_above_guard(unsigned slot, const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(stack(slot).data()) <
           slot_size_;
  }

  /// Prefetches what a switched thread touches as it begins there.
  void prefetch(unsigned slot) const noexcept;

  /// The slot's owner calls this before it runs anything there. Throws std::system_error.
  void ensure_guard(unsigned slot);

  /// These give the slot a clean thread block, for its owner. The first resets the existing block, if there is one that
  /// can be reset, without a lock or an allocation. The second fails only if memory has run out.
  [[nodiscard]] bool try_reuse_block(unsigned slot) const noexcept {
    return has_block_[slot] && block(slot).try_reset();
  }
  [[nodiscard]] bool try_create_block(unsigned slot) noexcept;

  /// Returns whether there were any blocks. If so, call glibc::await_list_readers() before releasing their pages.
  bool destroy_blocks(Slots slots) noexcept;

  /// Gives the memory of `slots`, which have no blocks, back to the system. Their guards stay.
  void release_pages(Slots slots) const noexcept;

  // For a slot whose context is suspended, and whose lowest frame is at `live`.

  /// Whether any page below the frames uses memory.
  [[nodiscard]] bool has_pages_below(unsigned slot, const void* live) const noexcept;

  /// Releases the pages below the frames.
  void release_below(unsigned slot, const void* live) const noexcept;

  /// Releases the pages of the frames and the block, and makes them fault when touched, unless guards are off.
  [[nodiscard]] bool try_seal(unsigned slot, const void* live) const noexcept;

  /// Makes those pages usable again, whether or not try_seal() succeeded. Their contents are undefined.
  void unseal(unsigned slot, const void* live) const noexcept;

 private:
  enum class Guards : std::uint8_t { kMarked, kProtected, kNone };

  static constexpr std::size_t kStaggerStep = 64;
  static constexpr std::size_t kStaggerSteps = 16;  // leaves most of the block's second page for frames

  [[nodiscard]] std::size_t stride() const noexcept { return guard_size_ + slot_size_; }
  [[nodiscard]] std::byte* guard_of(unsigned slot) const noexcept { return base_ + (slot * stride()); }
  [[nodiscard]] std::span<std::byte> pages_from(unsigned slot, const void* live) const noexcept;
  void map(std::size_t stack_size);
  void protect_guards();

  std::size_t slot_size_;
  std::size_t guard_size_;
  unsigned slot_count_;
  Guards guards_ = Guards::kMarked;
  std::byte* base_ = nullptr;
  std::size_t mappings_ = 0;  // that its guards count against vm.max_map_count
  std::uint32_t number_ = 0;  // unique among slabs; the numbers of its blocks are derived from it
  std::array<bool, kMaxSlots> has_guard_{};
  std::array<bool, kMaxSlots> has_block_{};
};

}  // namespace bobbin::detail
