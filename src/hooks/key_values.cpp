#include "hooks/key_values.hpp"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>
#include <vector>

#include <bobbin/task/thread_local.hpp>

#include "hooks/caller.hpp"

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
    const auto slot = std::ranges::find(slots_, wanted, &Slot::key);
    (slot != slots_.end() ? *slot : slots_.emplace_back()) = {wanted, generation_of(wanted), value};
  }

 private:
  struct Slot {
    pthread_key_t key;
    std::uint32_t generation;
    void* value;
  };

  static void destroy(Slot& slot) noexcept {
    void* value = std::exchange(slot.value, nullptr);
    void (*destructor)(void*) = __atomic_load_n(&key_records[slot.key].destructor, __ATOMIC_RELAXED);
    if (value != nullptr && destructor != nullptr && slot.generation == generation_of(slot.key)) destructor(value);
  }

  std::vector<Slot> slots_;  // a thread uses few
};

constinit std::atomic<const LocalKey*> key_of_values{nullptr};  // never destroyed

KeyValues* find_key_values() noexcept {
  const LocalKey* key = key_of_values.load();
  return key != nullptr ? static_cast<KeyValues*>(key->find()) : nullptr;
}

KeyValues& make_key_values() {
  if (const LocalKey* none = nullptr; key_of_values.load() == none) {
    auto made = std::make_unique<LocalKey>();
    if (key_of_values.compare_exchange_strong(none, made.get())) static_cast<void>(made.release());
  }
  return static_cast<KeyValues&>(key_of_values.load()->adopt(std::make_unique<KeyValues>()));
}

}  // namespace

bool is_key_virtual(const void* creator) noexcept {
  return mounted_context != nullptr && mounted_context->is_virtual && !Caller(creator).is_allocator();
}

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
