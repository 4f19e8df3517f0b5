#include <algorithm>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/call.h"
#include "ops/contraction/labelled.h"
#include "ops/convolution/weighting.h"
#include "ops/convolution/window.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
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
  if (patches.tensor.size() <= room) return ops::contract("conv", weights, patches, result);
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

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weights, const WindowOptions& options,
            std::int64_t groups) {
  check_channels(x, weights, options, groups);
  const DType dtype = result_type(x.dtype(), weights.dtype());
  const Tensor input = split_in_groups(x, 1, groups);
  const Shape taps(weights.shape().begin() + 2, weights.shape().end());
  // It is checked against the caller's shape, and slides over the one with groups.
  ops::Window window("conv", x.shape(), taps, options);
  Shape shape{x.shape()[0], weights.shape()[0]};
  for (ops::WindowAxis& along : window.axes) {
    ++along.axis;
    shape.push_back(along.positions);
  }

  const int rank = x.ndim() - 2;
  const Labels positions = ops::count_labels(rank, first_position);
  const Labels summed =
      ops::join_labels({input_label}, ops::count_labels(rank, first_position + rank));
  const Labels result = ops::join_labels({batch_label, group_label, output_label}, positions);
  const auto patches_of = [=](const Tensor& padded) {
    return Labelled{window.view_of(padded), ops::count_labels(3 + 2 * rank, batch_label)};
  };
  const auto filters_of = [=](const Tensor& all) {
    return Labelled{split_in_groups(all, 0, groups),
                    ops::join_labels({group_label, output_label}, summed)};
  };
  const ops::Weighting weighting(window, options, dtype);
  const auto fused = [=](const Tensor& padded, const Tensor& filters) {
    return reshape(weighting.sums(patches_of(padded), filters_of(filters), result), shape);
  };
  const auto patch_size = weights.shape()[1] * element_count(taps);
  if (kind_of(dtype) < Kind::real || shape[1] / groups < min_multiplied_channels ||
      patch_size < min_multiplied_taps) {
    return fused(weighting.padded(input), weights);
  }
  // In this order, the patches of one image and group are a matrix with a column for each position.
  const Labels order = ops::join_labels(ops::join_labels({group_label}, summed),
                                        ops::join_labels({batch_label}, positions));
  const auto by_products = [=](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
    // Each piece is evaluated by itself, and would compute pending operands anew.
    eval(inputs);
    // Matrix kernels multiply the padding too, which only a finite weight forgives.
    if (weighting.marks_padding() && !all(isfinite(inputs[1])).item<bool>()) {
      return std::vector{fused(inputs[0], inputs[1])};
    }
    const Labelled patches = patches_of(inputs[0]).arranged(order);
    const auto room =
        std::max({kernels::library_of(workspace.device()).preferences.products.patch_room,
                  saturating_mul(patch_size, min_patches), patches.tensor.size() / max_pieces});
    return std::vector{
        reshape(multiply_in_pieces(filters_of(inputs[1]), patches, result, room), shape)};
  };
  return ops::make_call("conv", {weighting.padded(input), astype(weights, dtype)}, {{shape, dtype}},
                        by_products)[0];
}

}  // namespace tilery
