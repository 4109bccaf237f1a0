#pragma once

namespace bobbin::soak {

/// The error that the system call `number` is to fail with this time, or 0.
int injected_error(long number) noexcept;

}  // namespace bobbin::soak
