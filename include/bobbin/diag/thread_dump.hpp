#pragma once

#include <string>

namespace bobbin {

enum class DumpFormat {
  kText,  ///< For people. Threads that do the same thing at the same place are shown once.
  kJson,  ///< The JDK's shape and keys, with every thread, and `deadlocks` added.
};

/// Every platform and virtual thread of the process, by executor and scope: its state and for how long, what it waits
/// for, who owns that, and its stack. Deadlocks are listed. `bobbin dump` gives the same from outside.
///
/// The program goes on running, and no blocked call is disturbed. The caller waits, ignoring stop requests, while a new
/// platform thread does the work. Throws std::system_error if that thread cannot be started. Thread-safe.
[[nodiscard]] std::string thread_dump(DumpFormat format = DumpFormat::kText);

}  // namespace bobbin
