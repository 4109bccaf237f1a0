#include "reactor/descriptor_table.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <memory>

#include <bobbin/base/errors.hpp>

#include "base/fork_guard.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kChunkEntries = 1024;
constexpr std::size_t kChunks = 65536;
using Chunk = std::array<DescriptorEntry, kChunkEntries>;

constinit std::array<std::atomic<Chunk*>, kChunks> chunks{};

constexpr std::uint32_t kBroken = EPOLLHUP | EPOLLERR;
constexpr std::uint32_t kIrregular = kBroken | EPOLLRDHUP | EPOLLPRI;
constexpr std::array<std::uint32_t, 2> kEventsOfDirection{EPOLLIN | kIrregular, EPOLLOUT | kBroken};

void claim(IntrusiveList<WaitNode>& from, WaitNode& node, IntrusiveList<WaitNode>& claimed) noexcept {
  from.remove(node);
  node.key = nullptr;
  claimed.push_back(node);
}

void signal_all(IntrusiveList<WaitNode>& claimed) noexcept {
  while (WaitNode* node = claimed.pop_front()) node->parker.signal();
}

}  // namespace

DescriptorEntry& descriptor_entry(int number) {
  const auto index = static_cast<std::size_t>(number);
  if (index >= kChunks * kChunkEntries) throw Error("bobbin cannot wait for a descriptor numbered 67,108,864 or above");
  std::atomic<Chunk*>& link = chunks[index / kChunkEntries];
  Chunk* chunk = link.load(std::memory_order_acquire);
  if (chunk == nullptr) {
    std::unique_ptr<Chunk> made(new (std::nothrow) Chunk);
    if (!made) throw_out_of_memory();
    if (link.compare_exchange_strong(chunk, made.get(), std::memory_order_acq_rel)) chunk = made.release();
  }
  return (*chunk)[index % kChunkEntries];
}

DescriptorEntry* find_descriptor_entry(int number) noexcept {
  const auto index = static_cast<std::size_t>(number);
  Chunk* chunk =
      index < kChunks * kChunkEntries ? chunks[index / kChunkEntries].load(std::memory_order_acquire) : nullptr;
  return chunk != nullptr ? &(*chunk)[index % kChunkEntries] : nullptr;
}

std::size_t DescriptorEntry::slot_of(const Poller& poller) const noexcept {
  return static_cast<std::size_t>(std::ranges::find(pollers_, poller.id()) - pollers_.begin());
}

bool DescriptorEntry::enqueue(WaitNode& node, Poller& poller, Opening opening, Direction direction, Edge seen) {
  const LockGuard guard(lock_);
  if (generation() != opening.generation || edge(direction) != seen) return false;
  std::size_t slot = slot_of(poller);
  if (slot == kRemembered) {
    poller.watch(opening);  // reports at once what is ready now; the lock keeps the number from being closed
    slot = next_slot_++ % kRemembered;
    pollers_[slot] = poller.id();
  }
  unwanted_events_[slot] = 0;
  node.key = &poller;
  node.token = static_cast<std::uintptr_t>(direction);
  waiters_.push_back(node);
  return true;
}

bool DescriptorEntry::withdraw(WaitNode& node) noexcept {
  const LockGuard guard(lock_);
  if (std::exchange(node.key, nullptr) == nullptr) return false;
  waiters_.remove(node);
  return true;
}

long DescriptorEntry::add(Watchlist::Watch& watch, Registration registration) noexcept {
  const LockGuard guard(lock_);
  if (generation() != watch.opening.generation) return -EBADF;
  const long result = watch.poller->try_watch(watch.opening, registration);
  if (result == 0) watches_.push_back(watch);
  return result;
}

void DescriptorEntry::remove(Watchlist::Watch& watch) noexcept {
  const LockGuard guard(lock_);
  watches_.remove(watch);
}

void DescriptorEntry::unnest(Poller& poller, int number) noexcept {
  const LockGuard guard(lock_);
  if (!poller.is_epoll(number)) return;
  poller.unwatch({number, generation()});
  for (const Watchlist::Watch& watch : watches_) {
    if (watch.poller == &poller) watch.list->lose_a_watch();
  }
}

void DescriptorEntry::dispatch(Poller& poller, Opening opening, std::uint32_t events) noexcept {
  IntrusiveList<WaitNode> claimed;
  {
    const LockGuard guard(lock_);
    if (generation() != opening.generation) return;  // closed, and kept in epoll by a duplicate
    if ((events & kIrregular) != 0) irregular_.store(true, std::memory_order_relaxed);
    for (std::size_t direction = 0; direction < edges_.size(); ++direction) {
      if ((events & kEventsOfDirection[direction]) == 0) continue;
      edges_[direction].store(edges_[direction].load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    bool wanted = false;
    for (WaitNode *node = waiters_.front(), *next = nullptr; node != nullptr; node = next) {
      next = IntrusiveList<WaitNode>::next(*node);
      if (node->key != &poller) continue;
      wanted = true;
      if ((events & kEventsOfDirection[node->token]) != 0) claim(waiters_, *node, claimed);
    }
    for (const Watchlist::Watch& watch : watches_) {
      if (watch.poller != &poller) continue;
      wanted = true;
      if ((events & (watch.events | kBroken)) != 0) watch.list->alert();
    }
    if (!wanted) count_unwanted_event(poller, opening);
  }
  signal_all(claimed);
}

void DescriptorEntry::count_unwanted_event(Poller& poller, Opening opening) noexcept {
  if (const std::size_t slot = slot_of(poller); slot < kRemembered) {
    if (++unwanted_events_[slot] <= kUnwantedEventsAllowed) return;
    pollers_[slot] = 0;
  }
  poller.unwatch(opening);
}

bool DescriptorEntry::retire(std::uint32_t generation) noexcept {
  IntrusiveList<WaitNode> claimed;
  {
    const LockGuard guard(lock_);
    if (!generation_.compare_exchange_strong(generation, generation + 1)) return false;
    pollers_ = {};  // the kernel drops the registrations when the file's last descriptor closes
    irregular_.store(false, std::memory_order_relaxed);
    notes.clear();
    while (WaitNode* node = waiters_.front()) claim(waiters_, *node, claimed);
    for (const Watchlist::Watch& watch : watches_) watch.list->alert();
  }
  signal_all(claimed);
  if (uses_.load() != 0 && !is_forked_child()) {
    for (std::uint32_t seen = uses_.fetch_or(kCloserWaits) | kCloserWaits; seen != kCloserWaits; seen = uses_.load()) {
      futex_wait(uses_, seen);
    }
    uses_.fetch_and(~kCloserWaits);
  }
  return true;
}

}  // namespace bobbin::detail
