#include "stack/frozen_frames.hpp"

#include <atomic>
#include <new>

namespace bobbin::detail {
namespace {

// Freezing saves less than a page, however much it copies.
constexpr std::size_t kMostWords = std::size_t{16} * 1024 / sizeof(std::uintptr_t);

// They only ever move apart.
constinit std::atomic<std::uintptr_t> lowest_frozen{UINTPTR_MAX};
constinit std::atomic<std::uintptr_t> highest_frozen{0};

void note_frozen(std::span<const std::byte> memory) noexcept {
  const auto low = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::uintptr_t high = low + memory.size();
  for (std::uintptr_t seen = lowest_frozen.load(); low < seen && !lowest_frozen.compare_exchange_weak(seen, low);) {
  }
  for (std::uintptr_t seen = highest_frozen.load(); high > seen && !highest_frozen.compare_exchange_weak(seen, high);) {
  }
}

std::size_t words_above(const Stack& stack, const void* live) noexcept {
  const std::byte* top = std::to_address(stack.memory().end());
  return static_cast<std::size_t>(top - static_cast<const std::byte*>(live)) / sizeof(std::uintptr_t);
}

}  // namespace

[[gnu::noinline]] __attribute__((no_sanitize("address", "thread"))) void copy_frame_words(
    const volatile std::uintptr_t* from, volatile std::uintptr_t* to, std::size_t count) noexcept {
  for (std::size_t i = 0; i < count; ++i) to[i] = from[i];
}

void FrozenFrames::freeze(const Stack& stack, const void* live) noexcept {
  const std::size_t count = words_above(stack, live);
  if (count > kMostWords) return;
  words_.reset(new (std::nothrow) std::uintptr_t[count]);
  if (!words_) return;
  copy_frame_words(static_cast<const std::uintptr_t*>(live), words_.get(), count);
  note_frozen(stack.memory());
  if (!stack.slab->try_seal(stack.slot, live)) thaw(stack, live);  // it may have got halfway
}

void FrozenFrames::thaw(const Stack& stack, const void* live) noexcept {
  stack.slab->unseal(stack.slot, live);
  copy_frame_words(words_.get(), static_cast<std::uintptr_t*>(const_cast<void*>(live)), words_above(stack, live));
  words_.reset();
}

bool FrozenFrames::may_have_held(const void* address) noexcept {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return number >= lowest_frozen.load() && number < highest_frozen.load();
}

}  // namespace bobbin::detail
