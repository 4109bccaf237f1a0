#pragma once

#include <cstdint>
#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/work.hpp>
#include <bobbin/vthread/options.hpp>

namespace bobbin {

class VirtualThread;

namespace detail {

class SchedulerCore;
class ThreadControl;

/// A null `scheduler` means the caller's own, or else the default one. Null `options` mean the defaults.
VirtualThread start_thread(SchedulerCore* scheduler, ThreadOptions* options, OwnedWork body);

}  // namespace detail

/// The handle of a virtual thread. Like std::jthread, its destructor asks the thread to stop and joins it.
/// Its const members and its joins may be called from several threads at once.
class [[nodiscard]] VirtualThread {
 public:
  /// A handle of no thread.
  VirtualThread() noexcept = default;
  VirtualThread(VirtualThread&& other) noexcept : thread_(std::exchange(other.thread_, nullptr)) {}

  /// First does to the present thread what the destructor does.
  VirtualThread& operator=(VirtualThread&& other) noexcept;

  /// Requests a stop and joins. Run by the thread itself, it requests the stop and detaches.
  ~VirtualThread() {
    if (thread_ != nullptr) stop_and_release();
  }

  /// Waits until the thread has ended, and its captures and thread-local variables are destroyed. Ignores stop
  /// requests. Returns at once if it has ended or the handle is empty. Throws std::system_error if the thread joins
  /// itself. An exception that left the thread has gone to the uncaught handler, and is not rethrown here.
  void join() { static_cast<void>(join_until(kNever)); }

  /// join() with a limit. Returns whether the thread has ended.
  [[nodiscard]] bool join_until(Deadline deadline);
  [[nodiscard]] bool join_for(Duration limit) { return join_until(deadline_after(limit)); }

  /// Lets the thread run on by itself, and empties the handle.
  void detach() noexcept;

  /// Asks the thread to stop: its waits throw Cancelled from now on. A thread that has not started still runs its body.
  /// Returns whether this was the first request.
  bool request_stop() const noexcept;

  /// What this_thread::id() returns on the thread; 0 for an empty handle.
  [[nodiscard]] std::uint64_t id() const noexcept;

 private:
  friend VirtualThread detail::start_thread(detail::SchedulerCore*, ThreadOptions*, detail::OwnedWork);
  explicit VirtualThread(detail::ThreadControl& thread) noexcept : thread_(&thread) {}
  void stop_and_release() noexcept;

  detail::ThreadControl* thread_ = nullptr;
};

/// Runs a copy of `body` on a new virtual thread: in the caller's scheduler if the caller is a virtual thread, and
/// otherwise in the default one, which starts on first use. Never waits.
/// Throws std::system_error or std::bad_alloc, naming the limit, if there is no room for the thread.
template <class F>
VirtualThread start_virtual_thread(F&& body) {
  return detail::start_thread(nullptr, nullptr, detail::make_work(std::forward<F>(body)));
}

/// The same with options. Throws std::invalid_argument for one that is out of range.
template <class F>
VirtualThread start_virtual_thread(ThreadOptions options, F&& body) {
  return detail::start_thread(nullptr, &options, detail::make_work(std::forward<F>(body)));
}

}  // namespace bobbin
