#include "tilery/creation.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

/// Adds the keywords that all of these functions end in.
template <class Function, class... Arguments>
void define(nb::module_& module, const char* name, Function function, const char* doc,
            const Arguments&... arguments) {
  module.def(name, function, arguments..., "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

auto with_options(Tensor (*function)(const Shape&, CreationOptions)) {
  return [=](const Shape& shape, MaybeDType dtype, MaybeDevice device) {
    return function(shape, {dtype, device});
  };
}

auto with_options(Tensor (*function)(const Tensor&, CreationOptions)) {
  return [=](OperandArgument like, MaybeDType dtype, MaybeDevice device) {
    return function(to_prototype(like), {dtype, device});
  };
}

Tensor range(NumberArgument start, NumberArgument stop, NumberArgument step, MaybeDType dtype,
             MaybeDevice device) {
  const Scalar first = to_scalar(start, dtype);
  const Scalar by = to_scalar(step, dtype);
  if (stop.is_none()) return arange(0, first, by, {dtype, device});
  return arange(first, to_scalar(stop, dtype), by, {dtype, device});
}

}  // namespace

void bind_creation(nb::module_& module) {
  const nb::kw_only keywords;
  define(module, "zeros", with_options(zeros), "Zeros, by default of float64. Nothing is stored.",
         "shape"_a, keywords);
  define(module, "ones", with_options(ones), "Ones, by default of float64. Nothing is stored.",
         "shape"_a, keywords);
  define(module, "empty", with_options(zeros), "The same as `zeros`, which costs nothing.",
         "shape"_a, keywords);
  define(module, "zeros_like", with_options(zeros_like),
         "Zeros of the shape, dtype and device of `x`.", "x"_a, keywords);
  define(module, "ones_like", with_options(ones_like),
         "Ones of the shape, dtype and device of `x`.", "x"_a, keywords);
  define(module, "empty_like", with_options(zeros_like), "The same as `zeros_like`.", "x"_a,
         keywords);
  define(
      module, "full",
      [](const Shape& shape, NumberArgument value, MaybeDType dtype, MaybeDevice device) {
        return full(shape, to_scalar(value, dtype), {dtype, device});
      },
      "One value everywhere. Nothing is stored.", "shape"_a, "fill_value"_a, keywords);
  define(
      module, "full_like",
      [](OperandArgument like, NumberArgument value, MaybeDType dtype, MaybeDevice device) {
        const Tensor x = to_prototype(like);
        return full_like(x, to_scalar(value, dtype.value_or(x.dtype())), {dtype, device});
      },
      "One value in the shape, dtype and device of `x`.", "x"_a, "fill_value"_a, keywords);
  define(module, "arange", range, "From `start`, or 0, up to but not including `stop`.", "start"_a,
         "stop"_a = nb::none(), "step"_a = 1, keywords);
  define(
      module, "linspace",
      [](NumberArgument start, NumberArgument stop, std::int64_t count, bool endpoint,
         MaybeDType dtype, MaybeDevice device) {
        return linspace(to_scalar(start, float64), to_scalar(stop, float64), count,
                        {dtype, device, endpoint});
      },
      "`num` evenly spaced numbers.", "start"_a, "stop"_a, "num"_a, keywords, "endpoint"_a = true);
  define(
      module, "eye",
      [](std::int64_t rows, nb::handle columns, nb::handle diagonal, MaybeDType dtype,
         MaybeDevice device) {
        // Clamped to 64 bits, which leaves a far diagonal outside the matrix.
        const Py_ssize_t k = PyNumber_AsSsize_t(diagonal.ptr(), nullptr);
        if (PyErr_Occurred() != nullptr) throw nb::python_error();
        return eye(rows, columns.is_none() ? rows : to_integer(columns), {k, dtype, device});
      },
      "A matrix with ones on diagonal `k`, which is above the main one if positive.", "n_rows"_a,
      "n_cols"_a = nb::none(), keywords, "k"_a = 0);
}

}  // namespace tilery::python
