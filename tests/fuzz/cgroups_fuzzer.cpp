// The input is /proc/self/cgroup, /proc/self/mountinfo, cpu.max, cpu.cfs_quota_us and cpu.cfs_period_us, with a ~
// between each and the next. They go into a temporary folder, the last three into the group /a of a mount at /cg.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/limits.hpp>

#include "base/text.hpp"
#include "base/usable_cpus.hpp"
#include "fuzz/fuzzer.hpp"

namespace bobbin::fuzz {
namespace {

struct MockRoot : detail::Immovable {
  MockRoot() {
    expect(mkdtemp(path.data()) != nullptr, "the fuzzer has a folder");
    for (const char* folder : {"/proc/self", "/cg/a"}) std::filesystem::create_directories(path + folder);
  }
  ~MockRoot() { std::filesystem::remove_all(path); }

  // Replacing a file is much faster than emptying it.
  void write(const char* file, std::string_view text) const {
    std::filesystem::remove(path + file);
    std::ofstream(path + file) << text;
  }

  std::string path = std::filesystem::temp_directory_path() / "bobbin-fuzz-XXXXXX";
};

/// The kernel writes no two dots in a mount point, plainly or in octal, and they would lead out of the folder.
bool may_leave_the_root(std::string_view mounts) {
  return mounts.find("..") != std::string_view::npos || mounts.find("\\056") != std::string_view::npos;
}

}  // namespace

void check_input(std::string_view input) {
  static const MockRoot root;
  root.write("/proc/self/cgroup", take_until(input, '~'));
  const std::string_view mounts = take_until(input, '~');
  if (may_leave_the_root(mounts)) return;
  root.write("/proc/self/mountinfo", mounts);
  const std::string_view quotas = input;
  for (const char* file : {"/cg/a/cpu.max", "/cg/a/cpu.cfs_quota_us", "/cg/a/cpu.cfs_period_us"}) {
    root.write(file, take_until(input, '~'));
  }

  const std::size_t cpus = detail::cpu_quota_under(root.path + '/');
  expect(cpus >= 1, "a quota leaves at least one CPU");
  std::uint64_t largest = 0;
  for (const std::string_view word : detail::split(quotas, " \n~")) {
    largest = std::max(largest, detail::parse_positive(word).value_or(0));
  }
  expect(cpus == kUnbounded || cpus <= largest, "a limit comes from a quota");
}

}  // namespace bobbin::fuzz
