#include "task/thread_context.hpp"

#include "trace/platform_threads.hpp"

namespace bobbin::detail {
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
  enrol_platform_thread(platform_context.id, static_cast<const void*>(&platform_context.stop));
  return platform_context;
}

[[gnu::noinline]] std::uint64_t next_virtual_thread_id() noexcept {
  if (next_id == end_of_batch) {
    next_id = first_unused_id.fetch_add(kIdBatch, std::memory_order_relaxed);
    end_of_batch = next_id + kIdBatch;
  }
  return next_id++;
}

}  // namespace bobbin::detail
