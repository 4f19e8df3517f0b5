// Any view is turned round by its map alone: a broadcast into a sum, a slice into padding, and
// windows into a sum over their taps.
#include "ops/views/transposition.h"

#include <algorithm>
#include <numeric>

#include "core/checked.h"
#include "core/shape.h"
#include "index/range.h"
#include "index/simplify.h"
#include "ops/build.h"
#include "ops/contraction/labelled.h"
#include "ops/indexing/places.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using index::Atom;
using index::Expr;

/// A slice that is smaller than its base by more is added in place, since a loop may read them all.
constexpr std::int64_t max_padding_ratio = 64;
/// A division that passes no more multiples is cut at each.
constexpr std::int64_t max_cut_periods = 3;

/// `length` elements from `start` along `axis`, with zeros beyond the ends of `x`.
Tensor window_of(Tensor x, int axis, std::int64_t start, std::int64_t length) {
  const std::int64_t begin = std::clamp<std::int64_t>(start, 0, x.shape()[axis]);
  const std::int64_t end = std::clamp<std::int64_t>(start + length, begin, x.shape()[axis]);
  if (end - begin < x.shape()[axis]) x = std::as_const(x)[index_along(axis, Slice{begin, end})];
  std::vector<PadWidth> widths(x.ndim());
  const std::int64_t before = std::clamp<std::int64_t>(begin - start, 0, length);
  widths[axis] = {before, length - before - (end - begin)};
  return end - begin < length ? pad(x, widths) : x;
}

/// `x` with `extents` in place of `count` axes from `axis` on.
Tensor regrouped(const Tensor& x, int axis, int count, const Shape& extents) {
  return reshape(x, joined(first(axis, x.shape()), extents, after(axis + count, x.shape())));
}

/// `x` with the axes in `some` side by side from `axis` on.
Tensor brought_to(const Tensor& x, const std::vector<int>& some, int axis) {
  const std::vector<int> places = count_labels(static_cast<int>(some.size()), axis);
  return some == places ? x : moveaxis(x, some, places);
}

/// Sums x[v, u] at `v * stride + u`, for those two at `axis`.
Tensor laid_out(const Tensor& x, int axis, std::int64_t stride) {
  const std::int64_t count = x.shape()[axis];
  const std::int64_t length = x.shape()[axis + 1];
  const std::int64_t span = (count - 1) * stride + length;
  if (stride >= length) {
    const Tensor apart = window_of(x, axis + 1, 0, stride);
    return window_of(regrouped(apart, axis, 2, {count * stride}), axis, 0, span);
  }
  if (count > length) {
    // The shorter axis is the one to sum over.
    const Tensor spaced = laid_out(expand_dims(x, axis + 1), axis, stride);
    return laid_out(moveaxis(spaced, axis, axis + 1), axis, 1);
  }
  const std::int64_t reach = span - length;
  Shape shape = x.shape();
  shape[axis + 1] = span;
  index::Map map = index::identity_map(x.ndim());
  map[axis + 1] += reach - Expr::variable(axis) * stride;
  return sum(make_view(window_of(x, axis + 1, -reach, span + reach), shape, map), {axis});
}

/// Some neighbouring axes of a tensor, whose elements are to be summed along one axis of `extent`.
/// The place of each is an expression in those axes.
struct Placement {
  Tensor x;
  int axis;
  int count;
  Expr place;
  std::int64_t extent;

  Tensor summed() const {
    Placement simple = *this;
    simple.place = simplify(place, x.shape());
    return simple.place.is_affine() ? simple.by_strides() : simple.by_pieces();
  }

 private:
  Tensor by_strides() const {
    Tensor values = x;
    std::int64_t offset = place.constant();
    Shape strides(x.ndim());
    for (const auto& [coefficient, atom] : place.terms()) {
      const std::int64_t step = coefficient;
      strides[atom->var] = std::abs(step);
      if (step > 0) continue;
      values = flip(values, atom->var);
      offset += step * (x.shape()[atom->var] - 1);
    }
    std::vector<int> order = count_labels(count, axis);
    const auto coarseness = [&](int own) { return std::pair(strides[own], -x.shape()[own]); };
    std::ranges::sort(order, std::greater(), coarseness);
    values = brought_to(values, order, axis);
    int used = 0;
    while (used < count && strides[order[used]] > 0) ++used;
    if (used < count) values = sum(values, {count_labels(count - used, axis + used)});
    if (used > 0 && strides[order[used - 1]] == 1) {
      --used;
    } else {
      values = expand_dims(values, axis + used);
    }
    while (used-- > 0) values = laid_out(values, axis + used, strides[order[used]]);
    return window_of(values, axis, -offset, extent);
  }

  /// Cuts or splits an axis, so that a division or a clamp goes.
  Tensor by_pieces() const {
    const Atom* atom = innermost(place);
    const std::vector<index::Term>& terms = atom->operand.terms();
    if (terms.size() != 1 || std::abs(std::int64_t{terms[0].coefficient}) != 1) return by_scatter();
    const int own = terms[0].atom->var;
    const std::int64_t length = x.shape()[own];
    if (terms[0].coefficient < 0) {
      return with(flip(x, own), own, length - 1 - Expr::variable(own)).summed();
    }
    const std::int64_t start = atom->operand.constant();
    const std::int64_t bound = atom->bound;
    if (atom->kind == Atom::Kind::clamp) return cut(own, start < 0 ? -start : bound + 1 - start);
    const std::int64_t skipped = floor_mod(start, bound);
    if (count == 1 && length == extent && place == mod(atom->operand, extent)) {
      return roll(x, start, own);
    }
    const std::int64_t periods = ceil_div(skipped + length, bound);
    if (periods <= max_cut_periods && (skipped > 0 || length % bound > 0)) {
      return cut(own, bound - skipped);
    }
    index::Map split = index::identity_map(x.ndim() + 1);
    split[own + 1] += split[own] * bound - skipped;
    split.erase(split.begin() + own);
    return Placement{
        regrouped(window_of(x, own, -skipped, periods * bound), own, 1, {periods, bound}), axis,
        count + 1, substitute(place, split), extent}
        .summed();
  }

  /// An atom that is no variable, and whose operand is affine.
  static const Atom* innermost(const Expr& expr) {
    for (const index::Term& term : expr.terms()) {
      const Atom& atom = *term.atom;
      if (atom.kind == Atom::Kind::variable) continue;
      return atom.operand.is_affine() ? &atom : innermost(atom.operand);
    }
    return nullptr;
  }

  /// For `values`, along whose axis `own` the old index is `old`.
  Placement with(const Tensor& values, int own, const Expr& old) const {
    index::Map map = index::identity_map(x.ndim());
    map[own] = old;
    return {values, axis, count, substitute(place, map), extent};
  }

  Tensor cut(int own, std::int64_t point) const {
    if (point <= 0 || point >= x.shape()[own]) return by_scatter();
    const Expr variable = Expr::variable(own);
    return with(x[index_along(own, Slice{0, point})], own, variable).summed() +
           with(x[index_along(own, Slice{point})], own, variable + point).summed();
  }

  Tensor by_scatter() const {
    const Shape picked = first(count, after(axis, x.shape()));
    const index::Map own = joined(index::Map(axis), index::identity_map(count));
    // Padding may have been given places that do not exist.
    const index::Range range = index::range(place, x.shape());
    const std::int64_t length = range.max - range.min + 1;
    const Tensor positions =
        make_view(make_positions(length, x.device()), picked, {substitute(place, own) - range.min});
    const Tensor none =
        zeros(joined(first(axis, x.shape()), Shape{length}, after(axis + count, x.shape())),
              {x.dtype(), x.device()});
    const Places places{
        .axes = {axis}, .indices = {positions}, .shape = picked, .axes_before = axis};
    return window_of(scattered("view", none, places, x, indexing::Combine::add), axis, -range.min,
                     extent);
  }
};

/// Axes of a view's input whose expressions share variables.
struct Linked {
  std::vector<int> axes;
  index::VarSet variables;
};

std::vector<Linked> linked_axes(const index::Map& map) {
  std::vector<Linked> groups;
  for (int axis = 0; axis < std::ssize(map); ++axis) {
    Linked own{{axis}, map[axis].variables()};
    std::erase_if(groups, [&](const Linked& other) {
      if ((other.variables & own.variables).none()) return false;
      own = {joined(other.axes, own.axes), own.variables | other.variables};
      return true;
    });
    std::ranges::sort(own.axes);
    groups.push_back(std::move(own));
  }
  std::ranges::sort(groups, {}, &Linked::axes);
  return groups;
}

/// `values` has no axis of extent 1, and `map` uses each.
Tensor summed_at(const Shape& shape, const index::Map& map, Tensor values) {
  // The axes of the input that are done come first, and then the variables that are left.
  std::vector<int> done;
  std::vector<int> left = count_labels(values.ndim());
  for (const Linked& group : linked_axes(map)) {
    const auto axis = static_cast<int>(done.size());
    std::vector<int> own;
    index::Map renamed(index::max_variables);
    for (int i = 0; i < std::ssize(left); ++i) {
      if (!group.variables[left[i]]) continue;
      renamed[left[i]] = Expr::variable(axis + static_cast<int>(own.size()));
      own.push_back(axis + i);
    }
    std::erase_if(left, [&](int variable) { return group.variables[variable]; });
    Shape extents;
    Expr place;
    for (const int each : group.axes) {
      extents.push_back(shape[each]);
      place = place * shape[each] + substitute(map[each], renamed);
    }
    const Placement placement{brought_to(values, own, axis), axis, static_cast<int>(own.size()),
                              place, element_count(extents)};
    values = regrouped(placement.summed(), axis, 1, extents);
    done = joined(done, group.axes);
  }
  return std::ranges::is_sorted(done) ? values
                                      : moveaxis(values, count_labels(values.ndim()), done);
}

/// Whether it is affine, and each axis has a variable of its own or none.
bool is_slice(const index::Map& map) {
  return linked_axes(map).size() == map.size() && std::ranges::all_of(map, [](const Expr& expr) {
           return expr.is_affine() && expr.terms().size() <= 1;
         });
}

}  // namespace

void add_through_view(Tangent& total, const Shape& shape, const index::Map& given,
                      const Tensor& values) {
  index::Map map;
  index::VarSet used;
  for (const Expr& expr : given)
    used |= map.emplace_back(simplify(expr, values.shape())).variables();
  Shape kept = values.shape();
  Shape packed;
  index::Map renamed(kept.size());
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (!used[axis]) kept[axis] = 1;
    if (kept[axis] == 1) continue;
    renamed[axis] = Expr::variable(static_cast<index::Var>(packed.size()));
    packed.push_back(kept[axis]);
  }
  for (Expr& expr : map) expr = substitute(expr, renamed);
  const Tensor distinct = reshape(summed_to(kept, values), packed);

  if (distinct.size() < element_count(shape) / max_padding_ratio && is_slice(map)) {
    total = total ? make_update(*total, map, make_view(*total, packed, map) + distinct)
                  : make_update(zeros(shape, {values.dtype(), values.device()}), map, distinct);
  } else {
    accumulate(total, summed_at(shape, map, distinct));
  }
}

}  // namespace tilery::ops
