#include "stack/compacted_frames.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <new>

#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

// Compacting saves less than a page however much it copies, so a deep stack is not worth it.
constexpr std::size_t kMostWords = std::size_t{16} * 1024 / sizeof(std::uintptr_t);

constexpr std::size_t kMostChanges = 64;

using Change = glibc::ThreadBlock::Change;

// Bounds on all the stacks that have ever been compacted.
constinit std::atomic<std::uintptr_t> lowest_compacted{UINTPTR_MAX};
constinit std::atomic<std::uintptr_t> highest_compacted{0};

void note_compacted(std::span<const std::byte> memory) noexcept {
  const auto low = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::uintptr_t high = low + memory.size();
  for (std::uintptr_t seen = lowest_compacted.load();
       low < seen && !lowest_compacted.compare_exchange_weak(seen, low);) {
  }
  for (std::uintptr_t seen = highest_compacted.load();
       high > seen && !highest_compacted.compare_exchange_weak(seen, high);) {
  }
}

void restore_block(const Stack& stack, std::span<const Change> changes) noexcept {
  while (!stack.block().try_restore(changes)) pause_platform_thread(std::chrono::milliseconds(1));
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

bool CompactedFrames::try_compact(const Stack& stack, const void* live) noexcept {
  const std::size_t count = words_above(stack, live);
  std::array<Change, kMostChanges> room{};
  const std::optional<std::size_t> changed = count <= kMostWords ? stack.block().try_compact(room) : std::nullopt;
  if (!changed) return false;
  const std::span changes = std::span(room).first(*changed);
  auto* words = new (std::nothrow) std::uintptr_t[count + 1 + (changes.size_bytes() / sizeof(std::uintptr_t))];
  if (words == nullptr) {
    restore_block(stack, changes);
    return false;
  }
  copy_frame_words(static_cast<const std::uintptr_t*>(live), words, count);
  words[count] = changes.size();
  std::memcpy(words + count + 1, changes.data(), changes.size_bytes());
  note_compacted({stack.memory().data(), stack.memory().size() + context_headroom()});
  words_.store(words, std::memory_order_release);  // a dump may read the copy from now on
  return true;
}

void CompactedFrames::restore(const Stack& stack, const void* live) const noexcept {
  const std::size_t count = words_above(stack, live);
  stack.slab->unseal(stack.slot, live);
  copy_frame_words(words(), static_cast<std::uintptr_t*>(const_cast<void*>(live)), count);
  restore_block(stack, {reinterpret_cast<const Change*>(words() + count + 1), words()[count]});
}

bool CompactedFrames::may_have_held(const void* address) noexcept {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return number >= lowest_compacted.load() && number < highest_compacted.load();
}

}  // namespace bobbin::detail
