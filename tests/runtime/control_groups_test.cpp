#include "runtime/linux/control_groups.h"

#include <gtest/gtest.h>
#include <sys/sysinfo.h>

#include <fstream>
#include <string>

#include "runtime/linux/machine_memory.h"
#include "support/process.h"

namespace tilery::runtime {
namespace {

/// A folder that stands for "/".
class ControlGroups : public testing::Test {
 protected:
  static constexpr std::int64_t mega = 1'000'000;

  const std::filesystem::path& root() const { return folder_.path(); }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root() / file).parent_path());
    std::ofstream(root() / file) << text << "\n";
  }

  void use_version_2() const {
    write("proc/self/cgroup", "0::/jobs/a:b/step");
    write("proc/self/mountinfo",
          "24 30 0:22 / /sys rw shared:7 - sysfs sysfs rw\n"
          "35 24 0:30 / /groups rw,nosuid shared:9 master:2 - cgroup2 cgroup2 rw,nsdelegate");
  }

  /// Beside a tree of version 2 with no controllers, as systemd has it.
  void use_version_1() const {
    write("proc/self/cgroup", "5:cpuset:/other\n4:memory:/jobs/m\n3:cpu,cpuacct:/jobs/c\n0::/");
    write("proc/self/mountinfo",
          "37 36 0:33 / /groups/set rw - cgroup cgroup rw,cpuset\n"
          "38 36 0:34 / /groups/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
          "39 36 0:35 / /groups/memory rw - cgroup cgroup rw,memory\n"
          "40 36 0:36 / /groups/unified rw - cgroup2 cgroup2 rw");
  }

 private:
  test::TemporaryFolder folder_;
};

TEST_F(ControlGroups, NoneLeaveTheWholeMachine) {
  struct sysinfo machine{};
  sysinfo(&machine);
  EXPECT_EQ(cpu_quota(root()), std::nullopt);
  EXPECT_EQ(MachineMemory(root()).usable_bytes(),
            (machine.totalram + machine.totalswap) * machine.mem_unit);
}

TEST_F(ControlGroups, TheTightestQuotaOfVersion2IsRoundedUp) {
  use_version_2();
  write("groups/jobs/a:b/step/cpu.max", "max 100000");
  write("groups/jobs/sibling/cpu.max", "1000 100000");
  EXPECT_EQ(cpu_quota(root()), std::nullopt);
  write("groups/jobs/a:b/cpu.max", "800000 100000");
  EXPECT_EQ(cpu_quota(root()), 8);
  write("groups/jobs/cpu.max", "125000 50000");
  EXPECT_EQ(cpu_quota(root()), 3);
  write("groups/cpu.max", "1000 100000");
  EXPECT_EQ(cpu_quota(root()), 1);
}

TEST_F(ControlGroups, TheQuotaOfVersion1ComesFromItsOwnTree) {
  use_version_1();
  const auto set_quota = [&](const std::string& group, const char* quota) {
    write("groups/" + group + "/cpu.cfs_quota_us", quota);
    write("groups/" + group + "/cpu.cfs_period_us", "100000");
  };
  set_quota("set", "100000");
  set_quota("cpu/jobs/c", "-1");
  EXPECT_EQ(cpu_quota(root()), std::nullopt);
  set_quota("cpu/jobs", "400000");
  EXPECT_EQ(cpu_quota(root()), 4);
}

TEST_F(ControlGroups, AContainerMountsOnlyItsOwnGroup) {
  write("proc/self/mountinfo", R"(35 24 0:30 /pod\134x2d1 /my\040groups ro - cgroup2 none rw)");
  write("my groups/cpu.max", "600000 100000");
  write("my groups/inner/cpu.max", "200000 100000");
  for (const auto& [group, quota] : {std::pair{R"(0::/pod\x2d1)", std::optional{6}},
                                     {R"(0::/pod\x2d1/inner)", 2},
                                     {"0::/elsewhere", std::nullopt}}) {
    write("proc/self/cgroup", group);
    EXPECT_EQ(cpu_quota(root()), quota) << group;
  }
}

TEST_F(ControlGroups, MemoryOfVersion2IsWhatEachGroupAboveLeaves) {
  use_version_2();
  write("groups/jobs/a:b/step/memory.max", "max");
  write("groups/jobs/a:b/step/memory.swap.max", "0");
  write("groups/jobs/a:b/memory.max", "200000000");
  write("groups/jobs/a:b/memory.stat", "anon 10000000\nfile 150000000\nshmem 5000000");
  write("groups/jobs/memory.max", "300000000");
  const MachineMemory memory(root());
  EXPECT_EQ(memory.usable_bytes(), 200 * mega);
  EXPECT_EQ(memory.free_bytes(), 185 * mega);
  write("groups/jobs/memory.stat", "anon 260000000\nanon_thp 200000000");
  EXPECT_EQ(memory.free_bytes(), 40 * mega);
}

TEST_F(ControlGroups, MemoryOfVersion1CountsTheGroupsBelow) {
  use_version_1();
  write("groups/memory/jobs/m/memory.limit_in_bytes", "9223372036854771712");
  write("groups/memory/jobs/memory.limit_in_bytes", "200000000");
  write("groups/memory/jobs/memory.memsw.limit_in_bytes", "200000000");
  write("groups/memory/jobs/memory.stat",
        "rss 1\nshmem 2\ntotal_rss 30000000\ntotal_shmem 1000000");
  const MachineMemory memory(root());
  EXPECT_EQ(memory.usable_bytes(), 200 * mega);
  EXPECT_EQ(memory.free_bytes(), 169 * mega);
}

TEST_F(ControlGroups, ProgramsOutsideThemTakeMemoryToo) {
  use_version_2();
  write("groups/memory.swap.max", "0");
  const MachineMemory memory(root());
  write("proc/meminfo", "Cached:  999 kB\nAnonPages:  7000 kB\nHugePages_Free: 0\nShmem:  50 kB");
  EXPECT_EQ(memory.usable_bytes() - memory.free_bytes(), 7050 * 1024);
}

}  // namespace
}  // namespace tilery::runtime
