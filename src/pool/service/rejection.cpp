#include "pool/service/rejection.hpp"

#include <new>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

#include "base/failure.hpp"
#include "base/terminal.hpp"
#include "task/report_event.hpp"

namespace bobbin::detail {

std::string_view Refusal::why() const noexcept {
  if (cause == Cause::kNoThread) return "it has no thread for it";
  return cause == Cause::kShutDown ? "it is shut down" : "it is full";
}

std::string Refusal::explain(std::string_view name, std::string_view reason) const {
  const std::string of_capacity = capacity == kUnbounded ? "" : fmt::format(" of {}", capacity);
  const std::string failure = thread_failure.empty() ? "" : "; starting one failed: " + thread_failure;
  return rejection_text(name, fmt::format("{} ({}{} queued, {} of {} threads busy{})", reason.empty() ? why() : reason,
                                          queued, of_capacity, active, threads, failure));
}

std::string rejection_text(std::string_view name, std::string_view why) {
  return fmt::format("executor {} rejected a task, because {}", in_quotes(name), why);
}

std::exception_ptr make_rejection(FunctionRef<std::string()> text) noexcept try {
  return std::make_exception_ptr(Rejected(text()));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

void report_rejection(std::string_view name, std::string_view why) noexcept {
  report_event(EventKind::kTaskRejected, name, why);
}

void throw_rejected(std::string_view name, const Refusal& refusal) {
  report_rejection(name, refusal.why());
  throw Rejected(refusal.explain(name));
}

void fail_without_thread(std::string_view name, Job& job, const std::exception_ptr& cause) noexcept {
  report_rejection(name, "it cannot start a thread");
  job.fail(make_rejection([&] { return rejection_text(name, "it cannot start a thread: " + describe(cause)); }));
}

}  // namespace bobbin::detail
