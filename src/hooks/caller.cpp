#include "hooks/caller.hpp"

#include <pthread.h>

#include "base/system_call.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

// Relaxed: written while the process has one thread.
constinit std::atomic<long> process_id{0};
constinit std::atomic<std::uint32_t> forks{0};

void note_process_id() noexcept { process_id.store(system_call(SYS_getpid), std::memory_order_relaxed); }

}  // namespace

void init_caller_checks(CodeRange allocator) noexcept {
  note_process_id();
  pthread_atfork(nullptr, nullptr, [] {
    note_process_id();
    forget_platform_threads();  // under the hooks, every thread that locks a mutex is registered
    forks.fetch_add(1, std::memory_order_relaxed);
  });
  allocator_start.store(allocator.start, std::memory_order_relaxed);
  allocator_size.store(allocator.size, std::memory_order_release);
}

std::uint32_t fork_depth() noexcept { return forks.load(std::memory_order_relaxed); }

bool is_vfork_child() noexcept { return system_call(SYS_getpid) != process_id.load(std::memory_order_relaxed); }

}  // namespace bobbin::detail
