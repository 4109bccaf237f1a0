// Free lists in front of malloc, after Bonwick and Adams's magazines (USENIX 2001). Each platform thread has two
// magazines per size and trades whole ones with a bounded depot, so threads take a shared lock once per magazine.
// glibc's own cache holds seven blocks of a size, which any burst of threads or tasks overruns.

#include <array>
#include <atomic>
#include <cstdlib>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/platform.hpp"
#include "base/platform_locals.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kGranule = 32;
constexpr std::size_t kSizeClasses = PlatformLocals::kBlockSizes;
constexpr std::uint8_t kMagazineBlocks = 64;
constexpr std::size_t kDepotMagazines = 32;

struct Block {
  Block* next;
};

using Magazines = PlatformLocals::Magazines;

struct alignas(kCacheLine) Depot {
  Lock lock;
  std::array<Block*, kDepotMagazines> full BOBBIN_GUARDED_BY(lock){};
  std::atomic<std::size_t> count{0};  // written under the lock; read without it, to skip an empty depot
};

constinit std::array<Depot, kSizeClasses> depots;

// A sanitizer has to see every allocation. A size of zero wraps around, and is not cached.
constexpr bool is_cached(std::size_t size) { return !kSanitized && size - 1 < kGranule * kSizeClasses; }
constexpr std::size_t class_of(std::size_t size) { return (size - 1) / kGranule; }

[[gnu::noinline]] void* allocate_from_malloc(std::size_t size) {
  void* block = std::malloc(size);
  if (block == nullptr) throw_out_of_memory();
  return block;
}

void free_magazine(Block* block) noexcept {
  while (block != nullptr) std::free(std::exchange(block, block->next));
}

void give_to_depot(Depot& depot, Block* full) noexcept {
  if (full == nullptr) return;
  {
    const LockGuard guard(depot.lock);
    if (const std::size_t count = depot.count.load(std::memory_order_relaxed); count < kDepotMagazines) {
      depot.full[count] = full;
      depot.count.store(count + 1, std::memory_order_relaxed);
      return;
    }
  }
  free_magazine(full);
}

Block* take_from_depot(Depot& depot) noexcept {
  if (depot.count.load(std::memory_order_relaxed) == 0) return nullptr;
  const LockGuard guard(depot.lock);
  const std::size_t count = depot.count.load(std::memory_order_relaxed);
  if (count == 0) return nullptr;
  depot.count.store(count - 1, std::memory_order_relaxed);
  return depot.full[count - 1];
}

Block* unload(void*& magazine) noexcept { return static_cast<Block*>(std::exchange(magazine, nullptr)); }

void empty_magazines(PlatformLocals& locals) noexcept {
  for (std::size_t size_class = 0; size_class < kSizeClasses; ++size_class) {
    locals.magazines.room[size_class] = 0;
    free_magazine(unload(locals.magazines.loaded[size_class]));
    give_to_depot(depots[size_class], unload(locals.magazines.full[size_class]));
  }
}

void* take_block(Magazines& mine, std::size_t size_class) noexcept {
  auto* block = static_cast<Block*>(mine.loaded[size_class]);
  prefetch_for_writing(block->next);  // it has often been freed on another core
  mine.loaded[size_class] = block->next;
  ++mine.room[size_class];
  return block;
}

void put_block(Magazines& mine, std::size_t size_class, void* block) noexcept {
  mine.loaded[size_class] = new (block) Block{static_cast<Block*>(mine.loaded[size_class])};
  --mine.room[size_class];
}

// The slow paths take or put the block themselves, so that the fast paths tail-call them and need no stack frame.

Magazines& own_magazines() noexcept {
  PlatformLocals& locals = platform_locals();
  locals.at_close(empty_magazines);
  return locals.magazines;
}

[[gnu::noinline]] void* reload_and_take(std::size_t size_class) {
  Magazines& mine = own_magazines();
  Block* full = unload(mine.full[size_class]);
  if (full == nullptr) full = take_from_depot(depots[size_class]);
  mine.loaded[size_class] = full;
  mine.room[size_class] = full != nullptr ? 0 : kMagazineBlocks;
  return full != nullptr ? take_block(mine, size_class) : allocate_from_malloc((size_class + 1) * kGranule);
}

[[gnu::noinline]] void make_room_and_put(std::size_t size_class, void* block) noexcept {
  Magazines& mine = own_magazines();
  Block* surplus = static_cast<Block*>(std::exchange(mine.full[size_class], unload(mine.loaded[size_class])));
  mine.room[size_class] = kMagazineBlocks;
  put_block(mine, size_class, block);
  give_to_depot(depots[size_class], surplus);
}

}  // namespace

void* allocate_block(std::size_t size) {
  if (!is_cached(size)) return allocate_from_malloc(size);
  PlatformLocals* locals = bobbin_platform_locals;
  const std::size_t size_class = class_of(size);
  const bool has_block = locals != nullptr && locals->magazines.loaded[size_class] != nullptr;
  return has_block ? take_block(locals->magazines, size_class) : reload_and_take(size_class);
}

void free_block(void* block, std::size_t size) noexcept {
  if (!is_cached(size)) {
    std::free(block);
    return;
  }
  PlatformLocals* locals = bobbin_platform_locals;
  const std::size_t size_class = class_of(size);
  const bool has_room = locals != nullptr && locals->magazines.room[size_class] != 0;
  has_room ? put_block(locals->magazines, size_class, block) : make_room_and_put(size_class, block);
}

}  // namespace bobbin::detail
