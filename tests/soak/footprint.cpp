#include "soak/footprint.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>

#include "soak/faults/heap.hpp"

namespace bobbin::soak {
namespace {

std::int64_t entries_in(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

// The block cache's depot has 32 magazines of each size, and each thread two. A magazine has 64 blocks, of 32,
// 64, ... or 512 bytes.
std::int64_t capacity_of_block_cache() { return (32 + (2 * platform_threads())) * 64 * (32 * 16 * 17 / 2); }

// Bytes, since the number of mappings also depends on which of them the kernel happens to merge.
std::int64_t mapped_bytes() {
  std::int64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("[heap]") || line.ends_with("[stack]")) continue;
    std::size_t dash = 0;
    const std::uint64_t start = std::stoull(line, &dash, 16);
    bytes += static_cast<std::int64_t>(std::stoull(line.substr(dash + 1), nullptr, 16) - start);
  }
  return bytes;
}

}  // namespace

Footprint Footprint::growth_since(const Footprint& baseline) const noexcept {
  return {.heap_bytes = std::max<std::int64_t>(heap_bytes - baseline.heap_bytes, 0),
          .mapped_bytes = std::max<std::int64_t>(mapped_bytes - baseline.mapped_bytes, 0),
          .descriptors = std::max<std::int64_t>(descriptors - baseline.descriptors, 0)};
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far
void turn_off_caches_of_libc(char** arguments) {
  constexpr std::string_view kTunables = "glibc.pthread.stack_cache_size=0";
  if (const char* present = std::getenv("GLIBC_TUNABLES"); present == nullptr || present != kTunables) {
    setenv("GLIBC_TUNABLES", std::string(kTunables).c_str(), 1);
    execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments);
    throw std::system_error(errno, std::generic_category(), "cannot run again");
  }
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_MAX, 0);
}
// NOLINTEND(concurrency-mt-unsafe)

Footprint measure_footprint() {
  std::thread([] {}).join();  // glibc unmaps a detached thread's stack only when another thread ends
  const HeapUse heap = heap_use();
  return {.heap_bytes = heap.live + std::max<std::int64_t>(heap.cached - capacity_of_block_cache(), 0),
          .mapped_bytes = mapped_bytes(),
          .descriptors = entries_in("/proc/self/fd")};
}

std::int64_t platform_threads() { return entries_in("/proc/self/task"); }

std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

}  // namespace bobbin::soak
