#include "ops/fft/stage.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/checked.h"
#include "core/dtype.h"
#include "graph/view.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/indexing/selection.h"
#include "ops/scaling.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/rules.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::fft {
namespace {

graph::Type result_of(const Stage& stage, Shape shape, DType dtype) {
  shape[stage.axes.back()] = stage.sides == Sides::from_real ? stage.n / 2 + 1 : stage.n;
  return {shape, stage.sides == Sides::to_real ? real_dtype(dtype) : complex_dtype(dtype)};
}

/// The input of a stage to real, without the part that would give an imaginary result.
Tensor hermitian_part(const Stage& stage, const Tensor& x) {
  const int axis = stage.axes.back();
  const std::vector<int> others(stage.axes.begin(), stage.axes.end() - 1);
  // Frequencies 0 and n / 2 are their own mirror images along the last axis.
  const auto own_mirror = [&](std::int64_t k) {
    const Tensor plane = part_of(x, axis, k, k + 1);
    if (others.empty()) return astype(real(plane), x.dtype());
    return plane * 0.5 + conj(roll(flip(plane, others), 1, others)) * 0.5;
  };
  std::vector<Tensor> pieces{own_mirror(0), part_of(x, axis, 1, (stage.n + 1) / 2)};
  if (stage.n % 2 == 0) pieces.push_back(own_mirror(stage.n / 2));
  return concat(pieces, axis);
}

Job job_of(const Stage& stage, const Tensor& x, const Strides& strides) {
  const auto [shape, dtype] = result_of(stage, x.shape(), x.dtype());
  Shape lengths;
  for (const int axis : stage.axes) lengths.push_back(shape[axis]);
  lengths.back() = stage.n;
  return {stage.operation, stage.is_inverse, x.dtype(),     dtype,       x.shape(),
          strides,         lengths,          stage.axes[0], stage.factor};
}

/// For a stage that the library takes as it is.
Tensor launch_stage(plan::Lowering& lowering, const Stage& stage, const Tensor& x, bool is_copied) {
  const kernels::Library& library = kernels::library_of(lowering.device());
  const auto [shape, dtype] = result_of(stage, x.shape(), x.dtype());
  const bool is_consumed =
      stage.sides == Sides::to_real && library.preferences.transforms.consumes_spectrum;
  plan::Array input = is_copied || is_consumed ? lowering.copy(x) : lowering.read(x);
  Job unplaced = job_of(stage, x, input.strides);
  const bool is_aligned = !library.backend.needs_alignment() ||
                          input.first.is_aligned_to(itemsize(complex_dtype(dtype)));
  if (!is_aligned || !library.suits(unplaced)) {
    input = lowering.copy(x);
    unplaced.strides = input.strides;
  }
  const plan::Array output = lowering.allocate(shape, dtype);
  lowering.launch(stage.operation, [&library, unplaced, from = input.first,
                                    to = output.first](const plan::Frame& frame) {
    Job job = unplaced;
    job.input = frame.at(from);
    job.output = frame.at(to);
    library.transform(job);
  });
  return output.tensor;
}

/// Makes it one that the library takes.
Tensor lower_stage(plan::Lowering& lowering, Stage stage, Tensor x) {
  const kernels::Library& library = kernels::library_of(lowering.device());
  const auto& takes = library.preferences.transforms;
  // A stage that was made for one device may be streamed through another.
  if (stage.factor != 1 && !takes.divides) {
    const double factor = std::exchange(stage.factor, 1);
    const Tensor exponents = ops::excess_exponents(x, stage.axes);
    const Tensor sums = lower_stage(lowering, stage, ops::times_two_to(x, -exponents));
    return ops::times_two_to(sums * factor, exponents);
  }
  if (stage.sides == Sides::to_real && takes.consumes_spectrum) x = hermitian_part(stage, x);
  std::vector<int> last(stage.axes.size());
  std::iota(last.begin(), last.end(), x.ndim() - static_cast<int>(last.size()));
  if (stage.axes == last || (stage.sides == Sides::complex && takes.takes_inner_axes &&
                             library.suits(job_of(stage, x, row_major_strides(x.shape()))))) {
    return launch_stage(lowering, stage, x, false);
  }
  const std::vector<int> axes = std::exchange(stage.axes, last);
  // What is pending is computed straight into rows.
  const bool is_pending = !graph::place_of(graph::Handle::node(x));
  return moveaxis(launch_stage(lowering, stage, moveaxis(x, axes, last), is_pending), last, axes);
}

struct Fourier final : ops::Operator {
  Stage stage;

  explicit Fourier(Stage stage) : stage(std::move(stage)) {}

  std::string_view name() const override { return stage.operation; }
  void show(graph::Attributes& attributes) const override {
    constexpr std::array names{"complex", "from real", "to real"};
    attributes.add("sides", names[static_cast<std::size_t>(stage.sides)]);
    attributes.add("inverse", stage.is_inverse);
    attributes.add("axes", stage.axes);
    attributes.add("n", stage.n);
    if (stage.factor != 1) attributes.add("factor", stage.factor);
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {result_of(stage, operands[0].shape, operands[0].dtype)};
  }
  int batch_rank(std::span<const graph::Type> /*operands*/) const override {
    return std::ranges::min(stage.axes);
  }
  /// A copy of the data. An odd real line or a convolution passes through two complex ones, and the
  /// tables of a convolution take as much again.
  std::int64_t working_bytes(std::span<const graph::Type> operands,
                             Device /*device*/) const override {
    const auto& [shape, dtype] = operands[0];
    const auto item = element_count({shape.begin() + batch_rank(operands), shape.end()});
    const std::int64_t length = working_length(stage.n, stage.sides);
    const bool is_odd_real = stage.sides != Sides::complex && stage.n % 2 != 0;
    const std::int64_t lines = length > stage.n ? 4 : is_odd_real ? 2 : 0;
    return saturating_mul(saturating_add(item, saturating_mul(lines, length)),
                          itemsize(complex_dtype(dtype)));
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    return {lower_stage(lowering, stage, operands[0])};
  }

  ops::Tangents tangents(ops::Forward& call) const override { return product_rule(call); }

  ops::Tangents cotangents(const ops::Backward& call) const override {
    const Tensor& given = call.cotangent(0);
    Stage adjoint = stage;
    adjoint.is_inverse = !stage.is_inverse;
    if (stage.sides == Sides::complex) return {transformed(adjoint, given)};
    // A stage to real counts the frequencies that have a mirror image twice.
    const Tensor k = reshape(ops::make_positions(stage.n / 2 + 1, given.device()),
                             joined(Shape{-1}, Shape(given.ndim() - 1 - stage.axes.back(), 1)));
    const Tensor copies =
        astype(where((k == 0) | (k * 2 == stage.n), 1, 2), real_dtype(given.dtype()));
    adjoint.sides = stage.sides == Sides::to_real ? Sides::from_real : Sides::to_real;
    return {stage.sides == Sides::to_real ? transformed(adjoint, given) * copies
                                          : transformed(adjoint, given * reciprocal(copies))};
  }

  ops::Tensors batched(const ops::Batch& call) const override {
    Stage later = stage;
    for (int& axis : later.axes) ++axis;
    return {transformed(later, call.operands[0])};
  }
};

}  // namespace

Tensor transformed(Stage stage, const Tensor& x) {
  return ops::make_call(std::make_shared<Fourier>(std::move(stage)), {x})[0];
}

DType complex_dtype(DType dtype) { return real_dtype(dtype) == float32 ? complex64 : complex128; }

Tensor part_of(const Tensor& x, int axis, std::int64_t begin, std::int64_t end) {
  return x[ops::index_along(axis, Slice{begin, end})];
}

}  // namespace tilery::fft
