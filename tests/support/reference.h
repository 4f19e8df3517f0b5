#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tilery/tilery.h"

// Tensors as plain loops over whole numbers, where every result is exact. It shares no logic with
// the library, and takes only valid arguments, with axes counted from the first.
namespace tilery::reference {

using Position = std::vector<std::int64_t>;

/// Sums and products wrap.
struct Number {
  std::int64_t re = 0;
  std::int64_t im = 0;

  friend bool operator==(Number, Number) = default;
};
Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);

struct Array {
  Shape shape;
  std::vector<Number> values;  ///< row-major

  int rank() const { return static_cast<int>(shape.size()); }
  Number at(const Position& position) const;
};

Array generate(const Shape& shape, const std::function<Number(const Position&)>& element);
Array combine(const Array& a, const Array& b, const std::function<Number(Number, Number)>& op);

/// Gets the elements that make one result, in row-major order.
using Fold = std::function<Number(const std::vector<Number>&)>;
/// `axes` are in rising order, and keep extent 1.
Array reduce(const Array& x, const std::vector<int>& axes, const Fold& fold);
Number total(const std::vector<Number>& values);
Number first_largest(const std::vector<Number>& values);
Number first_smallest(const std::vector<Number>& values);

Array broadcast(const Array& x, const Shape& shape);
Array permute(const Array& x, const std::vector<int>& order);
/// Position i of the result's `axis` holds position `source(i)` of x's, or `fill` if that is -1.
Array along(const Array& x, int axis, std::int64_t extent,
            const std::function<std::int64_t(std::int64_t)>& source, Number fill = {});
Array pad(const Array& x, int axis, PadWidth width, PadMode mode, Number fill);
Array concat(const Array& a, const Array& b, int axis);
Array diagonal(const Array& x, DiagonalOptions options);
Array windows(const Array& x, int axis, std::int64_t length);
Array select(const Array& x, const std::vector<Index>& indices);
Array assign(Array x, const std::vector<Index>& indices, const Array& value);

/// A stored tensor.
Tensor to_tensor(const Array& x, DType dtype, Device device);
/// Empty if they are equal; otherwise where they differ first, and how often.
std::string difference(const Tensor& actual, const Array& expected);

}  // namespace tilery::reference
