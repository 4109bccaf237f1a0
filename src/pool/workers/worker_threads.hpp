#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/lock.hpp>

namespace bobbin::detail {

/// Makes, names and joins the platform threads of one pool. Each thread that ends joins the one that ended before it,
/// so at most one is left to join, however many come and go. Thread-safe.
class WorkerThreads : Immovable {
 public:
  using Factory = std::function<std::thread(std::function<void()>)>;

  /// A worker's loop. Returns true when the worker is done, and false, between two jobs, if is_thread_exiting(). Then
  /// the thread ends, and a new one calls it again.
  using Serve = std::function<bool()>;

  /// Without a `factory`, threads are named POOL-thread-1 and so on.
  explicit WorkerThreads(std::string pool, Factory factory = {});
  ~WorkerThreads();

  /// Starts a thread that calls `serve`, destroys its ThreadLocal values, and calls `finish`. If this throws, neither
  /// is ever called. It runs the user's factory, so the caller holds no internal lock. The functions must keep this
  /// object alive.
  void start(Serve serve, std::function<void()> finish);

  [[nodiscard]] bool includes_caller() const noexcept;

  /// Waits for the threads that have reached `finish` to be gone, their `thread_local` variables with them.
  /// It ignores stop requests. None of those threads may call it.
  void join_finished() noexcept;

 private:
  struct Launch;

  void launch_thread(Serve serve, std::function<void()> finish, std::thread& predecessor);
  void run(Launch& launch);
  [[nodiscard]] bool try_start_replacement(Launch& launch) noexcept;
  [[nodiscard]] std::thread replace_last(std::thread thread) noexcept;

  std::string pool_;
  Factory factory_;
  std::uint64_t id_;
  std::atomic<std::uint64_t> started_{0};
  Lock lock_;
  std::thread last_ BOBBIN_GUARDED_BY(lock_);
};

}  // namespace bobbin::detail
