#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "cases/random_program.h"

// The steps of a RandomProgram that only move elements.
namespace tilery::test {

using reference::along;

std::vector<Index> RandomProgram::indices_into(const Shape& shape, std::string& text) {
  std::vector<Index> indices;
  const auto spell = [](auto bound) { return bound ? std::to_string(*bound) : ""; };
  const auto add = [&](Index index, const std::string& spelling) {
    indices.push_back(index);
    text += spelling + ",";
  };
  std::int64_t axis = 0;
  if (one_in(4)) {
    add(ellipsis, "...");
    axis = between(0, std::ssize(shape));
  }
  for (; axis < std::ssize(shape); ++axis) {
    const std::int64_t n = shape[axis];
    if (one_in(10)) add(newaxis, "None");
    if (n > 0 && one_in(7)) {
      const std::int64_t place = between(-n, n - 1);
      add(place, std::to_string(place));
      continue;
    }
    Slice slice{.step = (one_in(4) ? -1 : 1) * (one_in(4) ? between(2, 4) : 1)};
    // Mostly near the ends, so that much is left.
    const std::int64_t reach = one_in(6) ? n + 2 : std::min<std::int64_t>(n / 3, 5);
    if (one_in(2)) slice.start = between(0, reach);
    if (one_in(n > 2 ? 2 : 12)) slice.stop = -1 - between(0, reach);
    if (slice.step < 0) std::swap(slice.start, slice.stop);
    add(slice, fmt::format("{}:{}:{}", spell(slice.start), spell(slice.stop), slice.step));
  }
  return indices;
}

void RandomProgram::index(const Value& x) {
  std::string text;
  const std::vector<Index> indices = indices_into(x.tensor.shape(), text);
  offer(fmt::format("{}[{}]", x.name, text), x.tensor[indices],
        [&] { return select(*x.array, indices); });
}

void RandomProgram::assign(const Value& x) {
  std::string text;
  const std::vector<Index> indices = indices_into(x.tensor.shape(), text);
  const Value source = partner(x.tensor[indices].shape(), false);
  Tensor target = x.tensor;
  target[indices] = source.tensor;
  offer(fmt::format("{} with [{}] = {}", x.name, text, source.name), target,
        [&] { return reference::assign(*x.array, indices, *source.array); });
}

void RandomProgram::permute(const Value& x) {
  if (x.tensor.ndim() < 2) return;
  std::vector<int> order(x.tensor.ndim());
  std::iota(order.begin(), order.end(), 0);
  while (std::ranges::is_sorted(order)) std::ranges::shuffle(order, random_);
  offer(fmt::format("permute_dims({}, [{}])", x.name, fmt::join(order, ",")),
        permute_dims(x.tensor, order), [&] { return reference::permute(*x.array, order); });
}

void RandomProgram::reshape(const Value& x) {
  Shape shape(between(1, 4), 1);
  const auto any_extent = [&]() -> auto& { return shape[between(0, std::ssize(shape) - 1)]; };
  std::int64_t left = x.tensor.size();
  for (std::int64_t factor = 2; factor * factor <= left; ++factor) {
    for (; left % factor == 0; left /= factor) any_extent() *= factor;
  }
  any_extent() *= left;
  offer(fmt::format("reshape({})", x.name), tilery::reshape(x.tensor, shape),
        [&] { return Array{shape, x.array->values}; });
}

void RandomProgram::broadcast(const Value& x) {
  Shape shape = x.tensor.shape();
  const auto axis = static_cast<int>(between(0, x.tensor.ndim()));
  shape.insert(shape.begin() + axis, 1);
  const Shape narrow = shape;
  for (std::int64_t& extent : shape) extent = extent == 1 ? small_extent() : extent;
  offer(fmt::format("broadcast_to(expand_dims({}, {}))", x.name, axis),
        broadcast_to(expand_dims(x.tensor, axis), shape),
        [&] { return reference::broadcast({narrow, x.array->values}, shape); });
}

void RandomProgram::reorder(const Value& x) {
  if (x.tensor.ndim() == 0) return;
  const int axis = axis_of(x);
  const std::int64_t n = x.tensor.shape()[axis];
  const std::int64_t shift = one_in(2) ? between(-2, 2) : between(-2 * n, 2 * n);
  const auto rolled = [&](const Array& array, int by) {
    const std::int64_t extent = array.shape[by];
    return along(array, by, extent,
                 [&](auto i) { return ((i - shift) % extent + extent) % extent; });
  };
  if (one_in(3)) {
    offer(fmt::format("flip({}, {})", x.name, axis), flip(x.tensor, axis),
          [&] { return along(*x.array, axis, n, [&](auto i) { return n - 1 - i; }); });
  } else if (one_in(4)) {
    offer(fmt::format("roll({}, {})", x.name, shift), roll(x.tensor, shift), [&] {
      return Array{x.array->shape, rolled({{x.tensor.size()}, x.array->values}, 0).values};
    });
  } else {
    offer(fmt::format("roll({}, {}, {})", x.name, shift, axis), roll(x.tensor, shift, axis),
          [&] { return rolled(*x.array, axis); });
  }
}

void RandomProgram::replicate(const Value& x) {
  if (x.tensor.ndim() == 0) return;
  const int axis = axis_of(x);
  const std::int64_t n = x.tensor.shape()[axis];
  const std::int64_t times = one_in(5) ? small_extent() : between(2, 3);
  if (one_in(2)) {
    offer(fmt::format("repeat({}, {}, {})", x.name, times, axis), repeat(x.tensor, times, axis),
          [&] { return along(*x.array, axis, n * times, [&](auto i) { return i / times; }); });
    return;
  }
  Shape counts(x.tensor.ndim() - axis, 1);
  counts[0] = times;
  offer(fmt::format("tile({}, {})", x.name, to_string(counts)), tile(x.tensor, counts),
        [&] { return along(*x.array, axis, n * times, [&](auto i) { return i % n; }); });
}

void RandomProgram::pad(const Value& x) {
  if (x.tensor.ndim() == 0) return;
  const std::int64_t choice = x.tensor.size() == 0 || one_in(3) ? 0 : between(0, 3);
  const auto mode = static_cast<PadMode>(choice);
  const std::int64_t fill = between(0, 2);
  std::vector<PadWidth> widths(x.tensor.ndim());
  std::string text;
  for (PadWidth& width : widths) {
    const std::int64_t most = one_in(8) ? 20 : 2;
    if (!one_in(3)) width = {between(0, most), between(0, most)};
    text += fmt::format("({},{})", width.before, width.after);
  }
  offer(fmt::format("pad({}, {}, {}, {})", x.name, text,
                    std::array{"constant", "edge", "reflect", "wrap"}[choice], fill),
        tilery::pad(x.tensor, widths, {.mode = mode, .value = fill}), [&] {
          Array array = *x.array;
          for (int axis = 0; axis < array.rank(); ++axis) {
            array = reference::pad(array, axis, widths[axis], mode, {fill});
          }
          return array;
        });
}

void RandomProgram::join(const Value& x) {
  Shape shape = x.tensor.shape();
  if (shape.empty() || one_in(3)) {
    const Value other = partner(shape, true);
    const auto axis = static_cast<int>(between(0, x.tensor.ndim()));
    shape.insert(shape.begin() + axis, 1);
    offer(fmt::format("stack([{}, {}], {})", x.name, other.name, axis),
          stack({x.tensor, other.tensor}, axis), [&] {
            return reference::concat({shape, x.array->values}, {shape, other.array->values}, axis);
          });
    return;
  }
  const int axis = axis_of(x);
  if (one_in(2)) shape[axis] = std::min(small_extent(), 2 * shape[axis]);
  const Value other = partner(shape, true);
  const bool sandwich = one_in(3);
  std::vector<Tensor> parts{x.tensor, other.tensor};
  if (sandwich) parts.push_back(x.tensor);
  offer(fmt::format("concat([{}, {}, {}], {})", x.name, other.name, sandwich ? x.name : "", axis),
        concat(parts, axis), [&] {
          const Array pair = reference::concat(*x.array, *other.array, axis);
          return sandwich ? reference::concat(pair, *x.array, axis) : pair;
        });
}

void RandomProgram::diagonal(const Value& x) {
  if (x.tensor.ndim() < 2) return;
  const DiagonalOptions options{.offset = between(-2, 2), .axis1 = axis_of(x), .axis2 = axis_of(x)};
  if (options.axis1 == options.axis2) return;
  offer(
      fmt::format("diagonal({}, {}, {}, {})", x.name, options.offset, options.axis1, options.axis2),
      tilery::diagonal(x.tensor, options), [&] { return reference::diagonal(*x.array, options); });
}

void RandomProgram::windows(const Value& x) {
  if (x.tensor.ndim() == 0 || x.tensor.size() == 0) return;
  const int axis = axis_of(x);
  const std::int64_t length = std::min(x.tensor.shape()[axis], between(2, one_in(3) ? 20 : 3));
  offer(fmt::format("sliding_window_view({}, {}, {})", x.name, length, axis),
        sliding_window_view(x.tensor, {length}, axis),
        [&] { return reference::windows(*x.array, axis, length); });
}

}  // namespace tilery::test
