#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// Which libraries keep something for each thread, and what that costs virtual threads. Nothing announces when such a
// value is built, so while `bobbin doctor` watches, its destructor is measured instead. Thread-safe.

namespace bobbin::detail {

/// The values of one key, or of one `thread_local` variable.
struct DestructorCost {
  std::string library;  // its file, which is empty for the program
  bool is_key = false;
  std::uint64_t values = 0;            // that have been destroyed
  std::chrono::nanoseconds fastest{};  // so a thread that lost the CPU in one does not count
  std::size_t bytes = 0;               // that one frees, as far as is known
};

/// Relaxed: all that it guards is under a lock.
inline constinit std::atomic<bool> destructors_are_measured{false};

inline bool are_destructors_measured() noexcept { return destructors_are_measured.load(std::memory_order_relaxed); }

// For a virtual thread that is ending. Each runs the destructor.
void measure_key_destructor(void (*destructor)(void*), void* value) noexcept;
void measure_thread_local_destructor(const void* variable, void (*destroy)()) noexcept;

/// It ends by itself after 100,000 values.
void begin_measuring_destructors();

[[nodiscard]] std::vector<DestructorCost> end_measuring_destructors();

}  // namespace bobbin::detail
