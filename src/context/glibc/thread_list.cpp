#include "context/glibc/thread_list.hpp"

#include <pthread.h>

#include <atomic>

#include <bobbin/base/detail/lock.hpp>

#include "base/platform_thread.hpp"
#include "context/glibc/experiments.hpp"

namespace bobbin::detail::glibc {
namespace {

constexpr int kAttemptsToBeNeighbours = 16;

constinit Lock list_lock;
constinit std::uintptr_t first_block BOBBIN_GUARDED_BY(list_lock) = 0;

// For the thread of await_list_readers(). Mapped in advance, since that has to work when address space has run out.
constinit Lock barrier_lock;
constinit std::span<std::byte> barrier_stack;

void* do_nothing(void* /*unused*/) { return nullptr; }

std::uintptr_t node_of(std::uintptr_t block) noexcept { return block + static_cast<std::uintptr_t>(layout.links); }
std::uintptr_t block_of(std::uintptr_t node) noexcept { return node - static_cast<std::uintptr_t>(layout.links); }

std::uintptr_t linked(std::uintptr_t block, Offset link) noexcept {
  return block_of(std::atomic_ref(at(block, link)).load(std::memory_order_acquire));
}

// Release: a reader that follows the link finds the block's own links in place.
void set_link(std::uintptr_t from, Offset link, std::uintptr_t to) noexcept {
  std::atomic_ref(at(from, link)).store(node_of(to), std::memory_order_release);
}

void insert_after(std::uintptr_t before, std::uintptr_t block) noexcept {
  const std::uintptr_t after = linked(before, layout.next);
  set_link(block, layout.next, after);
  set_link(block, layout.previous, before);
  set_link(after, layout.previous, block);
  set_link(before, layout.next, block);
}

// The anchor thread exits at once, and stays on the list because it is never joined. Its id is then 0, which gdb would
// take for the main thread of a core file, so this overwrites it.
std::uintptr_t start_anchor() {
  const std::uintptr_t block = start_on_own_stack(do_nothing, nullptr, PTHREAD_CREATE_JOINABLE) -
                               static_cast<std::uintptr_t>(layout.descriptor.begin);
  const std::atomic_ref id(at<pid_t>(block, layout.kernel_id));
  await_end_of_kernel_thread(id.load());
  id.store(kNoThread);
  return block;
}

}  // namespace

// glibc adds threads at the front. If the program starts one between our two anchors, this tries again with a third.
void claim_part_of_list(std::uintptr_t first) {
  if (barrier_stack.empty()) barrier_stack = map_small_stack();
  std::uintptr_t back = start_anchor();
  for (int attempt = 0; attempt < kAttemptsToBeNeighbours; ++attempt) {
    const std::uintptr_t front = start_anchor();
    if (linked(front, layout.next) == back && linked(back, layout.previous) == front) {
      const LockGuard guard(list_lock);
      insert_after(front, first_block = first);
      return;
    }
    back = front;
  }
  throw Unsupported("glibc's list of threads is not in the order expected");
}

void add_to_list(std::uintptr_t block) noexcept {
  const LockGuard guard(list_lock);
  insert_after(first_block, block);
}

void remove_from_list(std::uintptr_t block) noexcept {
  const LockGuard guard(list_lock);
  const std::uintptr_t before = linked(block, layout.previous);
  const std::uintptr_t after = linked(block, layout.next);
  set_link(before, layout.next, after);
  set_link(after, layout.previous, before);
}

// Starting a thread takes the list's lock, which every reader holds, so it waits for the readers that are under way.
bool await_list_readers() noexcept {
  pthread_t thread{};
  const LockGuard guard(barrier_lock);
  return try_start_on(barrier_stack, thread, do_nothing, nullptr, PTHREAD_CREATE_JOINABLE) == 0 &&
         pthread_join(thread, nullptr) == 0;
}

}  // namespace bobbin::detail::glibc
