#pragma once

#include <vector>

#include "ir/kernel.h"

namespace tilery::ir {

/// Loads or stores that differ only in the constant of their address, in ascending order.
struct AccessGroup {
  struct Member {
    std::int64_t offset;  ///< from the first
    ValueId value;
  };

  Access first;
  Type type = Type::boolean;
  std::vector<Member> members;

  std::vector<ValueId> values() const;
  /// Whether the `count` members from `start` on exist and are neighbours in memory.
  bool is_dense(std::size_t start, std::size_t count) const;
};

/// Groups the loads among `values`. A gap of more than a few values starts a new group.
std::vector<AccessGroup> load_groups(const Kernel& kernel, const std::vector<ValueId>& values);
/// Likewise all the loads, and all the stores but reports.
std::vector<AccessGroup> load_groups(const Kernel& kernel);
std::vector<AccessGroup> store_groups(const Kernel& kernel);

}  // namespace tilery::ir
