#include "base/usable_cpus.hpp"

#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/base/limits.hpp>

namespace bobbin::detail {
namespace {

std::size_t cpus_allowed() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  return static_cast<std::size_t>(CPU_COUNT(&mask));
}

// A mock of /proc and the cgroup mounts, in a temporary folder.
class UsableCpusTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  void mount_version_two(const std::string& group, const std::string& top = "/", const std::string& at = "/cg") {
    write("/proc/self/cgroup", "0::" + group + "\n");
    write("/proc/self/mountinfo",
          "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 " + top + " " + at + " rw shared:4 - cgroup2 cgroup2 rw\n");
  }

  void mount_version_one() {
    write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/parent/leaf\n0::/unified\n");
    write("/proc/self/mountinfo",
          "30 22 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n"
          "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
          "32 22 0:28 / /cg/cpu rw shared:9 master:2 - cgroup cgroup rw,cpu,cpuacct\n");
  }

  void limit_version_one(const std::string& folder, const std::string& quota) {
    write(folder + "/cpu.cfs_quota_us", quota + "\n");
    write(folder + "/cpu.cfs_period_us", "100000\n");
  }

  [[nodiscard]] std::size_t quota() const { return cpu_quota_under(root_); }
  [[nodiscard]] std::size_t usable() const { return usable_cpus_under(root_); }

 private:
  std::string root_ = testing::TempDir() + "bobbin-cgroups-XXXXXX";
};

TEST_F(UsableCpusTest, TheSmallestQuotaOnTheWayUpCounts) {
  mount_version_two("/parent/leaf");
  write("/cg/parent/cpu.max", "200000 100000\n");
  write("/cg/parent/leaf/cpu.max", "max 100000\n");
  write("/cg/parent/sibling/cpu.max", "100000 100000\n");
  EXPECT_EQ(quota(), 2);
  write("/cg/parent/leaf/cpu.max", "800000 100000\n");
  EXPECT_EQ(quota(), 2);
  write("/cg/parent/leaf/cpu.max", "50000 50000\n");
  EXPECT_EQ(quota(), 1);
}

TEST_F(UsableCpusTest, AFractionOfACpuRoundsUp) {
  mount_version_two("/");
  write("/cg/cpu.max", "300001 100000\n");
  EXPECT_EQ(quota(), 4);
  write("/cg/cpu.max", "1000 100000\n");
  EXPECT_EQ(usable(), 1);
}

TEST_F(UsableCpusTest, VersionOneFollowsTheCpuControllerAlone) {
  mount_version_one();
  limit_version_one("/cg/cpu/parent", "300000");
  limit_version_one("/cg/cpu/parent/leaf", "-1");
  limit_version_one("/cg/cpu/other", "100000");
  limit_version_one("/cg/cpuset/parent", "100000");
  EXPECT_EQ(quota(), 3);
  limit_version_one("/cg/cpu/parent", "lots");
  EXPECT_EQ(quota(), kUnbounded);
}

TEST_F(UsableCpusTest, AContainerSeesOnlyItsOwnPartOfTheTree) {
  mount_version_two(R"(/pods/a\x2db/app)", R"(/pods/a\134x2db)", R"(/my\040cg)");
  write("/my cg/cpu.max", "500000 100000\n");
  EXPECT_EQ(quota(), 5);
  write("/my cg/app/cpu.max", "300000 100000\n");
  EXPECT_EQ(quota(), 3);
}

TEST_F(UsableCpusTest, AnotherGroupsQuotaDoesNotCount) {
  write("/cg/cpu.max", "100000 100000\n");
  mount_version_two("/pods/ab", "/pods/a");
  EXPECT_EQ(quota(), kUnbounded);
  mount_version_two("/../outside");
  EXPECT_EQ(quota(), kUnbounded);
}

TEST_F(UsableCpusTest, AGarbledQuotaSetsNoLimit) {
  mount_version_two("/");
  for (const char* text : {"", "100000", "100000 0", "0 100000", "-5 100000", "1e5 100000", "1 2 3", "\xff\xfe \x01",
                           "99999999999999999999999 100000"}) {
    write("/cg/cpu.max", text);
    EXPECT_EQ(quota(), kUnbounded) << text;
  }
  EXPECT_EQ(usable(), cpus_allowed());
}

TEST_F(UsableCpusTest, MissingOrGarbledListsLeaveTheAffinityMask) {
  EXPECT_EQ(usable(), cpus_allowed());
  write("/cg/cpu.max", "100000 100000\n");
  for (const char* list : {"/proc/self/cgroup", "/proc/self/mountinfo"}) {
    for (const char* text : {"", ":", "0:\n\n", "- cgroup2 cgroup2 rw", R"(1 2 3 \ \77 rw - cgroup2 cgroup2 rw)"}) {
      mount_version_two("/");
      write(list, text);
      EXPECT_EQ(quota(), kUnbounded) << list << " holds " << text;
    }
  }
}

TEST_F(UsableCpusTest, TheAffinityMaskCapsALargerQuota) {
  mount_version_two("/");
  write("/cg/cpu.max", "6400000 100000\n");
  std::jthread([this] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable(), 1);
    EXPECT_EQ(usable_cpus(), 1);
  }).join();
}

}  // namespace
}  // namespace bobbin::detail
