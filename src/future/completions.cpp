#include <list>
#include <tuple>

#include <bobbin/future/completions.hpp>

#include "base/fork_guard.hpp"
#include "park/event_count.hpp"

namespace bobbin::detail {

// Each entry is the consumer of its node until that settles. The node is then handed back as it is, so a failure stays
// unread until the taker reads it.
class CompletionQueue::State {
 public:
  void add(FutureBase& future) {
    Node& node = node_of(future);
    std::list<Entry> added(1);
    Entry& entry = added.front();
    entry.owner = this;
    entry.place = added.begin();
    entry.node = release_node(std::move(future));
    {
      const LockGuard guard(lock_);
      entries_.splice(entries_.end(), added);
    }
    if (!node.attach(entry)) static_cast<void>(entry.resume());
  }

  NodePtr take(std::optional<Deadline> deadline, OnStop on_stop) {
    if (deadline) yield_if_slice_is_over();
    for (;;) {
      EventCount::Epoch seen = 0;
      {
        const LockGuard guard(lock_);
        if (Entry* entry = settled_.pop_front()) return remove(*entry);
        if (entries_.empty() || !deadline) return nullptr;
        seen = changed_.epoch();
      }
      if (!in_time(
              changed_.wait(seen, {.reason = WaitReason::kCompletions, .deadline = *deadline, .on_stop = on_stop}))) {
        throw Timeout("no future of the Completions settled in time");
      }
    }
  }

  // For the destructor, when nobody adds or takes. Cancelling resumes the entry, which takes the lock.
  void cancel_all() noexcept BOBBIN_LOCK_ANNOTATION(no_thread_safety_analysis) {
    for (const Entry& entry : entries_) entry.node->cancel(current_stop_cause());
  }

  std::size_t size() noexcept {
    const LockGuard guard(lock_);
    return entries_.size();
  }

 private:
  struct Entry final : Continuation, ListNode<Entry> {
    Continuation* resume() noexcept override {
      State& state = *owner;
      const LockGuard guard(state.lock_);
      state.settled_.push_back(*this);
      state.changed_.notify_one();
      return nullptr;
    }

    State* owner = nullptr;
    std::list<Entry>::iterator place;
    NodePtr node;
  };

  NodePtr remove(Entry& entry) noexcept BOBBIN_REQUIRES(lock_) {
    NodePtr node = std::move(entry.node);
    entries_.erase(entry.place);
    if (entries_.empty()) changed_.notify_all();  // the other takers have nothing left to wait for
    return node;
  }

  Lock lock_;
  std::list<Entry> entries_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<Entry> settled_ BOBBIN_GUARDED_BY(lock_);
  EventCount changed_;
};

CompletionQueue::CompletionQueue() : state_(std::make_unique<State>()) {}

// All are cancelled before any is waited for, so that they unwind together.
CompletionQueue::~CompletionQueue() {
  if (is_forked_child()) {
    std::ignore = state_.release();  // the threads that would settle them did not come along
    return;
  }
  state_->cancel_all();
  while (const NodePtr node = state_->take(kNever, OnStop::kKeepWaiting)) {
    node->join();
    node->await_stopped_work();
  }
}

void CompletionQueue::add(FutureBase& future) { state_->add(future); }

NodePtr CompletionQueue::take(std::optional<Deadline> deadline) {
  NodePtr node = state_->take(deadline, OnStop::kReturn);
  if (node != nullptr) node->join();  // an outcome can be read a moment before state() tells it
  return node;
}

std::size_t CompletionQueue::size() const noexcept { return state_->size(); }

}  // namespace bobbin::detail
