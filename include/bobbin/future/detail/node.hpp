#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/future/future_state.hpp>
#include <bobbin/future/result.hpp>
#include <bobbin/task/detail/continuation.hpp>
#include <bobbin/task/detail/stop_state.hpp>

// Futures form a graph of nodes. A node has one producer (a promise, a task, a stage, a combinator or a coroutine) and
// at most one consumer, and it holds references to its inputs. An outcome flows down the graph: the thread that settles
// a node resumes its consumer, a Continuation. Cancellation flows up, through the inputs.
//
// A node settles in two steps, which one party takes:
//
//   claim    The producer or a canceller, whichever comes first, wins the right to decide the outcome. Only the winner
//            may release the node's inputs, which is why a canceller can walk them without a lock.
//   publish  The winner makes the outcome readable, wakes the threads that wait, and resumes the consumer.
//
// In between, a promise builds its value, a task updates its executor's counts, and a canceller settles the nodes
// upstream. A producer that loses the claim throws its outcome away with finish_as_cancelled().
//
// One atomic word holds all that the parties race for, the reference count included. So a stage costs one atomic
// operation to attach and one to settle. A node does not know the type of its value: to pass a value on, it takes over
// a pointer to it, and a reference to the node that stores it.

namespace bobbin::detail {

class Node;
class Stage;
enum class WaitResult : std::uint8_t;

/// What a producer is about to publish. The value or the exception is already in the node.
struct Outcome {
  FutureState state = FutureState::kPending;
  bool is_unread = false;                   // a failure that goes to the uncaught handler unless somebody reads it
  StopCause cause = StopCause::kRequested;  // of a cancellation
};

struct ReleaseNode {
  void operator()(Node* node) const noexcept;
};

/// One reference to a node.
using NodePtr = std::unique_ptr<Node, ReleaseNode>;

class Node : public BlockAllocated, Immovable {
 public:
  [[nodiscard]] NodePtr share() noexcept {
    retain();
    return NodePtr(this);
  }
  void retain() noexcept { word_.fetch_add(kReference, std::memory_order_relaxed); }
  void release() noexcept;

  [[nodiscard]] FutureState state() const noexcept {
    const Word word = load();
    return (word & kHidden) != 0 ? FutureState::kPending : state_in(word);
  }
  [[nodiscard]] bool is_claimed() const noexcept { return (load() & kClaimed) != 0; }
  [[nodiscard]] bool is_pipeline() const noexcept { return (load() & kPipeline) != 0; }
  [[nodiscard]] bool is_readable() const noexcept { return (load() & kReadable) != 0; }

  // For the consumer.

  /// Has `consumer` resumed once the outcome can be read. Returns false instead if it can be read now.
  [[nodiscard]] bool attach(Continuation& consumer) noexcept {
    for (Word seen = load(); (seen & kReadable) == 0;) {
      consumer_ = &consumer;
      if (word_.compare_exchange_weak(seen, seen | kAttached)) return true;
    }
    return false;
  }

  /// Waits until it is published; returns false at the deadline. Throws Cancelled if the caller is asked to stop.
  bool wait_until(Deadline deadline);

  /// Waits until it is published. Returns false if the caller is asked to stop.
  [[nodiscard]] bool wait_unless_stopped();

  /// Waits until it is published, and ignores stop requests.
  void join();

  /// join(), and then require_value().
  Node& join_value();

  /// Returns false if it had an outcome already.
  bool cancel(StopCause cause) noexcept;

  /// Tells the code that produces it, if any, that it will be cancelled at `deadline`: see this_thread::deadline().
  void limit(Deadline deadline) noexcept {
    if (StopState* state = deadline != kNever ? stop_state() : nullptr) state->limit(deadline);
  }

  /// Waits until the tasks and stages that were cancelled, here or upstream, have stopped running. Throws
  /// std::bad_alloc if it has no memory to list the nodes upstream, once it has waited for those that it could.
  void await_stopped_work();

  /// A coroutine that is a lambda refers to the lambda's captures, which belong to the stage that called it. So if this
  /// node's producer is a coroutine that has not ended, it takes over destroying the function of `owner`, and says so.
  [[nodiscard]] virtual bool keep_while_running(Stage& /*owner*/) noexcept { return false; }

  // For the consumer, once the outcome can be read.

  [[nodiscard]] FutureState settled_state() const noexcept { return state_in(load()); }

  /// For a node that has been cancelled.
  [[nodiscard]] StopCause cause() const noexcept { return static_cast<StopCause>((load() & kCause) >> kCauseShift); }

  /// For a node that has succeeded: whether its value is still there.
  [[nodiscard]] bool has_value() const noexcept { return value_ != nullptr; }

  template <class T>
  [[nodiscard]] Result<T>& result() const noexcept {
    return *static_cast<Result<T>*>(value_);
  }
  [[nodiscard]] void* untyped_result() const noexcept { return value_; }

  /// The exception of a node that did not succeed, which now counts as read.
  [[nodiscard]] std::exception_ptr read_error() noexcept;
  void mark_read() noexcept { word_.fetch_and(~kUnread); }

  /// Throws unless it has succeeded and still has its value.
  void require_value();

  /// Notes that the value has been moved out.
  void mark_taken() noexcept { value_ = nullptr; }

  /// Destroys the value now, if there is one.
  void discard_value() noexcept;

 protected:
  // Every access is sequentially consistent, except that retain() is relaxed: its caller keeps the node alive already.
  // Setting kAttached carries `consumer_` to the publisher; setting kReadable carries the value and the error to the
  // consumer; dropping a reference carries all to the destructor.
  using Word = std::uint64_t;
  static constexpr Word kState = 3;                // a FutureState; set with kClaimed
  static constexpr Word kClaimed = 1U << 2;        // someone has won the right to decide the outcome
  static constexpr Word kHidden = 1U << 3;         // claimed, but state() still says kPending: the outcome may change
  static constexpr Word kReadable = 1U << 4;       // a stage attached now runs at once; set no later than kPublished
  static constexpr Word kPublished = 1U << 5;      // waits for it return
  static constexpr Word kAttached = 1U << 6;       // the publisher has to resume `consumer_`
  static constexpr Word kAwaited = 1U << 7;        // the publisher has to wake its wait queue
  static constexpr Word kUnread = 1U << 8;         // the destructor has to report the error
  static constexpr Word kCancelWon = 1U << 9;      // a canceller has claimed it, so the producer may still be running
  static constexpr Word kProducerDone = 1U << 10;  // after that, the producer has finished
  static constexpr Word kDetached = 1U << 11;      // it has released its inputs
  static constexpr Word kOwnFlag = 1U << 12;       // this bit and the next are for the derived class
  static constexpr Word kPipeline = 1U << 14;      // it is a Pipeline; then_apply() asks, and a virtual call costs more
  static constexpr int kCauseShift = 15;
  static constexpr Word kCause = 3U << kCauseShift;  // a StopCause; set with kClaimed or kReadable
  static constexpr Word kJobIsEnding = 1U << 17;     // one reference is a finished job's: see drop_reference()
  static constexpr Word kReference = Word{1} << 32;

  explicit Node(std::uint32_t references, Word flags = 0) noexcept : word_((references * kReference) | flags) {}
  virtual ~Node() = default;

  [[nodiscard]] Word load() const noexcept { return word_.load(); }
  [[nodiscard]] static FutureState state_in(Word word) noexcept { return static_cast<FutureState>(word & kState); }
  [[nodiscard]] static Word bits_of(Outcome outcome) noexcept {
    return static_cast<Word>(outcome.state) | kClaimed | (outcome.is_unread ? kUnread : 0) | bits_of(outcome.cause);
  }
  [[nodiscard]] static Word bits_of(StopCause cause) noexcept { return static_cast<Word>(cause) << kCauseShift; }

  /// Adds `change` to the word unless the node is claimed. Returns the word from before.
  Word add_unless_claimed(Word change) noexcept {
    Word seen = load();
    while ((seen & kClaimed) == 0 && !word_.compare_exchange_weak(seen, seen + change)) {
    }
    return seen;
  }
  Word set_flags(Word flags) noexcept { return word_.fetch_or(flags); }

  [[nodiscard]] bool set_once_and_retain(Word flag) noexcept {
    for (Word seen = load(); (seen & flag) == 0;) {
      if (word_.compare_exchange_weak(seen, seen + flag + kReference)) return true;
    }
    return false;
  }

  [[nodiscard]] bool claim(FutureState state, Word flags = 0) noexcept {
    return (add_unless_claimed(bits_of(Outcome{state}) | flags) & kClaimed) == 0;
  }

  /// For a claimer that set kHidden: lets state() tell the outcome before it is published.
  void show_state(Outcome outcome) noexcept;

  /// For the claimer. Wakes the waiters, and returns the consumer for the caller to resume, or null.
  [[nodiscard]] Continuation* publish(Outcome outcome) noexcept;

  /// For a claimer that has published and dropped its reference in one step, which replaced the word `before`. Wakes
  /// the waiters, and returns the consumer. If there is none and that reference was the last, destroys the node.
  [[nodiscard]] Continuation* after_final_update(Word before) noexcept {
    if ((before & kAwaited) != 0) wake_waiters(this);
    if ((before & kAttached) != 0) return consumer_;  // NOLINT(clang-analyzer-cplusplus.NewDelete): it has a reference
    if (before < 2 * kReference) destroy();
    return nullptr;
  }

  /// release(), for a job, which also clears kJobIsEnding.
  void release_job() noexcept;

  /// Takes over the value or the error of `source`, to be published here.
  [[nodiscard]] Outcome take_outcome_of(Node& source) noexcept;

  /// Stores `error`, to be published here.
  [[nodiscard]] Outcome store_error(std::exception_ptr error) noexcept;

  /// Throws away what was to be published here.
  void discard(Outcome outcome) noexcept;
  void drop_value() noexcept;

  /// For a producer that lost to a canceller: throws `outcome` away, and lets await_stopped_work() go on.
  void finish_as_cancelled(Outcome outcome) noexcept;

  /// For the claimer: cancels the inputs that are still pending.
  void cancel_inputs(StopCause cause) noexcept;

  /// For a party that lost the claim: waits until state() is no longer kPending, as its caller will expect.
  void await_visible_outcome() noexcept;

  using Visitor = FunctionRef<void(Node&)>;

  /// Shows each node that this one holds a reference to. Called only once it is claimed, and not kDetached.
  virtual void visit_inputs(Visitor /*visit*/) noexcept {}

  /// The two steps of being cancelled. The first asks the producer to stop, runs no user code, and shows the inputs
  /// that are to be cancelled too. The second is called once those have settled, just before this node is published.
  virtual void begin_cancel(Visitor cancel_input, PendingTokens& /*tokens*/) noexcept { visit_inputs(cancel_input); }
  virtual void finish_cancel() noexcept {}

  /// The stop state of the user code that produces it, if any. If such a node is cancelled, its producer has to call
  /// finish_as_cancelled(), or await_stopped_work() would wait for ever.
  [[nodiscard]] virtual StopState* stop_state() noexcept { return nullptr; }

  /// Destroys the value that is stored in this very node.
  virtual void destroy_value() noexcept {}

  void* value_ = nullptr;  // a Result<T>, stored in this node or in `holder_`
  std::exception_ptr error_;

 private:
  friend class Cancellation;

  static void wake_waiters(const void* node) noexcept;
  [[nodiscard]] bool drop_reference() noexcept;
  void destroy_outcome() noexcept;
  void destroy() noexcept;
  void destroy_with_inputs() noexcept;
  WaitResult await_flag(Word flag, Deadline deadline, bool can_stop);

  std::atomic<Word> word_;
  Continuation* consumer_ = nullptr;
  Node* holder_ = nullptr;  // a reference to the node that stores the value, if that is another
  Node* next_ = nullptr;    // in the list of whoever is cancelling or destroying it
};

inline Continuation* Node::publish(Outcome outcome) noexcept {
  // A node that is readable has its outcome already. Setting that again would mark an error as unread that has been
  // read.
  Word seen = load();
  const auto published = [outcome](Word word) {
    if ((word & kReadable) == 0) word = (word & ~kState) | bits_of(outcome);
    return (word & ~kHidden) | kReadable | kPublished;
  };
  while (!word_.compare_exchange_weak(seen, published(seen))) {
  }
  if ((seen & kAwaited) != 0) wake_waiters(this);
  return (seen & kAttached) != 0 ? consumer_ : nullptr;
}

inline void ReleaseNode::operator()(Node* node) const noexcept { node->release(); }

/// A node with room for a T.
template <class Base, class T>
class WithValue : public Base {
 protected:
  using Base::Base;

  template <class Make>
  void store(Make&& make) {
    ResultAccess::box(result_).emplace(std::in_place, std::forward<Make>(make));
    this->value_ = &result_;
  }

 private:
  void destroy_value() noexcept final { ResultAccess::box(result_).reset(); }

  Result<T> result_ = ResultAccess::empty<T>();
};

}  // namespace bobbin::detail
