#include "diag/fork_gate.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

constexpr int kRounds = 10;
constexpr std::chrono::milliseconds kTimeClosed{100};
constexpr std::chrono::milliseconds kTimeOpen{10};

// kClosed, and the number of forks that are past their prepare handler.
constexpr std::uint32_t kClosed = 1U << 31U;
constinit std::atomic<std::uint32_t> fork_gate{0};

void before_fork() {
  for (std::uint32_t seen = fork_gate.load();;) {
    if ((seen & kClosed) == 0) {
      if (fork_gate.compare_exchange_weak(seen, seen + 1)) return;
      continue;
    }
    futex_wait(fork_gate, seen);
    seen = fork_gate.load();
  }
}

void after_fork_in_parent() {
  --fork_gate;
  futex_wake(fork_gate);
}

void after_fork_in_child() { fork_gate.store(0); }

// Returns whether the forks that were under way have ended.
bool close_gate() noexcept {
  const Deadline deadline = real_now() + kTimeClosed;
  for (std::uint32_t seen = fork_gate |= kClosed; seen != kClosed; seen = fork_gate.load()) {
    if (!futex_wait(fork_gate, seen, deadline)) return false;
  }
  return true;
}

void open_gate() noexcept {
  fork_gate &= ~kClosed;
  futex_wake(fork_gate);
}

}  // namespace

void ForksHeldBack::register_fork_handlers() noexcept {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// A fork that blocks at the gate may hold the carrier that a fork under way needs, so the gate opens between rounds.
ForksHeldBack::ForksHeldBack() noexcept {
  for (int round = 1; !close_gate() && round < kRounds; ++round) {
    open_gate();
    pause_platform_thread(kTimeOpen);
  }
}

ForksHeldBack::~ForksHeldBack() { open_gate(); }

}  // namespace bobbin::detail
