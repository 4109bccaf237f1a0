#include <cerrno>
#include <memory>
#include <optional>

#include <bobbin/offload/offload.hpp>
#include <bobbin/park/detail/completion.hpp>
#include <bobbin/task/stop.hpp>

#include "base/own_errno.hpp"
#include "offload/offload_lane.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {
namespace {

// Owned by the caller, who outwaits it.
class BorrowedCall final : public Work {
 public:
  BorrowedCall(FunctionRef<void()> body, OnStop on_stop) noexcept
      : body_(body), on_stop_(on_stop), stop_(on_stop == OnStop::kReturn ? current_stop_state() : nullptr) {}

  void run() noexcept override {
    errno = error_number_;
    try {
      const StopBinding binding(stop_);
      std::optional<CancellableCalls> cancellable;
      if (has_cancellable_calls_) cancellable.emplace();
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
    if (done_.wait({.reason = WaitReason::kOffload, .object = this, .on_stop = on_stop_}) == WaitResult::kStopped) {
      if (blocking_lane().withdraw(*this)) throw Cancelled(current_stop_cause());
      static_cast<void>(done_.wait({.reason = WaitReason::kOffload, .object = this, .on_stop = OnStop::kKeepWaiting}));
    }
    own_errno() = error_number_;
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  FunctionRef<void()> body_;
  OnStop on_stop_;
  StopState* stop_;
  bool has_cancellable_calls_ = current_context().has_cancellable_calls;
  int error_number_ = own_errno();  // there and back, as if the caller had run the body
  std::exception_ptr failure_;
  Completion done_;
};

}  // namespace

void run_on_blocking_lane(FunctionRef<void()> body, OnStop on_stop) {
  const auto call = std::make_unique<BorrowedCall>(body, on_stop);
  blocking_lane().post(*call);
  call->await();
}

void run_offloaded(FunctionRef<void()> body) {
  yield_if_slice_is_over();
  if (const ThreadContext& context = current_context(); !context.is_virtual || context.pins > 0) {
    body();
  } else {
    run_on_blocking_lane(body, OnStop::kReturn);
  }
}

}  // namespace bobbin::detail
