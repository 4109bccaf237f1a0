#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/time.hpp>

#include "base/platform.hpp"
#include "stack/slab.hpp"

// An unstarted thread has no stack, only a credit: the right to take one. A credit reserves address space and costs no
// memory. It makes a lack of address space throw in the call that starts the thread, and not fail the thread later.

namespace bobbin::detail {

/// Stacks come in powers of two. This is the exponent, counted from the smallest.
enum class StackClass : std::uint8_t {};

inline constexpr std::size_t kSmallestStack = std::size_t{16} * 1024;
inline constexpr std::size_t kStackClasses = 17;
inline constexpr std::size_t kLargestStack = kSmallestStack << (kStackClasses - 1);

/// The smallest class that holds `size`, which is from 1 to kLargestStack.
constexpr StackClass stack_class_for(std::size_t size) noexcept {
  return static_cast<StackClass>(std::bit_width((size - 1) / kSmallestStack));
}

constexpr std::size_t size_of(StackClass size) noexcept { return kSmallestStack << static_cast<unsigned>(size); }

struct Stack {
  Slab* slab = nullptr;
  unsigned slot = 0;

  [[nodiscard]] std::span<std::byte> memory() const noexcept { return slab->stack(slot); }

  [[nodiscard]] glibc::ThreadBlock block() const noexcept { return slab->block(slot); }

  [[nodiscard]] bool contains(const void* address) const noexcept {
    const std::span<std::byte> own = memory();
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(own.data()) < own.size();
  }
};

/// The process's stacks of one size. Thread-safe, and never destroyed.
class alignas(kCacheLine) StackPool {
 public:
  [[nodiscard]] static StackPool& of(StackClass size) noexcept;

  /// Releases the memory of stacks that have been unused for a second or two, a few dozen slabs at a time. Returns when
  /// to call again, or kNever if nothing will be due until stacks or credits are given back. Only one thread calls it.
  [[nodiscard]] static Deadline trim_all(Deadline time) noexcept;

  /// Grants at least one credit and at most `wanted`. Throws, naming the limit, if there is room for none.
  [[nodiscard]] std::size_t reserve(std::size_t wanted);

  /// Trades a credit for a stack, one with its pages in place if possible. If it throws, the credit is gone.
  [[nodiscard]] Stack take();

  /// Fills `stacks` with warm ones, for `credits` and then for any that the pool has left. Returns how many it got.
  [[nodiscard]] std::size_t take_warm(std::size_t& credits, std::span<Stack> stacks) noexcept;

  void give_back(std::size_t credits, std::span<const Stack> stacks = {}) noexcept;

 private:
  struct Entry;
  enum class Trimmed : std::uint8_t { kSome, kNothingYet, kNothingLeft };

  [[nodiscard]] IntrusiveList<Entry>* list_of(const Entry& entry) noexcept BOBBIN_REQUIRES(lock_);
  void set_slots(Entry& entry, Slab::Slots free, Slab::Slots warm) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] Stack take_from(Entry& entry) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool is_surplus(const Entry& entry) const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] Trimmed trim() noexcept;
  void release(Entry& entry) noexcept;

  Lock lock_;
  std::size_t slots_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::size_t unreserved_ BOBBIN_GUARDED_BY(lock_) = 0;  // free slots, less credits
  // Each slab that has a free slot is in one of these lists, the most recently used first.
  IntrusiveList<Entry> warm_ BOBBIN_GUARDED_BY(lock_);    // a free slot still has its pages
  IntrusiveList<Entry> cold_ BOBBIN_GUARDED_BY(lock_);    // no free slot has pages, and some slots are taken
  IntrusiveList<Entry> unused_ BOBBIN_GUARDED_BY(lock_);  // nothing but address space
};

}  // namespace bobbin::detail
