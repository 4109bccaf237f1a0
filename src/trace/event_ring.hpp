#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// An Event whose text is borrowed, so that recording it allocates nothing.
struct EventView {
  EventKind kind{};
  Deadline time{};
  std::chrono::nanoseconds duration{};
  std::uint64_t thread_id = 0;
  std::string_view thread_name{};
  std::string_view source{};
  std::string_view reason{};
  std::string_view pinned_by{};
  std::span<const std::string> stack{};
  std::chrono::nanoseconds ready_time{};
  std::uint64_t waker_id = 0;
  std::span<const std::uintptr_t> call_chain{};

  [[nodiscard]] static EventView of(const Event& event) noexcept;
  [[nodiscard]] Event copy() const;
};

struct RecordedEvent : Event {
  /// A wait's stack as addresses, innermost first. Symbolising them would delay the thread that waited.
  std::vector<std::uintptr_t> call_chain{};
};

/// A ring buffer of the newest events, each packed as a fixed header and then its texts. Not thread-safe.
class EventRing {
 public:
  // Longer texts and deeper stacks are truncated.
  static constexpr std::size_t kLongestText = 1024;
  static constexpr std::size_t kMostFrames = 64;

  /// For a ring that has no memory yet.
  void use(std::span<char> memory) noexcept { memory_ = memory; }

  [[nodiscard]] bool has_memory() const noexcept { return !memory_.empty(); }

  /// Overwrites the oldest to make room. An event that is larger than the ring counts as overwritten at once.
  void add(const EventView& event) noexcept;

  [[nodiscard]] std::uint64_t overwritten() const noexcept { return overwritten_; }

  /// When the latest overwritten event ended. Every event that was added and ended later is still here.
  [[nodiscard]] Deadline overwritten_until() const noexcept { return overwritten_until_; }

  /// Copies the packed events to `buffer`, which is as large as the ring, for unpack(). It does not allocate, so the
  /// caller may hold a lock that a thread inside the allocator is waiting for.
  [[nodiscard]] std::string_view copy_to(std::span<char> buffer) const noexcept;

  void clear() noexcept { oldest_ = end_; }

  /// Appends the events in `packed` to `events`, oldest first.
  static void unpack(std::string_view packed, std::vector<RecordedEvent>& events);

 private:
  void put(const void* bytes, std::size_t size) noexcept;
  void peek(void* bytes, std::size_t size) const noexcept;

  std::span<char> memory_;
  std::uint64_t oldest_ = 0;  // these two count bytes from the first ever written
  std::uint64_t end_ = 0;
  std::uint64_t overwritten_ = 0;
  Deadline overwritten_until_;
};

}  // namespace bobbin::detail
