#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/task/executor.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "task/pass_to_user.hpp"

namespace bobbin {
namespace {

class ForeignExecutor final : public detail::ExecutorCore {
 public:
  explicit ForeignExecutor(std::function<void(Job)> post) : post_(std::move(post)) {
    if (!post_) throw std::invalid_argument("Executor: the post function is empty");
  }

  void accept(Job& job) override {
    detail::pass_to_user(post_, job);
    job = {};  // if `post_` destroyed it unrun, it is back here and has to be cancelled
  }

 private:
  std::function<void(Job)> post_;
};

}  // namespace

Executor::Executor(std::function<void(Job)> post) : core_(std::make_shared<ForeignExecutor>(std::move(post))) {}

void Executor::accept(Job& job) const {
  if (!job) throw std::invalid_argument("Executor::execute: the job is empty");
  if (core_ == nullptr) throw Rejected("the executor has been moved from");
  core_->accept(job);
}

void detail::execute_or_fail(const Executor& executor, Job job) noexcept {
  std::exception_ptr refusal;
  try {
    executor.execute(std::move(job));
    return;
  } catch (...) {
    refusal = caught_failure();
  }
  if (job) {  // NOLINT(bugprone-use-after-move, clang-analyzer-cplusplus.Move): a job that is refused is not moved from
    job.fail(refusal);
  } else {
    report_uncaught(refusal);
  }
}

}  // namespace bobbin
