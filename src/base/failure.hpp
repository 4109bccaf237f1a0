#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <bobbin/base/errors.hpp>

namespace bobbin::detail {

/// Ends the process over a broken invariant. Safe in a signal handler.
[[noreturn]] void panic(std::string_view message) noexcept;

/// Throws std::system_error for `action` ("cannot accept a connection"). If `error` means that descriptors or memory
/// ran out, the message names the limit and how to raise it.
[[noreturn]] void throw_system_error(int error, std::string_view action);

/// Throws a std::bad_alloc that names the limits, without allocating.
[[noreturn]] void throw_out_of_memory();

/// Throws std::invalid_argument with `rule` unless it `holds`.
void require(bool holds, const char* rule);

/// Whether `error` is a Cancelled or derives from one, at a hundredth of the cost of throwing it.
[[nodiscard]] bool is_cancellation(const std::exception_ptr& error) noexcept;

/// The cause in `error`, which is a cancellation.
[[nodiscard]] StopCause cause_of(const std::exception_ptr& error) noexcept;

/// The type and the message of an exception.
[[nodiscard]] std::string describe(const std::exception_ptr& error);

}  // namespace bobbin::detail
