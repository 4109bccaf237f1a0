#include <algorithm>
#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/combinators.hpp>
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

Outcome Gather::collect() {
  return store_error(std::make_exception_ptr(Timeout("the time limit of or_timeout passed")));
}

void Gather::visit_inputs(Visitor visit) noexcept {
  for (const Input& each : inputs_) visit(*each.node);
}

bool Gather::is_decisive(const Node& settled) const noexcept {
  const bool succeeded = settled.settled_state() == FutureState::kSucceeded;
  if (rule_ == GatherRule::kAll) return !succeeded;
  if (rule_ == GatherRule::kFirstSuccess) return succeeded;
  return rule_ != GatherRule::kAllSettled;
}

Continuation* Gather::on_input_settled(Node& settled) noexcept {
  const NodePtr reference(this);
  if (rule_ == GatherRule::kFirstSuccess)
    settled.mark_read();  // failures are expected, so none goes to the uncaught handler
  // The update of the count also makes the earlier inputs' outcomes visible to the thread that settles the last.
  if (!is_decisive(settled) && undecided_.fetch_sub(1) != 1) return nullptr;
  if (claim(FutureState::kSucceeded, kHidden)) return decide(&settled);
  settled.discard_value();
  return nullptr;
}

Continuation* Gather::decide(Node* decider) noexcept {
  const Outcome outcome = make_outcome(decider);
  show_state(outcome);
  cancel_inputs(cause_for_the_rest(decider));
  return publish(outcome);
}

StopCause Gather::cause_for_the_rest(const Node* decider) const noexcept {
  if (decider == nullptr) return StopCause::kRequested;
  if (rule_ == GatherRule::kTimeout && decider == &input(1)) return StopCause::kTimeout;
  if (decider->settled_state() == FutureState::kCancelled) return decider->cause();
  return decider->settled_state() == FutureState::kFailed ? StopCause::kSiblingFailed : StopCause::kRequested;
}

Outcome Gather::make_outcome(Node* decider) noexcept {
  if (decider != nullptr && rule_ == GatherRule::kFirstSuccess) {
    const auto has_failed = [](const Input& each) { return each.node->settled_state() == FutureState::kFailed; };
    if (decider->settled_state() == FutureState::kCancelled) {  // report a failure instead, if there was one
      if (const auto failed = std::ranges::find_if(inputs_, has_failed); failed != inputs_.end())
        decider = failed->node;
    }
    Outcome outcome = take_outcome_of(*decider);
    outcome.is_unread = outcome.state == FutureState::kFailed;
    return outcome;
  }
  const bool uses_fallback = rule_ == GatherRule::kTimeout && decider == &input(1);
  if (decider != nullptr && is_decisive(*decider) && !uses_fallback) return take_outcome_of(*decider);
  try {
    return collect();
  } catch (...) {
    return store_error(caught_failure());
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

bobbin::Future<void> bobbin::all_of(std::vector<Future<void>> futures) {
  return Future<void>(
      detail::gather<void>(detail::GatherRule::kAll, detail::addresses_of(futures), [](const detail::Gather&) {}));
}
