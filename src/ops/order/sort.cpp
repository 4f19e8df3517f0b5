#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/indexing/places.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/rules.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/sorting.h"
#include "tilery/views.h"

namespace tilery {
namespace {

enum class Wanted : std::uint8_t { elements, positions };

/// Along the last axis of a tensor that is not complex.
struct Sort final : ops::Operator {
  Wanted wanted;
  bool descending;

  Sort(Wanted wanted, bool descending) : wanted(wanted), descending(descending) {}

  std::string_view name() const override {
    return wanted == Wanted::positions ? "argsort" : "sort";
  }
  void show(graph::Attributes& attributes) const override {
    attributes.add("descending", descending);
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{operands[0].shape, result_dtype(operands[0].dtype)}};
  }
  int batch_rank(std::span<const graph::Type> operands) const override {
    return static_cast<int>(operands[0].shape.size()) - 1;
  }
  /// Keys and positions move between two copies.
  std::int64_t working_bytes(std::span<const graph::Type> operands,
                             Device /*device*/) const override {
    const int entry =
        std::max(itemsize(operands[0].dtype), 4) + (wanted == Wanted::positions ? 4 : 0);
    return saturating_mul(operands[0].shape.back(), 2 * entry);
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const Tensor& x = operands[0];
    const plan::Place input = lowering.read_row_major(x).first;
    const plan::Array result = lowering.allocate(x.shape(), result_dtype(x.dtype()));
    const order::Rows unplaced{.count = x.size() / x.shape().back(),
                               .length = x.shape().back(),
                               .encoding = order::encoding_of(x.dtype(), descending)};
    const plan::Place sorted = wanted == Wanted::elements ? result.first : plan::Place{};
    const plan::Place positions = wanted == Wanted::positions ? result.first : plan::Place{};
    const kernels::Library& library = kernels::library_of(lowering.device());
    lowering.launch(name(), [=, &library, bytes = itemsize(x.dtype())](const plan::Frame& frame) {
      order::Rows rows = unplaced;
      rows.input = frame.at(input);
      rows.sorted = frame.at(sorted);
      rows.positions = frame.at<long long>(positions);
      library.sort(rows, bytes);
    });
    return {result.tensor};
  }

  ops::Tangents tangents(ops::Forward& call) const override;
  ops::Tensors batched(const ops::Batch& call) const override { return (*this)(call.operands); }

  DType result_dtype(DType dtype) const { return wanted == Wanted::positions ? int64 : dtype; }
};

Tensor sort_real_rows(const Tensor& x, bool descending, Wanted wanted) {
  return ops::make_call(std::make_shared<Sort>(wanted, descending), {x})[0];
}

Tensor permute_rows(const Tensor& x, const Tensor& positions) {
  std::vector<ops::Coordinate> coordinates;
  coordinates.reserve(x.ndim());
  for (int axis = 0; axis < x.ndim() - 1; ++axis) {
    coordinates.emplace_back(index::Expr::variable(axis));
  }
  coordinates.emplace_back(positions);
  return ops::make_gather("sort", x, x.shape(), coordinates);
}

ops::Tangents Sort::tangents(ops::Forward& call) const {
  const Tensor& x = call.operands[0];
  const Tensor positions = sort_real_rows(x, descending, Wanted::positions);
  call.results = {permute_rows(x, positions)};
  ops::LinearMap map{"sort", {{x.shape(), x.dtype()}}, {}, {}};
  map.forward = [](const ops::Tensors& order, const ops::Tensors& given) {
    return ops::Tensors{permute_rows(given[0], order[0])};
  };
  // No place comes twice, which a gather's transpose would not know.
  map.transposed = [](const ops::Tensors& order, const ops::Tangents& given) {
    const Tensor values = reshape(ops::present(given)[0], {-1, order[0].shape().back()});
    const Tensor rows = expand_dims(ops::make_positions(values.shape()[0], values.device()), 1);
    const ops::Places places{.axes = {0, 1},
                             .indices = {rows, reshape(order[0], values.shape())},
                             .shape = values.shape(),
                             .are_distinct = true};
    return ops::Tensors{reshape(
        ops::scattered("sort", zeros_like(values), places, values, indexing::Combine::assign),
        order[0].shape())};
  };
  return {ops::apply_linear(std::move(map), {positions}, {call.tangent(0)})[0]};
}

/// Stable sorts by each criterion, from the least important to the most.
Tensor sort_complex_rows(const Tensor& z, bool descending, Wanted wanted) {
  Tensor positions = sort_real_rows(imag(z), descending, Wanted::positions);
  for (const auto criterion : {real, isnan}) {
    const Tensor keys = criterion(permute_rows(z, positions));
    positions = permute_rows(positions, sort_real_rows(keys, descending, Wanted::positions));
  }
  return wanted == Wanted::positions ? positions : permute_rows(z, positions);
}

Tensor sort_along(std::string_view operation, const Tensor& x, const SortOptions& options,
                  Wanted wanted) {
  const int axis = normalize_axis(operation, options.axis, x.ndim());
  if (x.size() == 0 || x.shape()[axis] == 1) {
    return wanted == Wanted::positions ? zeros_like(x, {.dtype = int64}) : x;
  }
  const auto sort_rows = ops::is_complex(x) ? sort_complex_rows : sort_real_rows;
  if (axis == x.ndim() - 1) return sort_rows(x, options.descending, wanted);
  return moveaxis(sort_rows(moveaxis(x, axis, -1), options.descending, wanted), -1, axis);
}

}  // namespace

Tensor sort(const Tensor& x, const SortOptions& options) {
  return sort_along("sort", x, options, Wanted::elements);
}

Tensor argsort(const Tensor& x, const SortOptions& options) {
  return sort_along("argsort", x, options, Wanted::positions);
}

}  // namespace tilery
