#include "pool/crew.hpp"

#include <algorithm>
#include <chrono>

#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

constexpr Duration kSpareKeepAlive = std::chrono::seconds(2);

}  // namespace

Crew::Crew(std::size_t parallelism, std::size_t max_spares, Duration keep_alive)
    : parallelism_(parallelism), capacity_(parallelism + max_spares), keep_alive_(keep_alive), seats_(capacity_) {}

std::optional<Crew::SeatNumber> Crew::call() noexcept {
  Seat* called = nullptr;
  {
    const LockGuard guard(lock_);
    if (dismissed_ || !needs_help()) return std::nullopt;
    called = call_idle();
    if (called == nullptr) {
      const Seat* vacated = vacated_.pop_front();
      const SeatNumber seat = vacated != nullptr ? static_cast<SeatNumber>(vacated - seats_.data()) : seats_used_++;
      tally_.fetch_add(kRunning + kSearching);
      return seat;
    }
  }
  futex_wake(called->news);
  return std::nullopt;
}

Crew::Seat* Crew::call_idle() noexcept {
  Seat* seat = idle_.pop_front();
  if (seat == nullptr) return nullptr;
  tally_.fetch_add(kRunning + kSearching - kIdle);
  seat->news.store(Seat::kCalled, std::memory_order_release);  // pairs with await_call(), and carries the tally
  return seat;
}

void Crew::cancel_call(SeatNumber seat) noexcept {
  const LockGuard guard(lock_);
  vacated_.push_front(seats_[seat]);
  tally_.fetch_sub(kRunning + kSearching);
  // Whoever sat down meanwhile left the queues to the searcher who never came.
  if (const Seat* called = call_idle()) futex_wake(called->news);
}

void Crew::sit_down(SeatNumber seat) noexcept {
  const LockGuard guard(lock_);
  seats_[seat].news.store(Seat::kNoNews, std::memory_order_relaxed);
  idle_.push_front(seats_[seat]);
  tally_.fetch_add(kIdle - kRunning - kSearching);
}

void Crew::nap(SeatNumber seat, Duration limit) noexcept {
  const std::atomic<std::uint32_t>& news = seats_[seat].news;
  const Deadline end = deadline_after(limit, real_now());
  while (news.load(std::memory_order_relaxed) == Seat::kNoNews && futex_wait(news, Seat::kNoNews, end)) {
  }
}

bool Crew::await_call(SeatNumber seat) noexcept {
  const std::atomic<std::uint32_t>& news = seats_[seat].news;
  const bool as_spare = threads() > parallelism_ && kSpareKeepAlive < keep_alive_;
  nap(seat, as_spare ? kSpareKeepAlive : keep_alive_);
  if (news.load(std::memory_order_acquire) == Seat::kCalled) return true;

  const LockGuard guard(lock_);
  if (const std::uint32_t late = news.load(std::memory_order_relaxed); late != Seat::kNoNews) {
    return late == Seat::kCalled;
  }
  idle_.remove(seats_[seat]);
  vacated_.push_front(seats_[seat]);
  tally_.fetch_sub(kIdle);
  return false;
}

bool Crew::dismiss_if(FunctionRef<bool()> is_done) noexcept {
  const LockGuard guard(lock_);
  // With only idle workers left, the tally changes only under the lock.
  if (dismissed_ || tally_.load() % kIdle != 0 || !is_done()) return false;
  dismissed_ = true;
  tally_.store(0);
  while (Seat* seat = idle_.pop_front()) {
    seat->news.store(Seat::kDismissed, std::memory_order_relaxed);  // it takes the lock before it acts on this
    futex_wake(seat->news);
  }
  return true;
}

std::size_t Crew::awake() const noexcept {
  const std::uint64_t tally = tally_.load();
  return count(tally, kRunning) + count(tally, kBlocked);
}

std::size_t Crew::threads() const noexcept {
  const std::uint64_t tally = tally_.load();
  return count(tally, kRunning) + count(tally, kBlocked) + count(tally, kIdle);
}

}  // namespace bobbin::detail
