#include "task/thread_context.hpp"

#include <bobbin/base/errors.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/platform_thread.hpp"
#include "task/pin.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin {
namespace detail {
namespace {

// Taken in batches, so that threads that start threads do not share a cache line.
constexpr std::uint64_t kIdBatch = 256;

constinit std::atomic<std::uint64_t> first_unused_id{1};
constinit thread_local std::uint64_t next_id = 0;
constinit thread_local std::uint64_t end_of_batch = 0;
constinit thread_local ThreadContext platform_context;

}  // namespace

[[gnu::used]] constinit thread_local ThreadContext* bobbin_mounted_context = nullptr;

ThreadContext& mount_platform_context() noexcept {
  platform_context.id = first_unused_id.fetch_add(1, std::memory_order_relaxed);
  bobbin_mounted_context = &platform_context;
  enrol_platform_thread(platform_context.id);
  return platform_context;
}

[[gnu::noinline]] std::uint64_t next_virtual_thread_id() noexcept {
  if (next_id == end_of_batch) {
    next_id = first_unused_id.fetch_add(kIdBatch, std::memory_order_relaxed);
    end_of_batch = next_id + kIdBatch;
  }
  return next_id++;
}

}  // namespace detail

PinGuard::PinGuard() noexcept { detail::pin(detail::current_context(), "a PinGuard"); }

PinGuard::~PinGuard() { detail::unpin(detail::current_context()); }

namespace this_thread {

bool is_virtual() noexcept { return detail::current_context().is_virtual; }

std::uint64_t id() noexcept { return detail::current_context().id; }

std::string name() {
  const detail::ThreadContext& context = detail::current_context();
  if (context.name != nullptr) return *context.name;
  return context.is_virtual ? std::string() : detail::kernel_thread_name();
}

bool stop_requested() noexcept { return detail::current_context().stop_requested(); }

void throw_if_stop_requested() {
  if (stop_requested()) throw Cancelled();
}

std::stop_token stop_token() {
  detail::StopState* state = detail::current_context().stop;
  return state != nullptr ? state->token() : std::stop_token();
}

}  // namespace this_thread
}  // namespace bobbin
