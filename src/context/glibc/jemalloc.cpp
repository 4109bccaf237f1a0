#include "context/glibc/jemalloc.hpp"

#include <dlfcn.h>

#include <climits>
#include <utility>

#include "base/platform_locals.hpp"
#include "base/signal_mask.hpp"
#include "base/thread_pointer.hpp"
#include "context/glibc/thread_block.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail::glibc {
namespace {

// Null unless jemalloc's is the definition that the program uses.
template <class Function>
Function* find_function(const Layout& found, const char* name) noexcept {
  void* address = dlsym(RTLD_DEFAULT, name);
  Dl_info info{};
  const bool is_own = address != nullptr && dladdr(address, &info) != 0 && info.dli_fbase == found.jemalloc.module;
  return is_own ? reinterpret_cast<Function*>(address) : nullptr;
}

// The destructor sets the key again to be called once more, as it may on a real thread. No other key has a value.
void free_own_cache() noexcept {
  const std::uintptr_t own = read_thread_pointer();
  void*& value = at<void*>(own, layout.jemalloc.key_value);
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS && value != nullptr; ++round) {
    layout.jemalloc.destructor(std::exchange(value, nullptr));
  }
  value = nullptr;
  at(own, layout.jemalloc.key_value - layout.keys.value + layout.keys.value_version) = 0;
  at<bool>(own, layout.keys.is_used) = false;
}

bool has_program_made_arenas() noexcept {
  const auto& jemalloc = layout.jemalloc;
  unsigned arenas = 0;
  std::size_t size = sizeof arenas;
  const int error = jemalloc.mallctlbymib(jemalloc.arena_count_mib.data(), jemalloc.arena_count_mib.size(), &arenas,
                                          &size, nullptr, 0);
  return error != 0 || arenas > jemalloc.own_arenas;
}

// Not inlined, since a compiler keeps the addresses of thread-local variables within a function.
[[gnu::noinline]] void free_own_cache_as(ThreadContext& context) noexcept {
  bobbin_own_context = &context;  // or the hooks of jemalloc's locks would register this block as a new thread
  free_own_cache();
}

}  // namespace

void find_jemalloc(Layout& found) {
  auto& jemalloc = found.jemalloc;
  if (jemalloc.tls.size() == 0) return;
  auto* mallctl = find_function<int(const char*, void*, std::size_t*, void*, std::size_t)>(found, "mallctl");
  auto* name_to_mib = find_function<int(const char*, std::size_t*, std::size_t*)>(found, "mallctlnametomib");
  jemalloc.mallctlbymib = find_function<Layout::Mallctlbymib>(found, "mallctlbymib");
  if (mallctl == nullptr || name_to_mib == nullptr || jemalloc.mallctlbymib == nullptr) return;

  const auto read = [mallctl](const char* name, auto& value) {
    std::size_t size = sizeof value;
    return mallctl(name, static_cast<void*>(&value), &size, nullptr, 0) == 0;
  };
  const void* allocated_bytes = nullptr;
  std::size_t length = jemalloc.arena_count_mib.size();
  if (!read("thread.allocatedp", allocated_bytes) || !read("opt.narenas", jemalloc.own_arenas) ||
      name_to_mib("arenas.narenas", jemalloc.arena_count_mib.data(), &length) != 0) {
    return;
  }
  // Since version 5.2 it has one more arena, for huge allocations.
  if (std::size_t threshold = 0; read("opt.oversize_threshold", threshold) && threshold != 0) ++jemalloc.own_arenas;
  const std::uintptr_t own = read_thread_pointer();
  jemalloc.allocated_bytes = offset_of(allocated_bytes, own);

  // Its key is the one whose value points into its TLS. The destructor would not tell, since that of another key may
  // be free(). Only the first page of keys is in the block, but this key is made with the first allocation.
  for (std::size_t number = 0; number < found.keys.per_page; ++number) {
    const std::uintptr_t entry = at(own, found.keys.table) + (number * found.keys.value_size);
    const auto& value = at<const void*>(entry, found.keys.value);
    if (!jemalloc.tls.contains(offset_of(value, own))) continue;
    jemalloc.destructor =
        at<void (*)(void*)>(found.keys.registry + (number * found.keys.key_size), found.keys.destructor);
    jemalloc.key_value = offset_of(static_cast<const void*>(&value), own);
    return;
  }
}

// A thread that has only freed memory has set the key but has no cache yet, and asking jemalloc would build one.
void free_jemalloc_cache_unless_reusable() noexcept {
  const bool has_allocated = at<std::uint64_t>(read_thread_pointer(), layout.jemalloc.allocated_bytes) != 0;
  if (!has_allocated || has_program_made_arenas()) free_own_cache();
}

[[gnu::noinline]] void free_jemalloc_cache_of(std::uintptr_t block) noexcept {
  ThreadContext& context = current_context();
  static_cast<void>(platform_locals());  // setuid()'s signal cannot be blocked, and its handler needs these
  const SignalsBlocked blocked;
  const std::uintptr_t own = read_thread_pointer();
  move_to_block(own, block);
  free_own_cache_as(context);
  move_to_block(block, own);
}

}  // namespace bobbin::detail::glibc
