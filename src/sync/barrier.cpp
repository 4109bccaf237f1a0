// The parties that have arrived are those in the wait queue, whose lock makes a round's end or a withdrawal atomic.
// An action cannot run under that lock. So the parties of a round that has one leave the queue, and wait again.

#include <array>
#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/park/detail/completion.hpp>
#include <bobbin/sync/barrier.hpp>

#include "base/failure.hpp"
#include "park/wait_queue.hpp"
#include "sync/checked_count.hpp"

namespace bobbin {
namespace {

constexpr std::size_t kLongestCause = 255;

constexpr std::uintptr_t kRoundEnded = 1;
constexpr std::uintptr_t kActionRuns = 2;

[[noreturn]] void throw_no_parties() { throw Error("a thread arrived at a Barrier that all its parties have left"); }

// Call it in a catch block.
std::string describe_caught() noexcept try {
  const std::exception_ptr failure = std::current_exception();
  return failure ? detail::describe(failure) : "its thread was ended";
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace

// The parties that wait for the action.
class Barrier::Round {
 public:
  // A party's token in the queue is the address of this, and becomes kRoundEnded or kActionRuns.
  struct Party : detail::ListNode<Party> {
    detail::Completion action_ended;
    bool has_action_failed = false;
    std::array<char, kLongestCause + 1> cause;  // text, since TSan reports races in an exception that threads share
  };

  void add(Party& party) noexcept { parties_.push_back(party); }

  void release_parties(bool has_failed, std::string_view cause) noexcept {
    while (Party* party = parties_.pop_front()) {
      party->has_action_failed = has_failed;
      party->cause[cause.copy(party->cause.data(), kLongestCause)] = '\0';
      party->action_ended.set();
    }
  }

 private:
  detail::IntrusiveList<Party> parties_;
};

Barrier::Barrier(std::ptrdiff_t parties, std::function<void()> action) : action_(std::move(action)), parties_(parties) {
  detail::checked_count(parties, "a Barrier's parties", 1);
}

bool Barrier::try_end_round(detail::WaitQueue& queue, std::ptrdiff_t arriving, Round& round) noexcept {
  // Besides the end of a round, a wake-up meant for an earlier object empties the queue. Those threads arrive again.
  if (queue.empty()) waiting_ = 0;
  if (waiting_ + arriving < parties_) return false;
  while (!queue.empty()) {
    if (action_) round.add(*reinterpret_cast<Round::Party*>(queue.front()->token));
    queue.wake_front(action_ ? kActionRuns : kRoundEnded);
  }
  return true;
}

void Barrier::run_action(Round& round) {
  try {
    const std::scoped_lock lock(action_mutex_);
    action_();
  } catch (...) {
    round.release_parties(true, describe_caught());
    throw;
  }
  round.release_parties(false, {});
}

bool Barrier::arrive_and_wait_until(Deadline deadline) {
  detail::yield_if_slice_is_over();
  const bool has_action = action_ != nullptr;  // without one, the barrier may be gone once the round has ended
  Round round;
  bool came_last = false;
  bool has_parties = true;
  const auto must_wait = [&](detail::WaitQueue& queue) {
    has_parties = parties_ > 0;
    came_last = try_end_round(queue, 1, round);
    if (!came_last) ++waiting_;
    return !came_last;
  };
  const auto on_withdraw = [this](detail::WaitQueue&) { --waiting_; };

  Round::Party self;
  detail::QueueTicket ticket;
  while (!came_last && ticket.token != kRoundEnded && ticket.token != kActionRuns) {
    ticket.token = reinterpret_cast<std::uintptr_t>(&self);
    const detail::Wait wait{.reason = detail::WaitReason::kBarrier, .object = this, .deadline = deadline};
    if (!in_time(wait_in_queue(wait, ticket, must_wait, on_withdraw))) return false;
    if (!has_parties) throw_no_parties();
  }
  if (!has_action) return true;
  if (came_last) {
    run_action(round);
    return true;
  }
  static_cast<void>(self.action_ended.wait(
      {.reason = detail::WaitReason::kBarrier, .object = this, .on_stop = detail::OnStop::kKeepWaiting}));
  // An Error, since the action's own exception may be a Cancelled, which would end this thread without a trace.
  if (self.has_action_failed) throw Error(std::string("a Barrier's action failed: ") + self.cause.data());
  return true;
}

void Barrier::arrive_and_drop() {
  const bool has_action = action_ != nullptr;
  Round round;
  bool has_parties = true;
  bool ends_round = false;
  {
    detail::WaitQueue queue(this);
    has_parties = parties_ > 0;
    if (has_parties) --parties_;
    ends_round = has_parties && try_end_round(queue, 0, round);
  }
  if (!has_parties) throw_no_parties();
  if (ends_round && has_action) run_action(round);
}

}  // namespace bobbin
