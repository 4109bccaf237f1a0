#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include <bobbin/task/detail/stop_state.hpp>

#include "task/continuation_queue.hpp"

namespace bobbin::detail {

class Binding;
class TaskFrame;

/// Who a thread of either kind is, and the task that it is running. Only that thread writes it once it has started.
/// A layer that needs more for each thread declares a `thread_local` of its own.
struct ThreadContext {
  std::uint64_t id = 0;
  const std::string* name = nullptr;            // other threads read it with read_name()
  StopState* stop = nullptr;                    // the innermost; null inside a StopShield
  StopListener* parker = nullptr;               // what a stop has to wake; null until a platform thread first waits
  Binding* bindings = nullptr;                  // the innermost scoped value; kept alive by whoever put it here
  const TaskFrame* frame = nullptr;             // the innermost
  std::atomic<const char*> pinned_by{nullptr};  // any thread may read it
  std::atomic<const char*> executor{nullptr};   // a label from executor_label.hpp; any thread may read it
  [[no_unique_address]] ContinuationQueue continuations;  // `pins` fits in its padding
  std::uint32_t pins = 0;
  bool is_virtual = false;
  bool owns_name = false;              // or else `name` is kept alive by a NameScope, or by whoever made that
  bool has_cancellable_calls = false;  // its present task is inside a CancellableCalls
  bool shares_stack = false;           // other threads may write to its frames, so they must stay in place

  [[nodiscard]] bool stop_requested() const noexcept { return stop != nullptr && stop->stop_requested(); }

  /// Ends the use of the innermost stop state, which may die after this.
  void restore_stop(StopState* outer) noexcept {
    // A parker goes on listening between waits, so that a wait takes no lock for it.
    if (parker != nullptr && parker->listens_to(stop)) parker->stop_listening();
    stop = outer;
  }
};

extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local ThreadContext* bobbin_own_context;

/// The calling thread's context, or null if it is a platform thread that has not needed one yet.
inline ThreadContext* own_context() noexcept { return bobbin_own_context; }

/// Gives the platform thread its own context.
ThreadContext& init_platform_context() noexcept;

inline ThreadContext& current_context() noexcept {
  ThreadContext* context = own_context();
  return context != nullptr ? *context : init_platform_context();
}

/// Why the calling task was asked to stop, or kRequested if it was not.
[[nodiscard]] inline StopCause current_stop_cause() noexcept {
  const ThreadContext& context = current_context();
  return context.stop_requested() ? context.stop->cause() : StopCause::kRequested;
}

/// Throws Cancelled, for a call that the calling task's stop has ended.
[[noreturn]] void throw_cancelled();

/// The id for a new virtual thread, or for anything else that needs a number without a shared counter.
[[nodiscard]] std::uint64_t next_virtual_thread_id() noexcept;

}  // namespace bobbin::detail
