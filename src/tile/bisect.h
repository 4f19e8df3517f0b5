#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>

namespace tilery::tiles {

/// A place between the two at which `holds` is true, and one step nearer to `fails_at` false.
/// Neither end is tried.
template <class Predicate>
std::int64_t bisect(std::int64_t holds_at, std::int64_t fails_at, const Predicate& holds) {
  while (std::abs(fails_at - holds_at) > 1) {
    const auto middle = std::midpoint(holds_at, fails_at);
    (holds(middle) ? holds_at : fails_at) = middle;
  }
  return holds_at;
}

}  // namespace tilery::tiles
