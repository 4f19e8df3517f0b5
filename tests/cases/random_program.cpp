#include "cases/random_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace tilery::test {
namespace {

using reference::Number;

constexpr std::array dtypes{int8,    uint8,     int16,      float16, int32,  float32,
                            float32, complex64, complex128, int64,   float64};

std::int64_t wrap_to(DType dtype, std::int64_t value) {
  if (dtype == int8) return static_cast<std::int8_t>(value);
  if (dtype == uint8) return static_cast<std::uint8_t>(value);
  if (dtype == int16) return static_cast<std::int16_t>(value);
  return dtype == int32 ? static_cast<std::int32_t>(value) : value;
}

std::int64_t magnitude(Number value) { return std::abs(value.re) + std::abs(value.im); }

Number floor_quotient(Number a, Number b) {
  if (b.re == 0 || b.re == -1) return a * b;
  return {a.re / b.re - (a.re % b.re != 0 && (a.re < 0) != (b.re < 0) ? 1 : 0)};
}

}  // namespace

RandomProgram::RandomProgram(int seed, std::int64_t size, Device device, std::string file)
    : random_(seed),
      size_(size),
      device_(device),
      file_(std::move(file)),
      dtype_(dtypes[seed % dtypes.size()]) {}

std::string RandomProgram::run() {
  using Self = RandomProgram;
  constexpr std::array steps{
      &Self::index,      &Self::index,      &Self::permute,    &Self::permute,   &Self::reshape,
      &Self::broadcast,  &Self::reorder,    &Self::reorder,    &Self::replicate, &Self::pad,
      &Self::join,       &Self::diagonal,   &Self::windows,    &Self::assign,    &Self::arithmetic,
      &Self::arithmetic, &Self::arithmetic, &Self::arithmetic, &Self::reduce,    &Self::reduce,
      &Self::reduce};
  const auto any_value = [&] { return values_[between(0, std::ssize(values_) - 1)]; };
  input(first_shape());
  const std::int64_t length = between(3, size_ == 0 ? 14 : 8);
  std::vector<Value> outputs;
  while (std::ssize(values_) < length) {
    const bool dwindled = values_.back().tensor.size() < std::max<std::int64_t>(size_ / 100, 2);
    const Value last = values_.back();
    const Value x = one_in(dwindled ? 2 : 8) ? any_value() : last;
    if (one_in(25)) {
      listing_ += fmt::format("eval({})\n", x.name);
      eval(x.tensor);
    }
    (this->*steps[between(0, steps.size() - 1)])(x);
    // The end of a branch would otherwise go unchecked.
    if (x.name != last.name && values_.back().name != last.name) outputs.push_back(last);
  }

  outputs.push_back(values_.back());
  while (one_in(4)) outputs.push_back(any_value());
  values_.clear();  // So that buffers have no other holder and may be reused.
  std::vector<Tensor> tensors;
  for (const Value& output : outputs) {
    listing_ += fmt::format("output {}\n", output.name);
    tensors.push_back(output.tensor);
  }
  eval(tensors);
  for (const Value& output : outputs) {
    const std::string problem = reference::difference(output.tensor, *output.array);
    if (!problem.empty()) return output.name + ": " + problem;
  }
  return "";
}

std::int64_t RandomProgram::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

std::int64_t RandomProgram::small_extent() {
  if (size_ == 0 && one_in(50)) return 0;
  if (one_in(8)) return std::int64_t{1} << between(0, 6);
  return one_in(6) ? between(18, 70) : between(1, one_in(2) ? 5 : 17);
}

Shape RandomProgram::first_shape() {
  Shape shape;
  std::int64_t left = size_ == 0 ? 5000 : size_;
  for (std::int64_t rank = between(size_ == 0 ? 1 : 0, 3 + (size_ == 0)); rank > 0; --rank) {
    const std::int64_t extent = size_ > 0 && one_in(2) ? between(64, 600) : small_extent();
    if (extent > left) break;
    shape.push_back(extent);
    left /= std::max<std::int64_t>(extent, 1);
  }
  if (size_ > 0) shape.push_back(one_in(3) ? left / 64 * 64 + 64 : left + between(0, 9));
  std::ranges::shuffle(shape, random_);
  return shape;
}

RandomProgram::Value RandomProgram::input(const Shape& shape) {
  const std::int64_t low = dtype_ == uint8 ? 0 : -4;
  const CreationOptions options{.dtype = dtype_, .device = device_};
  const std::int64_t kind = between(0, 7);
  std::int64_t count = 0;
  const Array array = reference::generate(shape, [&](const reference::Position&) -> Number {
    if (kind < 2) return {kind == 0 ? 3 : count++ % 7};
    return {between(low, 5), is_complex() ? between(low, 5) : 0};
  });
  Tensor tensor = full(shape, 3, options);
  if (kind == 1)
    tensor = astype(tilery::reshape(arange(count, {.device = device_}) % 7, shape), dtype_);
  if (kind >= 2) tensor = reference::to_tensor(array, dtype_, device_);
  if (kind >= 2 && !file_.empty()) {
    save(file_, tensor);
    tensor = load(file_, {.mmap = true});
  }
  const char* source = kind == 0 ? "full of 3" : kind == 1 ? "arange % 7" : "stored";
  values_.push_back({fmt::format("v{}", values_.size()), tensor, std::make_shared<Array>(array)});
  listing_ += fmt::format("{} = {} {}  # {}\n", values_.back().name, name(dtype_), source,
                          to_string(shape));
  return values_.back();
}

RandomProgram::Value RandomProgram::partner(Shape shape, bool exact) {
  const auto fits = [&](const Shape& own) {
    if (exact || own.size() > shape.size()) return own == shape;
    return std::equal(own.rbegin(), own.rend(), shape.rbegin(),
                      [](auto mine, auto wanted) { return mine == wanted || mine == 1; });
  };
  for (const Value& earlier : values_) {
    if (fits(earlier.tensor.shape()) && one_in(2)) return earlier;
  }
  if (!exact) {
    for (std::int64_t& extent : shape) extent = one_in(4) ? 1 : extent;
    if (one_in(3)) shape.erase(shape.begin(), shape.begin() + between(0, std::ssize(shape)));
  }
  return input(shape);
}

bool RandomProgram::offer(const std::string& text, const Tensor& tensor,
                          const std::function<Array()>& loops) {
  if (tensor.size() > std::max<std::int64_t>(3 * size_, 20000) || tensor.ndim() > 6) return false;
  if (tensor.size() == 0 && one_in(2)) return false;
  Array array = loops();
  for (Number& value : array.values) {
    if (!is_integer() && magnitude(value) > exact_limit()) return false;
    value.re = wrap_to(dtype_, value.re);
  }
  const std::string name = fmt::format("v{}", values_.size());
  listing_ += fmt::format("{} = {}  # {}\n", name, text, to_string(array.shape));
  values_.push_back({name, tensor, std::make_shared<Array>(std::move(array))});
  return true;
}

void RandomProgram::arithmetic(const Value& x) {
  if (one_in(4)) {
    const std::int64_t k = between(1, 4);
    offer(fmt::format("{0} * {1} + 1", x.name, k), x.tensor * k + 1, [&] {
      return combine(*x.array, *x.array,
                     [&](Number a, Number) { return a * Number{k} + Number{1}; });
    });
    return;
  }
  const Value other = partner(x.tensor.shape(), false);
  one_in(2) ? arithmetic_with(x, other) : arithmetic_with(other, x);
}

void RandomProgram::arithmetic_with(const Value& a, const Value& b) {
  const auto apply = [&](const char* form, const Tensor& tensor, Number (*op)(Number, Number)) {
    offer(fmt::format(fmt::runtime(form), a.name, b.name), tensor,
          [&] { return combine(*a.array, *b.array, op); });
  };
  const Tensor& p = a.tensor;
  const Tensor& q = b.tensor;
  switch (between(0, is_integer() ? 5 : is_complex() ? 3 : 4)) {
    case 0: return apply("{} + {}", p + q, reference::operator+);
    case 1: return apply("{} - {}", p - q, reference::operator-);
    case 2: return apply("{} * {}", p * q, reference::operator*);
    case 3:
      return apply("where({0} == {1}, 7, {1})", where(p == q, 7, q),
                   [](Number u, Number v) { return u == v ? Number{7} : v; });
    case 4:
      return apply("maximum({}, {})", maximum(p, q),
                   [](Number u, Number v) { return u.re < v.re ? v : u; });
    default: return apply("{} // {}", floor_divide(p, q), floor_quotient);
  }
}

void RandomProgram::reduce(const Value& x) {
  std::vector<int> axes;
  for (int axis = 0; axis < x.tensor.ndim(); ++axis) {
    if (one_in(2)) axes.push_back(axis);
  }
  if (axes.empty() && x.tensor.ndim() > 0) axes.push_back(axis_of(x));
  const bool keepdims = one_in(2);
  const auto apply = [&](const char* op, const Tensor& tensor, const reference::Fold& fold) {
    const auto text =
        fmt::format("{}({}, axes=[{}], keepdims={})", op, x.name, fmt::join(axes, ","), keepdims);
    const bool taken = offer(text, astype(tensor, dtype_), [&] {
      Array array = reference::reduce(*x.array, axes, fold);
      for (auto axis = axes.rbegin(); !keepdims && axis != axes.rend(); ++axis) {
        array.shape.erase(array.shape.begin() + *axis);
      }
      return array;
    });
    if (taken && keepdims && !one_in(4)) arithmetic_with(x, Value(values_.back()));
  };
  const auto exact_total = [&](const std::vector<Number>& row) {
    if (is_integer()) return total(row);
    // If this bound on every partial sum is exact in float32, so are they all.
    std::int64_t bound = 0;
    for (const Number value : row) bound += magnitude(value);
    return bound < 1 << 24 ? total(row) : Number{bound};
  };
  const auto product = [](const auto& row) {
    return std::accumulate(row.begin(), row.end(), Number{1}, std::multiplies{});
  };
  const auto zeros_in = [](const auto& row) { return std::ranges::count(row, Number{}); };

  const ReduceOptions over{.axes = axes, .keepdims = keepdims};
  const SumOptions summing{.axes = axes, .keepdims = keepdims};
  const Tensor& t = x.tensor;
  const std::int64_t choice = between(0, is_complex() || t.size() == 0 ? 5
                                         : is_integer()                ? 11
                                                                       : 10);
  switch (choice) {
    case 4:
      return apply("any", any(t, over),
                   [&](const auto& row) { return Number{zeros_in(row) < std::ssize(row)}; });
    case 5:
      return apply("all", all(t, over),
                   [&](const auto& row) { return Number{zeros_in(row) == 0}; });
    case 6:
    case 7:
      return apply("max", max(t, over), [](const auto& row) { return row[first_largest(row).re]; });
    case 8:
      return apply("min", min(t, over),
                   [](const auto& row) { return row[first_smallest(row).re]; });
    case 9: return apply("argmax", argmax(t, over), reference::first_largest);
    case 10: return apply("argmin", argmin(t, over), reference::first_smallest);
    case 11: return apply("prod", prod(t, summing), product);
    default: return apply("sum", sum(t, summing), exact_total);
  }
}

}  // namespace tilery::test
