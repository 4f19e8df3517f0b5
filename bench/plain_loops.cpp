#include "plain_loops.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

namespace tilery::bench::plain {
namespace {

using std::int64_t;

/// Inputs are near 1 in size, so a smaller result may have cancelled.
double error(double got, double expected) {
  return std::abs(got - expected) / std::max(1.0, std::abs(expected));
}

double element(const Problem& p, int input, int64_t row, int64_t column) {
  return p.inputs[input][row * p.columns + column];
}

template <class Term>
double sum_of(int64_t count, Term term) {
  double total = 0;
  for (int64_t i = 0; i < count; ++i) total += term(i);
  return total;
}

double column_sum(const Problem& p, int64_t column) {
  return sum_of(p.rows, [&](int64_t row) { return element(p, 0, row, column); });
}

}  // namespace

double multiply_add(const Problem& p, int64_t at, double got) {
  return error(got, double{p.inputs[0][at]} * p.inputs[1][at] + p.inputs[2][at]);
}

double gelu(const Problem& p, int64_t at, double got) {
  const double x = p.inputs[0][at];
  return error(got, x / 2 * (1 + std::tanh(gelu_scale * (x + gelu_cubic * x * x * x))));
}

double normalize(const Problem& p, int64_t at, double got) {
  const auto column = at % p.columns;
  return error(got, (double{p.inputs[0][at]} - p.inputs[1][column]) / p.inputs[2][column]);
}

double row_sums(const Problem& p, int64_t at, double got) {
  return error(got, sum_of(p.columns, [&](int64_t column) { return element(p, 0, at, column); }));
}

double column_sums(const Problem& p, int64_t at, double got) {
  return error(got, column_sum(p, at));
}

double variance(const Problem& p, int64_t at, double got) {
  const auto count = static_cast<double>(p.rows);
  const double mean = column_sum(p, at) / count;
  const auto square = [&](int64_t row) { return std::pow(element(p, 0, row, at) - mean, 2); };
  return error(got, sum_of(p.rows, square) / count);
}

double softmax(const Problem& p, int64_t at, double got) {
  const auto weight = [&](int64_t j) { return std::exp(element(p, 0, at / p.columns, j)); };
  return std::abs(got / (weight(at % p.columns) / sum_of(p.columns, weight)) - 1);
}

double add_transposed(const Problem& p, int64_t at, double got) {
  return error(got, p.inputs[0][at] + element(p, 1, at % p.columns, at / p.columns));
}

double laplacian(const Problem& p, int64_t at, double got) {
  const auto near = [&](int down, int right) {
    return element(p, 0, (at / p.columns + down + p.rows) % p.rows,
                   (at + right + p.columns) % p.columns);
  };
  return error(got, near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4 * near(0, 0));
}

// Rounding may decide a near tie either way, so the distances are compared and not the indices.
double nearest_centroid(const Problem& p, int64_t at, double got) {
  const auto distance = [&](int64_t centroid) {
    return sum_of(p.columns, [&](int64_t k) {
      return std::pow(element(p, 0, at, k) - element(p, 1, centroid, k), 2);
    });
  };
  if (got < 0 || got >= centroid_count) return std::numeric_limits<double>::infinity();
  double least = distance(0);
  for (int c = 1; c < centroid_count; ++c) least = std::min(least, distance(c));
  return error(distance(static_cast<int64_t>(got)), least);
}

double complex_magnitude(const Problem& p, int64_t at, double got) {
  const std::complex<double> a(p.inputs[0][2 * at], p.inputs[0][2 * at + 1]);
  const std::complex<double> b(p.inputs[1][2 * at], p.inputs[1][2 * at + 1]);
  return error(got, std::abs(a * std::conj(b)));
}

double row_argmax(const Problem& p, int64_t at, double got) {
  const float* row = p.inputs[0] + at * p.columns;
  return std::abs(got - static_cast<double>(std::max_element(row, row + p.columns) - row));
}

double running_sum(const Problem& p, int64_t at, double got) {
  if (p.running_sums.empty()) {
    p.running_sums.assign(p.inputs[0], p.inputs[0] + p.rows);
    std::partial_sum(p.running_sums.begin(), p.running_sums.end(), p.running_sums.begin());
  }
  return error(got, p.running_sums[at]);
}

}  // namespace tilery::bench::plain
