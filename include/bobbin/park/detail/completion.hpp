#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/function_ref.hpp>

namespace bobbin::detail {

struct Wait;
enum class WaitResult : std::uint8_t;

/// A one-shot event in one word. The usual single waiter takes no lock; any others use the wait queues.
class Completion {
 public:
  /// Once true, the caller sees what was written before set().
  [[nodiscard]] bool is_set() const noexcept { return word_.load(std::memory_order_acquire) == kSet; }

  /// Wakes every waiter. A waiter may destroy the Completion before this returns.
  void set() noexcept;

  /// kSignalled if it is set, whatever `wait` says of deadlines and stops. Throws Error in a forked child.
  [[nodiscard]] WaitResult wait(const Wait& wait);

  /// The same, where set() comes from whoever has claimed the waiter: see wait_or_withdraw() in src/park/parker.hpp.
  [[nodiscard]] WaitResult wait(const Wait& wait, FunctionRef<bool()> try_withdraw);

 private:
  // Until it is kSet, the word holds the first waiter's Parker, or null, and kHasQueue once anyone has queued.
  static constexpr std::uintptr_t kSet = 1;
  static constexpr std::uintptr_t kHasQueue = 2;

  [[nodiscard]] WaitResult wait_behind_first(const Wait& wait);

  std::atomic<std::uintptr_t> word_{0};
};

}  // namespace bobbin::detail
