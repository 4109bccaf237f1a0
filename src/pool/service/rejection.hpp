#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/limits.hpp>
#include <bobbin/task/job.hpp>

// What an executor or a scope says when it does not run a job. `name` is the executor's, and `why` completes
// "because ...". Reporting runs listeners, so the caller holds no lock and keeps the executor alive.

namespace bobbin::detail {

/// Why a job was not accepted, and how busy the executor was.
struct Refusal {
  enum class Cause : std::uint8_t { kShutDown, kFull, kNoThread };

  [[nodiscard]] std::string_view why() const noexcept;

  /// The message of its Rejected. An empty `reason` means why().
  [[nodiscard]] std::string explain(std::string_view name, std::string_view reason = {}) const;

  Cause cause;
  std::size_t active = 0;
  std::size_t threads = 0;
  std::size_t queued = 0;
  std::size_t capacity = kUnbounded;
  std::uint32_t room_epoch = 0;  // for BlockPolicy: the EventCount's epoch when there was no room
  std::string thread_failure{};  // why a thread could not be started, if that was tried
};

[[nodiscard]] std::string rejection_text(std::string_view name, std::string_view why);

/// A Rejected with that text, or else the std::bad_alloc from making one.
[[nodiscard]] std::exception_ptr make_rejection(FunctionRef<std::string()> text) noexcept;

void report_rejection(std::string_view name, std::string_view why) noexcept;

/// Reports it, and throws Rejected.
[[noreturn]] void throw_rejected(std::string_view name, const Refusal& refusal);

/// Reports and fails a job that was accepted, and whose thread then could not be started, for `cause`.
void fail_without_thread(std::string_view name, Job& job, const std::exception_ptr& cause) noexcept;

}  // namespace bobbin::detail
