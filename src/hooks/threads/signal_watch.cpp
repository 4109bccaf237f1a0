#include "hooks/threads/signal_watch.hpp"

#include <atomic>

#include "hooks/libc.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {
namespace {

// Relaxed: they are shared only with this thread's handlers.
constinit thread_local std::atomic<std::uint32_t> handlers_run{0};
constinit thread_local std::atomic<std::uint32_t> handlers_run_without_restart{0};

}  // namespace

SignalWatch::SignalWatch() noexcept
    : handlers_(handlers_run.load(std::memory_order_relaxed)),
      handlers_without_restart_(handlers_run_without_restart.load(std::memory_order_relaxed)) {}

bool SignalWatch::ends_call(Restarts restarts) const noexcept {
  if (current_context().is_virtual) return false;
  return restarts == Restarts::kNever
             ? handlers_run.load(std::memory_order_relaxed) != handlers_
             : handlers_run_without_restart.load(std::memory_order_relaxed) != handlers_without_restart_;
}

void note_signal(int number) noexcept {
  const ThreadContext* context = own_context();
  if (context == nullptr || context->is_virtual || context->stop == nullptr) return;
  struct sigaction action{};
  libc::sigaction(number, nullptr, &action);
  handlers_run.fetch_add(1, std::memory_order_relaxed);
  if ((action.sa_flags & SA_RESTART) == 0) handlers_run_without_restart.fetch_add(1, std::memory_order_relaxed);
  if (context->parker != nullptr) static_cast<Parker*>(context->parker)->interrupt();
}

}  // namespace bobbin::detail
