#include "tilery/elementwise.h"

#include <array>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/elementwise_apply.h"
#include "scalar/casts.h"
#include "tilery/operators.h"

namespace tilery {
namespace {

using scalar::Op;

Tensor unary(Op op, const Operand& x) { return ops::apply(name(op), op, {&x}); }

Tensor binary(Op op, const Operand& a, const Operand& b) {
  return ops::apply(name(op), op, {&a, &b});
}

/// The result of a comparison whose first operand is below (-1) or above (1) its second.
bool outcome(Op op, int side) {
  if (op == Op::equal || op == Op::not_equal) return op == Op::not_equal;
  return (op == Op::less || op == Op::less_equal) == (side < 0);
}

/// Compares `x` with `other` where they are integers that no one dtype holds, or gives nothing.
/// `order` is 1 if `x` is the first operand, and -1 if it is the second.
std::optional<Tensor> compare_apart(Op op, const Tensor* x, const Operand& other, int order) {
  if (x == nullptr) return std::nullopt;
  if (const Scalar* number = other.scalar()) {
    const int side = side_of_range(*number, x->dtype());
    if (side == 0) return std::nullopt;
    return ops::make_constant({outcome(op, -side * order)}, bool_, x->shape(), x->device());
  }
  if (kind_of(x->dtype()) != Kind::signed_integer || other.tensor()->dtype() != uint64) {
    return std::nullopt;
  }
  const Operand wrapped = astype(*x, uint64);
  const Tensor as_unsigned = order > 0 ? binary(op, wrapped, other) : binary(op, other, wrapped);
  return where(binary(Op::less, *x, 0), outcome(op, -order), as_unsigned);
}

Tensor compare(Op op, const Operand& a, const Operand& b) {
  if (auto exact = compare_apart(op, a.tensor(), b, 1)) return *exact;
  if (auto exact = compare_apart(op, b.tensor(), a, -1)) return *exact;
  return binary(op, a, b);
}

/// One side of `clip`. A plain integer past that `side` of the dtype's range bounds nothing.
Tensor bound(const Operand& x, Op op, const std::optional<Operand>& limit, int side) {
  const Tensor& tensor = *x.tensor();
  if (!limit) return tensor;
  if (limit->scalar() != nullptr && side_of_range(*limit->scalar(), tensor.dtype()) == side) {
    return tensor;
  }
  return ops::apply("clip", op, {&x, &*limit});
}

}  // namespace

Tensor astype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return ops::make_elementwise("astype", scalar::cast_function(x.dtype(), dtype), {&x, 1});
}

Tensor abs(const Tensor& x) { return unary(Op::abs, x); }
Tensor acos(const Tensor& x) { return unary(Op::acos, x); }
Tensor acosh(const Tensor& x) { return unary(Op::acosh, x); }
Tensor asin(const Tensor& x) { return unary(Op::asin, x); }
Tensor asinh(const Tensor& x) { return unary(Op::asinh, x); }
Tensor atan(const Tensor& x) { return unary(Op::atan, x); }
Tensor atanh(const Tensor& x) { return unary(Op::atanh, x); }
Tensor bitwise_invert(const Tensor& x) { return unary(Op::bitwise_invert, x); }
Tensor ceil(const Tensor& x) { return unary(Op::ceil, x); }
Tensor conj(const Tensor& x) { return unary(Op::conj, x); }
Tensor cos(const Tensor& x) { return unary(Op::cos, x); }
Tensor cosh(const Tensor& x) { return unary(Op::cosh, x); }
Tensor erf(const Tensor& x) { return unary(Op::erf, x); }
Tensor exp(const Tensor& x) { return unary(Op::exp, x); }
Tensor exp2(const Tensor& x) { return unary(Op::exp2, x); }
Tensor expm1(const Tensor& x) { return unary(Op::expm1, x); }
Tensor floor(const Tensor& x) { return unary(Op::floor, x); }
Tensor imag(const Tensor& x) { return unary(Op::imag, x); }
Tensor isfinite(const Tensor& x) { return unary(Op::isfinite, x); }
Tensor isinf(const Tensor& x) { return unary(Op::isinf, x); }
Tensor isnan(const Tensor& x) { return unary(Op::isnan, x); }
Tensor log(const Tensor& x) { return unary(Op::log, x); }
Tensor log1p(const Tensor& x) { return unary(Op::log1p, x); }
Tensor log2(const Tensor& x) { return unary(Op::log2, x); }
Tensor log10(const Tensor& x) { return unary(Op::log10, x); }
Tensor logical_not(const Tensor& x) { return unary(Op::logical_not, x); }
Tensor negative(const Tensor& x) { return unary(Op::negative, x); }
Tensor positive(const Tensor& x) { return unary(Op::positive, x); }
Tensor real(const Tensor& x) { return unary(Op::real, x); }
Tensor reciprocal(const Tensor& x) { return unary(Op::reciprocal, x); }
Tensor round(const Tensor& x) { return unary(Op::round, x); }
Tensor rsqrt(const Tensor& x) { return unary(Op::rsqrt, x); }
Tensor sigmoid(const Tensor& x) { return unary(Op::sigmoid, x); }
Tensor sign(const Tensor& x) { return unary(Op::sign, x); }
Tensor signbit(const Tensor& x) { return unary(Op::signbit, x); }
Tensor sin(const Tensor& x) { return unary(Op::sin, x); }
Tensor sinh(const Tensor& x) { return unary(Op::sinh, x); }
Tensor sqrt(const Tensor& x) { return unary(Op::sqrt, x); }
Tensor square(const Tensor& x) { return unary(Op::square, x); }
Tensor tan(const Tensor& x) { return unary(Op::tan, x); }
Tensor tanh(const Tensor& x) { return unary(Op::tanh, x); }
Tensor trunc(const Tensor& x) { return unary(Op::trunc, x); }

Tensor add(const Operand& a, const Operand& b) { return binary(Op::add, a, b); }
Tensor atan2(const Operand& a, const Operand& b) { return binary(Op::atan2, a, b); }
Tensor bitwise_and(const Operand& a, const Operand& b) { return binary(Op::bitwise_and, a, b); }
Tensor bitwise_left_shift(const Operand& a, const Operand& b) {
  return binary(Op::bitwise_left_shift, a, b);
}
Tensor bitwise_or(const Operand& a, const Operand& b) { return binary(Op::bitwise_or, a, b); }
Tensor bitwise_right_shift(const Operand& a, const Operand& b) {
  return binary(Op::bitwise_right_shift, a, b);
}
Tensor bitwise_xor(const Operand& a, const Operand& b) { return binary(Op::bitwise_xor, a, b); }
Tensor copysign(const Operand& a, const Operand& b) { return binary(Op::copysign, a, b); }
Tensor divide(const Operand& a, const Operand& b) { return binary(Op::divide, a, b); }
Tensor equal(const Operand& a, const Operand& b) { return compare(Op::equal, a, b); }
Tensor floor_divide(const Operand& a, const Operand& b) { return binary(Op::floor_divide, a, b); }
Tensor greater(const Operand& a, const Operand& b) { return compare(Op::greater, a, b); }
Tensor greater_equal(const Operand& a, const Operand& b) {
  return compare(Op::greater_equal, a, b);
}
Tensor hypot(const Operand& a, const Operand& b) { return binary(Op::hypot, a, b); }
Tensor less(const Operand& a, const Operand& b) { return compare(Op::less, a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return compare(Op::less_equal, a, b); }
Tensor logaddexp(const Operand& a, const Operand& b) { return binary(Op::logaddexp, a, b); }
Tensor logical_and(const Operand& a, const Operand& b) { return binary(Op::logical_and, a, b); }
Tensor logical_or(const Operand& a, const Operand& b) { return binary(Op::logical_or, a, b); }
Tensor logical_xor(const Operand& a, const Operand& b) { return binary(Op::logical_xor, a, b); }
Tensor maximum(const Operand& a, const Operand& b) { return binary(Op::maximum, a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return binary(Op::minimum, a, b); }
Tensor multiply(const Operand& a, const Operand& b) { return binary(Op::multiply, a, b); }
Tensor nextafter(const Operand& a, const Operand& b) { return binary(Op::nextafter, a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return compare(Op::not_equal, a, b); }
Tensor remainder(const Operand& a, const Operand& b) { return binary(Op::remainder, a, b); }
Tensor subtract(const Operand& a, const Operand& b) { return binary(Op::subtract, a, b); }

Tensor fma(const Operand& a, const Operand& b, const Operand& c) {
  return ops::apply("fma", Op::fma, {&a, &b, &c});
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  const DType dtype = ops::computing_dtype(Op::where, {&a, &b});
  const std::array args{astype(condition, bool_),
                        ops::to_tensor("where", a, dtype, condition.device()),
                        ops::to_tensor("where", b, dtype, condition.device())};
  return ops::make_elementwise("where", function(Op::where, dtype), args);
}

Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  return astype(bound(bound(x, Op::maximum, min, -1), Op::minimum, max, 1), x.dtype());
}

Tensor& update(Tensor& target, const Tensor& result) {
  if (result.shape() != target.shape()) {
    fail<ShapeError>("in-place operation: a result of shape {} does not fit a target of shape {}",
                     to_string(result.shape()), to_string(target.shape()));
  }
  if (kind_of(result.dtype()) > kind_of(target.dtype())) {
    fail<TypeError>("in-place operation: a result of {} does not fit a target of {}",
                    name(result.dtype()), name(target.dtype()));
  }
  return target = astype(result, target.dtype());
}

}  // namespace tilery
