// Since Linux 6.13 a guard is a mark in the page table, made when its stack is first used. On older kernels and on
// locked memory it takes mprotect, which splits the mapping. Those guards are all made with the slab, so that reaching
// vm.max_map_count throws in the call that starts a thread, and does not fail the thread later.

#include "stack/slab.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <bitset>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/platform.hpp"
#include "base/settings.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"

namespace bobbin::detail {
namespace {

constexpr int kInstallGuard = 102;  // MADV_GUARD_INSTALL, which older headers lack
constexpr int kRemoveGuard = 103;

constexpr std::uint32_t kSlabNumbers = glibc::ThreadBlock::kNumbers / Slab::kMaxSlots;
constinit Lock numbers_lock;
constinit std::bitset<kSlabNumbers> taken_numbers BOBBIN_GUARDED_BY(numbers_lock);
constinit std::uint32_t last_number BOBBIN_GUARDED_BY(numbers_lock) = 0;

// Thread ids come from these numbers. Each process starts at a different one, because a recursive mutex that is shared
// between processes identifies its owner by thread id.
std::uint32_t take_number() {
  const LockGuard guard(numbers_lock);
  if (last_number == 0) last_number = static_cast<std::uint32_t>(getpid()) * 40'503U;
  for (std::uint32_t tries = 0; tries < kSlabNumbers; ++tries) {
    last_number = (last_number % (kSlabNumbers - 1)) + 1;  // 0 is the self-check's
    if (taken_numbers[last_number]) continue;
    taken_numbers[last_number] = true;
    return last_number;
  }
  throw std::system_error(EAGAIN, std::generic_category(), "cannot have more than 16 million virtual threads at once");
}

void give_number_back(std::uint32_t number) noexcept {
  const LockGuard guard(numbers_lock);
  taken_numbers[number] = false;
}

// Left to the rest of the process, which could otherwise not start a thread or grow its heap.
constexpr std::size_t kReservedMappings = 2048;
constinit std::atomic<std::size_t> guard_mappings{0};

StackGuard stack_guard() {
  static constinit std::atomic<int> known{-1};
  if (known.load(std::memory_order_relaxed) < 0) {
    known.store(static_cast<int>(stack_guard_setting()), std::memory_order_relaxed);
  }
  return static_cast<StackGuard>(known.load(std::memory_order_relaxed));
}

std::size_t page_size() noexcept { return static_cast<std::size_t>(getpagesize()); }

std::size_t max_map_count() { return parse_positive(read_system_file("/proc/sys/vm/max_map_count")).value_or(65530); }

std::size_t round_up(std::size_t size, std::size_t unit) noexcept { return (size + unit - 1) / unit * unit; }

[[noreturn]] void throw_out_of_address_space(int error, std::size_t stack_size) {
  throw_system_error(error, fmt::format("cannot reserve {} KiB for a virtual thread's stack; give the thread, its "
                                        "executor, scope or scheduler a smaller stack_size, or raise vm.max_map_count "
                                        "or the limit on memory",
                                        stack_size / 1024));
}

[[noreturn]] void throw_out_of_mappings() {
  throw std::system_error(
      ENOMEM, std::generic_category(),
      fmt::format("cannot guard another virtual thread's stack (without the guard regions of Linux 6.13 each takes two "
                  "mappings, and vm.max_map_count is {}; raise it with sysctl, or set BOBBIN_STACK_GUARD=off to run "
                  "without guards)",
                  max_map_count()));
}

}  // namespace

// qemu-user accepts any advice and ignores it, so also check that invalid advice fails.
bool has_guard_regions() noexcept { return madvise(nullptr, 0, kInstallGuard) == 0 && madvise(nullptr, 0, -1) != 0; }

// Slots are an odd number of pages apart, so that their tops use all of the TLB's sets.
Slab::Slab(std::size_t stack_size, unsigned slots)
    : slot_size_(round_up(stack_size + context_headroom() + (kStaggerSteps * kStaggerStep), 2 * page_size())),
      guard_size_(round_up(kGuardSize, 2 * page_size()) + page_size()),
      slot_count_(slots),
      number_(take_number()) {
  try {
    map(stack_size);
  } catch (...) {
    if (base_ != nullptr) munmap(base_, slot_count_ * stride());
    give_number_back(number_);
    throw;
  }
}

void Slab::map(std::size_t stack_size) {
  const StackGuard guard = stack_guard();
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  void* base = nullptr;
  while ((base = mmap(nullptr, slot_count_ * stride(), PROT_READ | PROT_WRITE, kFlags, -1, 0)) == MAP_FAILED) {
    if (slot_count_ == 1) throw_out_of_address_space(errno, stack_size);
    slot_count_ /= 2;
  }
  base_ = static_cast<std::byte*>(base);
  madvise(base_, slot_count_ * stride(), MADV_NOHUGEPAGE);  // one touched byte must not cost 2 MiB

  if (guard == StackGuard::kAuto && has_guard_regions() && madvise(base_, guard_size_, kInstallGuard) == 0) {
    has_guard_[0] = true;
    return;
  }
  guards_ = guard != StackGuard::kOff ? Guards::kProtected : Guards::kNone;
  if (guards_ == Guards::kProtected) protect_guards();
  has_guard_.fill(true);
}

Slab::~Slab() {
  // Unmapping the middle of a mapping fails when the process has none to spare.
  if (munmap(base_, slot_count_ * stride()) != 0) release_pages(all_slots());
  guard_mappings.fetch_sub(mappings_, std::memory_order_relaxed);
  give_number_back(number_);
}

void Slab::protect_guards() {
  const std::size_t needed = std::size_t{2} * slot_count_;
  if (guard_mappings.load(std::memory_order_relaxed) + needed + kReservedMappings > max_map_count()) {
    throw_out_of_mappings();
  }
  for (unsigned slot = 0; slot < slot_count_; ++slot) {
    if (mprotect(guard_of(slot), guard_size_, PROT_NONE) != 0) throw_out_of_mappings();
  }
  mappings_ = needed;
  guard_mappings.fetch_add(needed, std::memory_order_relaxed);
}

void Slab::prefetch(unsigned slot) const noexcept {
  constexpr std::size_t kFirstFrames = 12 * kCacheLine;
  const std::span<std::byte> frames = stack(slot).last(kFirstFrames);
  for (std::size_t offset = 0; offset < frames.size(); offset += kCacheLine) __builtin_prefetch(&frames[offset]);
  glibc::prefetch_block(block(slot).thread_pointer());
}

void Slab::ensure_guard(unsigned slot) {
  if (has_guard_[slot]) return;
  // The first fails if the program has called mlockall since the slab was mapped.
  if (madvise(guard_of(slot), guard_size_, kInstallGuard) != 0 &&
      mprotect(guard_of(slot), guard_size_, PROT_NONE) != 0) {
    throw_system_error(errno, "cannot guard a virtual thread's stack, for want of memory or under vm.max_map_count");
  }
  has_guard_[slot] = true;
}

bool Slab::try_create_block(unsigned slot) noexcept {
  destroy_blocks(Slots{1} << slot);
  return has_block_[slot] = block(slot).try_create((number_ * kMaxSlots) + slot);
}

bool Slab::destroy_blocks(Slots slots) noexcept {
  bool had_any = false;
  for (; slots != 0; slots &= slots - 1) {
    const auto slot = static_cast<unsigned>(std::countr_zero(slots));
    if (!std::exchange(has_block_[slot], false)) continue;
    block(slot).destroy();
    had_any = true;
  }
  return had_any;
}

void Slab::release_pages(Slots slots) const noexcept {
  while (slots != 0) {
    const auto first = static_cast<unsigned>(std::countr_zero(slots));
    const auto run = static_cast<unsigned>(std::countr_one(slots >> first));
    madvise(guard_of(first), run * stride(), MADV_DONTNEED);
    slots &= slots + (Slots{1} << first);  // clears the lowest run of ones
  }
}

std::span<std::byte> Slab::pages_from(unsigned slot, const void* live) const noexcept {
  const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(live) - base_);
  return {base_ + (offset - (offset % page_size())), guard_of(slot + 1)};
}

bool Slab::has_pages_below(unsigned slot, const void* live) const noexcept {
  std::array<unsigned char, 4096> pages{};
  for (std::span<std::byte> rest(stack(slot).data(), pages_from(slot, live).data()); !rest.empty();) {
    const std::size_t size = std::min(rest.size(), pages.size() * page_size());
    if (mincore(rest.last(size).data(), size, pages.data()) != 0) return true;
    if (std::memchr(pages.data(), 1, size / page_size()) != nullptr) return true;
    rest = rest.first(rest.size() - size);
  }
  return false;
}

void Slab::release_below(unsigned slot, const void* live) const noexcept {
  const std::span<std::byte> unused(stack(slot).data(), pages_from(slot, live).data());
  madvise(unused.data(), unused.size(), MADV_DONTNEED);
}

// With mprotect, the sealed pages merge with the next slot's guard, so only a slab's last slot costs another mapping.
bool Slab::try_seal(unsigned slot, const void* live) const noexcept {
  const std::span<std::byte> pages = pages_from(slot, live);
  if (guards_ == Guards::kProtected && mprotect(pages.data(), pages.size(), PROT_NONE) != 0) return false;
  return madvise(pages.data(), pages.size(), guards_ == Guards::kMarked ? kInstallGuard : MADV_DONTNEED) == 0;
}

void Slab::unseal(unsigned slot, const void* live) const noexcept {
  const std::span<std::byte> pages = pages_from(slot, live);
  if ((guards_ == Guards::kMarked && madvise(pages.data(), pages.size(), kRemoveGuard) != 0) ||
      (guards_ == Guards::kProtected && mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) != 0)) {
    panic("the system refused to give a compact thread its stack back");
  }
}

}  // namespace bobbin::detail
