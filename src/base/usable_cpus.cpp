// The files read here are described in cgroups(7), proc(5) and the kernel's sched-bwc and cgroup-v2 documents.
// Whatever is missing or garbled sets no limit.

#include "base/usable_cpus.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <bobbin/base/limits.hpp>

#include "base/system_call.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"

namespace bobbin::detail {
namespace {

enum class CgroupVersion : std::uint8_t { kOne, kTwo };

std::size_t cpus_in_affinity_mask() {
  std::array<std::uint64_t, 128> mask{};  // 8,192 CPUs, the most that a kernel is built for
  system_call(SYS_sched_getaffinity, 0, sizeof mask, mask.data());
  int cpus = 0;
  for (const std::uint64_t word : mask) cpus += std::popcount(word);
  return static_cast<std::size_t>(std::max(cpus, 1));
}

bool lists_cpu(std::string_view controllers) { return std::ranges::count(split(controllers, ","), "cpu") > 0; }

std::size_t quota_of_group(const std::string& folder, CgroupVersion version) {
  const std::string text = version == CgroupVersion::kTwo ? read_system_file(folder + "/cpu.max")
                                                          : read_system_file(folder + "/cpu.cfs_quota_us") + " " +
                                                                read_system_file(folder + "/cpu.cfs_period_us");
  const auto words = split(text, " \n");
  if (words.size() != 2) return kUnbounded;
  const auto quota = parse_positive(words[0]);
  const auto period = parse_positive(words[1]);
  return quota && period ? ((*quota - 1) / *period) + 1 : kUnbounded;
}

// A line of /proc/self/cgroup is "id:controllers:path", with no controllers for version 2.
std::optional<std::string_view> own_group(std::string_view memberships, CgroupVersion version) {
  for (const std::string_view line : split(memberships, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (version == CgroupVersion::kTwo ? controllers.empty() : lists_cpu(controllers)) return line.substr(second + 1);
  }
  return std::nullopt;
}

// mountinfo writes a blank, a tab, a newline or a backslash in a path as a backslash and three octal digits.
std::string unescape(std::string_view field) {
  std::string path;
  while (!field.empty()) {
    const std::string_view digits = field.substr(1, 3);
    unsigned char code = 0;
    const bool escaped = field[0] == '\\' && digits.size() == 3 &&
                         std::from_chars(digits.begin(), digits.end(), code, 8).ptr == digits.end();
    path += escaped ? static_cast<char>(code) : field[0];
    field.remove_prefix(escaped ? 4 : 1);
  }
  return path;
}

// A line of mountinfo is "id parent device ROOT MOUNT_POINT options [tags...] - TYPE source SUPER_OPTIONS".
std::size_t quota_under_mount(const std::string& root, std::string_view mount, std::string_view memberships) {
  const auto fields = split(mount, " ");
  if (fields.size() < 10) return kUnbounded;
  const std::string_view type = fields[fields.size() - 3];
  if (type != "cgroup2" && (type != "cgroup" || !lists_cpu(fields.back()))) return kUnbounded;
  const CgroupVersion version = type == "cgroup2" ? CgroupVersion::kTwo : CgroupVersion::kOne;
  const auto group = own_group(memberships, version);
  if (!group) return kUnbounded;

  // In a container, the mount may show only the part of the tree that starts at the container's own group.
  // A group outside the reader's cgroup namespace has ".." in its path, and no quota in sight applies to it.
  const std::string top = unescape(fields[3]);
  const auto path = split(*group, "/");
  const auto hidden = split(top, "/");
  const auto [visible, unmatched] = std::ranges::mismatch(path, hidden);
  if (unmatched != hidden.end() || std::find(visible, path.end(), "..") != path.end()) return kUnbounded;

  std::string folder = root + unescape(fields[4]);
  std::size_t quota = quota_of_group(folder, version);
  for (auto name = visible; name != path.end(); ++name) {
    folder.append("/").append(*name);
    quota = std::min(quota, quota_of_group(folder, version));
  }
  return quota;
}

}  // namespace

std::size_t cpu_quota_under(const std::string& root) {
  const std::string memberships = read_system_file(root + "/proc/self/cgroup");
  const std::string mounts = read_system_file(root + "/proc/self/mountinfo");
  std::size_t cpus = kUnbounded;
  for (const std::string_view mount : split(mounts, "\n")) {
    cpus = std::min(cpus, quota_under_mount(root, mount, memberships));
  }
  return cpus;
}

std::size_t usable_cpus_under(const std::string& root) {
  return std::min(cpus_in_affinity_mask(), cpu_quota_under(root));
}

}  // namespace bobbin::detail

std::size_t bobbin::usable_cpus() { return detail::usable_cpus_under(""); }
