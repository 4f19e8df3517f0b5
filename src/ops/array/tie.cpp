#include "ops/array/tie.h"

#include <algorithm>

#include "graph/node.h"
#include "ops/checks.h"
#include "ops/transforms/pauses.h"
#include "tilery/views.h"

namespace tilery::ops {

bool Tie::suits(Picks picks) {
  return exec::Capturing::current() != nullptr && std::ranges::all_of(picks, [](const Pick& pick) {
           return pick.kind != Pick::Kind::lookup ||
                  (pick.indices->is_scalar() && pick.indices->dtype() != bool_ &&
                   is_traced(pick.indices->glance()));
         });
}

Tie::Tie(Array source, Picks picks, Shape shape)
    : source_(std::move(source)), picks_(picks.begin(), picks.end()), shape_(std::move(shape)) {
  for (Pick& pick : picks_) {
    if (pick.kind == Pick::Kind::lookup) pick.indices = &integers_.emplace_front(*pick.indices);
  }
}

Tensor Tie::read(const Tensor& old) const {
  // A view keeps its derivative through a pause.
  Tensor part = source_.value([&](const Tensor&) { return source_.glance()[to_indices(picks_)]; });
  if (!is_detached_) return part;
  return is_differentiated(old) ? overwritten(old, part) : stop_gradient(part);
}

void Tie::write(const Tensor& values) {
  const Array array(reshape(values, shape_));
  const Pause pause(is_detached_ || Pause::is_on());
  source_.assign(picks_, {&array}, true);
}

bool Tie::is_to(const Array& source, Picks picks) const {
  const auto are_equal = [](const Pick& a, const Pick& b) {
    if (a.kind != b.kind) return false;
    if (a.kind != Pick::Kind::lookup) {
      return a.start == b.start && a.stop == b.stop && a.step == b.step;
    }
    return graph::Handle::node(a.indices->glance()) == graph::Handle::node(b.indices->glance());
  };
  return source.identity() == source_.identity() && source.dtype() == source_.dtype() &&
         source.layout() == source_.layout() && std::ranges::equal(picks, picks_, are_equal);
}

}  // namespace tilery::ops
