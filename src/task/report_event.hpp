#pragma once

#include <exception>
#include <optional>
#include <string_view>

#include "task/thread_context.hpp"
#include "trace/event_demand.hpp"
#include "trace/event_ring.hpp"

namespace bobbin::detail {

/// The calling thread's name, valid until it is renamed. `context` is the caller's own.
[[nodiscard]] std::string_view borrowed_name(const ThreadContext& context) noexcept;

/// An event of the calling thread, which has lasted from `start` or else happens now. It borrows the thread's name.
[[nodiscard]] EventView event_of_caller(EventKind kind, std::string_view source, std::string_view reason,
                                        std::optional<Deadline> start = {}) noexcept;

/// Records event_of_caller() and calls the listeners, so the caller must hold no internal lock. For a kind that is off
/// by default, ask is_wanted() first.
[[gnu::cold]] void report_event(EventKind kind, std::string_view source, std::string_view reason = {},
                                std::optional<Deadline> start = {}) noexcept;

/// The same, with the type and the message of `failure` as the reason.
[[gnu::cold]] void report_failure(EventKind kind, std::string_view source, const std::exception_ptr& failure) noexcept;

}  // namespace bobbin::detail
