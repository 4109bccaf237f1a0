#include <tuple>

#include <bobbin/future/future.hpp>

#include "future/one_shot.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

class AlarmNode final : public Holding<Node, void> {
 public:
  AlarmNode() noexcept : Holding(1) {
    store([] {});
  }

  void arm(Deadline deadline) {
    NodePtr for_timer = share();
    timer_.arm(deadline);
    std::ignore = for_timer.release();
  }

 private:
  // Owns a reference while it is armed, and until it has run.
  class Ringer final : public OneShot {
   public:
    explicit Ringer(AlarmNode& alarm) noexcept : alarm_(alarm) {}
    void run() noexcept override { alarm_.ring(); }

   private:
    AlarmNode& alarm_;
  };

  void ring() noexcept {
    const NodePtr reference(this);
    if (claim(FutureState::kSucceeded)) current_context().continuations.run(publish({FutureState::kSucceeded}));
  }

  void after_interrupt() noexcept override {
    if (timer_.try_withdraw()) release();
  }

  Ringer timer_{*this};
};

}  // namespace

NodePtr start_alarm(Deadline deadline) {
  auto* alarm = new AlarmNode;
  NodePtr reference(alarm);
  alarm->arm(deadline);
  return reference;
}

}  // namespace bobbin::detail
