#include "diag/events/wait_reporter.hpp"

#include <algorithm>
#include <new>
#include <optional>

#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"
#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "diag/stacks/stack_reader.hpp"
#include "trace/publish.hpp"
#include "trace/wait_backlog.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::seconds kTimeToKeepSymbols{10};

constinit Lock wait_reporter_lock;
constinit bool has_wait_reporter BOBBIN_GUARDED_BY(wait_reporter_lock) = false;

void report_next_waits(std::optional<StackReader>& reader) {
  std::vector<RecordedEvent> waits = take_wait_backlog(reader ? real_now() + kTimeToKeepSymbols : kNever);
  const auto is_known = [&](const RecordedEvent& wait) { return reader && reader->knows(wait.call_chain); };
  if (waits.empty()) {
    reader.reset();
    return;
  }
  if (!reader || !std::ranges::all_of(waits, is_known)) reader.emplace();
  for (RecordedEvent& wait : waits) {
    wait.stack = compact_frames(without_wait_internals(reader->symboliser.symbolise(wait.call_chain)));
    notify_subscribers(wait);
  }
}

[[noreturn]] void report_waits() noexcept {
  for (std::optional<StackReader> reader;;) {
    try {
      report_next_waits(reader);
    } catch (const std::bad_alloc&) {
      pause_platform_thread(std::chrono::milliseconds(100));  // out of memory: drop this batch, and back off
    }
  }
}

}  // namespace

void start_wait_reporter() {
  const LockGuard guard(wait_reporter_lock);
  if (!has_wait_reporter) start_background_thread("bobbin-waits", report_waits);
  has_wait_reporter = true;
}

}  // namespace bobbin::detail
