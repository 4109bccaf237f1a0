#include "diag/events/stall_reports.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "base/never_destroyed.hpp"
#include "base/platform_thread.hpp"
#include "base/terminal.hpp"
#include "diag/stacks/stack_reader.hpp"
#include "diag/stacks/thread_sample.hpp"
#include "diag/wording.hpp"
#include "trace/event_thread.hpp"
#include "trace/publish.hpp"
#include "trace/recorder.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostQueuedStalls = 1024;
constexpr std::size_t kFramesInShortReport = 3;
constexpr std::chrono::seconds kReporterKeepAlive{10};
constexpr std::chrono::seconds kLongestWaitForReports{2};

constinit Lock stalls_lock;
constinit NeverDestroyed<std::vector<Stall>> queued_stalls BOBBIN_GUARDED_BY(stalls_lock);
constinit bool has_reporter BOBBIN_GUARDED_BY(stalls_lock) = false;
constinit std::atomic<std::uint32_t> unreported_stalls{0};  // not yet printed and delivered; a futex
constinit std::atomic<std::uint32_t> has_queued_stalls{0};  // a futex, written under the lock

SourceStack programs_innermost_frames(SourceStack stack) {
  std::erase_if(stack, [](const SourceFrame& frame) { return frame.is_in_runtime; });
  stack.resize(std::min(stack.size(), kFramesInShortReport));
  return stack;
}

// Keeps a stall counted in `unreported_stalls` until the event thread has delivered it.
struct Unreported {
  Unreported() noexcept { ++unreported_stalls; }
  Unreported(const Unreported& /*other*/) noexcept : Unreported() {}
  Unreported& operator=(const Unreported&) = delete;
  ~Unreported() {
    --unreported_stalls;
    futex_wake(unreported_stalls);
  }
};

void deliver(Event& event, const SourceStack& stack, TracePinned tracing) {
  std::string text;
  if (tracing != TracePinned::kOff && !stack.empty()) {
    text = fmt::format("bobbin: thread #{} {} was {}at\n{}", event.thread_id, in_quotes(event.thread_name),
                       event.pinned_by.empty() ? "" : "pinned by " + event.pinned_by + ' ',
                       stack_lines(tracing == TracePinned::kFull ? stack : programs_innermost_frames(stack)));
  }
  event.stack = compact_frames(stack);
  record(EventView::of(event));
  report_later([event, text = std::move(text), unreported = Unreported()] {
    if (!text.empty()) write_to_stderr({text});
    notify_subscribers(event, SubscriberGroup::kWithKinds);
  });
}

void report_batch(std::vector<Stall>& stalls, TracePinned tracing, std::optional<StackReader>& reader) {
  std::vector<pid_t> carriers(stalls.size());
  std::ranges::transform(stalls, carriers.begin(), &Stall::kernel_id);
  std::ranges::sort(carriers);
  carriers.erase(std::ranges::unique(carriers).begin(), carriers.end());
  const std::vector<ThreadSample> samples = sample_threads(carriers);
  std::vector<StackImage> images(stalls.size());
  for (std::size_t i = 0; i < stalls.size(); ++i) {
    const auto sample = samples.begin() + (std::ranges::find(carriers, stalls[i].kernel_id) - carriers.begin());
    if (still_lasts(stalls[i])) images[i] = sample->stack;
  }
  for (std::size_t i = 0; i < stalls.size(); ++i) {
    if (!reader || !reader->knows(reader->unwinder.unwind(images[i]))) reader.emplace();
    deliver(stalls[i].event, reader->frames_of(images[i]), tracing);
  }
}

// Returns none after kReporterKeepAlive without a stall, and the reporter thread then exits.
std::vector<Stall> await_stalls() noexcept {
  const Deadline deadline = real_now() + kReporterKeepAlive;
  while (has_queued_stalls.load() == 0 && futex_wait(has_queued_stalls, 0, deadline)) {
  }
  const LockGuard guard(stalls_lock);
  has_queued_stalls.store(0);
  has_reporter = !queued_stalls->empty();
  return std::exchange(*queued_stalls, {});
}

void report_stalls(TracePinned tracing) noexcept {
  std::optional<StackReader> reader;
  for (std::vector<Stall> stalls; !(stalls = await_stalls()).empty();) {
    try {
      report_batch(stalls, tracing, reader);
    } catch (const std::bad_alloc&) {
      // Out of memory: drop this batch, and keep the thread for the next.
    }
    unreported_stalls -= static_cast<std::uint32_t>(stalls.size());
    futex_wake(unreported_stalls);
  }
}

}  // namespace

void await_stall_reports() {
  const Deadline deadline = real_now() + kLongestWaitForReports;
  while (const std::uint32_t left = is_forked_child() ? 0 : unreported_stalls.load()) {
    if (!futex_wait(unreported_stalls, left, deadline)) return;
  }
}

void report_with_stack(Stall stall, TracePinned tracing) {
  static constinit std::atomic<bool> finishes_at_exit{false};
  if (tracing != TracePinned::kOff && !finishes_at_exit.exchange(true)) {
    static_cast<void>(std::atexit(await_stall_reports));  // a short program could end before its stack is printed
  }
  try {
    const LockGuard guard(stalls_lock);
    if (!has_reporter) start_background_thread("bobbin-stalls", [tracing] { report_stalls(tracing); });
    has_reporter = true;
    if (queued_stalls->size() == kMostQueuedStalls) return;
    queued_stalls->push_back(std::move(stall));
    ++unreported_stalls;
    has_queued_stalls.store(1);
    futex_wake(has_queued_stalls);
  } catch (const std::system_error&) {
    deliver(stall.event, {}, tracing);
  }
}

}  // namespace bobbin::detail
