#include "tilery/elementwise.h"

#include <array>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/elementwise/elementwise_apply.h"
#include "scalar/casts.h"
#include "tilery/operators.h"
#include "tilery/special.h"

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

#define TILERY_DEFINE_1(name) \
  Tensor name(const Tensor& x) { return unary(Op::name, x); }
#define TILERY_DEFINE_2(name) \
  Tensor name(const Operand& a, const Operand& b) { return binary(Op::name, a, b); }
#define TILERY_DEFINE_3(name)                                         \
  Tensor name(const Operand& a, const Operand& b, const Operand& c) { \
    return ops::apply(#name, Op::name, {&a, &b, &c});                 \
  }
#define TILERY_DEFINE_PUBLIC(name, arity, ...) TILERY_DEFINE_##arity(name)
#define TILERY_SKIP(...)
TILERY_OPERATIONS(TILERY_DEFINE_PUBLIC, TILERY_SKIP)

Tensor equal(const Operand& a, const Operand& b) { return compare(Op::equal, a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return compare(Op::not_equal, a, b); }
Tensor less(const Operand& a, const Operand& b) { return compare(Op::less, a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return compare(Op::less_equal, a, b); }
Tensor greater(const Operand& a, const Operand& b) { return compare(Op::greater, a, b); }
Tensor greater_equal(const Operand& a, const Operand& b) {
  return compare(Op::greater_equal, a, b);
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
