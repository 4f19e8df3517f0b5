#include "ops/contraction/labelled.h"

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

/// The sizes of a product of (m, k) and (k, n) matrices.
struct ProductSize {
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

/// Whether a kernel that multiplies and sums beats the matrix kernels. It does where memory sets
/// the pace, or where their blocks would stay mostly empty.
bool is_better_fused(ProductSize size, DType dtype, const kernels::Preferences::Products& wanted) {
  constexpr std::int64_t max_trivial_work = 512;
  const auto [batch, m, n, k] = size;
  const auto [least, middle, most] = [&] {
    std::array extents{size.m, size.n, size.k};
    std::ranges::sort(extents);
    return extents;
  }();
  if (dtype == bool_ || batch == 0 || least == 0) return true;
  if (is_integer(dtype) && (!wanted.takes_integers || least == 1)) return true;
  // BLAS counts in 32 bits. Whatever else is this long and fits in memory is also thin.
  if (most > INT_MAX) return true;
  if (k == 1 || (m == 1 && n == 1)) return true;
  if (saturating_mul(saturating_mul(batch, most), least * middle) <= max_trivial_work) return true;
  if (middle <= wanted.max_fused_side) return true;
  if (most <= wanted.max_fused_extent) {
    return least == 1 || is_half(dtype) || is_integer(dtype) || batch < wanted.min_unfused_batch;
  }
  // Converting a matrix costs more than multiplying it by a vector.
  return least == 1 && is_half(dtype) && !wanted.takes_halves;
}

bool is_cheap(const Tensor& x) {
  constexpr std::int64_t max_depth = 2;
  const graph::DefinitionPtr definition = graph::Handle::node(x)->definition();
  return definition->as<graph::Elementwise>() != nullptr && definition->depth <= max_depth;
}

/// Sums over what neither `other` nor the result has. Such a sum of halves stays in float32.
Labelled without_lone_labels(const Labelled& x, const Labelled& other, const Labels& result) {
  Labels kept = x.labels;
  const auto is_lone = [&](Label label) {
    return x.has(label) && !other.has(label) && std::ranges::count(result, label) == 0;
  };
  if (std::erase_if(kept, is_lone) == 0) return x;
  const DType dtype = x.tensor.dtype();
  return Labelled{astype(x.tensor, accumulating_dtype(dtype)), x.labels}.summed_to(kept);
}

}  // namespace

Labels count_labels(int count, Label first) {
  Labels labels(count);
  std::iota(labels.begin(), labels.end(), first);
  return labels;
}

std::int64_t extent_of(Label label, const Labels& labels, const Shape& shape) {
  const auto found = std::ranges::find(labels, label);
  return found == labels.end() ? 1 : shape[found - labels.begin()];
}

std::int64_t Labelled::extent_of_all(const Labels& some) const {
  std::int64_t product = 1;
  for (const Label label : some) product = saturating_mul(product, extent(label));
  return product;
}

Labelled Labelled::arranged(const Labels& order) const {
  if (order == labels) return *this;
  Shape shape;
  for (const Label label : order) shape.push_back(extent(label));
  index::Map map;
  for (const Label label : labels) {
    const auto axis = static_cast<index::Var>(std::ranges::find(order, label) - order.begin());
    map.push_back(has(label) ? index::Expr::variable(axis) : index::Expr());
  }
  return {make_view(tensor, std::move(shape), std::move(map)), order};
}

Labelled Labelled::summed_to(const Labels& kept) const {
  std::vector<int> axes;
  Labels left;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (has(labels[axis]) && std::ranges::count(kept, labels[axis]) == 0) {
      axes.push_back(axis);
    } else {
      left.push_back(labels[axis]);
    }
  }
  if (axes.empty()) return arranged(kept);
  return Labelled{sum(tensor, {.axes = axes, .dtype = tensor.dtype()}), left}.arranged(kept);
}

Tensor contract_fused(std::string_view operation, const Labelled& a, const Labelled& b,
                      const Labels& result) {
  check_same_device(operation, a.tensor.device(), b.tensor.device());
  const DType dtype = result_type(a.tensor.dtype(), b.tensor.dtype());
  // Axes of extent 1 are left out, as all of them together might pass the highest rank.
  Labels all;
  Shape shape;
  for (const Label label : joined(result, a.labels)) {
    if ((!a.has(label) && !b.has(label)) || std::ranges::count(all, label) > 0) continue;
    all.push_back(label);
    shape.push_back((a.has(label) ? a : b).extent(label));
  }
  check_shape(operation, shape);
  const auto factor = [&](const Labelled& x) {
    return astype(astype(x.arranged(all).tensor, dtype), accumulating_dtype(dtype));
  };
  return astype(Labelled{multiply(factor(a), factor(b)), all}.summed_to(result).tensor, dtype);
}

Tensor contract(std::string_view operation, Labelled a, Labelled b, const Labels& result,
                SmallProducts small) {
  const Device device = a.tensor.device();
  check_same_device(operation, device, b.tensor.device());
  const DType dtype = result_type(a.tensor.dtype(), b.tensor.dtype());
  a = without_lone_labels({astype(a.tensor, dtype), a.labels}, b, result);
  b = without_lone_labels({astype(b.tensor, dtype), b.labels}, a, result);

  Roles roles;
  Shape shape;
  for (const Label label : result) {
    if (a.has(label)) (b.has(label) ? roles.batch : roles.rows).push_back(label);
    if (b.has(label) && !a.has(label)) roles.columns.push_back(label);
    shape.push_back((a.has(label) ? a : b).extent(label));
  }
  check_shape(operation, shape);
  // In the order of the larger operand, which is then more likely to be read where it lies.
  for (const Label label : (a.tensor.size() >= b.tensor.size() ? a : b).labels) {
    if (a.has(label) && std::ranges::count(result, label) == 0) roles.summed.push_back(label);
  }

  if (small == SmallProducts::as_items) {
    if (const auto product = contract_as_items(operation, a, b, roles, result)) {
      return astype(*product, dtype);
    }
  }
  const ProductSize size{a.extent_of_all(roles.batch), a.extent_of_all(roles.rows),
                         b.extent_of_all(roles.columns), a.extent_of_all(roles.summed)};
  const auto& wanted = kernels::library_of(device).preferences.products;
  // A matrix that is cheap to compute is read once by a vector, so storing it would cost most.
  const bool streams = std::min(size.m, size.n) == 1 && is_cheap((size.m > size.n ? a : b).tensor);
  if (streams || is_better_fused(size, dtype, wanted)) {
    return astype(contract_fused(operation, a, b, result), dtype);
  }
  if (is_half(dtype) && (!wanted.takes_halves || a.tensor.dtype() != b.tensor.dtype())) {
    for (Labelled* x : {&a, &b}) x->tensor = astype(x->tensor, float32);
  }
  return astype(
      contract_as_matrices(operation, std::move(a), std::move(b), std::move(roles), result), dtype);
}

}  // namespace tilery::ops
