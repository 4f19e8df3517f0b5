#include "ops/convolution/window.h"

#include <algorithm>
#include <numeric>

#include "core/checked.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/rules.h"
#include "tilery/creation.h"

namespace tilery {
namespace {

/// How often an element is read, on average, before storing it with its borders pays.
constexpr double max_reads_of_unstored = 12;

template <class T>
std::vector<T> one_for_each(std::string_view operation, std::string_view what,
                            const std::vector<T>& list, std::size_t count) {
  if (list.size() == 1) return std::vector(count, list[0]);
  if (list.size() != count) {
    fail<ValueError>("{}: the {} has {} entries, for {} axes", operation, what, list.size(), count);
  }
  return list;
}

Shape positive_for_each(std::string_view operation, std::string_view what, const Shape& list,
                        std::size_t count) {
  if (std::ranges::any_of(list, [](std::int64_t entry) { return entry < 1; })) {
    fail<ValueError>("{}: the {} {} must be positive", operation, what, to_string(list));
  }
  return one_for_each(operation, what, list, count);
}

std::vector<int> sliding_axes(std::string_view operation, const Shape& shape, const Shape& taps,
                              const Axes& named) {
  const auto rank = static_cast<int>(shape.size());
  if (named.list()) return normalize_axes(operation, named, rank);
  if (taps.size() > shape.size()) {
    fail<ShapeError>("{}: the window {} has more axes than shape {}", operation, to_string(taps),
                     to_string(shape));
  }
  std::vector<int> axes(taps.size());
  std::iota(axes.begin(), axes.end(), rank - static_cast<int>(taps.size()));
  return axes;
}

PadWidth named_width(Padding padding, std::int64_t extent, std::int64_t span, std::int64_t stride,
                     ops::Window::LargerHalf larger_half) {
  if (padding == Padding::valid) return {};
  if (padding == Padding::full) return {span - 1, span - 1};
  // The last position has so many elements from its start to the end of the axis.
  const auto covered = floor_mod(extent - 1, stride) + 1;
  const auto total = std::max<std::int64_t>(span - covered, 0);
  const auto before = larger_half == ops::Window::LargerHalf::first ? total - total / 2 : total / 2;
  return {before, total - before};
}

/// As a view it would divide at each element, which takes many times as long as this.
struct Inflate final : ops::Operator {
  Shape steps;

  explicit Inflate(Shape steps) : steps(std::move(steps)) {}

  std::string_view name() const override { return "inflate"; }
  void show(graph::Attributes& attributes) const override { attributes.add("steps", steps); }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{result_shape(operands[0].shape), operands[0].dtype}};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const Tensor& x = operands[0];
    const Tensor result =
        lowering.copy(zeros(result_shape(x.shape()), {x.dtype(), x.device()})).tensor;
    lowering.write(lowering.read(result[places()]), x);
    return {result};
  }

  ops::Tangents tangents(ops::Forward& call) const override { return product_rule(call); }
  ops::Tangents cotangents(const ops::Backward& call) const override {
    return {call.cotangent(0)[places()]};
  }
  ops::Tensors batched(const ops::Batch& call) const override {
    return {inflate(call.operands[0], joined(Shape{1}, steps))};
  }

  Indices places() const {
    std::vector<Index> slices;
    for (const std::int64_t step : steps) slices.emplace_back(Slice{.step = step});
    return slices;
  }

  Shape result_shape(const Shape& given) const {
    Shape shape = given;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] <= 1) continue;
      shape[axis] = saturating_add(saturating_mul(shape[axis] - 1, steps[axis]), 1);
      if (shape[axis] == INT64_MAX) {
        fail<OverflowError>("inflate: shape {} with the stride {} overflows 64 bits",
                            to_string(given), to_string(steps));
      }
    }
    return shape;
  }
};

}  // namespace

ops::Window::Window(std::string_view operation, const Shape& shape, const Shape& taps,
                    const WindowOptions& options, LargerHalf larger_half)
    : operation(operation), mode(options.mode) {
  const auto along = sliding_axes(operation, shape, taps, options.axes);
  const auto count = along.size();
  const auto each_taps = positive_for_each(operation, "window", taps, count);
  const auto strides = positive_for_each(operation, "stride",
                                         options.stride.empty() ? Shape{1} : options.stride, count);
  const auto dilations = positive_for_each(operation, "dilation", options.dilation, count);
  const auto* listed = std::get_if<std::vector<PadWidth>>(&options.padding);
  const auto widths =
      listed ? one_for_each(operation, "padding", *listed, count) : std::vector<PadWidth>(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto extent = shape[along[i]];
    const auto span = saturating_add(saturating_mul(each_taps[i] - 1, dilations[i]), 1);
    const PadWidth width = listed ? widths[i]
                                  : named_width(std::get<Padding>(options.padding), extent, span,
                                                strides[i], larger_half);
    if (width.before < 0 || width.after < 0) {
      fail<ValueError>("{}: the padding ({}, {}) is negative", operation, width.before,
                       width.after);
    }
    const auto room = saturating_add(extent, saturating_add(width.before, width.after));
    if (std::max(span, room) == INT64_MAX) {
      fail<OverflowError>("{}: the window or padding of axis {} overflows 64 bits", operation,
                          along[i]);
    }
    // An empty axis has no positions, unless it is padded enough.
    if (span > room && extent > 0) {
      fail<ShapeError>("{}: a window that spans {} does not fit axis {} of shape {}, padded to {}",
                       operation, span, along[i], to_string(shape), room);
    }
    const auto positions = span > room ? 0 : (room - span) / strides[i] + 1;
    // A step that is never taken may be of any size, so it is kept out of index arithmetic.
    axes.push_back({along[i], each_taps[i], positions > 1 ? strides[i] : 1,
                    each_taps[i] > 1 ? dilations[i] : 1, width, positions});
  }
}

bool ops::Window::is_padded() const {
  return std::ranges::any_of(
      axes, [](const WindowAxis& along) { return along.width.before + along.width.after > 0; });
}

Tensor ops::Window::padded(const Tensor& x, const Scalar& value) const {
  if (!is_padded()) return x;
  std::vector<PadWidth> widths(x.ndim());
  double reads = 1;
  for (const WindowAxis& along : axes) {
    widths[along.axis] = along.width;
    reads *=
        static_cast<double>(along.taps) * static_cast<double>(along.positions) /
        static_cast<double>(x.shape()[along.axis] + along.width.before + along.width.after + 1);
  }
  const Tensor result = pad(x, widths, {mode, value});
  return reads > max_reads_of_unstored ? materialize(result) : result;
}

Tensor ops::Window::view_of(const Tensor& padded) const {
  Shape shape = padded.shape();
  index::Map map = index::identity_map(shape.size());
  for (const WindowAxis& along : axes) {
    const auto tap = index::Expr::variable(static_cast<index::Var>(shape.size()));
    map[along.axis] = map[along.axis] * along.stride + tap * along.dilation;
    shape[along.axis] = along.positions;
    shape.push_back(along.taps);
  }
  check_shape(operation, shape);
  return make_view(padded, std::move(shape), std::move(map));
}

std::optional<Padding> padding_from_name(std::string_view name) {
  if (name == "valid") return Padding::valid;
  if (name == "same") return Padding::same;
  if (name == "full") return Padding::full;
  return std::nullopt;
}

Tensor extract_patches(const Tensor& x, const Shape& window, const WindowOptions& options) {
  const ops::Window sliding("extract_patches", x.shape(), window, options);
  return sliding.view_of(sliding.padded(x, options.value.value_or(0)));
}

Tensor inflate(const Tensor& x, const std::vector<std::int64_t>& strides) {
  const Shape steps = positive_for_each("inflate", "stride", strides, x.shape().size());
  const auto inflation = std::make_shared<Inflate>(steps);
  return inflation->result_shape(x.shape()) == x.shape() ? x : ops::make_call(inflation, {x})[0];
}

}  // namespace tilery
