#include "ops/memory/overlap.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/checked.h"
#include "core/shape.h"

namespace tilery::ops {
namespace {

/// How many steps there may be of each length, the longest first.
using Steps = std::map<std::int64_t, std::int64_t, std::greater<>>;

/// Whether some of the steps from `first` on add up to a distance in [low, high].
bool can_reach(Steps::const_iterator first, Steps::const_iterator last, std::int64_t low,
               std::int64_t high, std::int64_t& budget) {
  if (high < 0) return false;
  if (low <= 0) return true;
  if (first == last) return false;
  const auto [length, count] = *first++;
  std::int64_t rest = 0;
  std::int64_t divisor = length;
  for (auto step = first; step != last; ++step) {
    rest = saturating_add(rest, step->first * step->second);
    divisor = std::gcd(divisor, step->first);
  }
  if (high - high % divisor < low) return false;
  const std::int64_t most = std::min(count, high / length);
  for (auto taken = low > rest ? ceil_div(low - rest, length) : 0; taken <= most; ++taken) {
    const std::int64_t done = taken * length;
    if (--budget < 0 || can_reach(first, last, low - done, high - done, budget)) return true;
  }
  return false;
}

/// Adds the steps of a layout, and gives its lowest and its highest byte.
std::pair<std::intptr_t, std::intptr_t> add_steps(Steps& steps, const graph::Type& type,
                                                  const graph::Stored& place) {
  const auto [before, bytes] = byte_span(type.shape, place.strides, type.dtype);
  for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
    if (type.shape[axis] == 1 || place.strides[axis] == 0) continue;
    steps[std::abs(place.strides[axis]) * itemsize(type.dtype)] += type.shape[axis] - 1;
  }
  const auto lowest = reinterpret_cast<std::intptr_t>(place.first()) - before;
  return {lowest, saturating_add(lowest, bytes - 1)};
}

}  // namespace

bool may_share_bytes(const graph::Type& a, const graph::Stored& a_place, const graph::Type& b,
                     const graph::Stored& b_place) {
  // Walk up from the lowest byte of one and down from the highest of the other, until they meet.
  Steps steps;
  const std::intptr_t bottom = add_steps(steps, a, a_place).first;
  const std::int64_t distance = add_steps(steps, b, b_place).second - bottom;
  const int within_elements = itemsize(a.dtype) + itemsize(b.dtype) - 2;
  std::int64_t budget = 1 << 22;
  return can_reach(steps.begin(), steps.end(), distance - within_elements, distance, budget);
}

}  // namespace tilery::ops
