#include "convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tilery/tilery.h"

namespace tilery::cli {
namespace {

constexpr int max_pieces = 1 << 16;

template <class T>
bool any_holds(const std::vector<Scalar>& numbers) {
  return std::ranges::any_of(numbers,
                             [](const Scalar& x) { return std::holds_alternative<T>(x.value()); });
}

/// The extents of the first item at each depth.
Shape leading_shape(const Value& value) {
  const auto* sequence = std::get_if<Sequence>(&value);
  if (!sequence) return {};
  auto shape = sequence->items().empty() ? Shape{} : leading_shape(sequence->items().front());
  shape.insert(shape.begin(), std::ssize(sequence->items()));
  return shape;
}

void flatten(const Value& value, const Shape& shape, std::size_t axis, std::vector<Scalar>& out) {
  const auto* sequence = std::get_if<Sequence>(&value);
  const bool expects_number = axis == shape.size();
  if (!sequence && expects_number) return out.push_back(to_scalar(value));
  if (!sequence || expects_number || std::ssize(sequence->items()) != shape[axis]) {
    throw ShapeError(fmt::format("asarray: the lists are ragged; the first ones have shape {}",
                                 to_string(shape)));
  }
  for (const auto& item : sequence->items()) flatten(item, shape, axis + 1, out);
}

/// `T` is at least as wide a kind as any of `numbers`.
template <class T>
Tensor pack(const std::vector<Scalar>& numbers, const Shape& shape,
            const CreationOptions& options) {
  std::vector<T> elements;
  const auto append = [&](auto number) {
    if constexpr (std::is_constructible_v<T, decltype(number)>) {
      elements.push_back(static_cast<T>(number));
    }
  };
  for (const auto& number : numbers) std::visit(append, number.value());
  return asarray(elements, shape, options);
}

Tensor from_numbers(const Value& nested, const CreationOptions& options) {
  const auto shape = leading_shape(nested);
  std::vector<Scalar> numbers;
  flatten(nested, shape, 0, numbers);
  // `full` refuses a number that the dtype cannot hold, where a cast would wrap it.
  if (options.dtype) {
    for (const auto& number : numbers) full({}, number, options);
  }

  if (any_holds<std::complex<double>>(numbers)) {
    return pack<std::complex<double>>(numbers, shape, options);
  }
  if (numbers.empty() || any_holds<double>(numbers)) return pack<double>(numbers, shape, options);
  if (any_holds<std::uint64_t>(numbers)) {
    const bool has_negative = std::ranges::any_of(numbers, [](const Scalar& x) {
      const auto* integer = std::get_if<std::int64_t>(&x.value());
      return integer && *integer < 0;
    });
    return has_negative ? pack<double>(numbers, shape, options)
                        : pack<std::uint64_t>(numbers, shape, options);
  }
  if (any_holds<std::int64_t>(numbers)) return pack<std::int64_t>(numbers, shape, options);
  return pack<bool>(numbers, shape, options);
}

}  // namespace

void wrong_type(std::string_view expected, const Value& value) {
  throw TypeError(fmt::format("expected {}, not {}", expected, type_name(value)));
}

Tensor TensorMaker::make(const Value& value, const CreationOptions& options) {
  if (++pieces_ > max_pieces) {
    throw ValueError(
        fmt::format("a tuple or list has more than {} tensors to convert", max_pieces));
  }
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    const auto cast = options.dtype ? astype(*tensor, *options.dtype) : *tensor;
    return options.device ? cast.to(*options.device) : cast;
  }
  if (const auto* number = std::get_if<Scalar>(&value)) return full({}, *number, options);
  const auto* sequence = std::get_if<Sequence>(&value);
  if (!sequence) wrong_type("a tensor", value);
  const auto& items = sequence->items();
  if (const auto found = made_.find(&items); found != made_.end()) return found->second;
  if (!sequence->holds_tensors()) return made_[&items] = from_numbers(value, options);
  std::vector<Tensor> parts;
  for (const auto& item : items) parts.push_back(make(item, options));
  return made_[&items] = stack(parts);
}

Tensor to_index_tensor(const Value& value, Device device) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  const Tensor listed = TensorMaker().make(value, {.device = device});
  return listed.size() == 0 ? astype(listed, int64) : listed;
}

Operand to_operand(const Value& value, Device device) {
  if (const auto* number = std::get_if<Scalar>(&value)) return *number;
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  return TensorMaker().make(value, {.device = device});
}

Scalar to_scalar(const Value& value) {
  if (const auto* number = std::get_if<Scalar>(&value)) return *number;
  const auto* tensor = std::get_if<Tensor>(&value);
  if (!tensor || tensor->ndim() != 0) wrong_type("a number", value);
  const DType dtype = tensor->dtype();
  if (dtype == bool_) return tensor->item<bool>();
  if (dtype == uint64) return tensor->item<std::uint64_t>();
  if (result_type(dtype, int64) == int64) return tensor->item<std::int64_t>();
  if (result_type(dtype, float64) == float64) return tensor->item<double>();
  return tensor->item<std::complex<double>>();
}

std::int64_t to_integer(const Value& value) {
  const auto* tensor = std::get_if<Tensor>(&value);
  const Value plain = tensor && tensor->ndim() == 0 ? to_scalar(value) : value;
  if (const auto* number = std::get_if<Scalar>(&plain)) {
    if (const auto* integer = std::get_if<std::int64_t>(&number->value())) return *integer;
    if (const auto* large = std::get_if<std::uint64_t>(&number->value())) {
      throw OverflowError(fmt::format("{} does not fit int64", *large));
    }
  }
  wrong_type("an integer", plain);
}

double to_real(const Value& value) {
  return std::visit(
      [&](auto number) -> double {
        if constexpr (std::is_arithmetic_v<decltype(number)>) return static_cast<double>(number);
        wrong_type("a real number", Scalar(number));
      },
      to_scalar(value).value());
}

int to_axis(std::int64_t number) {
  if (!std::in_range<int>(number)) throw IndexError(fmt::format("axis {} is out of range", number));
  return static_cast<int>(number);
}

}  // namespace tilery::cli
