#pragma once

#include <exception>
#include <functional>

namespace bobbin {

/// Sets who gets every failure that nobody else will see, such as an exception that leaves a virtual thread.
/// Cancelled is not a failure. The handler runs on the thread that found the failure, shielded from stop requests, and
/// may run on several threads at once. If it throws, both exceptions are printed.
/// The default, which an empty function restores, prints the failure and the thread's name to stderr.
void set_uncaught_handler(std::function<void(std::exception_ptr)> handler);

namespace detail {

/// Hands `error` to the uncaught handler. The caller holds no internal lock.
void report_uncaught(const std::exception_ptr& error) noexcept;

}  // namespace detail
}  // namespace bobbin
