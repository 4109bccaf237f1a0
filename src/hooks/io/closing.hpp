#pragma once

#include <cstdio>

namespace bobbin::detail {

/// Fails the calls that wait for `number`, and forgets what is known of the file that it named.
void before_closing(int number) noexcept;
void before_closing(FILE* stream) noexcept;

/// Returns `number`, the result of a call that makes a descriptor, after dropping what is cached for it. The number's
/// last file may have been closed without the hooks, which would then mistake the new file for the old.
int as_new_descriptor(int number) noexcept;

}  // namespace bobbin::detail
