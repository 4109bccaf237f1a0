#include "context/glibc/thread_block.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <new>
#include <vector>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/map_pages.hpp"
#include "base/never_destroyed.hpp"
#include "base/platform.hpp"
#include "context/glibc/experiments.hpp"
#include "context/glibc/jemalloc.hpp"
#include "context/glibc/self_check.hpp"
#include "context/glibc/setxid.hpp"
#include "context/glibc/thread_list.hpp"

namespace bobbin::detail::glibc {
namespace {

using Changes = std::vector<ThreadBlock::Change>;

// A block's thread id is reuses * kNumbers + its number, with `reuses` from 1 to this. An id of 0 would make glibc's
// recursive locks stop excluding, and one below 2^22 could be a real thread's. The count of reuses keeps a thread from
// owning what its predecessor left locked. More than four bits of it would overflow the id of the thread's CPU clock.
constexpr std::uint32_t kMostReuses = 15;

constinit NeverDestroyed<BlockImage> image;
constinit NeverDestroyed<std::vector<Offset>> pointers_in_tls;  // the words of start-up TLS that point into the block

// No thread ever runs on this block. It is on glibc's list, so dlopen() keeps the plug-ins' initial TLS values in it.
constinit std::uintptr_t unused_block = 0;

// Only a real thread's exit frees some buffers that a descriptor points to: those of strerror() and strsignal(), and
// since 2.41 the state of getrandom(). To avoid a leak, a destroyed block leaves them here for the next one created.
constinit Lock orphans_lock;
constinit NeverDestroyed<std::vector<Changes>> orphaned_buffers BOBBIN_GUARDED_BY(orphans_lock);

void copy(std::uintptr_t from, std::uintptr_t to, Range range) noexcept {
  std::memcpy(&at<std::byte>(to, range.begin), &at<std::byte>(from, range.begin), range.size());
}

bool are_equal(std::uintptr_t one, std::uintptr_t other, Range range) noexcept {
  return std::memcmp(&at<std::byte>(one, range.begin), &at<std::byte>(other, range.begin), range.size()) == 0;
}

bool points_into(std::uintptr_t block, std::uintptr_t value) noexcept {
  return layout.block.contains(static_cast<Offset>(value - block));
}

std::uintptr_t new_word(std::uintptr_t block, Offset offset) noexcept {
  const std::uintptr_t value = at(image->base(), offset);
  return points_into(image->taken_at, value) ? value - image->taken_at + block : value;
}

Range whole_words_of(Range range) noexcept {
  return {(range.begin + kWordSize - 1) & ~(kWordSize - 1), range.end & ~(kWordSize - 1)};
}

bool is_link(Offset offset) noexcept { return offset == layout.next || offset == layout.previous; }

void apply(std::uintptr_t block, std::span<const ThreadBlock::Change> changes) noexcept {
  for (const auto [offset, value] : changes) at(block, offset) = value;
}

Changes take_orphaned_buffers() noexcept {
  const LockGuard guard(orphans_lock);
  if (orphaned_buffers->empty()) return {};
  Changes taken = std::move(orphaned_buffers->back());
  orphaned_buffers->pop_back();
  return taken;
}

// The kernel updates the rseq area only in the platform thread's own block, so a copy would hold a stale CPU number.
// With the area marked as unregistered, glibc asks the kernel instead.
void disable_rseq(std::uintptr_t block) noexcept {
  constexpr std::array<std::int32_t, 8> kRegistrationFailed{0, -2};
  if (layout.rseq != 0) at<std::array<std::int32_t, 8>>(block, layout.rseq) = kRegistrationFailed;
}

}  // namespace

Layout read_layout() {
  Layout found = read_published_layout();
  find_destructor_list(found);
  find_jemalloc(found);
  return found;
}

void prepare_thread_blocks(const Layout& found_layout) {
  layout = found_layout;
  *image = probe_new_thread();
  disable_rseq(image->base());
  auto* memory = static_cast<std::byte*>(map_pages(2 * ThreadBlock::size()));
  if (memory == nullptr) throw_out_of_memory();

  // A preloaded library may have run on the new thread first, so only libc's TLS is taken from there.
  const ThreadBlock unused(memory + ThreadBlock::size());
  unused_block = unused.pointer_;
  copy(image->base(), unused_block, layout.descriptor);
  at<pid_t>(unused_block, layout.kernel_id) = kNoThread;
  claim_part_of_list(unused_block);
  if (layout.allocate_tls(&at<std::byte>(unused_block, 0)) == nullptr) throw_out_of_memory();
  disable_rseq(unused_block);
  copy(image->base(), unused_block, layout.libc_tls);
  copy(unused_block, image->base(), layout.startup_tls);

  pointers_in_tls->clear();
  const Range words = whole_words_of(layout.libc_tls);
  for (Offset offset = words.begin; offset < words.end; offset += kWordSize) {
    if (points_into(image->taken_at, at(image->base(), offset))) pointers_in_tls->push_back(offset);
  }
  wrap_setxid_handler();
  check_thread_block(ThreadBlock(memory + (2 * ThreadBlock::size())));
}

void prefetch_block(std::uintptr_t thread_pointer) noexcept {
  constexpr Offset kMostTls = 1024;  // a program may have megabytes
  const Offset end = std::min(layout.startup_tls.end, layout.startup_tls.begin + kMostTls);
  for (Offset offset = layout.startup_tls.begin; offset < end; offset += Offset{kCacheLine}) {
    __builtin_prefetch(&at<std::byte>(thread_pointer, offset));
  }
  for (const Offset offset : {layout.dtv.pointer, layout.kernel_id, layout.cancel_state, layout.destructors.head,
                              layout.keys.is_used, layout.resolver}) {
    __builtin_prefetch(&at<std::byte>(thread_pointer, offset));
  }
}

// The block joins glibc's list before allocate_tls() fills it in under the loader's lock. So a plug-in that is being
// loaded meanwhile is initialised by either dlopen() or allocate_tls(), and that overwrites what was copied here.
bool ThreadBlock::try_lay_out() const noexcept {
  for (Offset offset = layout.descriptor.begin; offset < layout.descriptor.end; offset += kWordSize) {
    if (!is_link(offset)) at(pointer_, offset) = new_word(pointer_, offset);
  }
  at<pid_t>(pointer_, layout.kernel_id) = kNumbers;
  add_to_list(pointer_);
  copy(unused_block, pointer_, layout.plugin_tls);
  if (layout.allocate_tls(&at<std::byte>(pointer_, 0)) == nullptr) {
    remove_from_list(pointer_);
    return false;
  }
  reset_startup_tls();
  return true;
}

void ThreadBlock::reset_startup_tls() const noexcept {
  if (has_jemalloc_cache(pointer_)) {
    copy(image->base(), pointer_, {layout.startup_tls.begin, layout.jemalloc.tls.begin});
    copy(image->base(), pointer_, {layout.jemalloc.tls.end, layout.startup_tls.end});
  } else {
    copy(image->base(), pointer_, layout.startup_tls);
  }
  for (const Offset offset : *pointers_in_tls) at(pointer_, offset) += pointer_ - image->taken_at;
}

void ThreadBlock::tear_down() const noexcept {
  remove_from_list(pointer_);
  layout.deallocate_tls(&at<std::byte>(pointer_, 0), false);
}

bool ThreadBlock::try_create(std::uint32_t number) const noexcept {
  // Write first: a read would map the shared zero page, and replacing that page costs a TLB shootdown.
  const std::uint32_t reuses =
      std::atomic_ref(at<std::uint32_t>(pointer_, layout.kernel_id)).exchange(kNumbers) / kNumbers;
  if (!try_lay_out()) return false;
  glibc::apply(pointer_, take_orphaned_buffers());
  at<std::uint32_t>(pointer_, layout.kernel_id) = (((reuses % kMostReuses) + 1) * kNumbers) + number;
  return true;
}

// A thread can only have written to the TLS of a plug-in that was fully loaded, and `unused_block` has the initial
// values of those. So if the two blocks agree there is nothing to reset, and no write that could race with dlopen().
bool ThreadBlock::has_plugin_state() const noexcept {
  if (__atomic_load_n(layout.dtv.first_plugin_version, __ATOMIC_RELAXED) == 0) return false;
  if (!are_equal(pointer_, unused_block, layout.plugin_tls)) return true;
  constexpr std::uintptr_t kUnallocated = UINTPTR_MAX;
  const std::uintptr_t dtv = at(pointer_, layout.dtv.pointer);
  const std::size_t length = at(dtv - layout.dtv.entry_size, layout.dtv.length);
  for (std::size_t module = layout.dtv.startup_modules + 1; module <= length; ++module) {
    const std::uintptr_t tls = at(dtv + (module * layout.dtv.entry_size), layout.dtv.address);
    if (tls != 0 && tls != kUnallocated && !points_into(pointer_, tls)) return true;
  }
  return false;
}

// As when glibc reuses a stack, most of the descriptor stays. end_thread() has cleared its keys and its resolver.
bool ThreadBlock::try_reset() const noexcept {
  if (has_plugin_state()) return false;
  reset_startup_tls();
  auto& id = at<std::uint32_t>(pointer_, layout.kernel_id);
  id = id / kNumbers < kMostReuses ? id + kNumbers : kNumbers + (id % kNumbers);
  at<int>(pointer_, layout.cancel_state) = 0;
  at(pointer_, layout.exit_buffer) = at(image->base(), layout.exit_buffer);
  return true;
}

std::optional<std::size_t> ThreadBlock::list_changes(Range range, std::span<Change> changes) const noexcept {
  std::size_t count = 0;
  for (Offset offset = range.begin; offset < range.end; offset += kWordSize) {
    const std::uintptr_t value = at(pointer_, offset);
    if (value == new_word(pointer_, offset) || is_link(offset) || offset == layout.dtv.pointer) continue;
    if (std::ranges::find(layout.per_carrier_words, offset) != layout.per_carrier_words.end()) continue;
    if (count == changes.size()) return std::nullopt;
    changes[count++] = {offset, value};
  }
  return count;
}

void ThreadBlock::destroy() const noexcept {
  if (has_jemalloc_cache(pointer_)) {
    reset_startup_tls();
    free_jemalloc_cache_of(pointer_);
  }
  tear_down();
  const auto is_heap_pointer = [](const Change& change) {
    constexpr std::uintptr_t kLowestAddress = 65536;
    const auto holds = [&](Offset field) { return change.offset == (field & ~(kWordSize - 1)); };
    return change.value >= kLowestAddress && !holds(layout.kernel_id) && !holds(layout.exit_buffer) &&
           !holds(layout.cancel_state);
  };
  std::array<Change, 32> changes{};
  const std::span found = std::span(changes).first(list_changes(layout.descriptor, changes).value_or(0));
  if (std::ranges::none_of(found, is_heap_pointer)) return;
  try {
    Changes kept;
    std::ranges::copy_if(found, std::back_inserter(kept), is_heap_pointer);
    const LockGuard guard(orphans_lock);
    orphaned_buffers->push_back(std::move(kept));
  } catch (const std::bad_alloc&) {
    // A few dozen bytes are lost.
  }
}

std::optional<std::size_t> ThreadBlock::try_compact(std::span<Change> changes) const noexcept {
  const bool has_robust_mutex = layout.robust_list != 0 && !points_into(pointer_, at(pointer_, layout.robust_list));
  if (at(pointer_, layout.destructors.head) != 0 || at<bool>(pointer_, layout.keys.is_used) || has_robust_mutex ||
      has_jemalloc_cache(pointer_) || has_plugin_state()) {
    return std::nullopt;
  }
  // The last word of start-up TLS may be shared with a plug-in that is loaded meanwhile, so it cannot be written back.
  const Range all{std::min(layout.startup_tls.begin, layout.descriptor.begin),
                  std::max(layout.startup_tls.end, layout.descriptor.end)};
  const Range words = whole_words_of(all);
  if (!are_equal(pointer_, image->base(), {all.begin, words.begin})) return std::nullopt;
  if (!are_equal(pointer_, image->base(), {words.end, all.end})) return std::nullopt;
  const std::optional<std::size_t> count = list_changes(words, changes);
  if (count) tear_down();
  return count;
}

bool ThreadBlock::try_restore(std::span<const Change> changes) const noexcept {
  if (!try_lay_out()) return false;
  apply(pointer_, changes);
  return true;
}

}  // namespace bobbin::detail::glibc
