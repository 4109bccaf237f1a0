#pragma once

#include <pthread.h>

#include <cstddef>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::test {

/// While it lives, no platform thread can start: the default stack is larger than the address space.
/// Unlike RLIMIT_NPROC, that holds for root too.
class NoRoomForThreads : detail::Immovable {
 public:
  NoRoomForThreads() {
    pthread_getattr_default_np(&attributes_);
    pthread_attr_getstacksize(&attributes_, &usual_size_);
    set_stack_size(std::size_t{1} << 60U);
  }

  ~NoRoomForThreads() {
    set_stack_size(usual_size_);
    pthread_attr_destroy(&attributes_);
  }

 private:
  void set_stack_size(std::size_t size) {
    pthread_attr_setstacksize(&attributes_, size);
    pthread_setattr_default_np(&attributes_);
  }

  pthread_attr_t attributes_{};
  std::size_t usual_size_ = 0;
};

}  // namespace bobbin::test
