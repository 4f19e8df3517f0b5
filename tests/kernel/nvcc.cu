// Only compiled: nvcc takes the headers, in its pass for the host as well.
#include "checks.h"
#include "tilery/kernel/divide.h"
#include "tilery/kernel/partition.h"

namespace tilery::kernel::checks {

TILERY_KERNEL void scan_records(OverAligned* x, int n) {
  joint_inclusive_scan(WorkGroup{}, x, x + n, x, Multiplies{});
}

TILERY_KERNEL __launch_bounds__(256) void check_integers(Sweep sweep) {
  Checker<unsigned, SubGroup<>> checker(sweep);
  checker.over_group();
  checker.shuffles();
}

TILERY_KERNEL void use_local_memory(float* x) {
  auto& row = group_local<float[32], struct Row>();
  row[WorkGroup{}.rank()] = exclusive_scan_over_group(SubGroup{}, x[0], Minimum{});
  group_barrier(WorkGroup{});
  x[1] = joint_reduce(WorkGroup{}, row, row + 32, Maximum{});
}

}  // namespace tilery::kernel::checks
