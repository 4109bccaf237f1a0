// Cancelling takes two passes, neither of which recurses. The first goes up the graph, claims every node that is still
// pending and asks its work to stop. The second comes back down and publishes them, so a consumer that wakes finds
// everything upstream settled. Publishing resumes each node's consumer as usual. That one finds its own node claimed,
// so it only destroys its function and releases its references.

#include <exception>
#include <new>
#include <unordered_set>
#include <vector>

#include <bobbin/future/detail/node.hpp>

#include "task/task_frame.hpp"

namespace bobbin::detail {

class Cancellation {
 public:
  explicit Cancellation(StopCause cause) noexcept : cause_(cause) {}

  bool add(Node& node) noexcept {
    if (!node.claim(FutureState::kCancelled, Node::kCancelWon | Node::kReference | Node::bits_of(cause_))) return false;
    node.next_ = std::exchange(claimed_, &node);
    return true;
  }

  void finish() noexcept {
    begin_all();
    ContinuationQueue& continuations = current_context().continuations;
    while (begun_ != nullptr) {
      const NodePtr node(std::exchange(begun_, begun_->next_));
      node->finish_cancel();
      continuations.run(node->publish({FutureState::kCancelled}));
    }
  }

 private:
  void begin_all() noexcept {
    PendingTokens tokens;
    while (claimed_ != nullptr) {
      Node* node = std::exchange(claimed_, claimed_->next_);
      node->next_ = std::exchange(begun_, node);
      node->begin_cancel([this](Node& input) { add(input); }, tokens);
    }
  }

  StopCause cause_;
  Node* claimed_ = nullptr;
  Node* begun_ = nullptr;  // in the order for publishing: every node before its consumer
};

bool Node::cancel(StopCause cause) noexcept {
  Cancellation cancellation(cause);
  if (!cancellation.add(*this)) {
    await_visible_outcome();
    return false;
  }
  cancellation.finish();
  return true;
}

void Node::cancel_inputs(StopCause cause) noexcept {
  Cancellation cancellation(cause);
  visit_inputs([&](Node& input) { cancellation.add(input); });
  cancellation.finish();
}

void Node::await_stopped_work() {
  if ((load() & (kPublished | kDetached | kCancelWon)) == (kPublished | kDetached)) return;
  std::vector<NodePtr> reached;
  std::unordered_set<const Node*> known;  // there are several ways up to a shared node
  std::exception_ptr shortage;            // a visitor must not throw
  const auto reach = [&](Node& node) {
    try {
      if (known.insert(&node).second) reached.push_back(node.share());
    } catch (const std::bad_alloc&) {
      shortage = std::current_exception();
    }
  };
  const auto await = [&](Node& node) {
    if (!node.is_claimed()) return;  // it is shared and has other consumers, so it was not cancelled
    node.join();
    const StopState* stop = node.stop_state();  // a task that cancels its own future must not wait for itself
    if ((node.load() & kCancelWon) != 0 && stop != nullptr && !TaskFrame::is_inside(current_context(), *stop)) {
      node.await_flag(kProducerDone, kNever, false);
    }
    if ((node.load() & kDetached) == 0) node.visit_inputs(reach);
  };
  const NodePtr kept = share();
  await(*this);  // a task has no inputs, and so needs no memory: a Batch's destructor relies on that
  for (std::size_t next = 0; next < reached.size();) await(*reached[next++]);
  if (shortage) std::rethrow_exception(shortage);
}

}  // namespace bobbin::detail
