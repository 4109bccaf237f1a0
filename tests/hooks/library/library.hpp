#pragma once

#include <cstddef>

extern "C" {

/// Reads up to `size` bytes, and returns the first, or -1.
int read_first_byte(int descriptor, std::size_t size);

/// The library's getaddrinfo() gives "N.test" the address 127.0.0.N, but only once this has been called.
void let_lookups_finish();

/// How many lookups have got as far as that wait.
int lookups_begun();

}  // extern "C"
