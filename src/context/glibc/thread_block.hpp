#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/system_call.hpp"
#include "context/glibc/layout.hpp"

namespace bobbin::detail::glibc {

/// Finds out what thread blocks need. It takes the loader's lock, so the caller holds none that a plug-in's constructor
/// may want. Throws Unsupported.
[[nodiscard]] Layout survey_glibc();

/// Makes ThreadBlock usable, and proves that it works. Called until it has once returned or thrown Unsupported, by one
/// thread at a time. Also throws std::system_error, for want of threads.
void prepare_thread_blocks(const Layout& surveyed);

/// A place for the block of a virtual thread: a copy of one that glibc made, with its pointers moved.
class ThreadBlock {
 public:
  /// Each block that exists needs a number of its own below this, for the id by which glibc's locks know their owner.
  static constexpr std::uint32_t kNumbers = 1U << 24U;

  /// A word in which a block differs from a new one.
  struct Change {
    Offset offset;
    std::uintptr_t value;
  };

  /// How much memory one takes, whatever the address.
  [[nodiscard]] static std::size_t size() noexcept { return layout.block.size() + layout.alignment; }

  /// The place that lies closest below `end`.
  explicit ThreadBlock(const std::byte* end) noexcept
      : pointer_((reinterpret_cast<std::uintptr_t>(end) - static_cast<std::uintptr_t>(layout.block.end)) &
                 ~(layout.alignment - 1)) {}

  [[nodiscard]] std::uintptr_t thread_pointer() const noexcept { return pointer_; }
  [[nodiscard]] std::byte* start() const noexcept { return &at<std::byte>(pointer_, layout.block.begin); }

  /// What glibc takes for its thread's id in the kernel, and notes in the locks that it holds.
  [[nodiscard]] pid_t id() const noexcept { return at<volatile pid_t>(pointer_, layout.kernel_id); }

  /// Makes a block there. It may wait for the loader. Returns false if memory has run out.
  [[nodiscard]] bool try_create(std::uint32_t number) const noexcept;

  /// Makes the block of a thread that has ended as good as new, without a lock or an allocation. Returns false, having
  /// done nothing, if that thread used a plug-in's TLS: then it has to be destroyed and created.
  [[nodiscard]] bool try_reset() const noexcept;

  /// The memory has to stay as it is until await_list_readers(), unless a block is created there again.
  void destroy() const noexcept;

  /// For the block of a parked thread: destroys it, and fills the start of `changes` with what restores it. Returns
  /// nothing, and leaves the block alone, if others may know an address in it, or there are too many changes.
  [[nodiscard]] std::optional<std::size_t> put_away(std::span<Change> changes) const noexcept;
  [[nodiscard]] bool try_restore(std::span<const Change> changes) const noexcept;

 private:
  [[nodiscard]] bool try_lay_out() const noexcept;
  void reset_startup_tls() const noexcept;
  void tear_down() const noexcept;
  [[nodiscard]] bool has_plugin_state() const noexcept;
  [[nodiscard]] std::optional<std::size_t> list_changes(Range range, std::span<Change> changes) const noexcept;

  friend void prepare_thread_blocks(const Layout& surveyed);

  std::uintptr_t pointer_;
};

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

/// Has the calling platform thread, which is using the block `from`, use `to`. The compiler keeps the addresses of
/// thread-local variables, so the calling function must use none until the thread is back on `from`.
[[gnu::always_inline]] inline void move_to_block(std::uintptr_t from, std::uintptr_t to) noexcept {
#pragma GCC unroll 4
  for (const Offset word : layout.handed_on) at(to, word) = at(from, word);
  write_thread_pointer(to);
}

}  // namespace bobbin::detail::glibc
