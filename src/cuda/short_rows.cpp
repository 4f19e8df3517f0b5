#include "cuda/short_rows.h"

#include <algorithm>
#include <numeric>

#include "cuda/geometry.h"

namespace tilery::cuda {
namespace {

/// Both in one group, if the second follows the first in an array.
std::optional<ir::AccessGroup> merged(ir::AccessGroup first, const ir::AccessGroup& second,
                                      Integer max_distance) {
  const ir::Expr distance = second.first.address - first.first.address;
  if (first.first.buffer != second.first.buffer || first.first.guards != second.first.guards ||
      !distance.is_constant() || distance.constant() <= 0 || distance.constant() >= max_distance) {
    return std::nullopt;
  }
  for (const auto& [offset, value] : second.members) {
    first.members.push_back({offset + distance.constant(), value});
  }
  return first;
}

/// The distance from a thread's row to the next, or 0 if it is not always the same.
Integer row_length(const ir::Kernel& kernel, const ir::Access& access) {
  const auto& terms = access.address.terms();
  return kernel.loops.size() == 1 && terms.size() == 1 && access.address.is_affine()
             ? terms[0].coefficient
             : Integer(0);
}

}  // namespace

std::optional<ShortRow> short_row_of(const ir::Kernel& kernel, const ir::AccessGroup& group,
                                     bool is_stored) {
  // An item is in registers in any case, and has no neighbours to widen its accesses with.
  const std::int64_t min_accesses = kernel.has_items ? 3 : 4;
  const std::int64_t max_bytes = kernel.has_items ? 1024 : 128;
  const std::int64_t max_values_per_member = kernel.has_items && !is_stored ? 3 : 1;
  const int size = size_of(group.type);
  const std::int64_t span = group.members.back().offset + 1;
  const Integer distance = row_length(kernel, group.first);
  if (size < (kernel.has_items ? 2 : 4) || !group.first.guards.empty() ||
      access_count(group) < min_accesses || distance < span || distance > max_bytes / size ||
      distance > max_values_per_member * std::ssize(group.members)) {
    return std::nullopt;
  }
  const auto length = static_cast<int>(distance);
  const auto width = static_cast<int>(gcd(access_bytes / size, group.first.address.constant()));
  const int unit = std::gcd(width, length);
  return ShortRow{length, static_cast<int>(span), width, unit, (length / unit | 1) * unit};
}

std::vector<ir::AccessGroup> load_rows(const ir::Kernel& kernel,
                                       const std::vector<ir::ValueId>& values) {
  const auto groups = ir::load_groups(kernel, values);
  std::vector<ir::AccessGroup> rows;
  for (auto next = groups.begin(); next != groups.end();) {
    ir::AccessGroup row = *next;
    auto end = next + 1;
    for (; end != groups.end(); ++end) {
      auto longer = merged(row, *end, row_length(kernel, row.first));
      if (!longer) break;
      row = std::move(*longer);
    }
    if (short_row_of(kernel, row, false)) {
      rows.push_back(std::move(row));
    } else {
      rows.insert(rows.end(), next, end);
    }
    next = end;
  }
  return rows;
}

int short_row_bytes(const ir::Kernel& kernel) {
  int bytes = 0;
  if (kernel.loops.size() != 1 || !kernel.reductions.empty()) return bytes;
  const auto make_room = [&](const std::vector<ir::AccessGroup>& groups, bool is_stored) {
    for (const ir::AccessGroup& group : groups) {
      const auto row = short_row_of(kernel, group, is_stored);
      if (row) bytes = std::max(bytes, row->pitch * size_of(group.type));
    }
  };
  std::vector<ir::ValueId> all(kernel.values.size());
  std::iota(all.begin(), all.end(), 0);
  make_room(load_rows(kernel, all), false);
  make_room(ir::store_groups(kernel), true);
  return bytes;
}

}  // namespace tilery::cuda
