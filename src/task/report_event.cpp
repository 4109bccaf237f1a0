#include "task/report_event.hpp"

#include <sys/prctl.h>

#include <array>
#include <new>

#include <bobbin/task/stop.hpp>

#include "base/clock.hpp"
#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/system_call.hpp"
#include "task/pin.hpp"
#include "trace/publish.hpp"
#include "trace/recorder.hpp"

namespace bobbin::detail {

// The kernel is asked once, since a submitter can be rejected millions of times a second.
std::string_view borrowed_name(const ThreadContext& context) noexcept {
  static constinit thread_local std::array<char, 16> kernel_name{};
  if (context.name != nullptr) return *context.name;
  if (context.is_virtual) return {};
  if (kernel_name.front() == '\0') system_call(SYS_prctl, PR_GET_NAME, kernel_name.data());
  return kernel_name.data();
}

EventView event_of_caller(EventKind kind, std::string_view source, std::string_view reason,
                          std::optional<Deadline> start) noexcept {
  const ThreadContext& context = current_context();
  const Deadline time = real_now();
  return {.kind = kind,
          .time = start.value_or(time),
          .duration = time - start.value_or(time),
          .thread_id = context.id,
          .thread_name = borrowed_name(context),
          .source = source,
          .reason = reason};
}

void report_event(EventKind kind, std::string_view source, std::string_view reason,
                  std::optional<Deadline> start) noexcept {
  const EventView event = event_of_caller(kind, source, reason, start);
  record(event);
  if (!has_subscriber(kind) || is_forked_child()) return;
  const Pin pin("an event listener");
  const StopShield shield;
  try {
    notify_subscribers(event.copy());
  } catch (const std::bad_alloc&) {
    // The subscribers miss it.
  }
}

void report_failure(EventKind kind, std::string_view source, const std::exception_ptr& failure) noexcept {
  try {
    report_event(kind, source, describe(failure));
  } catch (const std::bad_alloc&) {
    report_event(kind, source, "an exception that there was no memory to describe");
  }
}

}  // namespace bobbin::detail
