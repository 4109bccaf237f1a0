#include <bobbin/future/detail/tap.hpp>

#include "base/caught_failure.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {

// It holds its source only until that settles. After that the taps do, whose inputs are destroyed without recursion.
class Distributor final : public Continuation, public std::enable_shared_from_this<Distributor> {
 public:
  enum class Leaving : std::uint8_t { kTooLate, kOthersRemain, kLast };

  void attach_to(Node& source) noexcept {
    self_ = shared_from_this();
    source_ = source.share();
    if (!source.attach(*this)) static_cast<void>(resume());
  }

  /// Returns false if the source has settled. Otherwise the list owns the tap's producer's reference.
  bool enter(Tap& tap) noexcept {
    const LockGuard guard(lock_);
    if (!is_over_) taps_.push_back(tap);
    return !is_over_;
  }

  Leaving leave(Tap& tap) noexcept {
    const LockGuard guard(lock_);
    if (is_over_) return Leaving::kTooLate;
    taps_.remove(tap);
    return has_handles_ || !taps_.empty() ? Leaving::kOthersRemain : Leaving::kLast;
  }

  void lose_handles() noexcept {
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
    while (Tap* tap = taps_.pop_front()) continuations.defer(*tap);
    return nullptr;
  }

  std::shared_ptr<Distributor> self_;
  NodePtr source_;
  Lock lock_;
  IntrusiveList<Tap> taps_ BOBBIN_GUARDED_BY(lock_);
  bool has_handles_ BOBBIN_GUARDED_BY(lock_) = true;
  bool is_over_ BOBBIN_GUARDED_BY(lock_) = false;
};

std::shared_ptr<Distributor> open_distributor(Node& source) {
  const auto distributor = std::make_shared<Distributor>();
  std::shared_ptr<Distributor> handle(distributor.get(),
                                      [distributor](Distributor* /*same*/) { distributor->lose_handles(); });
  distributor->attach_to(source);
  return handle;
}

Tap::Tap() noexcept : Node(2) {}

Tap::~Tap() = default;

NodePtr Tap::start(Distributor& distributor, Node& source) noexcept {
  NodePtr reference(this);
  source_ = source.share().release();
  distributor_ = distributor.shared_from_this();
  // The source may be seen to have settled before its distributor hears of it.
  if (source.is_readable() || !distributor.enter(*this)) static_cast<void>(resume());
  return reference;
}

Continuation* Tap::resume() noexcept {
  const NodePtr reference(this);
  if (!claim(source_->outcome(), kHidden)) return nullptr;
  if (source_->outcome() != FutureState::kSucceeded) return publish(adopt(*source_));
  try {
    source_->require_value();
    refer_to(*source_);
  } catch (...) {
    return publish(adopt(caught_failure()));
  }
  return publish({FutureState::kSucceeded});
}

void Tap::interrupt(Visitor cancel_input, PendingTokens& /*tokens*/) noexcept {
  const Distributor::Leaving leaving = distributor_->leave(*this);
  if (leaving == Distributor::Leaving::kLast) cancel_input(*source_);
  if (leaving != Distributor::Leaving::kTooLate) release();  // not the last: the canceller has one
}

}  // namespace bobbin::detail
