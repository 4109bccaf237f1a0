#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/any_deadline.hpp>

namespace bobbin {

/// A count of permits. Waiters get them in order of arrival, and nobody overtakes a waiter, even one that needs more
/// than are free. Thread-safe. Whoever acquires the last permit may destroy it while the release is still returning.
/// Every call that is given a number of permits throws std::invalid_argument if that is negative.
class Semaphore : detail::Immovable {
 public:
  /// Permits that are released when it is destroyed. Movable, and the Semaphore must outlive it.
  class [[nodiscard]] Permit {
   public:
    /// One that holds nothing, as does one that has been moved from.
    Permit() noexcept = default;
    Permit(Permit&& other) noexcept : semaphore_(std::exchange(other.semaphore_, nullptr)), permits_(other.permits_) {}
    Permit& operator=(Permit&& other) noexcept {
      if (this == &other) return *this;
      release();
      semaphore_ = std::exchange(other.semaphore_, nullptr);
      permits_ = other.permits_;
      return *this;
    }
    ~Permit() { release(); }

    /// Releases them now. Releasing again does nothing.
    void release() noexcept {
      if (Semaphore* semaphore = std::exchange(semaphore_, nullptr)) semaphore->release(permits_);
    }

   private:
    friend Semaphore;
    Permit(Semaphore& semaphore, std::ptrdiff_t permits) noexcept : semaphore_(&semaphore), permits_(permits) {}

    Semaphore* semaphore_ = nullptr;
    std::ptrdiff_t permits_ = 0;
  };

  explicit Semaphore(std::ptrdiff_t permits);

  /// Waits for the permits, and takes them all at once. Throws Cancelled, having taken none, if it has to wait in a
  /// task that is asked to stop.
  void acquire(std::ptrdiff_t permits = 1) { static_cast<void>(try_acquire_until(permits, kNever)); }

  /// Takes the permits if they are free and nobody waits. Never waits.
  [[nodiscard]] bool try_acquire() noexcept { return try_take(1); }
  [[nodiscard]] bool try_acquire(std::ptrdiff_t permits);

  /// acquire(), but returns false if the deadline passes first.
  [[nodiscard]] bool try_acquire_until(std::ptrdiff_t permits, AnyDeadline deadline);
  [[nodiscard]] bool try_acquire_until(AnyDeadline deadline) { return try_acquire_until(1, deadline); }
  [[nodiscard]] bool try_acquire_for(Duration limit) { return try_acquire_for(1, limit); }
  [[nodiscard]] bool try_acquire_for(std::ptrdiff_t permits, Duration limit) {
    return try_acquire_until(permits, deadline_after(limit));
  }

  /// acquire(), with a guard that releases them.
  Permit permit(std::ptrdiff_t permits = 1) {
    acquire(permits);
    return {*this, permits};
  }

  /// try_acquire() and try_acquire_until(), with such a guard.
  [[nodiscard]] std::optional<Permit> try_permit() noexcept { return guard_if(try_acquire()); }
  [[nodiscard]] std::optional<Permit> try_permit_until(AnyDeadline deadline) {
    return guard_if(try_acquire_until(deadline));
  }
  [[nodiscard]] std::optional<Permit> try_permit_for(Duration limit) { return guard_if(try_acquire_for(limit)); }

  /// Adds permits, from any thread. Never waits. Throws std::invalid_argument, and adds none, if the count would pass
  /// max().
  void release(std::ptrdiff_t permits = 1);

  /// How many permits are free at this moment.
  [[nodiscard]] std::ptrdiff_t available() const noexcept;

  [[nodiscard]] static constexpr std::ptrdiff_t max() noexcept { return PTRDIFF_MAX; }

 private:
  [[nodiscard]] bool try_take(std::uint64_t permits) noexcept;

  [[nodiscard]] std::optional<Permit> guard_if(bool is_acquired) noexcept {
    return is_acquired ? std::optional(Permit(*this, 1)) : std::nullopt;
  }

  std::atomic<std::uint64_t> word_;
};

}  // namespace bobbin
