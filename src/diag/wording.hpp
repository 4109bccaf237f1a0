#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "diag/dump/snapshot.hpp"

// The phrases of dumps and reports. Whatever came from the program is escaped, so a terminal only displays it.

namespace bobbin::detail {

/// #12, or "tid 4711" for a thread that has no id of bobbin's, and then its name if it has one.
[[nodiscard]] std::string label_of_thread(const Snapshot& snapshot, std::uint64_t id);

/// Its kind, and then its name if it has one.
[[nodiscard]] std::string label_of_component(const ComponentReport& component);

/// Such as "a mutex at 0x7f00" or "descriptor 7 to become readable". Empty unless it waits for something known.
[[nodiscard]] std::string awaited_by(const ThreadSnapshot& thread);

enum class Detail : std::uint8_t {
  kPlaceOnly,   // neither the object nor its owner, so it is the same for all that do one thing at one place
  kSharedOnly,  // no object unless it has an owner
  kAll,
};

/// Such as "running" or "waiting for a mutex at 0x7f00".
[[nodiscard]] std::string activity_of(const ThreadSnapshot& thread, Detail detail);

/// activity_of(), followed by what holds the thread up.
[[nodiscard]] std::string status_of(const Snapshot& snapshot, const ThreadSnapshot& thread, Detail detail);

/// The same for threads like `thread` whose objects have different owners, of which it names a few.
[[nodiscard]] std::string status_with_many_owners(const Snapshot& snapshot, const ThreadSnapshot& thread,
                                                  const std::vector<std::uint64_t>& owners);

/// The labels of the first `most`, and how many more there are.
[[nodiscard]] std::string labels_of_threads(const Snapshot& snapshot, const std::vector<std::uint64_t>& ids,
                                            std::size_t most);

/// Such as "20 ms", "1.5 s" or "3 h 5 min".
[[nodiscard]] std::string length_of_time(std::chrono::nanoseconds length);

/// ISO 8601, in UTC.
[[nodiscard]] std::string iso_date(std::chrono::system_clock::time_point date);

/// A line for each frame.
[[nodiscard]] std::string stack_lines(const SourceStack& stack);

}  // namespace bobbin::detail
