#include "task/destructor_costs.hpp"

#include <link.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "task/heap_size.hpp"
#include "task/local_values.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uint64_t kMostValues = 100'000;
constexpr std::size_t kWeighingsPerDestructor = 16;

struct Measurements {
  DestructorCost cost;
  std::vector<std::size_t> freed;
};

// A key is told by its destructor, and a variable by its module and its place in that module's storage.
using Origin = std::pair<std::string, std::uintptr_t>;
using Table = std::map<Origin, Measurements>;

constinit Lock table_lock;
constinit Table* table BOBBIN_GUARDED_BY(table_lock) = nullptr;  // owned
constinit std::uint64_t values_measured BOBBIN_GUARDED_BY(table_lock) = 0;

// `address` is code, or one of the calling thread's variables.
Origin origin_of(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    const char* module = "";
    std::uintptr_t place = 0;
  } search{address};
  const auto look_in = [](dl_phdr_info* module, std::size_t /*size*/, void* erased) {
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
  dl_iterate_phdr(look_in, &search);
  return {search.module, search.place};
}

bool needs_weighing(const Origin& origin) noexcept {
  const LockGuard guard(table_lock);
  if (table == nullptr || !observation.is_on.load(std::memory_order_relaxed)) return false;
  const auto known = table->find(origin);
  return known == table->end() || known->second.freed.size() < kWeighingsPerDestructor;
}

void note(const Origin& origin, bool is_key, std::chrono::nanoseconds length, std::optional<std::size_t> freed) {
  const LockGuard guard(table_lock);
  if (table == nullptr) return;
  if (++values_measured == kMostValues) destructors_are_measured.store(false, std::memory_order_relaxed);
  Measurements& known = (*table)[origin];
  known.cost.is_key = is_key;
  known.cost.fastest = known.cost.values++ == 0 ? length : std::min(known.cost.fastest, length);
  if (freed) known.freed.push_back(*freed);
}

void measure(std::uintptr_t address, bool is_key, FunctionRef<void()> destroy) noexcept {
  bool is_destroyed = false;
  try {
    const Origin origin = origin_of(address);
    const std::optional<std::size_t> before = needs_weighing(origin) ? std::optional(heap_in_use()) : std::nullopt;
    const Deadline start = real_now();
    is_destroyed = true;
    destroy();
    const std::chrono::nanoseconds length = real_now() - start;
    note(origin, is_key, length, before ? std::optional(*before - std::min(*before, heap_in_use())) : std::nullopt);
  } catch (const std::bad_alloc&) {
    if (!is_destroyed) destroy();
  }
}

}  // namespace

void measure_key_destructor(void (*destructor)(void*), void* value) noexcept {
  if (destructor == destroy_local_values_at_exit) {
    destructor(value);  // a ThreadLocal is measured as it is built, which tells its place in the source
  } else {
    measure(reinterpret_cast<std::uintptr_t>(destructor), true, [&] { destructor(value); });
  }
}

void measure_thread_local_destructor(const void* variable, void (*destroy)()) noexcept {
  measure(reinterpret_cast<std::uintptr_t>(variable), false, [&] { destroy(); });
}

void begin_measuring_destructors() {
  auto fresh = std::make_unique<Table>();
  const LockGuard guard(table_lock);
  fresh.reset(std::exchange(table, fresh.release()));
  values_measured = 0;
  destructors_are_measured.store(true, std::memory_order_relaxed);
}

std::vector<DestructorCost> end_measuring_destructors() {
  std::unique_ptr<Table> measured;
  {
    const LockGuard guard(table_lock);
    destructors_are_measured.store(false, std::memory_order_relaxed);
    measured.reset(std::exchange(table, nullptr));
  }
  std::vector<DestructorCost> costs;
  if (!measured) return costs;
  for (auto& [origin, measurements] : *measured) {
    auto& [cost, freed] = measurements;
    // Other threads allocate and free during a weighing, so the median stands for all.
    std::ranges::sort(freed);
    cost.library = origin.first;
    cost.bytes = freed.empty() ? 0 : freed[freed.size() / 2];
    costs.push_back(std::move(cost));
  }
  return costs;
}

}  // namespace bobbin::detail
