#include "support/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tilery::reference {
namespace {

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Number wrapped(std::uint64_t re, std::uint64_t im) {
  return {static_cast<std::int64_t>(re), static_cast<std::int64_t>(im)};
}

/// `locate` turns a position in the result into one in `x`.
Array gather(const Array& x, const Shape& shape,
             const std::function<void(const Position&, Position&)>& locate) {
  Position from(x.shape.size());
  return generate(shape, [&](const Position& to) {
    locate(to, from);
    return x.at(from);
  });
}

/// Python's rule.
std::vector<std::int64_t> positions_in(const Slice& slice, std::int64_t extent) {
  const bool rising = slice.step > 0;
  const auto bound = [&](std::int64_t i) {
    return std::clamp<std::int64_t>(i < 0 ? i + extent : i, rising ? 0 : -1,
                                    rising ? extent : extent - 1);
  };
  const std::int64_t stop = bound(slice.stop.value_or(rising ? extent : -extent - 1));
  std::vector<std::int64_t> positions;
  for (std::int64_t i = bound(slice.start.value_or(rising ? 0 : extent));
       rising ? i < stop : i > stop; i += slice.step) {
    positions.push_back(i);
  }
  return positions;
}

template <class T>
Tensor store_as(const Array& x, DType dtype, Device device) {
  std::vector<T> values;
  for (const Number value : x.values) {
    if constexpr (std::is_arithmetic_v<T>) {
      values.push_back(static_cast<T>(value.re));
    } else {
      values.emplace_back(value.re, value.im);
    }
  }
  const Tensor tensor = asarray(values, x.shape, {.dtype = dtype, .device = device});
  eval(tensor);
  return tensor;
}

bool is_integer(DType dtype) { return dtype < float16; }

}  // namespace

Number operator+(Number a, Number b) {
  return wrapped(std::uint64_t{0} + a.re + b.re, std::uint64_t{0} + a.im + b.im);
}

Number operator-(Number a, Number b) { return a + Number{-1} * b; }

Number operator*(Number a, Number b) {
  const std::uint64_t re = a.re;
  const std::uint64_t im = a.im;
  return wrapped(re * b.re - im * b.im, re * b.im + im * b.re);
}

Number Array::at(const Position& position) const {
  std::int64_t flat = 0;
  for (int axis = 0; axis < rank(); ++axis) flat = flat * shape[axis] + position[axis];
  return values.at(flat);
}

Array generate(const Shape& shape, const std::function<Number(const Position&)>& element) {
  Array result{shape, std::vector<Number>(count_of(shape))};
  Position position(shape.size());
  for (Number& value : result.values) {
    value = element(position);
    for (int axis = result.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
  return result;
}

Array broadcast(const Array& x, const Shape& shape) {
  if (x.shape == shape) return x;
  return gather(x, shape, [&](const Position& to, Position& from) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      from[axis] = x.shape[axis] == 1 ? 0 : to[to.size() - from.size() + axis];
    }
  });
}

Array combine(const Array& a, const Array& b, const std::function<Number(Number, Number)>& op) {
  Shape shape(std::max(a.rank(), b.rank()), 1);
  for (const Shape& own : {a.shape, b.shape}) {
    std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(),
                   [](std::int64_t mine, std::int64_t other) { return mine == 1 ? other : mine; });
  }
  Array result = broadcast(a, shape);
  std::ranges::transform(result.values, broadcast(b, shape).values, result.values.begin(), op);
  return result;
}

Array reduce(const Array& x, const std::vector<int>& axes, const Fold& fold) {
  std::vector<int> order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  const Array rows = permute(x, order);
  Shape shape = x.shape;
  std::int64_t length = 1;
  for (const int axis : axes) length *= std::exchange(shape[axis], 1);
  auto row = rows.values.begin();
  return generate(shape, [&](const Position&) {
    row += length;
    return fold({row - length, row});
  });
}

Number total(const std::vector<Number>& values) {
  return std::accumulate(values.begin(), values.end(), Number{});
}

Number first_largest(const std::vector<Number>& values) {
  return {std::ranges::max_element(values, {}, &Number::re) - values.begin()};
}

Number first_smallest(const std::vector<Number>& values) {
  return {std::ranges::min_element(values, {}, &Number::re) - values.begin()};
}

Array permute(const Array& x, const std::vector<int>& order) {
  Shape shape;
  for (const int axis : order) shape.push_back(x.shape[axis]);
  return gather(x, shape, [&](const Position& to, Position& from) {
    for (int axis = 0; axis < x.rank(); ++axis) from[order[axis]] = to[axis];
  });
}

Array along(const Array& x, int axis, std::int64_t extent,
            const std::function<std::int64_t(std::int64_t)>& source, Number fill) {
  Shape shape = x.shape;
  shape[axis] = extent;
  Position from;
  return generate(shape, [&](const Position& to) {
    from = to;
    from[axis] = source(to[axis]);
    return from[axis] < 0 ? fill : x.at(from);
  });
}

Array pad(const Array& x, int axis, PadWidth width, PadMode mode, Number fill) {
  const std::int64_t n = x.shape[axis];
  const auto source = [&](std::int64_t i) -> std::int64_t {
    for (i -= width.before; i < 0 || i >= n;) {
      if (mode == PadMode::constant) return -1;
      if (mode == PadMode::edge || n == 1) return i < 0 ? 0 : n - 1;
      if (mode == PadMode::wrap) i += i < 0 ? n : -n;
      if (mode == PadMode::reflect) i = i < 0 ? -i : 2 * (n - 1) - i;
    }
    return i;
  };
  return along(x, axis, width.before + n + width.after, source, fill);
}

Array concat(const Array& a, const Array& b, int axis) {
  return combine(pad(a, axis, {.after = b.shape[axis]}, PadMode::constant, {}),
                 pad(b, axis, {.before = a.shape[axis]}, PadMode::constant, {}), std::plus{});
}

Array diagonal(const Array& x, DiagonalOptions options) {
  const std::int64_t row = std::max<std::int64_t>(-options.offset, 0);
  const std::int64_t column = row + options.offset;
  std::vector<int> others;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis == options.axis1 || axis == options.axis2) continue;
    others.push_back(axis);
    shape.push_back(x.shape[axis]);
  }
  shape.push_back(std::max<std::int64_t>(
      std::min(x.shape[options.axis1] - row, x.shape[options.axis2] - column), 0));
  return gather(x, shape, [&](const Position& to, Position& from) {
    for (std::size_t i = 0; i < others.size(); ++i) from[others[i]] = to[i];
    from[options.axis1] = row + to.back();
    from[options.axis2] = column + to.back();
  });
}

Array windows(const Array& x, int axis, std::int64_t length) {
  Shape shape = x.shape;
  shape[axis] -= length - 1;
  shape.push_back(length);
  return gather(x, shape, [&](const Position& to, Position& from) {
    from.assign(to.begin(), to.end() - 1);
    from[axis] += to.back();
  });
}

Array select(const Array& x, const std::vector<Index>& indices) {
  const auto takes_an_axis = [](const Index& index) { return index.entry().index() < 2; };
  Array result = x;
  int axis = 0;
  for (const Index& index : indices) {
    if (const auto* slice = std::get_if<Slice>(&index.entry())) {
      const auto positions = positions_in(*slice, result.shape[axis]);
      result = along(result, axis++, std::ssize(positions), [&](auto i) { return positions[i]; });
    } else if (const auto* place = std::get_if<std::int64_t>(&index.entry())) {
      const std::int64_t source = *place < 0 ? *place + result.shape[axis] : *place;
      result = along(result, axis, 1, [&](auto) { return source; });
      result.shape.erase(result.shape.begin() + axis);
    } else if (std::holds_alternative<NewAxis>(index.entry())) {
      result.shape.insert(result.shape.begin() + axis++, 1);
    } else {
      axis += x.rank() - static_cast<int>(std::ranges::count_if(indices, takes_an_axis));
    }
  }
  return result;
}

Array assign(Array x, const std::vector<Index>& indices, const Array& value) {
  std::int64_t next = 0;
  const Array places =
      select(generate(x.shape, [&](const Position&) { return Number{next++}; }), indices);
  const Array source = broadcast(value, places.shape);
  for (std::size_t i = 0; i < places.values.size(); ++i) {
    x.values[places.values[i].re] = source.values[i];
  }
  return x;
}

Tensor to_tensor(const Array& x, DType dtype, Device device) {
  if (is_integer(dtype)) return store_as<std::int64_t>(x, dtype, device);
  if (dtype < complex64) return store_as<double>(x, dtype, device);
  return store_as<std::complex<double>>(x, dtype, device);
}

std::string difference(const Tensor& actual, const Array& expected) {
  if (actual.shape() != expected.shape) {
    return fmt::format("shape {}, not {}", to_string(actual.shape()), to_string(expected.shape));
  }
  eval(actual);  // Or else the conversion would become a part of what is tested.
  const bool exact = is_integer(actual.dtype());
  const auto integers = exact ? actual.to_vector<std::int64_t>() : Position{};
  const auto others = (exact ? Tensor{} : actual).to_vector<std::complex<double>>();
  std::string first;
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const auto [re, im] = expected.values[i];
    if (exact ? integers[i] == re : others[i] == std::complex<double>(re, im)) continue;
    if (wrong++ > 0) continue;
    const std::string found = exact ? std::to_string(integers[i])
                                    : fmt::format("{}{:+}i", others[i].real(), others[i].imag());
    first = fmt::format("element {} is {}, not {}{:+}i", i, found, re, im);
  }
  return wrong == 0 ? "" : fmt::format("{}; {} of {} differ", first, wrong, actual.size());
}

}  // namespace tilery::reference
