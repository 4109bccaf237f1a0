#include <cerrno>
#include <memory>

#include <bobbin/offload/offload.hpp>
#include <bobbin/park/detail/completion.hpp>

#include "base/own_errno.hpp"
#include "offload/offload_lane.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {
namespace {

// Owned by the caller, who outwaits it.
class BorrowedCall final : public Work {
 public:
  explicit BorrowedCall(FunctionRef<void()> body) noexcept : body_(body) {}

  void run() noexcept override {
    errno = error_number_;
    try {
      const StopBinding binding(stop_);
      body_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    error_number_ = errno;
    done_.set();
  }

  void drop(const std::exception_ptr& failure) noexcept override {
    failure_ = failure ? failure : std::make_exception_ptr(Cancelled());
    done_.set();
  }

  void await() {
    if (done_.wait({.reason = WaitReason::kOffload, .object = this}) == WaitResult::kStopped) {
      if (blocking_lane().withdraw(*this)) throw Cancelled();
      static_cast<void>(done_.wait({.reason = WaitReason::kOffload, .object = this, .on_stop = OnStop::kKeepWaiting}));
    }
    own_errno() = error_number_;
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  FunctionRef<void()> body_;
  StopState* stop_ = current_stop_state();
  int error_number_ = own_errno();  // there and back, as if the caller had run the body
  std::exception_ptr failure_;
  Completion done_;
};

}  // namespace

void run_on_blocking_lane(FunctionRef<void()> body) {
  const auto call = std::make_unique<BorrowedCall>(body);
  blocking_lane().post(*call);
  call->await();
}

void run_offloaded(FunctionRef<void()> body) {
  yield_if_slice_is_over();
  if (const ThreadContext& context = current_context(); !context.is_virtual || context.pins > 0) {
    body();
  } else {
    run_on_blocking_lane(body);
  }
}

}  // namespace bobbin::detail
