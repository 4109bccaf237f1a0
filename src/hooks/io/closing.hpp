#pragma once

#include <cstdio>

namespace bobbin::detail {

/// Fails the calls that wait for `number`, and forgets what is known of the file that it named.
void before_closing(int number) noexcept;
void before_closing(FILE* stream) noexcept;

/// For what a call that makes a descriptor returns, which it returns too. The number's last file may have been closed
/// unseen, and the hooks would take the new one for it.
int as_new_opening(int number) noexcept;

}  // namespace bobbin::detail
