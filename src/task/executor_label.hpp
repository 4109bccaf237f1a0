#pragma once

#include <string_view>

// What a profile calls the executor that a thread works for. A label is never freed, so a sampler or a signal handler
// can read it without keeping the executor alive.

namespace bobbin::detail {

/// The label with this text. Null once 4,096 different ones have been made, or for want of memory.
[[nodiscard]] const char* make_executor_label(std::string_view text) noexcept;

/// For a thread that begins to work for an executor.
void set_executor_label(const char* label) noexcept;

}  // namespace bobbin::detail
