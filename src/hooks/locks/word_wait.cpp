#include "hooks/locks/word_wait.hpp"

#include <sys/mman.h>

#include <array>
#include <exception>
#include <optional>

#include "base/blocking_system_call.hpp"
#include "base/errno_keeper.hpp"
#include "base/futex.hpp"
#include "base/helper_thread.hpp"
#include "hooks/pin.hpp"
#include "hooks/waiting.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

#ifdef __x86_64__
constexpr std::size_t kLargestPage = 4096;
#else
constexpr std::size_t kLargestPage = 65536;
#endif

/// How many threads wait at the addresses that share a hash, so that a wake can skip a place where none does. A waiter
/// counts itself and then reads its word; a waker writes the word and then reads the count. One sees the other.
class alignas(kLargestPage) WaiterCounts {
 public:
  class [[nodiscard]] Entry : Immovable {
   public:
    Entry(WaiterCounts& counts, const void* word) noexcept : count_(counts.at(word)) { ++count_; }
    ~Entry() { --count_; }

   private:
    Word& count_;
  };

  [[nodiscard]] bool may_have_waiters(const void* word) noexcept { return at(word).load() != 0; }

 private:
  static constexpr unsigned kHashBits = 10;

  Word& at(const void* word) noexcept { return counts_[hash_address(word) >> (64 - kHashBits)]; }

  std::array<Word, std::size_t{1} << kHashBits> counts_{};
};

constinit WaiterCounts parked;
constinit WaiterCounts sleeping;

// A forked child unlocks in its atfork handlers, before is_forked_child() is true. Zeroing the counts in the child
// keeps those unlocks out of the wait queues, whose locks a thread of the parent may have held.
void forget_parked_threads_on_fork() noexcept {
  static constinit std::atomic<bool> is_arranged{false};
  if (is_arranged.load()) return;
  system_call(SYS_madvise, &parked, sizeof parked, MADV_WIPEONFORK);
  is_arranged.store(true);
}

// sem_post() and a futex wake are allowed in a signal handler, where bobbin's wait queues cannot be locked. So a
// handler only lists the word, and the helper thread wakes its waiters.
constinit std::atomic<bool> relay_runs{false};
constinit std::array<std::atomic<const void*>, 64> words_to_wake{};

Deadline wake_listed_words() noexcept {
  for (std::atomic<const void*>& slot : words_to_wake) {
    if (slot.load() != nullptr) wake_all(slot.exchange(nullptr));
  }
  return kNever;
}

bool try_list(const void* word) noexcept {
  for (std::atomic<const void*>& slot : words_to_wake) {
    const void* listed = nullptr;
    if (slot.compare_exchange_strong(listed, word) || listed == word) return true;
  }
  return false;
}

// For a thread that is about to park. If the helper thread cannot be started, the next call tries again.
void start_wake_relay() noexcept {
  if (relay_runs.load() || relay_runs.exchange(true)) return;
  const ErrnoKeeper keeper;
  try {
    add_helper_callback(wake_listed_words);
    wake_helper();  // for a handler that has run meanwhile
  } catch (const std::exception&) {
    relay_runs.store(false);
  }
}

// Has every thread that is parked on `word` woken soon. Safe in a signal handler.
void relay_wake(const void* word) noexcept {
  while (!try_list(word) && relay_runs.load()) {
    if (is_helper_thread()) static_cast<void>(wake_listed_words());  // it takes signals only while it holds no lock
    system_call(SYS_sched_yield);
  }
  wake_helper();
}

class [[nodiscard]] PublishedWait : Immovable {
 public:
  explicit PublishedWait(const WaitStatus& status) noexcept { publish_platform_wait(status); }
  ~PublishedWait() { withdraw_platform_wait(); }
};

// Announces the wait, so that a spare takes over at once, and not only when the watchdog finds the carrier asleep.
class [[nodiscard]] PinnedWait : Immovable {
 public:
  PinnedWait() noexcept { current_parker().begin_pinned_wait(); }
  ~PinnedWait() { current_parker().end_pinned_wait(); }
};

// wait_in_kernel() is compiled without sanitizers, which BlockedInKernel needs.
long block_on_futex(OnCancel on_cancel, long word, long operation, long expected, long until) {
  [[maybe_unused]] const BlockedInKernel blocked;
  return wait_in_kernel(on_cancel, SYS_futex, word, operation, expected, until, 0, FUTEX_BITSET_MATCH_ANY);
}

int sleep_on(const Word& word, std::uint32_t expected, const WordWait& wait) {
  std::optional<LibcPin> pinned;
  if (wait.caller.is_allocator()) pinned.emplace(PinReason::kAllocatorLock);
  std::optional<PinnedWait> announced;
  if (wait.caller.is_virtual_task()) announced.emplace();
  const WaiterCounts::Entry entry(sleeping, &word);
  const PublishedWait published({.reason = wait.reason, .object = &word, .is_timed = !wait.expiry.is_never()});
  const timespec time = wait.expiry.time();
  const timespec* until = wait.expiry.is_never() ? nullptr : &time;
  const int operation = FUTEX_WAIT_BITSET_PRIVATE | (wait.expiry.clock() == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0);
  const bool may_report = own_context() != nullptr && !wait.caller.is_allocator() && !is_in_signal_handler();
  const Deadline began = may_report ? start_of_wait() : kNever;
  const long result = block_on_futex(wait.on_cancel, as_register(&word), operation, expected, as_register(until));
  if (began != kNever) report_wait({.began = began}, WaitStatus{.reason = wait.reason, .object = &word});
  return result == -ETIMEDOUT || result == -EINTR ? error_of(result) : 0;
}

}  // namespace

int park_on(const Word& word, std::uint32_t expected, WaitReason reason, Deadline deadline, QueueEnd place) noexcept {
  forget_parked_threads_on_fork();
  start_wake_relay();
  const WaiterCounts::Entry entry(parked, &word);
  QueueTicket ticket{.end = place};
  bool is_unchanged = false;
  const auto must_wait = [&](WaitQueue&) { return is_unchanged = word.load() == expected; };
  const WaitResult result = wait_in_queue({reason, &word, deadline, OnStop::kKeepWaiting, WaitClock::kReal}, ticket,
                                          must_wait, [](WaitQueue&) {});
  if (result == WaitResult::kTimedOut) share_carrier();  // a wait that had expired has not let anyone run
  if (!is_unchanged) return EAGAIN;
  return result == WaitResult::kSignalled ? 0 : ETIMEDOUT;
}

int wake_parked(const void* word, int count) noexcept {
  if (!parked.may_have_waiters(word) || is_forked_child()) return 0;
  if (is_in_signal_handler()) {
    relay_wake(word);
    return 0;
  }
  int woken = 0;
  for (WaitQueue queue(word); woken < count && !queue.empty(); ++woken) queue.wake_front();
  return woken;
}

int await_change(const Word& word, std::uint32_t expected, const WordWait& wait) {
  if (!wait.caller.can_park()) return sleep_on(word, expected, wait);
  const int result = park_on(word, expected, wait.reason, wait.expiry.deadline(), wait.place);
  return result == ETIMEDOUT && wait.expiry.has_passed() ? ETIMEDOUT : 0;
}

void wake_waiters(const Word& word, int count) noexcept {
  wake_parked(&word, count);
  if (sleeping.may_have_waiters(&word)) futex_wake(word, count);
}

}  // namespace bobbin::detail
