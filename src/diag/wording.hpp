#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "diag/snapshot.hpp"

// The phrases of dumps and reports. Whatever came from the program is escaped, so a terminal only displays it.

namespace bobbin::detail {

/// #12, or "tid 4711" for a thread that has no id of bobbin's, and then its name if it has one.
[[nodiscard]] std::string label_of_thread(const Snapshot& snapshot, std::uint64_t id);

/// Its kind, and then its name if it has one.
[[nodiscard]] std::string label_of_component(const ComponentReport& component);

/// Such as "a mutex at 0x7f00" or "descriptor 7 to become readable". Empty unless it waits for something known.
[[nodiscard]] std::string awaited_by(const ThreadSnapshot& thread);

enum class Detail : bool { kSharedOnly, kAll };

/// Such as "running" or "waiting for a mutex at 0x7f00". kSharedOnly leaves out an object that has no owner.
[[nodiscard]] std::string activity_of(const ThreadSnapshot& thread, Detail detail);

/// That, and what holds it up.
[[nodiscard]] std::string status_of(const Snapshot& snapshot, const ThreadSnapshot& thread, Detail detail);

/// Such as "20 ms", "1.5 s" or "3 h 5 min".
[[nodiscard]] std::string length_of_time(std::chrono::nanoseconds length);

/// ISO 8601, in UTC.
[[nodiscard]] std::string iso_date(std::chrono::system_clock::time_point date);

/// A line for each frame.
[[nodiscard]] std::string stack_lines(const SourceStack& stack);

}  // namespace bobbin::detail
