#include "trace/initializers.hpp"

#include <array>
#include <atomic>

namespace bobbin::detail {
namespace {

struct InitializerSlot {
  std::atomic<const void*> guard{nullptr};
  std::atomic<std::uint64_t> thread_id{0};
};

using InitializerBucket = std::array<InitializerSlot, 8>;

constinit std::array<InitializerBucket, 127> initializer_buckets{};

InitializerBucket& bucket_for(const void* guard) noexcept {
  return initializer_buckets[reinterpret_cast<std::uintptr_t>(guard) % initializer_buckets.size()];
}

InitializerSlot* slot_for(const void* guard) noexcept {
  for (InitializerSlot& slot : bucket_for(guard)) {
    if (slot.guard.load() == guard) return &slot;
  }
  return nullptr;
}

}  // namespace

void note_initializer(const void* guard, std::uint64_t thread_id) noexcept {
  for (InitializerSlot& slot : bucket_for(guard)) {
    const void* vacant = nullptr;
    if (!slot.guard.compare_exchange_strong(vacant, guard)) continue;
    slot.thread_id.store(thread_id);
    return;
  }
}

void forget_initializer(const void* guard) noexcept {
  if (InitializerSlot* slot = slot_for(guard)) {
    slot->thread_id.store(0);
    slot->guard.store(nullptr);
  }
}

std::uint64_t find_initializer(const void* guard) noexcept {
  const InitializerSlot* slot = slot_for(guard);
  return slot != nullptr ? slot->thread_id.load() : 0;
}

}  // namespace bobbin::detail
