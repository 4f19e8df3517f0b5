#include "ops/array/picks.h"

#include "ops/indexing/selection.h"

namespace tilery::ops {
namespace {

using enum Pick::Kind;

int axes_taken(const Pick& pick) {
  if (pick.kind == lookup && pick.indices->dtype() == bool_) return pick.indices->layout().rank();
  return pick.kind == new_axis || pick.kind == ellipsis ? 0 : 1;
}

}  // namespace

std::optional<Layout> picked(const Layout& layout, Picks picks) {
  int skipped = layout.rank();
  int ellipses = 0;
  for (const Pick& pick : picks) {
    skipped -= axes_taken(pick);
    ellipses += pick.kind == ellipsis;
  }
  std::optional<Layout> view;
  if (skipped < 0 || ellipses > 1) return view;
  view.emplace().offset = layout.offset;
  const Layout::Axis* axis = layout.axes().data();
  const auto keep = [&](int count) {
    while (count-- > 0) view->add(*axis++);
  };
  for (const Pick& pick : picks) {
    if (pick.kind == position) {
      const auto place = place_of(pick.start, axis->extent);
      if (!place) return std::nullopt;
      view->offset += *place * axis++->stride;
    } else if (pick.kind == slice) {
      const auto [start, step, length] = resolve({pick.start, pick.stop, pick.step}, axis->extent);
      if (length > 0) view->offset += start * axis->stride;
      view->add({length, axis++->stride * (length > 1 ? step : 1)});
    } else if (pick.kind == new_axis) {
      view->add({1, 0});
    } else {
      keep(pick.kind == ellipsis ? skipped : axes_taken(pick));
    }
  }
  if (ellipses == 0) keep(skipped);
  if (view->rank() > max_rank) view.reset();
  return view;
}

}  // namespace tilery::ops
