#include "tilery/creation.h"

#include <cmath>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "ops/build.h"
#include "ops/memory/foreign.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery {
namespace {

Tensor filled(std::string_view operation, const Shape& shape, const Scalar& value,
              const CreationOptions& options) {
  check_shape(operation, shape);
  const DType dtype = options.dtype.value_or(default_dtype(value));
  return ops::make_constant(to_bits(operation, value, dtype), dtype, shape,
                            options.device.value_or(Device::cpu()));
}

CreationOptions like(const Tensor& x, const CreationOptions& options) {
  return {options.dtype.value_or(x.dtype()), options.device.value_or(x.device())};
}

/// The unit in which to measure the way between two numbers, so that it does not overflow.
double unit_between(std::complex<double> from, std::complex<double> to) {
  const auto way = to - from;
  return std::isinf(way.real()) || std::isinf(way.imag()) ? 2 : 1;
}

std::complex<double> complex_value(const Scalar& number) {
  const auto convert = [](auto value) {
    if constexpr (std::is_integral_v<decltype(value)>) {
      return std::complex<double>(static_cast<double>(value));
    } else {
      return std::complex<double>(value);
    }
  };
  return std::visit(convert, number.value());
}

/// Holds every int64 and uint64, and their differences.
__extension__ using Wide = __int128;

std::optional<Wide> integer_value(const Scalar& number) {
  const auto convert = [](auto value) -> std::optional<Wide> {
    if constexpr (std::is_integral_v<decltype(value)>) return value;
    return std::nullopt;
  };
  return std::visit(convert, number.value());
}

Tensor integer_range(Wide start, Wide stop, Wide step, const CreationOptions& options) {
  const Wide distance = step > 0 ? stop - start : start - stop;
  const Wide count = distance > 0 ? (distance - 1) / (step > 0 ? step : -step) + 1 : 0;
  if (count > INT64_MAX) fail<OverflowError>("arange: the length overflows 64 bits");
  const Wide last = start + std::max<Wide>(count - 1, 0) * step;
  const DType exact = std::max(start, last) > INT64_MAX ? uint64 : int64;
  const DType dtype = options.dtype.value_or(exact);
  for (const Wide end : {start, last}) {
    const Scalar number =
        end < 0 ? Scalar(static_cast<std::int64_t>(end)) : Scalar(static_cast<std::uint64_t>(end));
    // Only for the error, if the dtype cannot hold it.
    if (count > 0) to_bits("arange", number, is_integer(dtype) ? dtype : exact);
  }
  // The arithmetic wraps, and so is right for uint64 too.
  Tensor values =
      ops::make_positions(static_cast<std::int64_t>(count), options.device.value_or(Device::cpu()));
  if (step != 1) values = values * static_cast<std::int64_t>(step);
  if (start != 0) values = values + static_cast<std::int64_t>(start);
  return astype(astype(values, exact), dtype);
}

}  // namespace

Tensor full(const Shape& shape, const Scalar& value, CreationOptions options) {
  return filled("full", shape, value, options);
}

Tensor zeros(const Shape& shape, CreationOptions options) {
  return filled("zeros", shape, 0.0, options);
}

Tensor ones(const Shape& shape, CreationOptions options) {
  return filled("ones", shape, 1.0, options);
}

Tensor full_like(const Tensor& x, const Scalar& value, CreationOptions options) {
  return filled("full_like", x.shape(), value, like(x, options));
}

Tensor zeros_like(const Tensor& x, CreationOptions options) { return full_like(x, 0, options); }
Tensor ones_like(const Tensor& x, CreationOptions options) { return full_like(x, 1, options); }

Tensor arange(const Scalar& stop, CreationOptions options) { return arange(0, stop, 1, options); }

Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step,
              CreationOptions options) {
  for (const Scalar* number : {&start, &stop, &step}) {
    if (kind_of(default_dtype(*number)) == Kind::complex) {
      fail<TypeError>("arange: complex numbers have no order");
    }
  }
  const double by = complex_value(step).real();
  if (by == 0) fail<ValueError>("arange: the step is 0");
  const auto whole_start = integer_value(start);
  const auto whole_stop = integer_value(stop);
  const auto whole_step = integer_value(step);
  if (whole_start && whole_stop && whole_step) {
    return integer_range(*whole_start, *whole_stop, *whole_step, options);
  }
  const double from = complex_value(start).real();
  const double to = complex_value(stop).real();
  const double unit = unit_between(from, to);
  const double count = std::ceil((to / unit - from / unit) / by * unit);
  if (!std::isfinite(by) || !(count < 0x1p63)) {
    fail<ValueError>("arange: from {} to {} by {} has no length that 64 bits hold", from, to, by);
  }
  const Tensor positions = ops::make_positions(static_cast<std::int64_t>(std::max(count, 0.0)),
                                               options.device.value_or(Device::cpu()));
  const Tensor values = positions * (by / unit) + from / unit;
  return astype(unit == 1 ? values : values * unit, options.dtype.value_or(float64));
}

Tensor linspace(const Scalar& start, const Scalar& stop, std::int64_t count,
                LinspaceOptions options) {
  if (count < 0) fail<ValueError>("linspace: the count {} is negative", count);
  const DType exact = result_type(result_type(float64, start), stop);
  const auto number = [&](std::complex<double> z) {
    return exact == float64 ? Operand(z.real()) : Operand(z);
  };
  const auto from = complex_value(start);
  const auto to = complex_value(stop);
  const auto steps = std::max<std::int64_t>(options.endpoint ? count - 1 : count, 1);
  const Tensor positions = ops::make_positions(count, options.device.value_or(Device::cpu()));
  const double unit = unit_between(from, to);
  const auto step = (to / unit - from / unit) / static_cast<double>(steps);
  Tensor values = positions * number(step) + number(from / unit);
  if (unit != 1) values = values * unit;
  if (options.endpoint) values = where(positions == steps, number(to), values);
  const DType dtype = options.dtype.value_or(exact);
  return astype(is_integer(dtype) ? floor(values) : values, dtype);
}

Tensor eye(std::int64_t rows, std::int64_t columns, EyeOptions options) {
  check_shape("eye", {rows, columns});
  const Device device = options.device.value_or(Device::cpu());
  const Tensor row = expand_dims(ops::make_positions(rows, device), 1);
  return astype(ops::make_positions(columns, device) - row == options.k,
                options.dtype.value_or(float64));
}

Tensor asarray(const void* values, std::int64_t count, DType dtype, const Shape& shape,
               CreationOptions options) {
  const Shape resolved = resolve_shape("asarray", shape, {count});
  const Device device = options.device.value_or(Device::cpu());
  if (count == 0) return ops::make_constant({}, options.dtype.value_or(dtype), resolved, device);
  if (values == nullptr) fail<ValueError>("asarray: the pointer to {} values is null", count);
  const runtime::Backend& backend = exec::backend_of(device);
  const auto bytes = byte_count(resolved, dtype);
  auto buffer = backend.allocate(bytes);
  backend.upload(buffer->data, values, bytes);
  return astype(
      ops::make_stored(std::move(buffer), 0, dtype, resolved, row_major_strides(resolved)),
      options.dtype.value_or(dtype));
}

Tensor borrow(const void* data, DType dtype, const Shape& shape, const BorrowOptions& options) {
  check_shape("borrow", shape);
  if (element_count(shape) == 0) return ops::make_constant({}, dtype, shape, options.device);
  exec::backend_of(options.device).require();
  auto memory = ops::foreign_memory("borrow", data, dtype, shape, options);
  return ops::make_stored(std::move(memory.buffer), memory.byte_offset, dtype, shape,
                          std::move(memory.strides));
}

}  // namespace tilery
