#include "runtime/linux/machine_memory.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "core/interned.h"
#include "runtime/linux/control_groups.h"

namespace tilery::runtime {
namespace {

constexpr std::int64_t unlimited = INT64_MAX;

std::int64_t bytes_of(unsigned long sysinfo::* figure) {
  struct sysinfo figures{};
  sysinfo(&figures);
  return static_cast<std::int64_t>(figures.*figure * figures.mem_unit);
}

/// Each line of the file is a name and a number.
std::int64_t sum_of(const std::filesystem::path& file,
                    std::initializer_list<std::string_view> names) {
  std::ifstream lines(file);
  std::int64_t sum = 0;
  std::string name;
  for (std::int64_t number = 0; lines >> name >> number; lines.ignore(unlimited, '\n')) {
    if (std::ranges::count(names, name) > 0) sum += number;
  }
  return sum;
}

/// Version 1 has a line "shmem" too, which leaves out the groups below.
std::int64_t bytes_held_by(const std::filesystem::path& group) {
  return std::max(sum_of(group / "memory.stat", {"anon", "shmem"}),
                  sum_of(group / "memory.stat", {"total_rss", "total_shmem"}));
}

}  // namespace

void MachineMemory::Limits::tighten(const Limits& other) {
  *this = {std::min(memory, other.memory), std::min(swap, other.swap), std::min(both, other.both)};
}

std::int64_t MachineMemory::Limits::total() const { return std::min(memory + swap, both); }

MachineMemory::MachineMemory(std::filesystem::path root) : root_(std::move(root)) {
  const Limits machine{bytes_of(&sysinfo::totalram), bytes_of(&sysinfo::totalswap), unlimited};
  Limits all = machine;
  for (const std::filesystem::path& folder : control_groups("memory", root_)) {
    const auto limit = [&](const char* file) {
      return read_limit(folder / file).value_or(unlimited);
    };
    const Limits own{std::min(limit("memory.max"), limit("memory.limit_in_bytes")),
                     limit("memory.swap.max"), limit("memory.memsw.limit_in_bytes")};
    if (own.memory < machine.memory || own.swap < machine.swap || own.both < machine.total()) {
      groups_.push_back({folder, own});
      all.tighten(own);
    }
  }
  usable_bytes_ = all.total();
}

const MachineMemory& MachineMemory::get() {
  static constinit Interned<MachineMemory> interned;
  return interned.get([] { return MachineMemory("/"); });
}

std::int64_t MachineMemory::free_bytes() const {
  const std::int64_t held = 1024 * sum_of(root_ / "proc/meminfo", {"AnonPages:", "Shmem:"});
  Limits left{bytes_of(&sysinfo::totalram) - held, bytes_of(&sysinfo::freeswap), unlimited};
  for (const auto& [folder, limits] : groups_) {
    const std::int64_t in_group = bytes_held_by(folder);
    left.tighten({limits.memory - in_group, limits.swap, limits.both - in_group});
  }
  return std::max<std::int64_t>(left.total(), 0);
}

std::int64_t MachineMemory::available_bytes() const {
  const std::int64_t kib = sum_of(root_ / "proc/meminfo", {"MemAvailable:"});
  return kib > 0 ? 1024 * kib : unlimited;
}

}  // namespace tilery::runtime
