#pragma once

#include <string>
#include <vector>

#include "cpu/llvm_writer.h"
#include "ir/access_group.h"

// Moves whole vectors whose lanes lie an even distance apart, in as few instructions as the
// distance allows. Nothing before the first or after the last element that is asked for is touched.
namespace tilery::cpu {

struct Strided {
  /// Where lane 0 of a group's first member lies.
  std::string pointer;
  Integer step{};
  int lanes = 1;
  /// Whether the step is compiled in, even if it is not the group's length.
  bool is_step_fixed = false;
};

/// One value for each member; scalars if the step is 0.
std::vector<Symbol> load_strided(LlvmWriter& writer, const ir::AccessGroup& group,
                                 const Strided& place);

void store_strided(LlvmWriter& writer, const ir::AccessGroup& group, const Strided& place,
                   const std::vector<Symbol>& values, bool streaming);

/// Whether lanes that lie `step` apart load the group one element at a time.
bool is_gathered(const ir::AccessGroup& group, Integer step);

}  // namespace tilery::cpu
