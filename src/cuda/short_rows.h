#pragma once

#include <optional>
#include <vector>

#include "ir/access_group.h"

// For a kernel with a thread for each step of one loop: the accesses that are a row for each
// thread, and go through `ShortRows`.
namespace tilery::cuda {

struct ShortRow {
  /// In values, as in cuda/short_rows.cuh.
  int length = 0;
  int span = 0;
  int width = 1;
  int unit = 1;
  int pitch = 0;
};

std::optional<ShortRow> short_row_of(const ir::Kernel& kernel, const ir::AccessGroup& group,
                                     bool is_stored);

/// As `ir::load_groups`, but the loads from one short row are one group, whatever their gaps.
std::vector<ir::AccessGroup> load_rows(const ir::Kernel& kernel,
                                       const std::vector<ir::ValueId>& values);

/// The shared memory that a thread needs for them. 0 for a kernel of another form.
int short_row_bytes(const ir::Kernel& kernel);

}  // namespace tilery::cuda
