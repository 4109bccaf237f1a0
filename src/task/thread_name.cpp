#include "task/thread_name.hpp"

#include <array>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/fork_guard.hpp"
#include "base/platform.hpp"
#include "base/thread_key.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin {
namespace detail {
namespace {

struct alignas(kCacheLine) NameLock {
  Lock lock;
};

constinit std::array<NameLock, 64> name_locks{};

Lock& name_lock_of(const ThreadContext& context) noexcept { return name_locks[context.id % name_locks.size()].lock; }

// A platform thread's context may be gone by the time that another thread reads it, so it publishes a copy of its name.
void replace_name(ThreadContext& context, const std::string* name, bool owns_name) noexcept {
  const std::string* const old = context.name;
  std::atomic_signal_fence(std::memory_order_seq_cst);  // a profiler's signal handler may read either name
  if (context.is_virtual && !is_forked_child()) {
    const LockGuard guard(name_lock_of(context));
    context.name = name;
  } else {
    context.name = name;
    publish_platform_thread_name(name != nullptr ? *name : std::string_view());
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (std::exchange(context.owns_name, owns_name)) delete old;
}

// A virtual thread's name is freed with its control block.
constinit ThreadKey frees_name([](void* context) {
  replace_name(*static_cast<ThreadContext*>(context), nullptr, false);
});

}  // namespace

void read_name(const ThreadContext& context, FunctionRef<void(std::string_view)> read) {
  const auto show = [&] { read(context.name != nullptr ? *context.name : std::string_view()); };
  if (is_forked_child()) {
    show();  // the lock may be held by a thread that exists only in the parent
    return;
  }
  const LockGuard guard(name_lock_of(context));
  show();
}

std::string copy_name(const ThreadContext& context) {
  std::string copy;
  read_name(context, [&](std::string_view name) { copy = name; });
  return copy;
}

NameScope::NameScope(ThreadContext& context, const std::string& name) noexcept : NameScope(context) {
  replace_name(context, &name, false);
}

void NameScope::restore() noexcept { replace_name(context_, outer_, false); }

}  // namespace detail

void this_thread::set_name(std::string name) {
  detail::ThreadContext& context = detail::current_context();
  detail::replace_name(context, new std::string(std::move(name)), true);
  if (!context.is_virtual) detail::frees_name.set(&context);
}

}  // namespace bobbin
