#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <optional>

#include <bobbin/base/time.hpp>

#include "base/owned_descriptor.hpp"

namespace bobbin::detail {

class DescriptorEntry;

enum class Direction : std::uint8_t { kRead, kWrite };

/// How many readiness events a descriptor has had in one direction. Read it before a call; if the call would have
/// blocked, wait for it to change.
enum class ReadinessCount : std::uint32_t {};

/// What the hooks cache about a descriptor that they borrow. It is cleared whenever the generation ends.
struct BorrowerNotes {
  std::atomic<std::uint8_t> kind{0};
  std::array<std::atomic<bool>, 2> is_claimed{};  // by direction
  std::atomic<bool> may_be_reset{false};          // a stop request has reset the connection
  std::atomic<int> kept_error{0};
  std::array<std::atomic<std::uint64_t>, 2> blocking_modes{};  // by direction

  [[nodiscard]] bool is_blank() const noexcept {
    return kind.load(std::memory_order_relaxed) == 0 && blocking_modes[0].load(std::memory_order_relaxed) == 0 &&
           blocking_modes[1].load(std::memory_order_relaxed) == 0;
  }

  void clear() noexcept {
    kind.store(0, std::memory_order_relaxed);
    for (std::atomic<bool>& flag : is_claimed) flag.store(false, std::memory_order_relaxed);
    may_be_reset.store(false, std::memory_order_relaxed);
    kept_error.store(0, std::memory_order_relaxed);
    for (std::atomic<std::uint64_t>& mode : blocking_modes) mode.store(0, std::memory_order_relaxed);
  }
};

/// A handle to an open descriptor: its number, and the generation of that number. Copies stay safe to use from any
/// thread after close(), even once the number names another file.
class Descriptor {
 public:
  /// A closed descriptor.
  Descriptor() noexcept = default;

  /// Takes over `owned` until close(). Throws, and closes it, if memory runs out.
  [[nodiscard]] static Descriptor take_ownership(OwnedDescriptor owned);

  /// A handle to the current generation of a number that other code owns. The owner may close it without going through
  /// the hooks, so wait for it with a Watchlist. Nothing if the number is out of range, or memory runs out.
  [[nodiscard]] static std::optional<Descriptor> borrow(int number) noexcept;

  /// Ends the current generation of `number` as close() would, but leaves the system call to the owner.
  static void invalidate(int number) noexcept;

  [[nodiscard]] BorrowerNotes& notes() const noexcept;

  /// The notes of `number`, or null if the table has no entry for it. Safe in a signal handler.
  [[nodiscard]] static BorrowerNotes* find_notes(int number) noexcept;

  /// The number, or -1 once it is closed.
  [[nodiscard]] int number() const noexcept;

  /// Returns `call(number)`, which must neither block nor throw, or -EBADF once closed. close() waits for it to return,
  /// so the call never meets a reused number.
  template <class Call>
  [[gnu::always_inline]] long use(const Call& call) const noexcept {
    if (entry_ == nullptr) return -EBADF;
    const long result = begin_use() ? call(number_) : -EBADF;
    end_use();
    return result;
  }

  [[nodiscard]] ReadinessCount readiness_count(Direction direction) const noexcept;

  /// Whether epoll has reported a hang-up, an error or urgent data. These persist, but are not reported again.
  [[nodiscard]] bool has_exceptional_event() const noexcept;

  /// For the reader, inside use(): the readiness count from before a read that emptied the socket, or else nothing.
  void note_emptied_at(std::optional<ReadinessCount> count) const noexcept;

  /// The count that note_emptied_at() stored. The next read can wait for it to change without trying first. Nothing
  /// after an exceptional event, since a short read then does not show that the socket is empty. Do not cache it.
  [[nodiscard]] std::optional<ReadinessCount> emptied_at() const noexcept;

  /// Waits, on either kind of thread, until readiness_count() differs from `seen` or the descriptor is closed. May
  /// return early. Returns false if `deadline` passes first. Throws Cancelled on a stop request, Error in a forked
  /// child, and std::system_error if epoll refuses.
  [[nodiscard]] bool await_readiness(Direction direction, ReadinessCount seen, Deadline deadline) const;

  /// Wakes the waiters, and frees the number before it returns. From any thread; only the first call does anything.
  void close() const noexcept;

 private:
  friend class Watchlist;

  Descriptor(DescriptorEntry& entry, int number, std::uint32_t generation) noexcept
      : entry_(&entry), number_(number), generation_(generation) {}

  /// Returns whether it is still open. end_use() follows either way.
  [[nodiscard]] bool begin_use() const noexcept;
  void end_use() const noexcept;

  DescriptorEntry* entry_ = nullptr;
  int number_ = -1;
  std::uint32_t generation_ = 0;
};

}  // namespace bobbin::detail
