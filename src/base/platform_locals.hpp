#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace bobbin::detail {

class Carrier;
class Poller;
struct RingSlot;

/// What the runtime keeps for each platform thread, so that threads share no cache line. A virtual thread uses its
/// carrier's. So a reference to it must not be kept across a wait, after which the thread may be on another carrier.
struct PlatformLocals {
  static constexpr std::size_t kBlockSizes = 16;
  using Cleanup = void (*)(PlatformLocals&) noexcept;

  /// Makes it the calling platform thread's, until close().
  void open() noexcept;

  /// Runs the cleanups from at_close(), and detaches it from the thread.
  void close() noexcept;

  /// Has `cleanup` run once, as the platform thread ends. It does not run when the process exits.
  void at_close(Cleanup cleanup) noexcept;

  /// For the block cache, by size.
  struct Magazines {
    std::array<void*, kBlockSizes> loaded{};
    std::array<void*, kBlockSizes> full{};
    std::array<std::uint8_t, kBlockSizes> room{};  // in `loaded`; zero until at_close() has been called
  };

  // Set only on a carrier.
  std::atomic<bool> slice_is_over{false};  // set by the watchdog, and cleared by the carrier
  std::atomic<pid_t> kernel_id{0};         // of the platform thread that is running as this carrier
  Carrier* carrier = nullptr;
  Poller* poller = nullptr;

  std::uint32_t number = 0;  // counts up in order of open(), to spread threads evenly over shards
  std::uint64_t random = 0;
  std::uint64_t next_id = 0;
  std::uint64_t end_of_ids = 0;
  std::uintptr_t thread_pointer = 0;  // the platform thread's own
  RingSlot* event_ring = nullptr;
  std::array<Cleanup, 2> cleanups{};
  Magazines magazines;
};

/// Null until a platform thread first needs them. A switch copies the pointer to the thread that it resumes.
extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local PlatformLocals* bobbin_platform_locals;

/// For a platform thread that has none.
PlatformLocals& open_platform_locals() noexcept;

inline PlatformLocals& platform_locals() noexcept {
  PlatformLocals* locals = bobbin_platform_locals;
  return locals != nullptr ? *locals : open_platform_locals();
}

}  // namespace bobbin::detail
