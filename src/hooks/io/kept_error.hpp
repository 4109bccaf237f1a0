#pragma once

#include <atomic>

#include "reactor/descriptor.hpp"

// A socket error that an attempt has consumed, kept for the next call on the same file. All generations of a number
// share their notes, so it is written and taken inside use(), where the number cannot come to name another file.

namespace bobbin::detail {

/// `error` is negative. Does nothing once the descriptor is closed.
[[gnu::noinline]] inline void keep_error(const Descriptor& descriptor, int error) noexcept {
  descriptor.use([&](int /*number*/) {
    descriptor.notes().kept_error.store(error);
    // A closer changes the generation and then clears the notes. So it clears this store, or this sees the close.
    if (descriptor.number() < 0) descriptor.notes().kept_error.store(0);
    return 0L;
  });
}

/// Takes the kept error, or returns 0. -EBADF if the descriptor is closed.
[[nodiscard, gnu::noinline]] inline long take_error(const Descriptor& descriptor) noexcept {
  return descriptor.use([&](int /*number*/) { return descriptor.notes().kept_error.exchange(0); });
}

}  // namespace bobbin::detail
