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

// Futures form a graph of nodes. A node has one producer and at most one consumer, and owns its inputs. Outcomes flow
// down through Continuations. Cancellation flows up through the inputs, which it can follow without a lock, because
// only the party that claims a node may let go of them.
//
// One word holds all that the parties race for, references included, so a stage costs one atomic operation to attach
// and one to settle. Nodes do not know the type of their value: one that passes a value on takes over a pointer to it.

namespace bobbin::detail {

class Node;
class Stage;
enum class WaitResult : std::uint8_t;

/// An outcome on its way into a node.
struct Verdict {
  FutureState outcome = FutureState::kPending;
  bool is_unread = false;                   // a failure that has to reach someone, if only the uncaught handler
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
    return (word & kHidden) != 0 ? FutureState::kPending : outcome_in(word);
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

  /// Waits until it is published, deaf to a stop request.
  void join();

  /// join(), and then require_value().
  Node& join_value();

  /// Returns false if it had an outcome already.
  bool cancel(StopCause cause) noexcept;

  /// Tells its body, if it has one, that it will be cancelled at `deadline`.
  void limit(Deadline deadline) noexcept {
    if (StopState* state = deadline != kNever ? body() : nullptr) state->limit(deadline);
  }

  /// Waits until no body that was stopped on the way up from this node is running. Throws std::bad_alloc if it cannot
  /// list the nodes above it, once it has waited for those that it could.
  void await_stopped_work();

  /// If its producer is a coroutine that has not ended, returns true. It destroys the function of `patron` as it ends.
  [[nodiscard]] virtual bool keep_while_running(Stage& /*patron*/) noexcept { return false; }

  // For the consumer, once the outcome can be read.

  [[nodiscard]] FutureState outcome() const noexcept { return outcome_in(load()); }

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
  // A node is claimed, once, by whoever decides its outcome, and then published by the same party. In between, a
  // promise builds its value, a job tells its executor, and a canceller settles what is upstream.
  //
  // Every access is sequentially consistent, except that retain() is relaxed: its caller keeps the node alive already.
  // Setting kAttached carries `consumer_` to the publisher; setting kReadable carries the value and the error to the
  // consumer; dropping a reference carries all to the destructor.
  using Word = std::uint64_t;
  static constexpr Word kOutcome = 3;            // a FutureState; set with kClaimed
  static constexpr Word kClaimed = 1U << 2;      // someone has won the right to decide the outcome
  static constexpr Word kHidden = 1U << 3;       // state() does not tell the outcome yet
  static constexpr Word kReadable = 1U << 4;     // a stage that comes now runs at once; set by kPublished at the latest
  static constexpr Word kPublished = 1U << 5;    // waiters may go
  static constexpr Word kAttached = 1U << 6;     // the publisher resumes `consumer_`
  static constexpr Word kAwaited = 1U << 7;      // threads may be in its wait queue
  static constexpr Word kUnread = 1U << 8;       // the destructor reports the error
  static constexpr Word kInterrupted = 1U << 9;  // the claim was a canceller's, so the producer may still be at work
  static constexpr Word kIdle = 1U << 10;        // the producer of an interrupted node has finished
  static constexpr Word kDetached = 1U << 11;    // it has let go of its inputs
  static constexpr Word kOwnFlag = 1U << 12;     // this bit and the next are for the derived class
  static constexpr Word kPipeline = 1U << 14;    // its type, which every then_apply() asks
  static constexpr int kCauseShift = 15;
  static constexpr Word kCause = 3U << kCauseShift;  // a StopCause; set with kClaimed or kReadable
  static constexpr Word kReference = Word{1} << 32;

  explicit Node(std::uint32_t references, Word flags = 0) noexcept : word_((references * kReference) | flags) {}
  virtual ~Node() = default;

  [[nodiscard]] Word load() const noexcept { return word_.load(); }
  [[nodiscard]] static FutureState outcome_in(Word word) noexcept { return static_cast<FutureState>(word & kOutcome); }
  [[nodiscard]] static Word bits_of(Verdict verdict) noexcept {
    return static_cast<Word>(verdict.outcome) | kClaimed | (verdict.is_unread ? kUnread : 0) | bits_of(verdict.cause);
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

  [[nodiscard]] bool claim(FutureState outcome, Word flags = 0) noexcept {
    return (add_unless_claimed(bits_of(Verdict{outcome}) | flags) & kClaimed) == 0;
  }

  /// For a claimer that set kHidden: lets state() tell the outcome before it is published.
  void reveal(Verdict verdict) noexcept;

  /// For the claimer. Wakes the waiters, and returns the consumer for the caller to resume, or null.
  [[nodiscard]] Continuation* publish(Verdict verdict) noexcept;

  /// For a claimer that also gave up its reference, and saw `before`: wakes, and destroys or returns the consumer.
  [[nodiscard]] Continuation* after_last_touch(Word before) noexcept {
    if ((before & kAwaited) != 0) wake_waiters(this);
    if ((before & kAttached) != 0) return consumer_;  // NOLINT(clang-analyzer-cplusplus.NewDelete): it has a reference
    if (before < 2 * kReference) destroy();
    return nullptr;
  }

  /// Takes over the value or the error of `source`, to be published here.
  [[nodiscard]] Verdict adopt(Node& source) noexcept;

  /// Stores `error`, to be published here.
  [[nodiscard]] Verdict adopt(std::exception_ptr error) noexcept;

  /// Throws away what was to be published here.
  void pass_over(Verdict verdict) noexcept;
  void drop_value() noexcept;

  /// For a producer that lost to a canceller: throws `verdict` away, and lets await_stopped_work() go on.
  void retire(Verdict verdict) noexcept;

  /// For the claimer: cancels the inputs that are still pending.
  void cancel_inputs(StopCause cause) noexcept;

  /// For a party that lost the claim: returns once state() says so too.
  void await_visible_outcome() noexcept;

  using Visitor = FunctionRef<void(Node&)>;

  /// Shows each node that this one holds a reference to. Called only once it is claimed, and not kDetached.
  virtual void visit_inputs(Visitor /*visit*/) noexcept {}

  /// The two steps of being cancelled. The first runs no user code, and shows the inputs that are to be cancelled too.
  /// The second follows once those are settled.
  virtual void interrupt(Visitor cancel_input, PendingTokens& /*tokens*/) noexcept { visit_inputs(cancel_input); }
  virtual void after_interrupt() noexcept {}

  /// What its body runs under, if it has one. Such a node, once interrupted, has to retire().
  [[nodiscard]] virtual StopState* body() noexcept { return nullptr; }

  /// Destroys the value that is stored in this very node.
  virtual void destroy_value() noexcept {}

  void* value_ = nullptr;  // a Result<T>, here or in `holder_`
  std::exception_ptr error_;

 private:
  friend class Cancellation;

  static void wake_waiters(const void* node) noexcept;
  [[nodiscard]] bool drop_reference() noexcept;
  void destroy() noexcept;
  void destroy_with_inputs() noexcept;
  WaitResult await_flag(Word flag, Deadline deadline, bool can_stop);

  std::atomic<Word> word_;
  Continuation* consumer_ = nullptr;
  Node* holder_ = nullptr;  // counted
  Node* next_ = nullptr;    // in the list of whoever is cancelling or destroying it
};

inline Continuation* Node::publish(Verdict verdict) noexcept {
  // A node that was readable has its verdict already, and its consumer may have read the error since.
  Word seen = load();
  const auto published = [verdict](Word word) {
    if ((word & kReadable) == 0) word = (word & ~kOutcome) | bits_of(verdict);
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
class Holding : public Base {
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
