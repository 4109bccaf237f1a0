#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// In the order of EventKind.
inline constexpr std::string_view kEventNames[]{
    "VirtualThreadPinned",
    "SpareCarrierFailed",
    "CommonPoolBlocked",
    "VirtualThreadSubmitFailed",
    "TaskRejected",
    "FailureLost",
    "VirtualThreadStart",
    "VirtualThreadEnd",
    "TaskSpan",
    "ThreadWait",
    "Span",
};
inline constexpr std::size_t kEventKinds = std::size(kEventNames);
static_assert(kEventKinds == static_cast<std::size_t>(EventKind::kSpan) + 1);

constexpr std::string_view name_of(EventKind kind) noexcept { return kEventNames[static_cast<std::size_t>(kind)]; }

/// A bit for each kind.
using EventSet = std::uint32_t;

constexpr EventSet set_of(EventKind kind) noexcept { return EventSet{1} << static_cast<unsigned>(kind); }
constexpr bool contains(EventSet set, EventKind kind) noexcept { return (set & set_of(kind)) != 0; }

/// Those that are always recorded.
inline constexpr EventSet kDefaultEvents = set_of(EventKind::kVirtualThreadStart) - 1;

/// The default kinds and those that `words` names, such as "threads,tasks". Throws std::invalid_argument, naming
/// `setting`, for a word that it does not know.
[[nodiscard]] EventSet parse_events(std::string_view setting, std::string_view words);

}  // namespace bobbin::detail
