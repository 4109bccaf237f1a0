#pragma once

#include <atomic>

#include "reactor/descriptor.hpp"

// An error that an attempt has used up, kept for the next call on the same opening. Every opening of a number has the
// same notes, so it is written and taken inside use(), where the number cannot come to name another file.

namespace bobbin::detail {

/// `error` is negative. Does nothing once the descriptor is closed.
[[gnu::noinline]] inline void keep_error(const Descriptor& descriptor, int error) noexcept {
  descriptor.use([&](int /*number*/) {
    descriptor.notes().kept_error.store(error);
    // A closer moves the generation on and then clears the notes. So either it clears this store, or it is seen here.
    if (descriptor.number() < 0) descriptor.notes().kept_error.store(0);
    return 0L;
  });
}

/// That error, once, or else 0. -EBADF if the descriptor is closed.
[[nodiscard, gnu::noinline]] inline long take_error(const Descriptor& descriptor) noexcept {
  return descriptor.use([&](int /*number*/) { return descriptor.notes().kept_error.exchange(0); });
}

}  // namespace bobbin::detail
