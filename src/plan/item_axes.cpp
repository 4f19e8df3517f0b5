#include "plan/item_axes.h"

#include <algorithm>

#include "plan/item_program.h"
#include "schedule/normalize.h"

namespace tilery::plan {
namespace {

constexpr std::int64_t max_item_size = 256;

Axes axes_from(std::size_t first, std::size_t rank) {
  Axes axes;
  for (; first < rank; ++first) axes.set(first);
  return axes;
}

class ItemFinder {
 public:
  ItemFinder(const graph::Function& function, std::span<const Outline> outlines)
      : function_(function), outlines_(outlines), found_(function.size()) {}

  std::vector<ItemAxes> finish() && {
    for (int entry = 0; entry < function_.size(); ++entry) follow(entry);
    for (int entry = 0; entry < function_.size(); ++entry) {
      if (!batches_.empty() && found_[entry].kind == ItemAxes::Kind::none) match_a_batch(entry);
    }
    return std::move(found_);
  }

 private:
  /// The axes of a node that come from those of its inputs.
  struct Descent {
    Axes batch;
    Axes item;
  };

  const index::Extents& shape(int entry) const { return outlines_[entry].shape; }

  void follow(int entry) {
    const graph::Definition& how = function_.definition(entry);
    const std::size_t rank = shape(entry).size();
    if (how.as<graph::Call>() != nullptr) return;
    if (how.is_item_program) {
      const int batch_rank = batch_rank_of(function_, function_.inputs(entry)[0]);
      found_[entry] = {ItemAxes::Kind::follows, axes_from(batch_rank, rank)};
      index::Extents batch(shape(entry).begin(), shape(entry).begin() + batch_rank);
      std::erase(batch, 1);
      if (!batch.empty()) batches_.push_back(std::move(batch));
      return;
    }
    Descent descent;
    bool follows = false;
    for (const int input : function_.inputs(entry).subspan(how.stores_first_input() ? 1 : 0)) {
      if (found_[input].kind != ItemAxes::Kind::follows) continue;
      follows = true;
      for (std::size_t axis = 0; axis < shape(input).size(); ++axis) {
        if (shape(input)[axis] == 1) continue;
        (found_[input].spelled[axis] ? descent.item : descent.batch) |= heirs(entry, input, axis);
      }
    }
    if (!follows) return;
    if (const auto* concat = how.as<graph::Concat>()) descent.item.set(concat->axis);
    const Axes spelled = axes_from(0, rank) & ~descent.batch;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (spelled[axis] && !descent.item[axis] && shape(entry)[axis] > schedule::max_tiny_extent) {
        return;
      }
    }
    if (points_of(shape(entry), spelled) > max_item_size) return;
    found_[entry] = {ItemAxes::Kind::follows, spelled};
  }

  /// The axes of `entry` that move along `axis` of `input`.
  Axes heirs(int entry, int input, std::size_t axis) const {
    const std::size_t rank = shape(entry).size();
    Axes axes;
    if (const auto* view = function_.as<graph::View>(entry)) {
      const index::VarSet variables = view->map[axis].variables();
      for (std::size_t own = 0; own < rank; ++own) axes[own] = variables[own];
    } else if (const auto* reduce = function_.as<graph::Reduce>(entry)) {
      const Axes reduced_before = reduce->axes & ((1U << axis) - 1);
      if (!reduce->reduces(axis)) axes.set(axis - reduced_before.count());
    } else {
      axes.set(axis + rank - shape(input).size());
    }
    return axes;
  }

  void match_a_batch(int entry) {
    const index::Extents& own = shape(entry);
    if (function_.is_leaf(entry)) return;
    for (const index::Extents& batch : batches_) {
      std::size_t axis = 0;
      auto wanted = batch.begin();
      for (; axis < own.size() && wanted != batch.end(); ++axis) {
        if (own[axis] == *wanted) {
          ++wanted;
        } else if (own[axis] != 1) {
          break;
        }
      }
      const Axes spelled = axes_from(axis, own.size());
      if (wanted == batch.end() && is_small(entry, points_of(own, spelled))) {
        found_[entry] = {ItemAxes::Kind::beside, spelled};
        return;
      }
    }
  }

  bool is_small(int entry, Integer item_size) const {
    if (item_size > max_item_size) return false;
    const auto* reduce = function_.as<graph::Reduce>(entry);
    if (reduce == nullptr) return true;
    const Integer steps = points_of(shape(function_.inputs(entry)[0]), reduce->axes);
    return steps <= max_spelled_steps && steps * item_size <= max_spelled_terms;
  }

  const graph::Function& function_;
  std::span<const Outline> outlines_;
  std::vector<ItemAxes> found_;
  /// Without their extents of 1.
  std::vector<index::Extents> batches_;
};

}  // namespace

std::vector<ItemAxes> find_item_axes(const graph::Function& function,
                                     std::span<const Outline> outlines) {
  return ItemFinder(function, outlines).finish();
}

Integer points_of(const index::Extents& shape, Axes axes) {
  Integer points = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) points = saturating_mul(points, shape[axis]);
  }
  return points;
}

std::vector<index::Map> spelled_out(const index::Map& index, const index::Extents& shape,
                                    Axes axes) {
  std::vector<index::Map> all{index};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis]) continue;
    const std::int64_t extent = shape[axis];
    std::vector<index::Map> longer;
    for (const index::Map& each : all) {
      for (std::int64_t place = 0; place < extent; ++place) longer.emplace_back(each)[axis] = place;
    }
    all = std::move(longer);
  }
  return all;
}

}  // namespace tilery::plan
