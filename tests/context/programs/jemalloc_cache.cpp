// Runs with jemalloc preloaded, and checks what becomes of the cache that it keeps for each thread.

#include <dlfcn.h>
#include <pthread.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include <bobbin/bobbin.hpp>

namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

thread_local int own_number = 0;

// A key that is older than jemalloc's own, and whose destructor is in jemalloc too.
pthread_key_t early_key;
void create_early_key() { pthread_key_create(&early_key, std::free); }
[[gnu::used, gnu::section(".preinit_array")]] void (*const before_any_library)() = create_early_key;

void check(bool holds, const std::string& promise) {
  if (holds) return;
  std::cerr << "FAILED: " << promise << '\n';
  std::_Exit(1);
}

int control(const std::string& name, void* old_value, std::size_t* old_size, void* value, std::size_t size) {
  using Mallctl = int(const char*, void*, std::size_t*, void*, std::size_t);
  static auto* const mallctl = reinterpret_cast<Mallctl*>(dlsym(RTLD_DEFAULT, "mallctl"));
  check(mallctl != nullptr, "jemalloc is loaded");
  return mallctl(name.c_str(), old_value, old_size, value, size);
}

template <class T>
T get(const std::string& name) {
  T value{};
  std::size_t size = sizeof value;
  check(control(name, static_cast<void*>(&value), &size, nullptr, 0) == 0, name + " can be read");
  return value;
}

template <class T>
void set(const std::string& name, T value) {
  check(control(name, nullptr, nullptr, &value, sizeof value) == 0, name + " can be written");
}

void allocate(std::size_t size) {
  void* volatile block = std::malloc(size);
  std::free(block);
}

// Of threads and of blocks that are kept for the next one.
unsigned count_caches() {
  set<std::uint64_t>("epoch", 1);                      // refreshes the statistics
  return get<unsigned>("stats.arenas.4096.nthreads");  // that number stands for all arenas
}

// Runs `predecessor` and then a second thread on the same block. Returns how much jemalloc says that one has allocated.
std::uint64_t allocated_after(void (*predecessor)()) {
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  std::uint64_t allocated = 0;
  const auto successor = [&] {
    check(own_number == 0 && pthread_getspecific(early_key) == nullptr, "all but the cache is new");
    allocated = get<std::uint64_t>("thread.allocated");
  };
  const auto one_after_the_other = [&] {
    bobbin::start_virtual_thread(predecessor).join();
    bobbin::start_virtual_thread(successor).join();
  };
  scheduler.start(one_after_the_other).join();
  return allocated;
}

void use_thread_locals_and_allocate() {
  own_number = 1;
  pthread_setspecific(early_key, std::malloc(kMebibyte));
}

void the_next_thread_gets_the_cache_and_nothing_else() {
  check(allocated_after(use_thread_locals_and_allocate) >= kMebibyte, "the cache is kept");
}

// It comes last, since there is no way back to a program that has made no arena.
void no_cache_is_kept_once_the_program_has_made_an_arena() {
  const auto arena = get<unsigned>("arenas.create");
  check(allocated_after(use_thread_locals_and_allocate) < kMebibyte, "the cache is freed");

  bobbin::start_virtual_thread([&] { set("thread.arena", arena); }).join();
  // jemalloc refuses this while any thread is bound to the arena.
  check(control("arena." + std::to_string(arena) + ".destroy", nullptr, nullptr, nullptr, 0) == 0,
        "an ended thread has left its arena");
}

void run_at_once(bobbin::Scheduler& scheduler, int count) {
  bobbin::Latch all_have_allocated(count);
  std::vector<bobbin::VirtualThread> threads(count);
  for (bobbin::VirtualThread& thread : threads) {
    thread = scheduler.start([&] {
      allocate(1);
      all_have_allocated.count_down();
      all_have_allocated.wait();
    });
  }
  for (bobbin::VirtualThread& thread : threads) thread.join();
}

// jemalloc links the caches of all threads, and reads and writes them from any. This does the same, which would fault
// if the block had been compacted. The sleep is long enough for two rounds of the sweeper to find the thread idle. It
// takes tcache:false to show this, or else the block differs too much from a new one to be compacted anyway.
void a_block_with_a_kept_cache_is_not_compacted() {
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  const bobbin::ThreadOptions compact{.compact = true};
  const volatile std::uint64_t* allocated = nullptr;
  const auto predecessor = [&] {
    allocate(kMebibyte);
    allocated = get<std::uint64_t*>("thread.allocatedp");
  };
  const auto one_after_the_other = [&] {
    bobbin::start_virtual_thread(compact, predecessor).join();
    auto sleeper = bobbin::start_virtual_thread(compact, [] { bobbin::this_thread::sleep_for(1h); });
    bobbin::this_thread::sleep_for(2500ms);
    check(*allocated >= kMebibyte, "the cache stays in place");
  };
  scheduler.start(one_after_the_other).join();
}

void caches_are_freed_with_their_blocks() {
  constexpr int kThreads = 300;
  bobbin::Scheduler scheduler({.carriers = 2});
  const unsigned before = count_caches();
  run_at_once(scheduler, kThreads);
  constexpr unsigned kRuntimesOwn = 20;
  while (count_caches() > before + kRuntimesOwn) std::this_thread::sleep_for(50ms);  // or the test times out
  run_at_once(scheduler, kThreads);
}

}  // namespace

int main() {
  a_block_with_a_kept_cache_is_not_compacted();
  the_next_thread_gets_the_cache_and_nothing_else();
  caches_are_freed_with_their_blocks();
  no_cache_is_kept_once_the_program_has_made_an_arena();
}
