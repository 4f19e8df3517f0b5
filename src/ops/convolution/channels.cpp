#include <algorithm>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/contraction/labelled.h"
#include "ops/convolution/window.h"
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
struct Convolution final : graph::Operator {
  ops::Window window;
  ops::Weighting weighting;

  Convolution(ops::Window window, ops::Weighting weighting)
      : window(std::move(window)), weighting(std::move(weighting)) {}

  std::string_view name() const override { return "conv"; }
  void show(graph::Attributes& attributes) const override {
    Shape strides;
    Shape dilations;
    Shape positions;
    for (const ops::WindowAxis& along : window.axes) {
      strides.push_back(along.stride);
      dilations.push_back(along.dilation);
      positions.push_back(along.positions);
    }
    attributes.add("stride", strides);
    attributes.add("dilation", dilations);
    attributes.add("positions", positions);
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
    const auto multiplied = [&] { return by_products(padded, weights, lowering.device()); };
    if (!weighting.marks_padding()) return {lowering.read(multiplied()).tensor};
    // Matrix kernels multiply the padding too, which only a finite weight forgives.
    return {lowering.choose(
        logical_not(all(isfinite(weights))), [&] { return fused(padded, weights); }, multiplied)};
  }

  /// As one expression.
  Tensor fused(const Tensor& padded, const Tensor& weights) const {
    return reshape(weighting.sums(patches_of(padded), filters_of(weights, padded), result_labels()),
                   result_shape(padded.shape()[0], weights.shape()[0]));
  }

 private:
  Tensor by_products(const Tensor& padded, const Tensor& weights, Device device) const {
    // In this order, the patches of one image and group are a matrix with a column for each
    // position.
    const Labelled patches = patches_of(padded).arranged(
        ops::join_labels(ops::join_labels({group_label}, summed_labels()),
                         ops::join_labels({batch_label}, position_labels())));
    const auto room = std::max({kernels::library_of(device).preferences.products.patch_room,
                                saturating_mul(weights.size() / weights.shape()[0], min_patches),
                                patches.tensor.size() / max_pieces});
    return reshape(multiply_in_pieces(filters_of(weights, padded), patches, result_labels(), room),
                   result_shape(padded.shape()[0], weights.shape()[0]));
  }

  int rank() const { return static_cast<int>(window.axes.size()); }
  Labels position_labels() const { return ops::count_labels(rank(), first_position); }
  Labels summed_labels() const {
    return ops::join_labels({input_label}, ops::count_labels(rank(), first_position + rank()));
  }
  Labels result_labels() const {
    return ops::join_labels({batch_label, group_label, output_label}, position_labels());
  }

  Labelled patches_of(const Tensor& padded) const {
    return {window.view_of(padded), ops::count_labels(3 + 2 * rank(), batch_label)};
  }
  Labelled filters_of(const Tensor& weights, const Tensor& padded) const {
    return {split_in_groups(weights, 0, padded.shape()[1]),
            ops::join_labels({group_label, output_label}, summed_labels())};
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
