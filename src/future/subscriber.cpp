#include <bobbin/future/detail/subscriber.hpp>

#include "base/caught_failure.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {

// It holds its source only until that settles, and the subscribers do from then on. A node destroys its inputs in a
// loop, while a long chain of broadcasters would be destroyed recursively and overflow the stack.
class Broadcaster final : public Continuation, public std::enable_shared_from_this<Broadcaster> {
 public:
  enum class Leaving : std::uint8_t { kTooLate, kOthersRemain, kLast };

  void attach_to(Node& source) noexcept {
    self_ = shared_from_this();
    source_ = source.share();
    if (!source.attach(*this)) static_cast<void>(resume());
  }

  /// Returns false if the source has settled. Otherwise the list holds the reference that resume() releases.
  bool enter(FutureSubscriber& subscriber) noexcept {
    const LockGuard guard(lock_);
    if (!is_over_) subscribers_.push_back(subscriber);
    return !is_over_;
  }

  Leaving leave(FutureSubscriber& subscriber) noexcept {
    const LockGuard guard(lock_);
    if (is_over_) return Leaving::kTooLate;
    subscribers_.remove(subscriber);
    return has_handles_ || !subscribers_.empty() ? Leaving::kOthersRemain : Leaving::kLast;
  }

  void note_last_handle_gone() noexcept {
    const LockGuard guard(lock_);
    has_handles_ = false;
  }

 private:
  Continuation* resume() noexcept override {
    const auto self = std::move(self_);
    const NodePtr source = std::move(source_);
    const LockGuard guard(lock_);
    is_over_ = true;
    ContinuationQueue& continuations = current_context().continuations;
    while (FutureSubscriber* subscriber = subscribers_.pop_front()) continuations.defer(*subscriber);
    return nullptr;
  }

  std::shared_ptr<Broadcaster> self_;
  NodePtr source_;
  Lock lock_;
  IntrusiveList<FutureSubscriber> subscribers_ BOBBIN_GUARDED_BY(lock_);
  bool has_handles_ BOBBIN_GUARDED_BY(lock_) = true;
  bool is_over_ BOBBIN_GUARDED_BY(lock_) = false;
};

std::shared_ptr<Broadcaster> start_broadcaster(Node& source) {
  const auto broadcaster = std::make_shared<Broadcaster>();
  std::shared_ptr<Broadcaster> handle(broadcaster.get(),
                                      [broadcaster](Broadcaster* /*same*/) { broadcaster->note_last_handle_gone(); });
  broadcaster->attach_to(source);
  return handle;
}

FutureSubscriber::FutureSubscriber() noexcept : Node(2) {}

FutureSubscriber::~FutureSubscriber() = default;

NodePtr FutureSubscriber::start(Broadcaster& broadcaster, Node& source) noexcept {
  NodePtr reference(this);
  source_ = source.share().release();
  broadcaster_ = broadcaster.shared_from_this();
  // The source may be seen to have settled before its broadcaster hears of it.
  if (source.is_readable() || !broadcaster.enter(*this)) static_cast<void>(resume());
  return reference;
}

Continuation* FutureSubscriber::resume() noexcept {
  const NodePtr reference(this);
  if (!claim(source_->settled_state(), kHidden)) return nullptr;
  if (source_->settled_state() != FutureState::kSucceeded) return publish(take_outcome_of(*source_));
  try {
    source_->require_value();
    refer_to(*source_);
  } catch (...) {
    return publish(store_error(caught_failure()));
  }
  return publish({FutureState::kSucceeded});
}

void FutureSubscriber::begin_cancel(Visitor cancel_input, PendingTokens& /*tokens*/) noexcept {
  const Broadcaster::Leaving leaving = broadcaster_->leave(*this);
  if (leaving == Broadcaster::Leaving::kLast) cancel_input(*source_);
  if (leaving != Broadcaster::Leaving::kTooLate) release();  // not the last: the canceller has one
}

}  // namespace bobbin::detail
