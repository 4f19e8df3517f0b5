#include "ops/array/picks.h"

#include "core/fail.h"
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
  if (skipped < 0 || ellipses > 1) return std::nullopt;
  Layout view;
  view.offset = layout.offset;
  const Layout::Axis* axis = layout.axes().data();
  const auto keep = [&](int count) {
    while (count-- > 0) view.add(*axis++);
  };
  for (const Pick& pick : picks) {
    if (pick.kind == position) {
      const auto place = place_of(pick.start, axis->extent);
      if (!place) return std::nullopt;
      view.offset += *place * axis++->stride;
    } else if (pick.kind == slice) {
      const auto [start, step, length] = resolve({pick.start, pick.stop, pick.step}, axis->extent);
      if (length > 0) view.offset += start * axis->stride;
      view.add({length, axis++->stride * (length > 1 ? step : 1)});
    } else if (pick.kind == new_axis) {
      view.add({1, 0});
    } else {
      keep(pick.kind == ellipsis ? skipped : axes_taken(pick));
    }
  }
  if (ellipses == 0) keep(skipped);
  if (view.rank() > max_rank) return std::nullopt;
  return view;
}

Layout checked_view(std::string_view operation, const Layout& layout, Picks picks) {
  if (auto view = picked(layout, picks)) return *std::move(view);
  // It names the cause.
  select(operation, layout.shape(), to_indices(picks));
  fail<IndexError>("{}: the subscript does not fit shape {}", operation, to_string(layout.shape()));
}

}  // namespace tilery::ops

namespace tilery {

Indices to_indices(Picks picks) {
  std::vector<Index> list;
  for (const auto& [kind, start, stop, step, indices] : picks) {
    switch (kind) {
      case Pick::Kind::position: list.emplace_back(start); break;
      case Pick::Kind::slice: list.emplace_back(Slice{start, stop, step}); break;
      case Pick::Kind::new_axis: list.emplace_back(newaxis); break;
      case Pick::Kind::ellipsis: list.emplace_back(ellipsis); break;
      case Pick::Kind::lookup: list.emplace_back(indices->value()); break;
    }
  }
  return list;
}

}  // namespace tilery
