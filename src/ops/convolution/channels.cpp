#include <algorithm>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/contraction/labelled.h"
#include "ops/convolution/window.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/rules.h"
#include "tilery/elementwise.h"
#include "tilery/kernel/partition.h"
#include "tilery/reductions.h"

namespace tilery {
namespace {

using ops::Label;
using ops::Labelled;
using ops::Labels;

/// Storing patches pays if each is then used for so many output channels.
constexpr std::int64_t min_multiplied_channels = 8;
constexpr std::int64_t min_multiplied_taps = 8;
/// A direct kernel stores rows of positions.
constexpr std::int64_t min_direct_positions = 4;
/// The patches that are stored at a time are never so few that a product is too thin to be fast.
constexpr std::int64_t min_patches = 1024;
/// Nor are there so many pieces that recording them is slow.
constexpr std::int64_t max_pieces = 1 << 14;

/// The positions follow, and then the taps.
enum ChannelLabel : Label { output_label, batch_label, group_label, input_label, first_position };

void check_channels(const Tensor& x, const Tensor& weights, const WindowOptions& options,
                    std::int64_t groups) {
  ops::check_same_device("conv", x.device(), weights.device());
  if (options.axes.list()) fail<ValueError>("conv: its axes are fixed, so it takes none");
  if (x.ndim() < 2 || weights.ndim() != x.ndim()) {
    fail<ShapeError>("conv: shapes {} and {} are not (batch, in, *space) and (out, in, *window)",
                     to_string(x.shape()), to_string(weights.shape()));
  }
  if (groups < 1) fail<ValueError>("conv: the groups must be positive, not {}", groups);
  if (weights.shape()[0] % groups != 0 ||
      saturating_mul(weights.shape()[1], groups) != x.shape()[1]) {
    fail<ShapeError>("conv: the channels of shapes {} and {} do not make {} groups",
                     to_string(x.shape()), to_string(weights.shape()), groups);
  }
}

Tensor split_in_groups(const Tensor& x, int axis, std::int64_t groups) {
  Shape shape = x.shape();
  shape[axis] /= groups;
  shape.insert(shape.begin() + axis, groups);
  return reshape(x, shape);
}

Tensor joined_with_next(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape[axis + 1] *= shape[axis];
  shape.erase(shape.begin() + axis);
  return reshape(x, shape);
}

/// Cuts the patches along the labels of `result`, outermost first, until a piece fits `room`.
Tensor multiply_in_pieces(const Labelled& weights, const Labelled& patches, const Labels& result,
                          std::int64_t room) {
  const auto cut = std::ranges::find_if(result, [&](Label label) { return patches.has(label); });
  if (patches.tensor.size() <= room)
    return ops::contract("conv", weights, patches, result, ops::SmallProducts::as_others);
  const auto extent = patches.extent(*cut);
  const auto count = std::min(ceil_div(patches.tensor.size(), room), extent);
  std::vector<Tensor> pieces;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto part = [&, piece = kernel::partition(extent, count, i)](const Labelled& x) {
      if (!x.has(*cut)) return x;
      std::vector<Index> key(std::ranges::find(x.labels, *cut) - x.labels.begin(), Slice{});
      key.emplace_back(Slice{piece.offset, piece.offset + piece.size});
      return Labelled{x.tensor[key], x.labels};
    };
    pieces.push_back(multiply_in_pieces(part(weights), part(patches), result, room));
  }
  return ops::make_concat("conv", pieces, static_cast<int>(cut - result.begin()));
}

/// Takes a padded input (batch, groups, in, *space) and weights (out, in, *window).
struct Convolution final : ops::Operator {
  ops::Window window;
  ops::Weighting weighting;

  Convolution(ops::Window window, ops::Weighting weighting)
      : window(std::move(window)), weighting(std::move(weighting)) {}

  std::string_view name() const override { return "conv"; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("stride", each(&ops::WindowAxis::stride));
    attributes.add("dilation", each(&ops::WindowAxis::dilation));
    attributes.add("positions", each(&ops::WindowAxis::positions));
    attributes.add("marks_padding", weighting.marks_padding());
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{result_shape(operands[0].shape[0], operands[1].shape[0]), operands[0].dtype}};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const Tensor& padded = operands[0];
    const Tensor& weights = operands[1];
    // Each piece would compute pending operands anew.
    lowering.store(operands);
    const auto multiplied = [&] {
      return is_direct(padded, weights, lowering.device())
                 ? directly(lowering, padded, weights)
                 : by_products(padded, weights, lowering.device());
    };
    if (!weighting.marks_padding()) return {lowering.read(multiplied()).tensor};
    // Matrix kernels multiply the padding too, which only a finite weight forgives.
    return {lowering.choose(
        logical_not(all(isfinite(weights))), [&] { return fused(padded, weights); }, multiplied)};
  }

  ops::Tangents tangents(ops::Forward& call) const override { return product_rule(call); }

  ops::Tangents cotangents(const ops::Backward& call) const override {
    const Tensor& padded = call.operands[0];
    const Tensor& weights = call.operands[1];
    const std::int64_t groups = padded.shape()[1];
    const Shape strides = each(&ops::WindowAxis::stride);
    const Shape dilations = each(&ops::WindowAxis::dilation);
    if (call.is_linear[0]) {
      const Tensor spaced = inflate(call.cotangent(0), joined(Shape{1, 1}, strides));
      std::vector<PadWidth> widths;
      for (const ops::WindowAxis& along : window.axes) {
        widths.push_back({(along.taps - 1) * along.dilation,
                          padded.shape()[along.axis] - spaced.shape()[along.axis - 1]});
      }
      const Tensor turned =
          joined_with_next(moveaxis(split_in_groups(weights, 0, groups), 1, 2), 0);
      return {reshape(conv(spaced, flip(ops::conjugate(turned), ops::count_labels(rank(), 2)),
                           {.dilation = dilations, .padding = widths, .value = 0}, groups),
                      padded.shape())};
    }
    // The batch is summed over, as the channels were.
    const Tensor images = joined_with_next(moveaxis(padded, {0, 2}, {2, 0}), 1);
    const Tensor sums = conv(ops::conjugate(images), moveaxis(call.cotangent(0), 0, 1),
                             {.stride = dilations, .dilation = strides}, groups);
    std::vector<Index> taps;
    for (const std::int64_t extent : weights.shape()) taps.emplace_back(Slice{0, extent});
    return {std::nullopt, moveaxis(sums, 0, 1)[taps]};
  }

  ops::Tensors batched(const ops::Batch& call) const override {
    if (!call.is_batched[1]) {
      const Tensor images = joined_with_next(call.operands[0], 0);
      return {split_in_groups((*this)({images, call.operands[1]})[0], 0, call.size)};
    }
    const Tensor groups = joined_with_next(moveaxis(call.whole(0), 0, 1), 1);
    const Tensor result = (*this)({groups, joined_with_next(call.operands[1], 0)})[0];
    return {moveaxis(split_in_groups(result, 1, call.size), 1, 0)};
  }

  /// As one expression.
  Tensor fused(const Tensor& padded, const Tensor& weights) const {
    return reshape(weighting.sums(patches_of(padded), filters_of(weights, padded), result_labels()),
                   result_shape(padded.shape()[0], weights.shape()[0]));
  }

 private:
  bool is_direct(const Tensor& padded, const Tensor& weights, Device device) const {
    const kernels::Library& library = kernels::library_of(device);
    return library.direct_convolution() != nullptr && kind_of(padded.dtype()) == Kind::real &&
           element_count(each(&ops::WindowAxis::positions)) >= min_direct_positions &&
           weights.size() / weights.shape()[0] <= library.preferences.products.matrix_run;
  }

  Tensor directly(plan::Lowering& lowering, const Tensor& padded, const Tensor& weights) const {
    const DType dtype = accumulating_dtype(padded.dtype());
    const plan::Array input = lowering.read(astype(padded, dtype));
    const plan::Array filters = lowering.read_row_major(astype(weights, dtype));
    const Shape& shape = padded.shape();
    const plan::Array output = lowering.allocate(result_shape(shape[0], weights.shape()[0]), dtype);
    convolution::Job unplaced{.dtype = dtype,
                              .groups = shape[1],
                              .group_stride = input.strides[1],
                              .filters = weights.shape()[0] / shape[1],
                              .patches = {{shape[0]}, {input.strides[0]}},
                              .terms = {{shape[2]}, {input.strides[2]}}};
    for (const ops::WindowAxis& along : window.axes) {
      // A step that is never taken may be of any size.
      const auto add = [&](convolution::Loops& loops, std::int64_t extent, std::int64_t step) {
        if (extent == 1) return;
        loops.extents.push_back(extent);
        loops.strides.push_back(step * input.strides[along.axis]);
      };
      add(unplaced.patches, along.positions, along.stride);
      add(unplaced.terms, along.taps, along.dilation);
    }
    lowering.launch("conv", [kernel = kernels::library_of(lowering.device()).direct_convolution(),
                             unplaced, from = input.first, by = filters.first,
                             to = output.first](const plan::Frame& frame) {
      convolution::Job job = unplaced;
      job.input = frame.at(from);
      job.weights = frame.at(by);
      job.output = frame.at(to);
      kernel(job);
    });
    return astype(output.tensor, padded.dtype());
  }

  Tensor by_products(const Tensor& padded, const Tensor& weights, Device device) const {
    // In this order, the patches of one image and group are a matrix with a column for each
    // position.
    const Labelled patches = patches_of(padded).arranged(
        joined(Labels{group_label}, summed_labels(), Labels{batch_label}, position_labels()));
    const auto room = std::max({kernels::library_of(device).preferences.products.patch_room,
                                saturating_mul(weights.size() / weights.shape()[0], min_patches),
                                patches.tensor.size() / max_pieces});
    return reshape(multiply_in_pieces(filters_of(weights, padded), patches, result_labels(), room),
                   result_shape(padded.shape()[0], weights.shape()[0]));
  }

  Shape each(std::int64_t ops::WindowAxis::* number) const {
    Shape numbers;
    for (const ops::WindowAxis& along : window.axes) numbers.push_back(along.*number);
    return numbers;
  }

  int rank() const { return static_cast<int>(window.axes.size()); }
  Labels position_labels() const { return ops::count_labels(rank(), first_position); }
  Labels summed_labels() const {
    return joined(Labels{input_label}, ops::count_labels(rank(), first_position + rank()));
  }
  Labels result_labels() const {
    return joined(Labels{batch_label, group_label, output_label}, position_labels());
  }

  Labelled patches_of(const Tensor& padded) const {
    return {window.view_of(padded), ops::count_labels(3 + 2 * rank(), batch_label)};
  }
  Labelled filters_of(const Tensor& weights, const Tensor& padded) const {
    return {split_in_groups(weights, 0, padded.shape()[1]),
            joined(Labels{group_label, output_label}, summed_labels())};
  }

  Shape result_shape(std::int64_t batch, std::int64_t channels) const {
    Shape shape{batch, channels};
    for (const ops::WindowAxis& along : window.axes) shape.push_back(along.positions);
    return shape;
  }
};

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weights, const WindowOptions& options,
            std::int64_t groups) {
  check_channels(x, weights, options, groups);
  const DType dtype = result_type(x.dtype(), weights.dtype());
  const Shape taps(weights.shape().begin() + 2, weights.shape().end());
  // It is checked against the caller's shape, and slides over the one with groups.
  ops::Window window("conv", x.shape(), taps, options);
  for (ops::WindowAxis& along : window.axes) ++along.axis;
  const ops::Weighting weighting(window, options, dtype);
  const Tensor padded = weighting.padded(split_in_groups(x, 1, groups));
  const auto convolution = std::make_shared<Convolution>(window, weighting);
  if (kind_of(dtype) < Kind::real || weights.shape()[0] / groups < min_multiplied_channels ||
      weights.shape()[1] * element_count(taps) < min_multiplied_taps) {
    return convolution->fused(padded, weights);
  }
  return ops::make_call(convolution, {padded, astype(weights, dtype)})[0];
}

}  // namespace tilery
