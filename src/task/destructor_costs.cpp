#include "task/destructor_costs.hpp"

#include <link.h>

#include <map>
#include <memory>
#include <span>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/never_destroyed.hpp"
#include "task/local_values.hpp"
#include "trace/value_cost.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uint64_t kMostValues = 100'000;

struct Measurements {
  bool is_key = false;
  std::atomic<std::uint64_t> values{0};
  ValueCost cost;
};

// A module and an offset in it: of its destructor for a key, and in the thread-local storage for a variable.
using Origin = std::pair<std::string, std::uintptr_t>;
using Table = std::map<Origin, Measurements>;

constinit Lock table_lock;
// Shared with the threads that are measuring, since a destructor cannot run under the lock.
constinit NeverDestroyed<std::shared_ptr<Table>> table BOBBIN_GUARDED_BY(table_lock);
constinit std::uint64_t values_measured BOBBIN_GUARDED_BY(table_lock) = 0;

// `address` is code, or one of the calling thread's variables.
Origin origin_of(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    const char* module = "";
    std::uintptr_t offset = 0;
  } search{address};
  const auto search_module = [](dl_phdr_info* module, std::size_t /*size*/, void* erased) {
    Search& wanted = *static_cast<Search*>(erased);
    for (const ElfW(Phdr) & part : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const bool is_tls = part.p_type == PT_TLS && module->dlpi_tls_data != nullptr;
      const auto start =
          is_tls ? reinterpret_cast<std::uintptr_t>(module->dlpi_tls_data) : module->dlpi_addr + part.p_vaddr;
      if ((!is_tls && part.p_type != PT_LOAD) || wanted.address - start >= part.p_memsz) continue;
      wanted = {wanted.address, module->dlpi_name, wanted.address - start};
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(search_module, &search);
  return {search.module, search.offset};
}

// Null if the measuring has ended, or for want of memory.
std::shared_ptr<Measurements> measurements_for(std::uintptr_t address, bool is_key) noexcept try {
  const Origin origin = origin_of(address);
  const LockGuard guard(table_lock);
  if (*table == nullptr) return nullptr;
  if (++values_measured == kMostValues) destructors_are_measured.store(false, std::memory_order_relaxed);
  Measurements& known = (**table)[origin];
  known.is_key = is_key;
  return {*table, &known};
} catch (const std::bad_alloc&) {
  return nullptr;
}

void measure(std::uintptr_t address, bool is_key, FunctionRef<void()> destroy) noexcept {
  if (const std::shared_ptr<Measurements> known = measurements_for(address, is_key)) {
    known->cost.measure(ValueCost::Change::kDestroy, destroy);
    ++known->values;
  } else {
    destroy();
  }
}

}  // namespace

void measure_key_destructor(void (*destructor)(void*), void* value) noexcept {
  if (destructor == destroy_local_values_at_exit) {
    destructor(value);  // a ThreadLocal is measured as it is built, where its source location is known
  } else {
    measure(reinterpret_cast<std::uintptr_t>(destructor), true, [&] { destructor(value); });
  }
}

void measure_thread_local_destructor(const void* variable, void (*destroy)()) noexcept {
  measure(reinterpret_cast<std::uintptr_t>(variable), false, [&] { destroy(); });
}

void begin_measuring_destructors() {
  auto replacement = std::make_shared<Table>();
  const LockGuard guard(table_lock);
  table->swap(replacement);
  values_measured = 0;
  destructors_are_measured.store(true, std::memory_order_relaxed);
}

std::vector<DestructorCost> end_measuring_destructors() {
  std::shared_ptr<Table> measured;
  {
    const LockGuard guard(table_lock);
    destructors_are_measured.store(false, std::memory_order_relaxed);
    table->swap(measured);
  }
  std::vector<DestructorCost> costs;
  if (!measured) return costs;
  for (const auto& [origin, known] : *measured) {
    if (known.values == 0) continue;
    costs.push_back({origin.first, known.is_key, known.values, known.cost.fastest(), known.cost.heap_bytes()});
  }
  return costs;
}

}  // namespace bobbin::detail
