#include "stack/stack_pool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include <bobbin/base/detail/block_cache.hpp>

#include "base/futex.hpp"
#include "context/glibc/thread_list.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::seconds kEpochLength{1};
constexpr std::size_t kSlabsTrimmedAtOnce = 32;
constexpr std::size_t kFirstSlabSize = std::size_t{16} * 1024 * 1024;

constinit std::array<StackPool, kStackClasses> pools;
constinit std::atomic<std::uint32_t> epoch{0};  // relaxed: it only decides what is worth keeping

// Destroying a slab's blocks is slow if they have jemalloc's caches. The pool's lock is not fair, so without a pause a
// carrier that needs a stack could wait for one slab after another.
void let_waiters_take_lock() noexcept {
  if (Lock::has_any_sleeper()) pause_platform_thread(std::chrono::microseconds(100));
}

}  // namespace

struct StackPool::Entry : Slab, ListNode<Entry>, BlockAllocated {
  using Slab::Slab;

  [[nodiscard]] bool is_stale() const noexcept { return epoch.load(std::memory_order_relaxed) - last_used >= 2; }

  Slots free = 0;
  Slots warm = 0;  // those of `free` that have been used since their pages were last released
  std::uint32_t last_used = 0;
};

StackPool& StackPool::of(StackClass size) noexcept { return pools[static_cast<std::size_t>(size)]; }

IntrusiveList<StackPool::Entry>* StackPool::list_of(const Entry& entry) noexcept {
  if (entry.free == 0) return nullptr;
  if (entry.warm != 0) return &warm_;
  return entry.free == entry.all_slots() ? &unused_ : &cold_;
}

void StackPool::set_slots(Entry& entry, Slab::Slots free, Slab::Slots warm) noexcept {
  if (IntrusiveList<Entry>* list = list_of(entry)) list->remove(entry);
  entry.free = free;
  entry.warm = warm;
  entry.last_used = epoch.load(std::memory_order_relaxed);
  if (IntrusiveList<Entry>* list = list_of(entry)) list->push_front(entry);
}

std::size_t StackPool::reserve(std::size_t wanted) {
  const LockGuard guard(lock_);
  if (unreserved_ == 0) {
    // Slabs start small and double the pool, so that a program with few threads fits under RLIMIT_AS.
    const std::size_t size = size_of(static_cast<StackClass>(this - pools.data()));
    const std::size_t slots = std::clamp<std::size_t>(std::max(slots_, kFirstSlabSize / size), 1, Slab::kMaxSlots);
    Entry& entry = *new Entry(size, static_cast<unsigned>(slots));
    slots_ += entry.slot_count();
    unreserved_ = entry.slot_count();
    set_slots(entry, entry.all_slots(), 0);
  }
  const std::size_t granted = std::min(wanted, unreserved_);
  unreserved_ -= granted;
  return granted;
}

Stack StackPool::take_from(Entry& entry) noexcept {
  const auto slot = static_cast<unsigned>(std::countr_zero(entry.warm != 0 ? entry.warm : entry.free));
  const Slab::Slots others = ~(Slab::Slots{1} << slot);
  set_slots(entry, entry.free & others, entry.warm & others);
  return {.slab = &entry, .slot = slot};
}

Stack StackPool::take() {
  Stack stack;
  {
    const LockGuard guard(lock_);
    Entry* entry = warm_.front();
    if (entry == nullptr) entry = cold_.empty() ? unused_.front() : cold_.front();
    stack = take_from(*entry);
  }
  try {
    stack.slab->ensure_guard(stack.slot);
  } catch (...) {
    const LockGuard guard(lock_);  // it stays cold, so that every warm stack has a guard
    auto& entry = static_cast<Entry&>(*stack.slab);
    set_slots(entry, entry.free | (Slab::Slots{1} << stack.slot), entry.warm);
    ++unreserved_;
    throw;
  }
  return stack;
}

std::size_t StackPool::take_warm(std::size_t& credits, std::span<Stack> stacks) noexcept {
  const LockGuard guard(lock_);
  std::size_t count = 0;
  while (count < stacks.size() && credits + unreserved_ > 0 && !warm_.empty()) {
    --(credits > 0 ? credits : unreserved_);
    stacks[count++] = take_from(*warm_.front());
  }
  return count;
}

void StackPool::give_back(std::size_t credits, std::span<const Stack> stacks) noexcept {
  const LockGuard guard(lock_);
  unreserved_ += credits + stacks.size();
  for (const Stack& stack : stacks) {
    auto& entry = static_cast<Entry&>(*stack.slab);
    const Slab::Slots slot = Slab::Slots{1} << stack.slot;
    set_slots(entry, entry.free | slot, entry.warm | slot);
  }
}

bool StackPool::is_surplus(const Entry& entry) const noexcept {
  return entry.free == entry.all_slots() && unreserved_ >= entry.slot_count();
}

// glibc may still be reading a destroyed block, so the pages are released only after await_list_readers().
StackPool::Trimmed StackPool::trim() noexcept {
  std::array<Entry*, kSlabsTrimmedAtOnce> chosen{};
  std::size_t count = 0;
  Trimmed outcome = Trimmed::kNothingLeft;
  for (const bool is_warm : {true, false}) {
    for (Entry* last_chosen = nullptr; count < chosen.size();) {
      let_waiters_take_lock();
      const LockGuard guard(lock_);
      if (last_chosen != nullptr && !last_chosen->is_stale()) break;  // it was used meanwhile, and moved in the list
      IntrusiveList<Entry>& list = is_warm ? warm_ : unused_;
      Entry* entry = last_chosen != nullptr ? IntrusiveList<Entry>::previous(*last_chosen) : list.back();
      if (entry == nullptr || (!is_warm && !is_surplus(*entry))) break;
      outcome = Trimmed::kNothingYet;
      if (!entry->is_stale()) break;
      entry->destroy_blocks(entry->warm);
      last_chosen = chosen[count++] = entry;
    }
  }
  if (count == 0 || (!uses_pthread_contexts && !glibc::await_list_readers())) return outcome;
  for (Entry* entry : std::span(chosen).first(count)) release(*entry);
  return Trimmed::kSome;
}

void StackPool::release(Entry& entry) noexcept {
  std::unique_ptr<Entry> unmapped;  // after the lock is released
  const LockGuard guard(lock_);
  if (!entry.is_stale()) return;
  if (is_surplus(entry)) {
    unreserved_ -= entry.slot_count();
    slots_ -= entry.slot_count();
    set_slots(entry, 0, 0);
    unmapped.reset(&entry);
  } else {
    entry.release_pages(entry.warm);
    set_slots(entry, entry.free, 0);
  }
}

Deadline StackPool::trim_all(Deadline time) noexcept {
  static constinit Deadline end_of_epoch;
  if (time >= end_of_epoch) {
    end_of_epoch = time + kEpochLength;
    epoch.fetch_add(1, std::memory_order_relaxed);
  }
  Deadline next = kNever;
  for (StackPool& pool : pools) {
    const Trimmed outcome = pool.trim();
    if (outcome != Trimmed::kNothingLeft) next = std::min(next, outcome == Trimmed::kSome ? time : end_of_epoch);
  }
  return next;
}

}  // namespace bobbin::detail
