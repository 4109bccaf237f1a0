#include "context/glibc/thread_list.hpp"

#include <pthread.h>

#include <atomic>

#include <bobbin/base/detail/lock.hpp>

#include "context/glibc/experiments.hpp"

namespace bobbin::detail::glibc {
namespace {

constexpr int kAttemptsToBeNeighbours = 16;

constinit Lock list_lock;
constinit std::uintptr_t first_block BOBBIN_GUARDED_BY(list_lock) = 0;

void* do_nothing(void* /*unused*/) { return nullptr; }

std::uintptr_t node_of(std::uintptr_t block) noexcept { return block + static_cast<std::uintptr_t>(layout.links); }
std::uintptr_t block_of(std::uintptr_t node) noexcept { return node - static_cast<std::uintptr_t>(layout.links); }

std::uintptr_t linked(std::uintptr_t block, Offset link) noexcept {
  return block_of(std::atomic_ref(at(block, link)).load(std::memory_order_acquire));
}

// Release: a reader that follows the link finds the block's own links in place.
void set_link(std::uintptr_t block, Offset link, std::uintptr_t other) noexcept {
  std::atomic_ref(at(block, link)).store(node_of(other), std::memory_order_release);
}

void insert_after(std::uintptr_t before, std::uintptr_t block) noexcept {
  const std::uintptr_t after = linked(before, layout.next);
  set_link(block, layout.next, after);
  set_link(block, layout.previous, before);
  set_link(after, layout.previous, block);
  set_link(before, layout.next, block);
}

// It ends at once, and stays on the list because it is never joined.
std::uintptr_t start_anchor() {
  return start_on_own_stack(do_nothing, nullptr, PTHREAD_CREATE_JOINABLE) -
         static_cast<std::uintptr_t>(layout.descriptor.begin);
}

}  // namespace

// glibc adds a thread at the front, so another of the program's can come between two, but only before both exist.
void claim_part_of_list(std::uintptr_t first) {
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

// Readers hold the list's lock, and so does glibc as it adds a thread.
bool await_list_readers() noexcept {
  pthread_t thread{};
  return pthread_create(&thread, nullptr, do_nothing, nullptr) == 0 && pthread_join(thread, nullptr) == 0;
}

}  // namespace bobbin::detail::glibc
