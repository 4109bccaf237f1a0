#include "pool/workers/worker_threads.hpp"

#include <memory>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/park/detail/completion.hpp>

#include "base/caught_failure.hpp"
#include "base/fork_guard.hpp"
#include "base/platform_thread.hpp"
#include "park/blocking_call.hpp"
#include "task/local_values.hpp"
#include "task/thread_name.hpp"

namespace bobbin::detail {
namespace {

constinit std::atomic<std::uint64_t> last_pool_id{0};

// Never cleared, since the destructor of a `thread_local` may close the pool too.
constinit thread_local std::uint64_t id_of_own_pool = 0;

}  // namespace

// A factory may fail after it has started the thread, so the thread does nothing until start() has decided.
struct WorkerThreads::Launch {
  Serve serve;
  std::function<void()> finish;
  std::string name;
  std::uint64_t starter = current_context().id;
  std::thread thread;       // joinable if the decision is to go ahead
  std::thread predecessor;  // the thread that this one replaces after a pthread_exit(), if any
  Completion decided;

  [[nodiscard]] bool await_go_ahead() {
    if (current_context().id == starter) throw Error("thread_factory must run the worker on a new thread");
    static_cast<void>(decided.wait({.reason = WaitReason::kTask, .object = this, .on_stop = OnStop::kKeepWaiting}));
    return thread.joinable();
  }
};

WorkerThreads::WorkerThreads(std::string pool, Factory factory)
    : pool_(std::move(pool)), factory_(std::move(factory)), id_(last_pool_id.fetch_add(1) + 1) {}

WorkerThreads::~WorkerThreads() {
  if (last_.joinable()) last_.detach();
}

void WorkerThreads::start(Serve serve, std::function<void()> finish) {
  std::thread none;
  launch_thread(std::move(serve), std::move(finish), none);
}

void WorkerThreads::launch_thread(Serve serve, std::function<void()> finish, std::thread& predecessor) {
  throw_if_forked_child();
  watch_for_forks();
  const auto launch = std::make_shared<Launch>();
  launch->serve = std::move(serve);
  launch->finish = std::move(finish);
  launch->name = fmt::format("{}-thread-{}", pool_, started_.fetch_add(1) + 1);
  try {
    const auto worker = [this, launch] {
      if (launch->await_go_ahead()) run(*launch);
    };
    launch->thread = factory_ ? factory_(worker) : start_platform_thread(launch->name, worker);
    if (!launch->thread.joinable()) throw Error("thread_factory returned no thread");
  } catch (...) {
    launch->decided.set();
    throw;
  }
  launch->predecessor = std::move(predecessor);
  launch->decided.set();
}

void WorkerThreads::run(Launch& launch) {
  id_of_own_pool = id_;
  std::optional<NameScope> named;
  if (!factory_) named.emplace(current_context(), launch.name);
  for (bool is_done = false; !is_done; postpone_thread_exit()) {
    is_done = launch.serve();
    destroy_local_values();
    if (launch.predecessor.joinable()) launch.predecessor.join();
    if (!is_done && try_start_replacement(launch)) return;
  }
  std::thread previous = replace_last(std::move(launch.thread));
  launch.finish();
  if (previous.joinable()) previous.join();
}

bool WorkerThreads::try_start_replacement(Launch& launch) noexcept try {
  launch_thread(launch.serve, launch.finish, launch.thread);
  return true;
} catch (...) {
  return false;  // the pool must not lose a worker, so this thread goes on instead of ending
}

std::thread WorkerThreads::replace_last(std::thread thread) noexcept {
  const LockGuard guard(lock_);
  return std::exchange(last_, std::move(thread));
}

bool WorkerThreads::includes_caller() const noexcept { return id_of_own_pool == id_; }

void WorkerThreads::join_finished() noexcept {
  std::thread last = replace_last({});
  if (!last.joinable()) return;
  const BlockingCall call(Blocking::kSurely);
  last.join();
}

}  // namespace bobbin::detail
