// A divided difference is both a quotient, which cancels at close points, and the mean of a
// derivative, for which a quadrature fails at distant points or across a kink. The quadrature is
// taken wherever the quotient's rounding explains their difference.
#include "ops/linalg/divided_differences.h"

#include <array>

#include "ops/build.h"
#include "ops/linalg/hermitian.h"
#include "ops/transforms/lists.h"
#include "tilery/dtype_info.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

struct GaussNode {
  double place;
  double weight;
};

/// On [0, 1]. With these, the two ways meet where points differ by a quarter of the function's
/// scale.
std::span<const GaussNode> gauss_nodes(DType dtype) {
  static constexpr GaussNode three[] = {
      {0.11270166537925831, 5.0 / 18}, {0.5, 8.0 / 18}, {0.8872983346207417, 5.0 / 18}};
  static constexpr GaussNode six[] = {
      {0.033765242898423986, 0.08566224618958517}, {0.16939530676686774, 0.1803807865240693},
      {0.38069040695840156, 0.23395696728634552},  {0.6193095930415985, 0.23395696728634552},
      {0.8306046932331322, 0.1803807865240693},    {0.966234757101576, 0.08566224618958517}};
  return dtype == float32 ? std::span<const GaussNode>(three) : six;
}

/// Makes matrices of vectors, by saying which element goes where.
using Spread = std::function<Tensor(const Tensor&)>;

/// f[x, y], or with `order` 2 f[x, y, y], where x is `from(w)` and y is `to(w)`.
Tensor differences_between(Pointwise f, const Tensors& arguments, int order, const Spread& from,
                           const Spread& to) {
  const Tensor& w = arguments[0];
  const Tensor gap = to(w) - from(w);
  const Tensor width = abs(gap);
  // A GPU takes many times as long over a division with a 0 in it, and each diagonal would have it.
  const auto unless_same = [is_same = gap == 0](const Tensor& x) { return where(is_same, 1, x); };
  Tensor values = f(arguments);
  Tensor quotient = from(values);
  Tensor doubt;
  for (int taken = 0; taken < order; ++taken) {
    Tensor rounding = f.rounding(arguments);
    f = f.partial(0, 1, taken + 1 < order ? 1 : Differentiating::any);
    const Tensor slopes = f(arguments);
    rounding = rounding + abs(chain(slopes, w)) * finfo(w.dtype()).eps;
    quotient = unless_same(to(values) - quotient) / unless_same(gap);
    doubt = to(rounding) + (taken == 0 ? from(rounding) : doubt / width);
    values = slopes;
  }

  Tangent sum;
  for (const auto [place, weight] : gauss_nodes(w.dtype())) {
    const Tensor slopes = f.of_rows(from(w) + gap * place, arguments);
    accumulate(sum, slopes * (order == 1 ? weight : weight * place));
  }
  const Tensor quadrature = sum.value_or(quotient);
  const Tensor by_ends =
      order == 1 ? from(values) * 0.5 + to(values) * 0.5 : from(values) / 6 + to(values) / 3;
  // Where even the ends alone side with the quadrature, f may round far worse than it should.
  const Tensor miss = abs(quadrature - quotient);
  const Tensor allowed = where(miss > abs(quadrature - by_ends), doubt * 256, doubt);
  const Tensor agrees = miss * width <= allowed + finfo(w.dtype()).smallest_normal;
  // The quotient of a tiny gap may overflow.
  const Tensor is_lost = isinf(quotient) & isfinite(to(values) - from(values));
  return where(gap == 0, by_ends, where(agrees | is_lost, quadrature, quotient));
}

/// `x` with `shape` in place of its last `rank` axes, which it reads at `places` of the last two.
Tensor last_axes_at(const Tensor& x, int rank, const Shape& shape,
                    const std::function<index::Map(index::Expr, index::Expr)>& places) {
  const Shape batch = first(x.ndim() - rank, x.shape());
  const index::Map all = index::identity_map(batch.size() + 2);
  return make_view(x, joined(batch, shape),
                   joined(first(batch.size(), all), places(all[batch.size()], all.back())));
}

/// Up to here a table is spelled out, so its elements cost nothing to move.
constexpr std::int64_t max_spelled_side = 10;

/// The first differences, of which only half the wrapped diagonals are computed.
Tensor symmetric_table(const Pointwise& f, const Tensors& arguments) {
  using index::Expr;
  const std::int64_t n = arguments[0].shape().back();
  const std::int64_t half = n / 2;
  Tensors diagonals{as_row(f.partial(0)(arguments))};
  if (n == 1) return diagonals[0];
  const auto later = [&](const Tensor& x) {
    return last_axes_at(x, 1, {half, n}, [&](const Expr& shift, const Expr& i) {
      return index::Map{mod(i + shift + 1, n)};
    });
  };
  diagonals.push_back(differences_between(f, arguments, 1, as_row, later));
  if (const std::int64_t rest = n - 1 - half; rest > 0) {
    diagonals.push_back(
        last_axes_at(diagonals[1], 2, {rest, n}, [&](const Expr& shift, const Expr& i) {
          return index::Map{rest - 1 - shift, mod(i + shift + (half + 1), n)};
        }));
  }
  return last_axes_at(concat(diagonals, -2), 2, {n, n}, [&](const Expr& i, const Expr& j) {
    return index::Map{mod(j - i + n, n), i};
  });
}

/// [..., i, j] is f[w_i, w_j], or with `order` 2 f[w_i, w_j, w_j].
Tensor table_of(const Pointwise& f, const Tensors& arguments, int order) {
  const auto compute = [&](const Tensors& fixed) {
    const bool takes_half = order == 1 && fixed[0].shape().back() <= max_spelled_side;
    return Tensors{takes_half ? symmetric_table(f, fixed)
                              : differences_between(f, fixed, order, as_column, as_row)};
  };
  // Each partial derivative makes its own choices between the two ways.
  const auto rule = [=](Forward& call) {
    return Tangents{through_captures(f, call.tangents, [&](const Pointwise& partial) {
      return table_of(partial, call.operands, order);
    })};
  };
  return with_rule("matrix_function", arguments, compute, rule)[0];
}

}  // namespace

Tensor first_differences(const Pointwise& f, const Tensors& arguments) {
  return table_of(f, arguments, 1);
}

// If b lies between a and c, f[a, b, c] is a weighted mean of f[a, b, b] and f[c, b, b].
Tensor second_differences(const Pointwise& f, const Tensors& arguments) {
  const Tensor table = table_of(f, arguments, 2);
  const Tensor& w = arguments[0];
  const std::array points{as_column(as_column(w)), as_column(as_row(w)), as_row(as_row(w))};
  const auto entry = [&](int end, int middle) {
    return expand_dims(end < middle ? table : matrix_transpose(table), -end - middle);
  };
  const auto about = [&](int a, int b, int c) {
    return abs(points[a] - points[b]) * entry(a, b) + abs(points[c] - points[b]) * entry(c, b);
  };
  const auto lies_between = [&](int a, int b, int c) {
    return (minimum(points[a], points[c]) <= points[b]) &
           (points[b] <= maximum(points[a], points[c]));
  };
  const Tensor span = maximum(maximum(points[0], points[1]), points[2]) -
                      minimum(minimum(points[0], points[1]), points[2]);
  const Tensor total = where(lies_between(0, 1, 2), about(0, 1, 2),
                             where(lies_between(1, 0, 2), about(1, 0, 2), about(0, 2, 1)));
  return where(span == 0, entry(0, 1), total / where(span == 0, 1, span));
}

}  // namespace tilery::ops
