#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/task/stop.hpp>

#include "base/failure.hpp"
#include "base/interruptions.hpp"
#include "task/thread_context.hpp"

namespace bobbin {

CancellableCalls::CancellableCalls() noexcept
    : was_inside_(std::exchange(detail::current_context().has_cancellable_calls, true)) {}

CancellableCalls::~CancellableCalls() { detail::current_context().has_cancellable_calls = was_inside_; }

namespace detail {
namespace {

// What the code inside threw, if anything. An inner scope may have nested that in a Cancelled.
std::exception_ptr failure_in(const std::exception_ptr& error) noexcept {
  if (!is_cancellation(error)) return error;
  try {
    std::rethrow_exception(error);
  } catch (const std::nested_exception& nested) {
    return nested.nested_ptr();
  } catch (const Cancelled&) {
    return nullptr;
  }
}

template <class Outcome>
[[noreturn]] void throw_nesting(const std::exception_ptr& failure, const Outcome& outcome) {
  if (!failure) throw Outcome(outcome);
  try {
    std::rethrow_exception(failure);
  } catch (...) {
    std::throw_with_nested(outcome);
  }
}

}  // namespace

// Read `state_` first: an outer stop reaches `outer_` before `state_`, so it is never mistaken for a timeout.
bool StopScope::has_timed_out() const noexcept {
  return trigger_ == Trigger::kDeadline && state_.stop_requested() && (outer_ == nullptr || !outer_->stop_requested());
}

void StopScope::throw_if_stop_decides() const {
  const std::exception_ptr error = std::current_exception();  // null while pthread_cancel() unwinds
  const bool has_cut = state_.has_cut();
  if (!error || (!has_cut && !is_cancellation(error))) return;
  note_interruption();
  if (has_timed_out()) {
    throw_nesting(has_cut ? failure_in(error) : nullptr, Timeout("the time limit of with_timeout passed"));
  }
  if (!has_cut) return;
  state_.pass_cut_to(outer_);  // otherwise a catch (...) further out could turn the cut into a success
  const bool is_outer_stopped = outer_ != nullptr && outer_->stop_requested();
  throw_nesting(failure_in(error), Cancelled(is_outer_stopped ? outer_->cause() : state_.cause()));
}

struct TokenScope::Shared : BlockAllocated {
  struct RequestStop {
    StopState* state;
    void operator()() const noexcept { state->request_stop(StopCause::kRequested); }
  };

  explicit Shared(std::stop_token token) : callback(std::move(token), RequestStop{&state}) {
    link.follow_current_task();
  }

  StopState state;
  StopLink link{state};
  std::stop_callback<RequestStop> callback;
};

TokenScope::TokenScope(std::stop_token token)
    : shared_(std::make_unique<Shared>(std::move(token))), scope_(shared_->state, StopScope::Trigger::kToken) {}

TokenScope::~TokenScope() = default;

}  // namespace detail
}  // namespace bobbin
