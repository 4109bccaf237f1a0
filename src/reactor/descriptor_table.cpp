#include "reactor/descriptor_table.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <memory>
#include <span>

#include <bobbin/base/errors.hpp>

#include "base/fork_guard.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kChunkEntries = 1024;
constexpr std::size_t kChunks = 65536;
using Chunk = std::array<DescriptorEntry, kChunkEntries>;

constinit std::array<std::atomic<Chunk*>, kChunks> chunks{};
constinit std::atomic<std::size_t> chunks_reached{0};  // no chunk at this index or above has been made

constexpr std::uint32_t kBroken = EPOLLHUP | EPOLLERR;
constexpr std::uint32_t kExceptional = kBroken | EPOLLRDHUP | EPOLLPRI;
constexpr std::array<std::uint32_t, 2> kEventsOfDirection{EPOLLIN | kExceptional, EPOLLOUT | kBroken};

}  // namespace

DescriptorEntry& descriptor_entry(int number) {
  const auto index = static_cast<std::size_t>(number);
  if (index >= kChunks * kChunkEntries) throw Error("bobbin cannot wait for a descriptor numbered 67,108,864 or above");
  std::atomic<Chunk*>& link = chunks[index / kChunkEntries];
  Chunk* chunk = link.load(std::memory_order_acquire);
  if (chunk == nullptr) {
    std::unique_ptr<Chunk> made(new (std::nothrow) Chunk);
    if (!made) throw_out_of_memory();
    for (std::size_t reached = chunks_reached.load(); reached <= index / kChunkEntries;) {
      chunks_reached.compare_exchange_weak(reached, (index / kChunkEntries) + 1);
    }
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

void evict_descriptors(const Poller& poller) noexcept {
  if (is_forked_child()) return;  // a thread that was not copied may hold a lock
  for (const std::atomic<Chunk*>& link : std::span(chunks).first(chunks_reached.load())) {
    Chunk* chunk = link.load(std::memory_order_acquire);
    if (chunk == nullptr) continue;
    for (DescriptorEntry& entry : *chunk) entry.evict_from(poller);
  }
}

long DescriptorEntry::add(Watchlist::Watch& watch, Poller& poller) noexcept {
  const LockGuard guard(lock_);  // it also keeps the number from being closed
  if (generation() != watch.id.generation) return -EBADF;
  if (const long failure = (home_ != nullptr ? *home_ : poller).watch(watch.id)) return failure;
  if (home_ == nullptr) home_ = &poller;
  note_waiter(watch, poller);
  return 0;
}

long DescriptorEntry::add_if_registered(Watchlist::Watch& watch, Poller& poller, Registration registration) noexcept {
  const LockGuard guard(lock_);
  if (generation() != watch.id.generation) return -EBADF;
  if (home_ == nullptr) return -ENOENT;
  if (registration == Registration::kRenewed) {
    if (const long failure = home_->renew(watch.id)) return failure;
  }
  note_waiter(watch, poller);
  return 0;
}

// Adds the waiter, and moves the descriptor to `poller` if threads keep waiting there. A move loses no event, since the
// new home reports what is ready now. A nested epoll instance never moves: the kernel would walk all its members.
void DescriptorEntry::note_waiter(Watchlist::Watch& watch, Poller& poller) noexcept {
  watches_.push_back(watch);
  unwanted_events_ = 0;
  if (home_ != &poller && ++waits_elsewhere_ < kWaitsElsewhereToMove) return;
  waits_elsewhere_ = 0;
  if (home_ == &poller || may_be_nested.load() || poller.watch(watch.id) != 0) return;
  std::exchange(home_, &poller)->unwatch(watch.id);
}

void DescriptorEntry::remove(Watchlist::Watch& watch) noexcept {
  const LockGuard guard(lock_);
  watches_.remove(watch);
}

void DescriptorEntry::unnest(int number) noexcept {
  const LockGuard guard(lock_);
  if (home_ == nullptr) return;
  if (home_->is_epoll(number)) home_->unwatch({number, generation()});
  lose_home();
}

void DescriptorEntry::evict_from(const Poller& poller) noexcept {
  const LockGuard guard(lock_);
  if (home_ == &poller) lose_home();
}

void DescriptorEntry::lose_home() noexcept {
  home_ = nullptr;
  for (const Watchlist::Watch& watch : watches_) watch.list->lose_a_watch();
}

void DescriptorEntry::dispatch(DescriptorId id, std::uint32_t events) noexcept {
  const LockGuard guard(lock_);
  if (generation() != id.generation) return;  // closed, and kept in epoll by a duplicate
  if ((events & kExceptional) != 0) exceptional_.store(true, std::memory_order_relaxed);
  for (std::size_t direction = 0; direction < readiness_counts_.size(); ++direction) {
    if ((events & kEventsOfDirection[direction]) == 0) continue;
    std::atomic<std::uint32_t>& count = readiness_counts_[direction];
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  for (const Watchlist::Watch& watch : watches_) {
    if ((events & (watch.events | kBroken)) != 0) watch.list->alert();
  }
  if (!watches_.empty() || home_ == nullptr || ++unwanted_events_ <= kUnwantedEventsAllowed) return;
  std::exchange(home_, nullptr)->unwatch(id);
}

bool DescriptorEntry::end_generation(std::uint32_t generation) noexcept {
  {
    const LockGuard guard(lock_);
    if (!generation_.compare_exchange_strong(generation, generation + 1)) return false;
    // The kernel drops the registration when the file's last descriptor closes. A nested one is left to unnest().
    if (!may_be_nested.load()) home_ = nullptr;
    waits_elsewhere_ = 0;
    exceptional_.store(false, std::memory_order_relaxed);
    notes.clear();
    for (const Watchlist::Watch& watch : watches_) watch.list->alert();
  }
  while ((uses_.load() & ~kCloserWaits) != 0 && !is_forked_child()) {
    const std::uint32_t seen = uses_.fetch_or(kCloserWaits) | kCloserWaits;
    if (seen != kCloserWaits) futex_wait(uses_, seen);
  }
  return true;
}

}  // namespace bobbin::detail
