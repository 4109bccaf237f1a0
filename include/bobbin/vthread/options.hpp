#pragma once

#include <cstddef>
#include <string>

namespace bobbin {

inline constexpr std::size_t kDefaultStackSize = std::size_t{256} * 1024;

struct ThreadOptions {
  /// For this_thread::name() and for reports.
  std::string name{};

  /// Address space for the stack, rounded up to a power of two of at least 16 KiB; at most 1 GiB. Only the pages that
  /// the thread touches use memory.
  std::size_t stack_size = kDefaultStackSize;

  /// A promise that the code keeps no thread-local address, errno's included, across a wait. Whenever the thread is
  /// ready to run, an idle carrier may then take it, and a stuck one does not hold it up. Its waits cost more.
  bool may_migrate = false;

  /// A promise that nothing else touches this thread's stack while it is parked. After a second or two in a sleep or on
  /// a descriptor, its frames then move to the heap and its pages go back to the system.
  bool compact = false;
};

struct SchedulerOptions {
  /// Carriers are named after it.
  std::string name{};

  /// How many virtual threads run at once; at most 4,096. 0 means usable_cpus().
  std::size_t carriers = 0;

  /// How many more carriers may be started to stand in for stuck ones; at most 4,096.
  std::size_t max_spares = 256;
};

}  // namespace bobbin
