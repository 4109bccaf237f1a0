// How the diagnostics find and read executors.

#include "base/fork_guard.hpp"
#include "pool/service_core.hpp"

namespace bobbin::detail {
namespace {

constinit Registry<ServiceCore> executors;

}  // namespace

void ServiceCore::list() noexcept {
  if (!is_forked_child()) executors.add(listing_, *this);
}

void ServiceCore::unlist() noexcept { executors.remove(listing_); }

void ServiceCore::for_each(FunctionRef<void(ServiceCore&)> visit) { executors.for_each(visit); }

ExecutorProfile ServiceCore::profile() const {
  ExecutorProfile profile{.id = id_,
                          .name = name_,
                          .is_named = is_named_,
                          .is_shutdown = is_shutdown(),
                          .is_terminated = is_terminated(),
                          .awaited_as = this};
  const LockGuard guard(lock_);
  fill_in(profile);
  return profile;
}

std::vector<ExecutorMember> ServiceCore::members() const {
  std::vector<ExecutorMember> members;
  const LockGuard guard(lock_);
  members.reserve(counts_.threads);
  for_each_runner([&](const Runner& runner) {
    members.push_back({.thread_id = runner.thread_id.load(std::memory_order_relaxed),
                       .body = body_of(runner),
                       .future = runner.job != nullptr ? runner.job->future() : nullptr,
                       .has_task = runner.job != nullptr});
  });
  return members;
}

std::vector<const void*> ServiceCore::find_queued(FunctionRef<bool(const void*)> is_sought) const {
  std::vector<const void*> futures;
  const LockGuard guard(lock_);
  for_each_queued([&](const JobNode& job) {
    if (is_sought(job.future())) futures.push_back(job.future());
  });
  return futures;
}

}  // namespace bobbin::detail
