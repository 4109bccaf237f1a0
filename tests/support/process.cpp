#include "support/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>

#include "base/clock.hpp"
#include "base/settings.hpp"
#include "base/system_files.hpp"
#include "stack/slab.hpp"

namespace bobbin::test {
namespace {

std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }

std::size_t bytes_in_statm(int column) {
  std::ifstream statm("/proc/self/statm");
  std::size_t pages = 0;
  for (int i = 0; i <= column; ++i) statm >> pages;
  return pages * page_size();
}

}  // namespace

std::size_t mapped_bytes() { return bytes_in_statm(0); }

std::size_t resident_bytes() { return bytes_in_statm(1); }

std::size_t mapping_count() { return std::ranges::count(detail::read_system_file("/proc/self/maps"), '\n'); }

bool uses_guard_regions() {
  return detail::has_guard_regions() && detail::stack_guard_setting() == detail::StackGuard::kAuto;
}

std::size_t platform_thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

std::chrono::nanoseconds cpu_time() { return detail::read_clock(CLOCK_PROCESS_CPUTIME_ID); }

void set_variable(const char* name, const char* value) {
  ASSERT_EQ(setenv(name, value, 1), 0);  // NOLINT(concurrency-mt-unsafe)
}

LoweredLimit::LoweredLimit(int resource, rlim_t limit) : resource_(resource) {
  getrlimit(resource_, &usual_);
  const rlimit lowered{.rlim_cur = limit, .rlim_max = usual_.rlim_max};
  EXPECT_EQ(setrlimit(resource_, &lowered), 0);
}

LoweredLimit::~LoweredLimit() { setrlimit(resource_, &usual_); }

}  // namespace bobbin::test
