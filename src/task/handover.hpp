#pragma once

#include <functional>
#include <utility>

#include <bobbin/task/job.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// A user's executor or rejection handler takes its Job by value, so refusing it destroys it. That would cancel a
/// future which ought to fail with the reason. So during the call, a job that is destroyed unrun goes back to where it
/// was.
class Handover : Immovable {
 public:
  static void call(const std::function<void(Job)>& taker, Job& job) {
    const Handover handover(job);
    taker(std::move(job));
  }

  /// For the destructor of `dying`. Returns whether it has been emptied.
  [[nodiscard]] static bool take_back(Job& dying) noexcept {
    Handover* handover = current_context().handover;
    while (handover != nullptr && handover->node_ != &dying.node()) handover = handover->outer_;
    if (handover == nullptr || dying.node().is_taken()) return false;
    handover->node_ = nullptr;
    handover->origin_ = std::move(dying);
    return true;
  }

 private:
  explicit Handover(Job& origin) noexcept
      : origin_(origin), node_(&origin.node()), outer_(std::exchange(current_context().handover, this)) {}
  ~Handover() { current_context().handover = outer_; }

  Job& origin_;
  const JobNode* node_;
  Handover* outer_;
};

}  // namespace bobbin::detail
