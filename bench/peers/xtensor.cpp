#define XTENSOR_USE_XSIMD
#define XTENSOR_USE_OPENMP
#define XTENSOR_OPENMP_TRESHOLD 65536

#include <complex>
#include <xtensor/xadapt.hpp>
#include <xtensor/xcomplex.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xsort.hpp>
#include <xtensor/xtensor.hpp>

#include "peers.h"

namespace tilery::bench {
namespace {

using Given = const Problem&;
// Lazy reductions are many times slower.
constexpr auto at_once = xt::evaluation_strategy::immediate;

template <class T, class... Extents>
auto over(T* data, Extents... extents) {
  return xt::adapt(data, (static_cast<std::size_t>(extents) * ... * 1), xt::no_ownership(),
                   std::array<std::size_t, sizeof...(Extents)>{std::size_t(extents)...});
}

auto flat(Given p, int input) { return over(p.inputs[input], p.rows * p.columns); }
auto matrix(Given p, int input) { return over(p.inputs[input], p.rows, p.columns); }

template <class T = float, class Expression, class... Extents>
void store(void* output, const Expression& expression, Extents... extents) {
  auto destination = over(static_cast<T*>(output), extents...);
  xt::noalias(destination) = expression;
}

void multiply_add(Given p, void* output) {
  store(output, flat(p, 0) * flat(p, 1) + flat(p, 2), p.rows);
}

void gelu(Given p, void* output) {
  const auto x = flat(p, 0);
  constexpr auto scale = static_cast<float>(gelu_scale);
  constexpr auto cubic = static_cast<float>(gelu_cubic);
  store(output, 0.5F * x * (1.0F + xt::tanh(scale * (x + cubic * x * x * x))), p.rows);
}

void normalize(Given p, void* output) {
  store(output, (matrix(p, 0) - over(p.inputs[1], p.columns)) / over(p.inputs[2], p.columns),
        p.rows, p.columns);
}

void sum(Given p, void* output) { *static_cast<float*>(output) = xt::sum(flat(p, 0), at_once)(); }

void row_sums(Given p, void* output) { store(output, xt::sum(matrix(p, 0), {1}, at_once), p.rows); }

void column_sums(Given p, void* output) {
  store(output, xt::sum(matrix(p, 0), {0}, at_once), p.columns);
}

void variance(Given p, void* output) {
  const auto x = matrix(p, 0);
  const auto count = static_cast<float>(p.rows);
  const xt::xtensor<float, 1> mean = xt::sum(x, {0}, at_once) / count;
  const xt::xtensor<float, 2> squares = xt::square(x - mean);
  store(output, xt::sum(squares, {0}, at_once) / count, p.columns);
}

void softmax(Given p, void* output) {
  const auto x = matrix(p, 0);
  auto result = over(static_cast<float*>(output), p.rows, p.columns);
  const auto largest = xt::amax(x, {1}, at_once);
  xt::noalias(result) = x - over(largest.data(), p.rows, 1);
  xt::noalias(result) = xt::exp(result);
  const auto totals = xt::sum(result, {1}, at_once);
  xt::noalias(result) = result / over(totals.data(), p.rows, 1);
}

void add_transposed(Given p, void* output) {
  store(output, matrix(p, 0) + xt::transpose(matrix(p, 1)), p.rows, p.columns);
}

void laplacian(Given p, void* output) {
  const auto x = matrix(p, 0);
  store(output,
        xt::roll(x, 1, 0) + xt::roll(x, -1, 0) + xt::roll(x, 1, 1) + xt::roll(x, -1, 1) - 4.0F * x,
        p.rows, p.columns);
}

void nearest_centroid(Given p, void* output) {
  const xt::xtensor<float, 3> squares = xt::square(over(p.inputs[0], p.rows, 1, p.columns) -
                                                   over(p.inputs[1], centroid_count, p.columns));
  store<std::size_t>(output, xt::argmin(xt::sum(squares, {2}, at_once), 1), p.rows);
}

void complex_magnitude(Given p, void* output) {
  const auto pairs = [&](int input) {
    return over(reinterpret_cast<const std::complex<float>*>(p.inputs[input]), p.rows);
  };
  store(output, xt::abs(pairs(0) * xt::conj(pairs(1))), p.rows);
}

void row_argmax(Given p, void* output) {
  store<std::size_t>(output, xt::argmax(matrix(p, 0), 1), p.rows);
}

void running_sum(Given p, void* output) { store(output, xt::cumsum(flat(p, 0)), p.rows); }

}  // namespace

Solutions xtensor_solutions() {
  return {{"a*b + c", multiply_add},
          {"gelu", gelu},
          {"(x - m) / s", normalize},
          {"sum", sum},
          {"row sums", row_sums},
          {"row sums, narrow", row_sums},
          {"column sums", column_sums},
          {"column sums, narrow", column_sums},
          {"variance", variance},
          {"softmax", softmax},
          {"a + b.T", add_transposed},
          {"laplacian", laplacian},
          {"nearest centroid", nearest_centroid},
          {"complex abs", complex_magnitude},
          {"argmax", row_argmax},
          {"cumulative sum", running_sum}};
}

std::string describe_xtensor() {
  return std::to_string(XTENSOR_VERSION_MAJOR) + "." + std::to_string(XTENSOR_VERSION_MINOR) +
         " (" + xsimd::default_arch::name() + ")";
}

}  // namespace tilery::bench
