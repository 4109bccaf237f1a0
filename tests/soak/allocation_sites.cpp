#include "soak/allocation_sites.hpp"

#include <array>
#include <cstdint>
#include <iostream>

#include "diag/stacks/symboliser.hpp"
#include "soak/faults/allocator/allocator.hpp"

namespace bobbin::soak {
namespace {

using BytesBySite = std::array<std::int64_t, kMostSites>;

constinit BytesBySite remembered_bytes{};

void read_sites(BytesBySite& bytes) noexcept {
  for (std::size_t index = 0; index < kMostSites; ++index) bytes[index] = sites[index].bytes.value();
}

}  // namespace

void remember_allocation_sites() noexcept { read_sites(remembered_bytes); }

void print_grown_allocation_sites() {
  BytesBySite present_bytes{};
  read_sites(present_bytes);  // before the symboliser allocates
  const detail::Modules modules;
  detail::Symboliser symboliser(modules);
  for (std::size_t index = 0; index < kMostSites; ++index) {
    const std::int64_t growth = present_bytes[index] - remembered_bytes[index];
    if (growth <= 0) continue;
    std::cout << growth << " more bytes are in use from\n";
    const std::uintptr_t in_call = reinterpret_cast<std::uintptr_t>(sites[index].caller.load()) - 1;
    for (const detail::SourceFrame& frame : symboliser.symbolise({in_call})) {
      std::cout << "  " << frame.compact() << '\n';
    }
  }
}

}  // namespace bobbin::soak
