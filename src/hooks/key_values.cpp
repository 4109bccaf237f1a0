#include "hooks/key_values.hpp"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>
#include <vector>

#include <bobbin/task/thread_local.hpp>

#include "base/singleton.hpp"
#include "hooks/caller.hpp"
#include "hooks/libc.hpp"

namespace bobbin::detail {
namespace {

std::uint32_t generation_of(pthread_key_t key) noexcept {
  return __atomic_load_n(&key_records[key].generation, __ATOMIC_RELAXED);
}

/// One virtual thread's. It ends with the thread's ThreadLocal values, and can be found while it does.
class KeyValues final : public LocalValue {
 public:
  ~KeyValues() override {
    for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round) {
      // NOLINTNEXTLINE(modernize-loop-convert): a destructor may add a value
      for (std::size_t index = 0; index < slots_.size(); ++index) destroy(slots_[index]);
    }
  }

  [[nodiscard]] void* get(pthread_key_t wanted) noexcept {
    const auto slot = std::ranges::find(slots_, wanted, &Slot::key);
    return slot != slots_.end() && slot->generation == generation_of(wanted) ? slot->value : nullptr;
  }

  void set(pthread_key_t wanted, void* value) {
    auto slot = std::ranges::lower_bound(slots_, wanted, {}, &Slot::key);
    if (slot == slots_.end() || slot->key != wanted) slot = slots_.emplace(slot);
    *slot = {wanted, generation_of(wanted), value};
  }

 private:
  struct Slot {
    pthread_key_t key;
    std::uint32_t generation;
    void* value;
  };

  static void destroy(Slot& slot) noexcept {
    const KeyRecord& record = key_records[slot.key];
    void (*destructor)(void*) = __atomic_load_n(&record.destructor, __ATOMIC_RELAXED);
    if (slot.value == nullptr || destructor == nullptr || slot.generation != generation_of(slot.key)) return;
    void* value = std::exchange(slot.value, nullptr);
    // A key that nobody reads serves to free what a `thread_local` points to, and the carrier's next thread will use
    // that.
    const bool is_carriers =
        !__atomic_load_n(&record.has_been_read, __ATOMIC_RELAXED) && libc::pthread_getspecific(slot.key) == nullptr;
    if (!is_carriers || libc::pthread_setspecific(slot.key, value) != 0) destructor(value);
  }

  std::vector<Slot> slots_;  // few, and in order of key, as glibc destroys them
};

const LocalKey& key_of_values() {
  static constinit Singleton<LocalKey> key;
  return key.get([] { return new LocalKey(std::source_location::current()); });
}

KeyValues* find_key_values() noexcept {
  return current_context().locals != nullptr ? static_cast<KeyValues*>(key_of_values().find()) : nullptr;
}

KeyValues& make_key_values() { return static_cast<KeyValues&>(key_of_values().adopt(std::make_unique<KeyValues>())); }

}  // namespace

bool is_allocators(const void* creator) noexcept { return Caller(creator).is_allocator(); }

void* virtual_key_value(pthread_key_t key) noexcept {
  KeyValues* values = find_key_values();
  return values != nullptr ? values->get(key) : nullptr;
}

int set_virtual_key_value(pthread_key_t key, const void* value) noexcept try {
  KeyValues* values = find_key_values();
  if (values == nullptr && value == nullptr) return 0;
  (values != nullptr ? *values : make_key_values()).set(key, const_cast<void*>(value));
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

}  // namespace bobbin::detail
