#include "runtime/machine_memory.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

namespace tilery::runtime {

namespace {

std::int64_t read_usable_memory() {
  struct sysinfo machine{};
  sysinfo(&machine);
  auto memory = static_cast<std::int64_t>(machine.totalram * machine.mem_unit);
  // Versions 2 and 1 of control groups. A container sees its own group at the root.
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::int64_t limit = 0; std::ifstream(path) >> limit) memory = std::min(memory, limit);
  }
  return memory + static_cast<std::int64_t>(machine.totalswap * machine.mem_unit);
}

}  // namespace

std::int64_t usable_memory_bytes() {
  static const std::int64_t bytes = read_usable_memory();
  return bytes;
}

}  // namespace tilery::runtime
