#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace tilery::runtime {

/// The machine's memory and swap, or the share of them that this process's control groups have.
class MachineMemory {
 public:
  /// `root` stands for "/".
  explicit MachineMemory(std::filesystem::path root);

  static const MachineMemory& get();

  std::int64_t usable_bytes() const { return usable_bytes_; }
  /// What all programs leave of that now. It counts only what the system cannot drop, so more than
  /// this is sure to get a process killed.
  std::int64_t free_bytes() const;
  /// What the whole machine could give without swapping, by the system's estimate.
  std::int64_t available_bytes() const;

 private:
  struct Limits {
    std::int64_t memory;
    std::int64_t swap;
    std::int64_t both;

    void tighten(const Limits& other);
    std::int64_t total() const;
  };

  struct Group {
    std::filesystem::path folder;
    Limits limits;
  };

  std::filesystem::path root_;
  /// Those that limit anything.
  std::vector<Group> groups_;
  std::int64_t usable_bytes_;
};

inline std::int64_t usable_memory_bytes() { return MachineMemory::get().usable_bytes(); }

}  // namespace tilery::runtime
