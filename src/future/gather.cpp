#include <algorithm>
#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/detail/gather.hpp>

#include "base/caught_failure.hpp"

namespace bobbin::detail {

Gather::Gather(GatherRule rule, std::size_t inputs)
    : Node(static_cast<std::uint32_t>(inputs) + 1), rule_(rule), inputs_(inputs), undecided_(inputs) {
  if (inputs == 0 && rule >= GatherRule::kAny) throw std::invalid_argument("there is nothing to take the first of");
}

Gather::~Gather() = default;

// Nobody has this node's future yet, so deciding it here gives no consumer to resume.
NodePtr Gather::start(std::span<FutureBase* const> futures) noexcept {
  NodePtr reference(this);
  for (std::size_t index = 0; index < size(); ++index) {
    inputs_[index].owner = this;
    inputs_[index].node = release_node(std::move(*futures[index])).release();
  }
  for (Input& each : inputs_) {
    if (!each.node->attach(each)) static_cast<void>(each.resume());
  }
  if (inputs_.empty() && claim(FutureState::kSucceeded, kHidden)) static_cast<void>(decide(nullptr));
  return reference;
}

Verdict Gather::collect() { return adopt(std::make_exception_ptr(Timeout("the time limit of or_timeout passed"))); }

void Gather::visit_inputs(Visitor visit) noexcept {
  for (const Input& each : inputs_) visit(*each.node);
}

bool Gather::is_decisive(const Node& settled) const noexcept {
  const bool succeeded = settled.outcome() == FutureState::kSucceeded;
  if (rule_ == GatherRule::kAll) return !succeeded;
  if (rule_ == GatherRule::kFirstSuccess) return succeeded;
  return rule_ != GatherRule::kAllSettled;
}

Continuation* Gather::hear(Node& settled) noexcept {
  const NodePtr reference(this);
  if (rule_ == GatherRule::kFirstSuccess) settled.mark_read();  // putting up with failures is its purpose
  // The count carries the earlier inputs' outcomes to the last.
  if (!is_decisive(settled) && undecided_.fetch_sub(1) != 1) return nullptr;
  if (claim(FutureState::kSucceeded, kHidden)) return decide(&settled);
  settled.discard_value();
  return nullptr;
}

Continuation* Gather::decide(Node* decider) noexcept {
  const Verdict verdict = judge(decider);
  reveal(verdict);
  cancel_inputs(cause_for_the_rest(decider));
  return publish(verdict);
}

StopCause Gather::cause_for_the_rest(const Node* decider) const noexcept {
  if (decider == nullptr) return StopCause::kRequested;
  if (rule_ == GatherRule::kTimeout && decider == &input(1)) return StopCause::kTimeout;
  if (decider->outcome() == FutureState::kCancelled) return decider->cause();
  return decider->outcome() == FutureState::kFailed ? StopCause::kSiblingFailed : StopCause::kRequested;
}

Verdict Gather::judge(Node* decider) noexcept {
  if (decider != nullptr && rule_ == GatherRule::kFirstSuccess) {
    const auto has_failed = [](const Input& each) { return each.node->outcome() == FutureState::kFailed; };
    if (decider->outcome() == FutureState::kCancelled) {  // a failure says more
      if (const auto failed = std::ranges::find_if(inputs_, has_failed); failed != inputs_.end())
        decider = failed->node;
    }
    Verdict verdict = adopt(*decider);
    verdict.is_unread = verdict.outcome == FutureState::kFailed;
    return verdict;
  }
  const bool is_stand_in = rule_ == GatherRule::kTimeout && decider == &input(1);
  if (decider != nullptr && is_decisive(*decider) && !is_stand_in) return adopt(*decider);
  try {
    return collect();
  } catch (...) {
    return adopt(caught_failure());
  }
}

void require_valid(std::span<FutureBase* const> futures) {
  for (const FutureBase* future : futures) static_cast<void>(node_of(*future));
}

NodePtr gather(GatherRule rule, std::span<FutureBase* const> futures) {
  require_valid(futures);
  return (new Gather(rule, futures.size()))->start(futures);
}

}  // namespace bobbin::detail
