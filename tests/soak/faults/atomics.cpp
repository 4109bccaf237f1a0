// What clang calls in place of each atomic operation: the operation itself, with the chance of a delay on either side.
// This file is not instrumented. An operation that it lacks is an error at link time, so none can be missed.
// Its system calls are inline, since a hooked call would use atomics and so recurse into this file.

#include <sys/syscall.h>

#include <cstdint>
#include <ctime>

#include "base/failure.hpp"
#include "base/platform.hpp"
#include "soak/faults/heap.hpp"
#include "soak/faults/injector.hpp"
#include "soak/faults/prelude.hpp"

namespace bobbin::soak {
namespace {

void sleep_up_to(std::uint32_t microseconds) noexcept {
  const timespec length{.tv_sec = 0, .tv_nsec = 1000L * random_below(microseconds)};
  detail::real_system_call(SYS_nanosleep, &length, nullptr);
}

// From the length of a cache miss to that of a stall which the watchdog reports.
void maybe_delay() noexcept {
  if (!should_inject(kDelay)) return;
  if (!one_in(8)) {
    for (std::uint32_t spins = random_below(128); spins > 0; --spins) detail::cpu_relax();
  } else if (one_in(2)) {
    detail::real_system_call(SYS_sched_yield);
  } else if (!one_in(64)) {
    sleep_up_to(100);
  } else {
    sleep_up_to(one_in(64) ? 40'000 : 2'000);
  }
}

constinit thread_local bool is_in_slow_motion = false;

void let_others_overtake(const void* word) noexcept {
  const timespec length{.tv_sec = 0, .tv_nsec = 3'000'000};
  detail::real_system_call(SYS_nanosleep, &length, nullptr);
  if (word != nullptr && looks_freed(word)) detail::panic("an atomic operation on freed memory");
}

struct AtomicStep {
  explicit AtomicStep(const void* word) noexcept { is_in_slow_motion ? let_others_overtake(word) : maybe_delay(); }
  ~AtomicStep() { is_in_slow_motion ? let_others_overtake(nullptr) : maybe_delay(); }
};

}  // namespace

void go_in_slow_motion() noexcept { is_in_slow_motion = true; }

// A store that is not seq_cst stays weaker, so that x86-64 can still reorder it with a later load. All else is seq_cst.
// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)
// NOLINTBEGIN(readability-non-const-parameter, misc-use-internal-linkage)
#define BOBBIN_UPDATE(bits, name, builtin)                                                                        \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t* word, std::uint##bits##_t operand, int) { \
    const AtomicStep step(word);                                                                                  \
    return builtin(word, operand, __ATOMIC_SEQ_CST);                                                              \
  }

#define BOBBIN_ATOMICS(bits, Word)                                                               \
  Word __tsan_atomic##bits##_load(const Word* word, int) {                                       \
    const AtomicStep step(word);                                                                 \
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                              \
  }                                                                                              \
  void __tsan_atomic##bits##_store(Word* word, Word value, int order) {                          \
    const AtomicStep step(word);                                                                 \
    order == __ATOMIC_SEQ_CST ? __atomic_store_n(word, value, __ATOMIC_SEQ_CST)                  \
                              : __atomic_store_n(word, value, __ATOMIC_RELEASE);                 \
  }                                                                                              \
  Word __tsan_atomic##bits##_compare_exchange_val(Word* word, Word seen, Word value, int, int) { \
    const AtomicStep step(word);                                                                 \
    __atomic_compare_exchange_n(word, &seen, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);  \
    return seen;                                                                                 \
  }                                                                                              \
  BOBBIN_UPDATE(bits, exchange, __atomic_exchange_n)                                             \
  BOBBIN_UPDATE(bits, fetch_add, __atomic_fetch_add)                                             \
  BOBBIN_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                             \
  BOBBIN_UPDATE(bits, fetch_and, __atomic_fetch_and)                                             \
  BOBBIN_UPDATE(bits, fetch_or, __atomic_fetch_or)                                               \
  BOBBIN_UPDATE(bits, fetch_xor, __atomic_fetch_xor)

extern "C" {

BOBBIN_ATOMICS(8, std::uint8_t)
BOBBIN_ATOMICS(16, std::uint16_t)
BOBBIN_ATOMICS(32, std::uint32_t)
BOBBIN_ATOMICS(64, std::uint64_t)

void __tsan_atomic_thread_fence(int) {
  const AtomicStep step(nullptr);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int) {}
void __tsan_init() {}
}
// NOLINTEND(readability-non-const-parameter, misc-use-internal-linkage)
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)

}  // namespace bobbin::soak
