#include "context/glibc/thread_life.hpp"

#include <dlfcn.h>
#include <linux/futex.h>
#include <resolv.h>

#include <atomic>
#include <climits>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/system_call.hpp"
#include "base/thread_pointer.hpp"
#include "context/glibc/layout.hpp"
#include "task/destructor_costs.hpp"

namespace bobbin::detail::glibc {
namespace {

// Gives glibc one destructor at a time, so that the time of each can be attributed to its library.
void measure_thread_local_destructors(std::uintptr_t own) noexcept {
  std::uintptr_t& head = at(own, layout.destructors.head);
  while (head != 0) {
    const std::uintptr_t rest = std::exchange(at(head, layout.destructors.next), 0);
    measure_thread_local_destructor(at<const void*>(head, layout.destructors.object), layout.call_tls_destructors);
    head = rest;
  }
}

void destroy_key_value(std::uintptr_t entry, std::size_t number, bool is_last_round) noexcept {
  void* value = std::exchange(at<void*>(entry, layout.keys.value), nullptr);
  const std::uintptr_t version = std::exchange(at(entry, layout.keys.value_version), 0);
  const std::uintptr_t key = layout.keys.registry + (number * layout.keys.key_size);
  if (value == nullptr || is_last_round || version != at(key, layout.keys.key_version)) return;  // or it was deleted
  auto* destructor = at<void (*)(void*)>(key, layout.keys.destructor);
  if (destructor == nullptr) return;
  are_destructors_measured() ? measure_key_destructor(destructor, value) : destructor(value);
}

// After the rounds that POSIX requires, one more drops the values that destructors keep setting, without a call.
void destroy_key_values(std::uintptr_t own) noexcept {
  std::uintptr_t* pages = &at(own, layout.keys.table);
  for (int round = 0; std::exchange(at<bool>(own, layout.keys.is_used), false); ++round) {
    for (std::size_t page = 0; page < layout.keys.pages; ++page) {
      for (std::size_t index = 0; pages[page] != 0 && index < layout.keys.per_page; ++index) {
        const std::uintptr_t entry = pages[page] + (index * layout.keys.value_size);
        const bool is_jemallocs = static_cast<Offset>(entry - own) + layout.keys.value == layout.jemalloc.key_value;
        if (at(entry, layout.keys.value_version) == 0 || is_jemallocs) continue;
        destroy_key_value(entry, (page * layout.keys.per_page) + index, round >= PTHREAD_DESTRUCTOR_ITERATIONS);
      }
    }
  }
  for (std::size_t page = 1; page < layout.keys.pages; ++page) {
    if (pages[page] != 0) std::free(reinterpret_cast<void*>(std::exchange(pages[page], 0)));
  }
}

// Marks each mutex as owner-died and wakes a waiter, as the kernel does when a real thread exits.
void abandon_robust_mutexes(robust_list_head& head, std::uint32_t own_id) noexcept {
  constexpr std::uintptr_t kInheritsPriority = 1;
  while (head.list.next != &head.list) {
    const std::uintptr_t entry = reinterpret_cast<std::uintptr_t>(head.list.next) & ~kInheritsPriority;
    head.list.next = at<robust_list>(entry, 0).next;
    auto& word = at<std::atomic<std::uint32_t>>(entry, head.futex_offset);
    if ((word.load() & FUTEX_TID_MASK) != own_id) {
      head.list.next = &head.list;  // its memory has been used for something else
      return;
    }
    for (std::uint32_t seen = word.load();
         !word.compare_exchange_weak(seen, (seen & FUTEX_WAITERS) | FUTEX_OWNER_DIED);) {
    }
    system_call(SYS_futex, &word, FUTEX_WAKE, 1);
  }
}

}  // namespace

// Points the tables of <ctype.h> at the present global locale. The copied block has those of the locale at start-up.
void begin_thread() noexcept { uselocale(LC_GLOBAL_LOCALE); }

void run_thread_destructors() noexcept {
  const std::uintptr_t own = read_thread_pointer();
  if (at(own, layout.destructors.head) != 0) {
    are_destructors_measured() ? measure_thread_local_destructors(own) : layout.call_tls_destructors();
  }
  if (at<bool>(own, layout.keys.is_used)) destroy_key_values(own);
}

void end_thread() noexcept {
  const std::uintptr_t own = read_thread_pointer();
  // dlerror() frees its message on the call after the one that returned it.
  while (dlerror() != nullptr) {  // NOLINT(concurrency-mt-unsafe): it is the thread's own
  }
  if (auto& resolver = at<struct __res_state>(own, layout.resolver); resolver.options != 0 || resolver.nscount != 0) {
    if (resolver.nscount != 0) res_nclose(&resolver);
    std::memset(&resolver, 0, sizeof resolver);
  }
  if (layout.robust_list != 0)
    abandon_robust_mutexes(at<robust_list_head>(own, layout.robust_list), at<std::uint32_t>(own, layout.kernel_id));
}

}  // namespace bobbin::detail::glibc
