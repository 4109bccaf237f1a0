#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/system_call.hpp"
#include "context/glibc/layout.hpp"

namespace bobbin::detail::glibc {

/// Reads glibc's layout. It takes the loader's lock, so the caller must hold no lock that a plug-in's constructor may
/// take. Throws Unsupported.
[[nodiscard]] Layout read_layout();

/// Makes ThreadBlock usable, and runs the self-check. Throws Unsupported, or std::system_error if it cannot start a
/// thread; only after the latter may it be called again. One thread at a time calls it.
void prepare_thread_blocks(const Layout& found_layout);

/// The memory for a virtual thread's block, which is a copy of one that glibc made, with its pointers relocated.
class ThreadBlock {
 public:
  /// Each live block needs a unique number below this, for the thread id by which glibc's locks know their owner.
  static constexpr std::uint32_t kNumbers = 1U << 24U;

  /// A word in which a block differs from a new one.
  struct Change {
    Offset offset;
    std::uintptr_t value;
  };

  /// How much memory a block takes, including room to align it.
  [[nodiscard]] static std::size_t size() noexcept { return layout.block.size() + layout.alignment; }

  /// The highest aligned block that fits below `end`.
  explicit ThreadBlock(const std::byte* end) noexcept
      : pointer_((reinterpret_cast<std::uintptr_t>(end) - static_cast<std::uintptr_t>(layout.block.end)) &
                 ~(layout.alignment - 1)) {}

  [[nodiscard]] std::uintptr_t thread_pointer() const noexcept { return pointer_; }
  [[nodiscard]] std::byte* start() const noexcept { return &at<std::byte>(pointer_, layout.block.begin); }

  /// The id that glibc believes to be the thread's kernel id, and records in the locks that the thread holds.
  [[nodiscard]] pid_t id() const noexcept { return at<volatile pid_t>(pointer_, layout.kernel_id); }

  /// Creates a block in this memory. It may wait for the loader's lock. Returns false if memory has run out.
  [[nodiscard]] bool try_create(std::uint32_t number) const noexcept;

  /// Resets the block of a thread that has ended, without a lock or an allocation. Returns false, having done nothing,
  /// if that thread used a plug-in's TLS: then the block has to be destroyed and created again.
  [[nodiscard]] bool try_reset() const noexcept;

  /// glibc may read the memory until await_list_readers(), so keep it intact, unless to create a block there again.
  void destroy() const noexcept;

  /// Destroys a parked thread's block, and returns how many `changes` it has stored for try_restore(). Returns nothing,
  /// and leaves the block alone, if other threads may hold an address in it or there are too many changes.
  [[nodiscard]] std::optional<std::size_t> try_compact(std::span<Change> changes) const noexcept;
  [[nodiscard]] bool try_restore(std::span<const Change> changes) const noexcept;

 private:
  [[nodiscard]] bool try_lay_out() const noexcept;
  void reset_startup_tls() const noexcept;
  void tear_down() const noexcept;
  [[nodiscard]] bool has_plugin_state() const noexcept;
  [[nodiscard]] std::optional<std::size_t> list_changes(Range range, std::span<Change> changes) const noexcept;

  friend void prepare_thread_blocks(const Layout& found_layout);

  std::uintptr_t pointer_;
};

/// Prefetches the parts of a block that every thread uses as it starts and ends.
void prefetch_block(std::uintptr_t thread_pointer) noexcept;

[[gnu::always_inline]] inline void write_thread_pointer(std::uintptr_t pointer) noexcept {
#ifdef __x86_64__
  constexpr int kSetFs = 0x1002;  // ARCH_SET_FS
  if (layout.can_write_pointer) [[likely]] {
    asm volatile("wrfsbase %0" : : "r"(pointer) : "memory");
  } else {
    system_call(SYS_arch_prctl, kSetFs, pointer);
  }
#else
  asm volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
#endif
}

/// Switches the calling platform thread from the block `from` to `to`. The compiler caches the addresses of
/// thread-local variables, so the calling function must use none until the thread is back on `from`.
[[gnu::always_inline]] inline void move_to_block(std::uintptr_t from, std::uintptr_t to) noexcept {
#pragma GCC unroll 4
  for (const Offset word : layout.per_carrier_words) at(to, word) = at(from, word);
  write_thread_pointer(to);
}

}  // namespace bobbin::detail::glibc
