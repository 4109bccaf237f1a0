// Free lists in front of malloc, after Bonwick and Adams's magazines (USENIX 2001). Each platform thread has two
// magazines per size and trades whole ones with a bounded depot, so a producer and a consumer meet once per magazine.
// glibc's own cache holds seven blocks of a size, which any burst of threads or tasks overruns.

#include <array>
#include <atomic>
#include <cstdlib>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/platform.hpp"
#include "base/thread_exit.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kGranule = 32;
constexpr std::size_t kSizeClasses = 16;
constexpr std::size_t kMagazineBlocks = 64;
constexpr std::size_t kDepotMagazines = 32;

struct Block {
  Block* next;
};

struct alignas(32) Magazines {
  Block* loaded = nullptr;
  Block* full = nullptr;
  std::size_t room = 0;  // in `loaded`; also zero until the thread's exit is hooked
};

struct alignas(kCacheLine) Depot {
  Lock lock;
  std::array<Block*, kDepotMagazines> full BOBBIN_GUARDED_BY(lock){};
  std::atomic<std::size_t> count{0};  // written under the lock; read without it, only to spare a wasted visit
};

constinit std::array<Depot, kSizeClasses> depots;
constinit thread_local std::array<Magazines, kSizeClasses> magazines;

// A sanitizer has to see every allocation. A size of zero wraps around, and is not cached.
constexpr bool is_cached(std::size_t size) { return !kSanitized && size - 1 < kGranule * kSizeClasses; }
constexpr std::size_t class_of(std::size_t size) { return (size - 1) / kGranule; }

[[gnu::noinline]] void* allocate_from_malloc(std::size_t size) {
  void* block = std::malloc(size);
  if (block == nullptr) throw_out_of_memory();
  return block;
}

void free_chain(Block* chain) noexcept {
  while (chain != nullptr) std::free(std::exchange(chain, chain->next));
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
  free_chain(full);
}

Block* take_from_depot(Depot& depot) noexcept {
  if (depot.count.load(std::memory_order_relaxed) == 0) return nullptr;
  const LockGuard guard(depot.lock);
  const std::size_t count = depot.count.load(std::memory_order_relaxed);
  if (count == 0) return nullptr;
  depot.count.store(count - 1, std::memory_order_relaxed);
  return depot.full[count - 1];
}

void empty_magazines() noexcept {
  for (std::size_t size_class = 0; size_class < kSizeClasses; ++size_class) {
    const Magazines mine = std::exchange(magazines[size_class], {});
    free_chain(mine.loaded);
    give_to_depot(depots[size_class], mine.full);
  }
}

constinit thread_local ThreadExitHook exit_hook(empty_magazines);

void* take_block(Magazines& mine) noexcept {
  ++mine.room;
  prefetch_for_writing(mine.loaded->next);  // it has often been freed on another core
  return std::exchange(mine.loaded, mine.loaded->next);
}

void put_block(Magazines& mine, void* block) noexcept {
  --mine.room;
  mine.loaded = new (block) Block{mine.loaded};
}

// The slow paths finish the job, so that the fast ones need no frame.

[[gnu::noinline]] void* reload_and_take(std::size_t size_class) {
  exit_hook.arm();
  Magazines& mine = magazines[size_class];
  mine.loaded = mine.full != nullptr ? std::exchange(mine.full, nullptr) : take_from_depot(depots[size_class]);
  mine.room = mine.loaded != nullptr ? 0 : kMagazineBlocks;
  return mine.loaded != nullptr ? take_block(mine) : allocate_from_malloc((size_class + 1) * kGranule);
}

[[gnu::noinline]] void make_room_and_put(void* block, std::size_t size_class) noexcept {
  exit_hook.arm();
  Magazines& mine = magazines[size_class];
  give_to_depot(depots[size_class], std::exchange(mine.full, std::exchange(mine.loaded, nullptr)));
  mine.room = kMagazineBlocks;
  put_block(mine, block);
}

}  // namespace

[[gnu::noinline]] void* allocate_block(std::size_t size) {
  if (!is_cached(size)) return allocate_from_malloc(size);
  Magazines& mine = magazines[class_of(size)];
  return mine.loaded != nullptr ? take_block(mine) : reload_and_take(class_of(size));
}

[[gnu::noinline]] void free_block(void* block, std::size_t size) noexcept {
  if (!is_cached(size)) {
    std::free(block);
    return;
  }
  Magazines& mine = magazines[class_of(size)];
  mine.room != 0 ? put_block(mine, block) : make_room_and_put(block, class_of(size));
}

}  // namespace bobbin::detail
