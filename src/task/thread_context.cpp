#include "task/thread_context.hpp"

#include "base/interruptions.hpp"
#include "base/platform_locals.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

// Taken in batches, so that threads that start threads do not share a cache line.
constexpr std::uint64_t kIdBatch = 256;

constinit std::atomic<std::uint64_t> first_unused_id{1};
constinit thread_local ThreadContext platform_context;

}  // namespace

constinit thread_local ThreadContext* bobbin_own_context = nullptr;

ThreadContext& init_platform_context() noexcept {
  platform_context.id = first_unused_id.fetch_add(1, std::memory_order_relaxed);
  bobbin_own_context = &platform_context;
  register_platform_thread(platform_context.id, static_cast<const void*>(&platform_context.stop));
  return platform_context;
}

std::uint64_t next_virtual_thread_id() noexcept {
  PlatformLocals& locals = platform_locals();
  if (locals.next_id == locals.end_of_ids) {
    locals.next_id = first_unused_id.fetch_add(kIdBatch, std::memory_order_relaxed);
    locals.end_of_ids = locals.next_id + kIdBatch;
  }
  return locals.next_id++;
}

void throw_cancelled() {
  note_interruption();
  throw Cancelled(current_stop_cause());
}

}  // namespace bobbin::detail
