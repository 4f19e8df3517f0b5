#include "ops/array/regions.h"

#include <algorithm>

#include "ops/build.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using index::Expr;

Shape index_at(std::int64_t position, const Shape& shape) {
  Shape index(shape.size());
  for (auto axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

}  // namespace

std::optional<index::Map> region_of(const Layout& view, const Shape& base) {
  const Shape first = index_at(view.offset, base);
  index::Map map(first.begin(), first.end());
  Shape low = first;
  Shape high = first;
  for (index::Var var = 0; var < view.rank(); ++var) {
    const auto [extent, stride] = view.axes()[var];
    if (extent == 1) continue;
    // The first step gives all others, unless one leaves an axis and so carries into the next.
    const Shape second = index_at(view.offset + stride, base);
    for (std::size_t axis = 0; axis < base.size(); ++axis) {
      const std::int64_t step = second[axis] - first[axis];
      if (step == 0) continue;
      if (extent - 1 > (step > 0 ? base[axis] - 1 - high[axis] : low[axis]) / std::abs(step)) {
        return std::nullopt;
      }
      (step > 0 ? high : low)[axis] += step * (extent - 1);
      map[axis] += Expr::variable(var) * step;
    }
  }
  return map;
}

Tensor view_of(const Tensor& base, const Layout& view) {
  if (view.size() == base.size() && view.is_row_major()) return reshape(base, view.shape());
  if (auto map = region_of(view, base.shape())) {
    return make_view(base, view.shape(), *std::move(map));
  }
  // Split into the view's own axes if it can be, since the divisions are then fewest.
  const Shape own = view.permuted(view.order()).shape();
  const Shape shape = covers(view, base.size()) ? own : Shape{base.size()};
  return make_view(reshape(base, shape), view.shape(), *region_of(view, shape));
}

bool covers(const Layout& view, std::int64_t size) {
  return view.size() == size && (view.is_row_major() || view.permuted(view.order()).is_row_major());
}

Tensor in_order(const Tensor& x, std::span<const int> order) {
  return std::ranges::is_sorted(order) ? x
                                       : permute_dims(x, std::vector(order.begin(), order.end()));
}

}  // namespace tilery::ops
