// A thread keeps its thread block when it changes carriers, and the next thread to use the block finds it reset.

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

// How many of one thread's values have been set and not yet destroyed.
using LiveCount = std::atomic<int>;

struct Counted {
  LiveCount* live = nullptr;

  ~Counted() {
    if (one_in(4)) this_thread::yield();
    --*live;
  }
};

constexpr std::uint32_t kNoMark = 1;
constinit thread_local volatile std::uint32_t own_mark = kNoMark;

// glibc keeps the values of the first 32 keys in the block, and allocates for the rest.
std::array<pthread_key_t, 40> create_keys() noexcept {
  std::array<pthread_key_t, 40> created{};
  for (pthread_key_t& key : created) pthread_key_create(&key, [](void* live) { --*static_cast<LiveCount*>(live); });
  return created;
}

void keep_own_values(Trial& trial, LiveCount& live) {
  static const std::array keys = create_keys();
  const pthread_key_t key = keys[random_below(keys.size())];
  trial.expect(own_mark == kNoMark && pthread_getspecific(key) == nullptr, "a new thread has nothing of another's");

  thread_local Counted counted;
  trial.expect(counted.live == nullptr, "a new thread constructs its own thread_local");
  counted.live = &live;
  live = 2;
  trial.expect(pthread_setspecific(key, &live) == 0, "a key takes a value");
  const std::uint32_t mark = random_below(UINT32_MAX);
  own_mark = mark;

  // Called through a volatile pointer, or the compiler would reuse the first result.
  pthread_t (*volatile const identify)() = pthread_self;
  const pthread_t self = identify();
  for (int turn = 0; turn < 3; ++turn) {
    const int error = errno = 1 + static_cast<int>(random_below(100));
    this_thread::yield();
    trial.expect(errno == error, "a thread keeps its errno");
    trial.attempt(random_work);
    trial.expect(own_mark == mark && pthread_getspecific(key) == &live, "a thread keeps its thread-local values");
    trial.expect(pthread_equal(identify(), self) != 0, "a thread keeps its identity");
  }
}

}  // namespace

void thread_locals(Trial& trial) {
  std::array<LiveCount, 4> live{};
  std::array<VirtualThread, live.size()> threads;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = trial.start([&, index] { keep_own_values(trial, live[index]); });
  }
  maybe_pause();
  if (one_in(2)) threads[0].request_stop();
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index].join();
    trial.expect(live[index] == 0, "a thread's values have been destroyed, once each, when it is joined");
  }
}

}  // namespace bobbin::soak
