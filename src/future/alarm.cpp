#include <tuple>

#include <bobbin/future/future.hpp>

#include "future/one_shot.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

class AlarmNode final : public WithValue<Node, void> {
 public:
  AlarmNode() noexcept : WithValue(1) {
    store([] {});
  }

  void arm(Deadline deadline) {
    NodePtr for_timer = share();
    timer_.arm(deadline);
    std::ignore = for_timer.release();
  }

 private:
  // Owns a reference while it is armed, and until it has run.
  class AlarmTimer final : public OneShot {
   public:
    explicit AlarmTimer(AlarmNode& alarm) noexcept : alarm_(alarm) {}
    void run() noexcept override { alarm_.complete(); }

   private:
    AlarmNode& alarm_;
  };

  void complete() noexcept {
    const NodePtr reference(this);
    if (claim(FutureState::kSucceeded)) current_context().continuations.run(publish({FutureState::kSucceeded}));
  }

  void finish_cancel() noexcept override {
    if (timer_.try_withdraw()) release();
  }

  AlarmTimer timer_{*this};
};

}  // namespace

NodePtr start_alarm(Deadline deadline) {
  auto* alarm = new AlarmNode;
  NodePtr reference(alarm);
  alarm->arm(deadline);
  return reference;
}

}  // namespace bobbin::detail
