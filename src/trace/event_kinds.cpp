#include "trace/event_kinds.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "base/terminal.hpp"
#include "base/text.hpp"

namespace bobbin::detail {
namespace {

EventSet events_called(std::string_view word) noexcept {
  const auto is = [&](std::string_view name) { return equal_in_any_case(word, name); };
  if (is("threads")) return set_of(EventKind::kVirtualThreadStart) | set_of(EventKind::kVirtualThreadEnd);
  if (is("tasks")) return set_of(EventKind::kTaskSpan);
  if (is("waits")) return set_of(EventKind::kThreadWait);
  if (is("spans")) return set_of(EventKind::kSpan);
  for (std::size_t kind = 0; kind < kEventKinds; ++kind) {
    if (is(kEventNames[kind])) return set_of(static_cast<EventKind>(kind));
  }
  return 0;
}

}  // namespace

EventSet parse_events(std::string_view setting, std::string_view words) {
  EventSet set = kDefaultEvents;
  for (const std::string_view word : split(words, ", \t")) {
    const EventSet named = events_called(word);
    if (named == 0) {
      throw std::invalid_argument(
          fmt::format("{} has {}, but takes threads, tasks, waits, spans, or the name of an event such as "
                      "VirtualThreadStart",
                      setting, in_quotes(word)));
    }
    set |= named;
  }
  return set;
}

}  // namespace bobbin::detail
