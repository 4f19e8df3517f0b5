#include "tilery/creation.h"

#include <cmath>
#include <limits>

#include "api/table.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/program.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery::api {
namespace {

/// One past 64 bits lies outside the matrix, as the largest does.
struct Diagonal {
  std::int64_t k;
};

std::int64_t read_diagonal(const Argument& argument) {
  if (argument.form() == Argument::Form::number && std::abs(argument.real()) >= 0x1p63) {
    return std::numeric_limits<std::int64_t>::max();
  }
  return argument.integer();
}

struct Promoted {
  DType dtype;
};

DType read_promoted(const Argument& argument) {
  using enum Argument::Form;
  std::vector<DType> dtypes;
  std::vector<Scalar> numbers;
  argument.for_each([&](const Argument& item) {
    if (item.form() == number) return numbers.push_back(item.scalar({}));
    const bool is_array = item.form() == tensor || item.form() == sequence;
    dtypes.push_back(is_array ? item.prototype().dtype() : item.dtype());
  });
  return result_type(dtypes, numbers);
}

Tensor filled(const Shape& shape, Number value, std::optional<DType> dtype, Device device) {
  if (value.argument->form() == Argument::Form::tensor) {
    if (const Tensor x = value.argument->tensor(); x.ndim() == 0 && !Capture::has_values(x)) {
      return broadcast_to(astype(x, dtype.value_or(x.dtype())).to(device), shape);
    }
  }
  return full(shape, value.in(dtype), {dtype, device});
}

}  // namespace

template <>
inline constexpr auto kind<Diagonal> = Kind{"int", read_diagonal};
template <>
inline constexpr auto kind<Promoted> =
    Kind{"Sequence[Tensor | DTypeLike | complex]", read_promoted};

void add_creation(Table& table) {
  using std::optional;
  Family& creation = table.emplace_back("Creation", "creation.h");
  creation.gives = Gives::array;
  const auto add_blank = [&](std::string name, std::string_view doc, decltype(&zeros) make) {
    creation.add(name + "(shape; dtype=None, *, device=None)", doc,
                 [=](Shape shape, optional<DType> dtype, Device device) {
                   return make(shape, {dtype, device});
                 });
  };
  add_blank("zeros", "Zeros, by default of float64. Nothing is stored.", zeros);
  add_blank("ones", "Ones, by default of float64. Nothing is stored.", ones);
  add_blank("empty", "The same as `zeros`, which costs nothing.", zeros);
  const auto add_like = [&](std::string name, std::string_view doc, decltype(&zeros_like) make) {
    creation.add(name + "(x; dtype=None, *, device=None)", doc,
                 [=](Prototype x, optional<DType> dtype, optional<Device> device) {
                   return make(x, {dtype, device});
                 });
  };
  add_like("zeros_like", "Zeros of the shape, dtype and device of `x`.", zeros_like);
  add_like("ones_like", "Ones of the shape, dtype and device of `x`.", ones_like);
  add_like("empty_like", "The same as `zeros_like`.", zeros_like);
  creation.add("full(shape, fill_value; dtype=None, *, device=None)",
               "One value everywhere. Nothing is stored.",
               [](Shape shape, Number value, optional<DType> dtype, Device device) {
                 return filled(shape, value, dtype, device);
               });
  creation.add("full_like(x, fill_value; dtype=None, *, device=None)",
               "One value in the shape, dtype and device of `x`.",
               [](Prototype x, Number value, optional<DType> dtype, optional<Device> device) {
                 return filled(x.shape(), value, dtype.value_or(x.dtype()),
                               device.value_or(x.device()));
               });
  creation.add(
      "arange(start, stop=None, step=1; dtype=None, *, device=None)",
      "From `start`, or 0, up to but not including `stop`.",
      [](Number start, optional<Number> stop, Number step, optional<DType> dtype, Device device) {
        if (!stop) return arange(0, start.in(dtype), step.in(dtype), {dtype, device});
        return arange(start.in(dtype), stop->in(dtype), step.in(dtype), {dtype, device});
      });
  creation.add("linspace(start, stop, num, *, endpoint=True, dtype=None, device=None)",
               "`num` evenly spaced numbers.",
               [](Number start, Number stop, std::int64_t count, bool endpoint,
                  optional<DType> dtype, Device device) {
                 return linspace(start.in(float64), stop.in(float64), count,
                                 {dtype, device, endpoint});
               });
  creation.add("eye(n_rows, n_cols=None; k=0, dtype=None, *, device=None)",
               "A matrix with ones on diagonal `k`, which is above the main one if positive.",
               [](std::int64_t rows, optional<std::int64_t> columns, Diagonal diagonal,
                  optional<DType> dtype, Device device) {
                 return eye(rows, columns.value_or(rows), {diagonal.k, dtype, device});
               });

  Family& derivatives = table.emplace_back("Derivatives", "transforms.h");
  derivatives.gives = Gives::like_operand;
  derivatives.add("stop_gradient(x)", "`x`, as a constant for all derivatives.", stop_gradient);

  Family& dtypes = table.emplace_back("Dtypes", "elementwise.h dtype_info.h");
  dtypes.gives = Gives::like_operand;
  dtypes.add(
      "astype(x, dtype, *, copy=True, device=None)",
      "`x` in another dtype. Floats become integers by truncating and saturating; NaN gives 0.",
      [](Array x, DType dtype, bool copy, optional<Device> device) -> Value {
        if (!copy && x->form() == Argument::Form::tensor) {
          const Tensor old = x->prototype();
          if (dtype == old.dtype() && (!device || device == old.device())) return Unchanged{};
        }
        const Tensor cast = astype(as<Tensor>(*x), dtype);
        return device ? cast.to(*device) : cast;
      });
  dtypes.add("result_type(*arrays_and_dtypes) -> DType",
             "The dtype that tensors, dtypes and plain numbers promote to.",
             [](Promoted all) { return all.dtype; });
}

}  // namespace tilery::api
