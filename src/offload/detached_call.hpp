#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include <bobbin/park/detail/completion.hpp>

#include "offload/blocking_pool.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {

/// A call on the lookup pool that nothing can interrupt, such as getaddrinfo(). Its caller may give up and leave it
/// behind, so it owns its arguments. If it has not begun by then, it never runs.
template <class Result>
class DetachedCall {
 public:
  /// Throws if memory or threads have run out.
  template <class Call>
  [[nodiscard]] static DetachedCall start(Call call) {
    DetachedCall detached;
    OwnedWork work = make_work([call = std::move(call), wanted = std::weak_ptr(detached.outcome_)] {
      const std::shared_ptr<Outcome> outcome = wanted.lock();
      if (!outcome) return;
      try {
        outcome->result.emplace(call());
      } catch (...) {
        outcome->failure = std::current_exception();
      }
      outcome->done.set();
    });
    lookup_pool().post(*work);
    std::ignore = work.release();
    return detached;
  }

  [[nodiscard]] WaitResult wait(Deadline deadline) {
    return outcome_->done.wait({.reason = WaitReason::kOffload, .object = outcome_.get(), .deadline = deadline});
  }

  /// What the call returned or threw, once wait() has been signalled.
  [[nodiscard]] Result take() {
    if (!outcome_->result) std::rethrow_exception(std::exchange(outcome_->failure, nullptr));
    return *std::move(outcome_->result);
  }

 private:
  struct Outcome {
    std::optional<Result> result;
    std::exception_ptr failure;
    Completion done;
  };

  DetachedCall() = default;

  std::shared_ptr<Outcome> outcome_ = std::make_shared<Outcome>();
};

}  // namespace bobbin::detail
