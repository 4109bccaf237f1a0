#pragma once

#include <cstdio>

namespace bobbin::detail {

/// Fails the calls that wait for `number`, and forgets what kind of file it named.
void before_closing(int number) noexcept;
void before_closing(FILE* stream) noexcept;

}  // namespace bobbin::detail
