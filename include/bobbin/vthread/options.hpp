#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace bobbin {

struct ThreadOptions {
  /// For this_thread::name() and for reports.
  std::string name{};

  /// Address space for the stack, rounded up to a power of two of at least 16 KiB; at most 1 GiB. Only the pages that
  /// the thread touches use memory, and their page tables. 0 means the scheduler's.
  std::size_t stack_size = 0;

  /// A promise that nothing else touches this thread's stack or thread-local variables, or uses its pthread_t, while it
  /// is parked. After a second or two in a sleep or on a descriptor, they then move to the heap and its pages go back
  /// to the system. Unless it or its scheduler has a `stack_size`, its stack is 256 KiB.
  bool compact = false;
};

struct SchedulerOptions {
  /// Carriers are named after it.
  std::string name{};

  /// How many virtual threads run at once; at most 4,096. 0 means usable_cpus().
  std::size_t carriers = 0;

  /// How many spare carriers may take over from stuck ones, and how many threads may be in offload() at once; at most
  /// 4,096. A number given here is a hard limit, so threads that hold that many carriers and wait for another thread
  /// deadlock. By default each limit is 256, and rises for as long as nothing at the limit makes progress.
  std::optional<std::size_t> max_spares{};

  /// For its threads that have none of their own. 0 means a pthread's, which `ulimit -s` sets and is usually 8 MiB.
  std::size_t stack_size = 0;
};

}  // namespace bobbin
