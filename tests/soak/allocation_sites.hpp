#pragma once

namespace bobbin::soak {

/// Remembers how many bytes are in use from each place that allocates. It allocates nothing itself.
void remember_allocation_sites() noexcept;

/// Prints each place that has more bytes in use now, so that a leak can be found without reproducing it.
void print_grown_allocation_sites();

}  // namespace bobbin::soak
