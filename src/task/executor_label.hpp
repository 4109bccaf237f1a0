#pragma once

#include <cstddef>
#include <string_view>

// What a profile calls the executor that a thread works for. A label is never freed, so a sampler or a signal handler
// can read it without keeping the executor alive.

namespace bobbin::detail {

/// The label with this text. Null once `room` different ones have been made, or for want of memory, since a program may
/// make an executor for each request.
[[nodiscard]] const char* make_executor_label(std::string_view text, std::size_t room) noexcept;

/// For a thread that begins to work for an executor.
void set_executor_label(const char* label) noexcept;

}  // namespace bobbin::detail
