#include "executor/scope_threads.hpp"

#include <utility>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "executor/task_thread.hpp"
#include "pool/service/rejection.hpp"
#include "task/executor_label.hpp"
#include "trace/upcalls.hpp"

namespace bobbin::detail {
namespace {

constinit Registry<ScopeThreads> scopes;

}  // namespace

struct ScopeThreads::Thread final : TaskThread {
  Thread(ScopeThreads& owner, std::shared_ptr<void> kept) noexcept : scope(owner), keep_alive(std::move(kept)) {}

  // A profile counts forks with the executor that their scope's owner works for.
  void run_job() noexcept override {
    set_executor_label(scope.label_ != nullptr ? scope.label_ : "scope");
    const Job owned = job_owning(job);
    run_task(scope.name(), owned, [] {}, [](const JobEnd&) {});
    unassign();
  }

  void fail_job(const std::exception_ptr& failure) noexcept override {
    Job owned = job_owning(job);
    unassign();
    fail_without_thread(scope.name(), owned, failure);
  }

  void unassign() noexcept {
    const LockGuard guard(scope.lock_);
    job = nullptr;
  }

  void finish() noexcept override {
    {
      const LockGuard guard(scope.lock_);
      scope.threads_.remove(*this);
      if (scope.threads_.empty()) scope.emptied_.notify_all();
    }
    delete this;
  }

  ScopeThreads& scope;
  std::shared_ptr<void> keep_alive;
};

ScopeThreads::ScopeThreads(const ScopeOptions& options, const void* awaited_as)
    : options_{.name = options.name, .stack_size = options.stack_size}, awaited_as_(awaited_as) {
  check_stack_size(options.stack_size, "ScopeOptions");
  start_diagnostics();
  if (!is_forked_child()) scopes.add(listing_, *this);
}

ScopeThreads::~ScopeThreads() {
  if (!is_forked_child()) scopes.remove(listing_);  // a thread that the child lacks may hold the registry's lock
}

void ScopeThreads::start(Job& job, std::shared_ptr<void> keep_alive) {
  throw_if_forked_child();
  Thread& thread = *new Thread(*this, std::move(keep_alive));
  thread.job = &node_of(job);
  {
    const LockGuard guard(lock_);
    threads_.push_back(thread);
  }
  if (const std::exception_ptr failure = thread.start(nullptr, options_)) {
    thread.finish();
    Refusal refusal{.cause = Refusal::Cause::kNoThread, .thread_failure = describe(failure)};
    LockGuard guard(lock_);
    for (const Worker& other : threads_) refusal.active += other.job != nullptr ? 1 : 0;
    guard.unlock();
    refusal.threads = refusal.active;
    throw_rejected(name(), refusal);
  }
  release_node(job);
}

void ScopeThreads::close() noexcept {
  for (;;) {
    const EventCount::Epoch seen = emptied_.epoch();
    if (const LockGuard guard(lock_); threads_.empty()) break;
    static_cast<void>(emptied_.wait(seen, {.reason = WaitReason::kScope, .on_stop = OnStop::kKeepWaiting}));
  }
  scopes.remove(listing_);
}

void ScopeThreads::for_each(FunctionRef<void(const ExecutorInfo&, const std::vector<WorkerInfo>&)> visit) {
  scopes.for_each([&](ScopeThreads& scope) {
    std::vector<WorkerInfo> workers;
    {
      const LockGuard guard(scope.lock_);
      for (const Worker& thread : scope.threads_) workers.push_back(thread.info());
    }
    visit({.id = scope.id_,
           .name = std::string(scope.name()),
           .is_named = true,
           .kind = ExecutorKind::kScope,
           .owner = scope.owner_,
           .awaited_as = scope.awaited_as_},
          workers);
  });
}

}  // namespace bobbin::detail
