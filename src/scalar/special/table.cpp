#include "scalar/special/table.h"

#include <algorithm>
#include <array>

#include "core/interned.h"
#include "scalar/casts.h"
#include "scalar/lowering.h"
#include "scalar/special/bessel.h"
#include "scalar/special/gamma.h"
#include "scalar/special/gaussian.h"
#include "scalar/special/incomplete.h"
#include "scalar/value_ops.h"

namespace tilery::scalar::special {
namespace {

struct Row {
  std::string_view name;
  int arity;
  Lowering in_f64;
};

constexpr auto rows = std::to_array<Row>({
    {"erfc", 1, erfc},
    {"ndtri", 1, ndtri},
    {"lgamma", 1, lgamma},
    {"digamma", 1, digamma},
    {"polygamma", 2, polygamma},
    {"zeta", 2, zeta},
    {"igamma", 2, igamma},
    {"igammac", 2, igammac},
    {"betainc", 3, betainc},
    {"bessel_i0", 1, [](Value x) { return bessel_i(0, x); }},
    {"bessel_i1", 1, [](Value x) { return bessel_i(1, x); }},
    {"bessel_i0e", 1, [](Value x) { return scaled_bessel_i(0, x); }},
    {"bessel_i1e", 1, [](Value x) { return scaled_bessel_i(1, x); }},
    {"bessel_j0", 1, [](Value x) { return bessel_j(0, x); }},
    {"bessel_j1", 1, [](Value x) { return bessel_j(1, x); }},
    {"bessel_k0", 1, [](Value x) { return bessel_k(0, x); }},
    {"bessel_k1", 1, [](Value x) { return bessel_k(1, x); }},
    {"bessel_k0e", 1, [](Value x) { return scaled_bessel_k(0, x); }},
    {"bessel_k1e", 1, [](Value x) { return scaled_bessel_k(1, x); }},
    {"bessel_y0", 1, [](Value x) { return bessel_y(0, x); }},
    {"bessel_y1", 1, [](Value x) { return bessel_y(1, x); }},
});

Function trace_row(const Row& row, DType dtype) {
  Tracer tracer;
  Values args;
  for (int i = 0; i < row.arity; ++i) {
    args.push_back(convert(widen(tracer.input(dtype)[0], dtype), Type::f64));
  }
  const Function wide = lower(row.name, row.in_f64, std::vector(row.arity, float64));
  const Value result = tracer.call(wide.program, args)[0];
  const Program program =
      tracer.finish({is_half(dtype) ? narrow(result, dtype) : convert(result, part_type(dtype))});
  return {wide.name, dtype, program, cost(program)};
}

}  // namespace

const Function& function(std::string_view name, DType dtype) {
  static std::array<std::array<Interned<Function>, dtype_count>, rows.size()> functions;
  const Row* row = std::ranges::find(rows, name, &Row::name);
  return functions.at(row - rows.begin())[static_cast<std::size_t>(dtype)].get(
      [&] { return trace_row(*row, dtype); });
}

}  // namespace tilery::scalar::special
