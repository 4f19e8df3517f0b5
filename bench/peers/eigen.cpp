#define EIGEN_USE_THREADS
#include <complex>
#include <unsupported/Eigen/CXX11/Tensor>

#include "peers.h"

namespace tilery::bench {
namespace {

using Index = Eigen::Index;
using Pair = Eigen::array<Index, 2>;
using Triple = Eigen::array<Index, 3>;
// Eigen picks its fast paths from what it knows at compile time.
template <int value>
using Fixed = Eigen::type2index<value>;
template <int axis>
constexpr Eigen::IndexList<Fixed<axis>> along{};

template <class T, int rank>
using Owned = Eigen::Tensor<T, rank, Eigen::RowMajor>;
template <class T, int rank>
using Input = Eigen::TensorMap<const Owned<T, rank>, Eigen::Aligned>;
template <class T, int rank>
using Output = Eigen::TensorMap<Owned<T, rank>, Eigen::Aligned>;

const Eigen::ThreadPoolDevice& threads(const Problem& p) {
  static Eigen::ThreadPool pool(p.threads);
  static const Eigen::ThreadPoolDevice device(&pool, p.threads);
  return device;
}

Input<float, 1> flat(const Problem& p, int input) { return {p.inputs[input], p.rows * p.columns}; }
Input<float, 2> matrix(const Problem& p, int input) { return {p.inputs[input], p.rows, p.columns}; }

template <class T = float, class Expression, class... Extents>
void store(const Problem& p, void* output, const Expression& expression, Extents... extents) {
  Output<T, sizeof...(Extents)> destination(static_cast<T*>(output), extents...);
  destination.device(threads(p)) = expression;
}

template <class Vector>
auto in_each_row(const Problem& p, const Vector& vector) {
  Eigen::IndexList<Fixed<1>, Index> shape;
  Eigen::IndexList<Index, Fixed<1>> repeats;
  shape.set(1, p.columns);
  repeats.set(0, p.rows);
  return vector.reshape(shape).broadcast(repeats);
}

template <class Vector>
auto in_each_column(const Problem& p, const Vector& vector) {
  Eigen::IndexList<Index, Fixed<1>> shape;
  Eigen::IndexList<Fixed<1>, Index> repeats;
  shape.set(0, p.rows);
  repeats.set(1, p.columns);
  return vector.reshape(shape).broadcast(repeats);
}

void multiply_add(const Problem& p, void* output) {
  store(p, output, flat(p, 0) * flat(p, 1) + flat(p, 2), p.rows);
}

void gelu(const Problem& p, void* output) {
  const auto x = flat(p, 0);
  constexpr auto scale = static_cast<float>(gelu_scale);
  constexpr auto cubic = static_cast<float>(gelu_cubic);
  store(p, output, x * 0.5F * (((x + x.cube() * cubic) * scale).tanh() + 1.0F), p.rows);
}

void normalize(const Problem& p, void* output) {
  const Input<float, 1> m(p.inputs[1], p.columns);
  const Input<float, 1> s(p.inputs[2], p.columns);
  store(p, output, (matrix(p, 0) - in_each_row(p, m)) / in_each_row(p, s), p.rows, p.columns);
}

void sum(const Problem& p, void* output) { store(p, output, flat(p, 0).sum()); }

void row_sums(const Problem& p, void* output) {
  store(p, output, matrix(p, 0).sum(along<1>), p.rows);
}

void column_sums(const Problem& p, void* output) {
  store(p, output, matrix(p, 0).sum(along<0>), p.columns);
}

void variance(const Problem& p, void* output) {
  const auto x = matrix(p, 0);
  const auto count = static_cast<float>(p.rows);
  Owned<float, 1> mean(p.columns);
  mean.device(threads(p)) = x.sum(along<0>) / count;
  store(p, output, (x - in_each_row(p, mean)).square().sum(along<0>) / count, p.columns);
}

void softmax(const Problem& p, void* output) {
  const auto x = matrix(p, 0);
  Output<float, 2> result(static_cast<float*>(output), p.rows, p.columns);
  Owned<float, 1> per_row(p.rows);
  per_row.device(threads(p)) = x.maximum(along<1>);
  result.device(threads(p)) = (x - in_each_column(p, per_row)).exp();
  per_row.device(threads(p)) = result.sum(along<1>).inverse();
  result.device(threads(p)) = result * in_each_column(p, per_row);
}

void add_transposed(const Problem& p, void* output) {
  store(p, output, matrix(p, 0) + matrix(p, 1).shuffle(Pair{1, 0}), p.rows, p.columns);
}

// Eigen 3.4 has no roll. Slices give the interior, and a loop the border.
void laplacian(const Problem& p, void* output) {
  const auto x = matrix(p, 0);
  const Index n = p.rows;
  Output<float, 2> result(static_cast<float*>(output), n, n);
  const Pair interior{n - 2, n - 2};
  const auto from = [&](Index i, Index j) { return x.slice(Pair{i, j}, interior); };
  result.slice(Pair{1, 1}, interior).device(threads(p)) =
      from(0, 1) + from(2, 1) + from(1, 0) + from(1, 2) - from(1, 1) * 4.0F;
  for (Index k = 0; k < n; ++k) {
    for (const auto& [i, j] : {Pair{0, k}, Pair{n - 1, k}, Pair{k, 0}, Pair{k, n - 1}}) {
      result(i, j) = x((i + n - 1) % n, j) + x((i + 1) % n, j) + x(i, (j + n - 1) % n) +
                     x(i, (j + 1) % n) - 4 * x(i, j);
    }
  }
}

void nearest_centroid(const Problem& p, void* output) {
  const Input<float, 3> points(p.inputs[0], p.rows, 1, p.columns);
  const Input<float, 3> centroids(p.inputs[1], 1, centroid_count, p.columns);
  const auto differences =
      points.broadcast(Triple{1, centroid_count, 1}) - centroids.broadcast(Triple{p.rows, 1, 1});
  store<Index>(p, output, differences.square().sum(along<2>).argmin(1), p.rows);
}

void complex_magnitude(const Problem& p, void* output) {
  using Complex = std::complex<float>;
  const Input<Complex, 1> a(reinterpret_cast<const Complex*>(p.inputs[0]), p.rows);
  const Input<Complex, 1> b(reinterpret_cast<const Complex*>(p.inputs[1]), p.rows);
  store(p, output, (a * b.conjugate()).abs(), p.rows);
}

void row_argmax(const Problem& p, void* output) {
  store<Index>(p, output, matrix(p, 0).argmax(1), p.rows);
}

void running_sum(const Problem& p, void* output) { store(p, output, flat(p, 0).cumsum(0), p.rows); }

}  // namespace

Solutions eigen_solutions() {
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

std::string describe_eigen() {
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION) + " (" +
         std::to_string(Eigen::internal::packet_traits<float>::size * 32) + "-bit vectors)";
}

void eigen_multiply_add_alone(const Problem& p, void* output, int calls) {
  for (int call = 0; call < calls; ++call) {
    Output<float, 1>(static_cast<float*>(output), p.rows) = flat(p, 0) * flat(p, 1) + flat(p, 2);
    asm volatile("" ::: "memory");
  }
}

}  // namespace tilery::bench
