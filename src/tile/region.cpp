#include "tile/region.h"

#include <algorithm>

#include "core/checked.h"

namespace tilery::tiles {

std::int64_t Region::volume() const {
  std::int64_t values = 1;
  for (const Dimension& dimension : dimensions) values = saturating_mul(values, dimension.count);
  return values;
}

std::int64_t Region::bytes() const { return saturating_mul(volume(), value_bytes); }

std::int64_t Region::run_length(std::int64_t packed) const {
  if (listing) return 1;
  std::int64_t length = 1;
  for (const auto& [stride, count, wraps_at, period] : dimensions) {
    if (stride != length) break;
    const auto inside = packed % (length * count);
    if (period != 0)
      return (inside / length < wraps_at ? std::min(wraps_at, count) : count) * length - inside;
    length *= count;
  }
  return length - packed % length;
}

std::int64_t Region::run_count() const {
  std::int64_t length = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.stride == length) length *= dimension.count;
  }
  return volume() / length;
}

bool Region::has_distant_runs() const {
  constexpr std::int64_t min_pitch_bytes = 8 << 10;
  std::int64_t length = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.stride != length && dimension.count > 1)
      return dimension.stride >= min_pitch_bytes / value_bytes;
    length *= dimension.count;
  }
  return false;
}

std::int64_t Region::address_of(std::int64_t packed) const {
  if (listing) {
    std::vector<std::int64_t> point(listing->extents.size());
    for (auto i = point.size(); i-- > 0; packed /= listing->extents[i])
      point[i] = packed % listing->extents[i];
    return index::evaluate(listing->address, point);
  }
  std::int64_t address = first;
  for (const auto& [stride, count, wraps_at, period] : dimensions) {
    const auto step = packed % count;
    address += (step < wraps_at ? step : step - period) * stride;
    packed /= count;
  }
  return address;
}

}  // namespace tilery::tiles
