// Cancelling takes two passes, neither of which recurses. The first goes up the graph, claims every node that is still
// pending and asks its work to stop. The second comes back down and publishes them, so that upstream is settled before
// a consumer wakes. Publishing resumes each node's consumer as usual, which finds itself claimed and only tidies up.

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
    if (!node.claim(FutureState::kCancelled, Node::kInterrupted | Node::kReference | Node::bits_of(cause_)))
      return false;
    node.next_ = std::exchange(claimed_, &node);
    return true;
  }

  void finish() noexcept {
    interrupt_all();
    ContinuationQueue& continuations = current_context().continuations;
    while (interrupted_ != nullptr) {
      const NodePtr node(std::exchange(interrupted_, interrupted_->next_));
      node->after_interrupt();
      continuations.run(node->publish({FutureState::kCancelled}));
    }
  }

 private:
  void interrupt_all() noexcept {
    PendingTokens tokens;
    while (claimed_ != nullptr) {
      Node* node = std::exchange(claimed_, claimed_->next_);
      node->next_ = std::exchange(interrupted_, node);
      node->interrupt([this](Node& input) { add(input); }, tokens);
    }
  }

  StopCause cause_;
  Node* claimed_ = nullptr;
  Node* interrupted_ = nullptr;  // every node before its consumer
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
  if ((load() & (kPublished | kDetached | kInterrupted)) == (kPublished | kDetached)) return;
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
    if (!node.is_claimed()) return;  // it is shared, and others still want it
    node.join();
    const StopState* body = node.body();
    if ((node.load() & kInterrupted) != 0 && body != nullptr && !TaskFrame::is_inside(current_context(), *body)) {
      node.await_flag(kIdle, kNever, false);
    }
    if ((node.load() & kDetached) == 0) node.visit_inputs(reach);
  };
  const NodePtr kept = share();
  await(*this);  // a task has no inputs, and so needs no memory: a Batch's destructor relies on that
  for (std::size_t next = 0; next < reached.size();) await(*reached[next++]);
  if (shortage) std::rethrow_exception(shortage);
}

}  // namespace bobbin::detail
