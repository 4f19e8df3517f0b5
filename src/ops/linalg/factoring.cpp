#include "ops/linalg/factoring.h"

#include <cmath>

#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/scaling.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

/// Half of the registers of a GPU's thread.
constexpr int max_tiny_bytes = 512;

/// OpenBLAS 0.3.21's complex `gemv` reads one step past its vector, which may be a matrix's row.
std::int64_t spare_column(const Shape& shape, DType dtype) {
  return kind_of(dtype) == Kind::complex ? shape.back() : 0;
}

/// A flat batch of matrices with any strides, or none.
class PlannedStrided {
 public:
  explicit PlannedStrided(const plan::Array& array) : first_(array.first) {
    const Strides& strides = array.strides;
    if (!strides.empty()) steps_ = {nullptr, strides[0], strides[1], strides[2]};
  }

  linalg::Strided in(const plan::Frame& frame) const {
    return {frame.at(first_), steps_.matrix_stride, steps_.row_stride, steps_.column_stride};
  }

 private:
  plan::Place first_;
  linalg::Strided steps_{};
};

}  // namespace

bool is_tiny(std::int64_t n, DType dtype) {
  return n <= linalg::max_tiny && n * n * itemsize(dtype) <= max_tiny_bytes;
}

Factoring::Factoring(plan::Lowering& lowering, DType dtype, std::int64_t whole_count)
    : lowering_(lowering),
      factorizer_(kernels::library_of(lowering.device()).factorizer(dtype, whole_count)) {}

void Factoring::eliminate(linalg::Elimination kind, const Eliminated& arrays) const {
  const std::int64_t count = arrays.a.tensor.shape()[0];
  const std::int64_t n = arrays.a.tensor.shape()[1];
  const auto columns = kind == linalg::Elimination::solve ? arrays.results.tensor.shape()[2] : 0;
  lowering_.launch("eliminate", [=, factorizer = factorizer_, a = PlannedStrided(arrays.a),
                                 b = PlannedStrided(arrays.b), results = arrays.results.first,
                                 logarithms = arrays.logarithms.first, failed = arrays.failed.first,
                                 pivots = arrays.pivots.first,
                                 exponents = arrays.exponents.first](const plan::Frame& frame) {
    factorizer->eliminate(kind, {.count = count,
                                 .n = n,
                                 .a = a.in(frame),
                                 .results = frame.at(results),
                                 .logarithms = frame.at(logarithms),
                                 .failed = frame.at<bool>(failed),
                                 .pivots = frame.at<int>(pivots),
                                 .exponents = frame.at<int>(exponents),
                                 .b = b.in(frame),
                                 .columns = columns});
  });
}

std::vector<Tensor> Factoring::in_lanes(const Tensor& a, linalg::FactorForm form) const {
  Array input = lowering_.read(a);
  if (a.shape()[1] != form.rows) std::swap(input.strides[1], input.strides[2]);
  std::vector<Tensor> results;
  const auto result_if = [&](bool is_wanted, const Shape& shape, DType dtype) {
    if (!is_wanted) return plan::Place();
    const Array array = lowering_.allocate(shape, dtype);
    results.push_back(array.tensor);
    return array.first;
  };
  const std::int64_t count = a.shape()[0];
  const bool has_factors = form.left_columns > 0;
  const auto left = result_if(has_factors, {count, form.rows, form.left_columns}, a.dtype());
  const auto values = result_if(form.is_svd, {count, form.columns}, real_dtype(a.dtype()));
  const auto right = result_if(has_factors, {count, form.right_rows(), form.columns}, a.dtype());
  lowering_.launch("factor_in_lanes", [=, factorizer = factorizer_,
                                       matrices = PlannedStrided(input)](const plan::Frame& frame) {
    const auto [first, matrix_stride, row_stride, column_stride] = matrices.in(frame);
    factorizer->factor_in_lanes(form, {count, first, matrix_stride, row_stride, column_stride,
                                       frame.at(left), frame.at(right), frame.at(values)});
  });
  return results;
}

plan::Array Factoring::copy(const Tensor& x) const {
  return lowering_.copy(x, spare_column(x.shape(), x.dtype()));
}

plan::Array Factoring::allocate(const Shape& shape, DType dtype) const {
  return lowering_.allocate(shape, dtype, spare_column(shape, dtype));
}

void Factoring::screened(const std::vector<Array>& inputs, const std::function<void()>& work) {
  const Array& a = inputs[0];
  Tensor are_ordinary = all(ops::is_ordinary(a.tensor));
  for (const Array& other : std::span(inputs).subspan(1)) {
    are_ordinary = are_ordinary & all(ops::is_ordinary(other.tensor));
  }
  lowering_.branch(are_ordinary, work, [&] {
    not_finite_ = copy(!all(isfinite(a.tensor), {.axes = {1, 2}}));
    fill(a, *not_finite_, 0);
    work();
    not_finite_.reset();
  });
}

std::optional<Tensor> Factoring::scale_down(const Array& a, const Axes& axes) const {
  if (is_ordinary()) return std::nullopt;
  const Tensor exponents = copy(excess_exponents(a.tensor, axes)).tensor;
  scale(a, -exponents);
  return exponents;
}

void Factoring::scale(const Array& a, const Tensor& exponents) const {
  lowering_.branch(any(exponents != 0),
                   [&] { lowering_.write(a, times_two_to(a.tensor, exponents)); });
}

Tensor Factoring::among_finite(const Tensor& has_failed) const {
  return not_finite_ ? has_failed & !not_finite_->tensor : has_failed;
}

void Factoring::blank(const Array& result, const std::optional<Array>& failed) const {
  if (not_finite_) fill(result, *not_finite_, NAN);
  if (failed) fill(result, *failed, NAN);
}

Factoring::PlannedMatrices Factoring::planned(const Array& array) {
  if (array.strides.empty()) return {};
  const Shape& shape = array.tensor.shape();
  const auto columns = shape.size() == 3 ? shape[1] : 1;
  const auto rows = shape.size() == 1 ? 1 : shape.back();
  return {array.first, {nullptr, shape[0], static_cast<int>(rows), static_cast<int>(columns)}};
}

void Factoring::fill(const Array& a, const Array& chosen, double value) const {
  const Factoring in_its_dtype(lowering_, a.tensor.dtype(), a.tensor.shape()[0]);
  in_its_dtype.launch("fill", &linalg::Factorizer::fill, a, chosen, value);
}

std::int64_t Factorization::item_bytes(const graph::Types& items, Device /*device*/) const {
  return by_vendor_ ? byte_count(items[0].shape, items[0].dtype) : 0;
}

std::vector<Tensor> Factorization::lower_flat(plan::Lowering& lowering,
                                              const std::vector<Tensor>& operands) const {
  Factoring factoring(lowering, operands[0].dtype(), whole_count);
  return factor(factoring, operands);
}

std::unique_ptr<linalg::Factorizer> factorizer_of(const MatrixBatch& a) {
  return kernels::library_of(a.tensor.device()).factorizer(a.dtype, a.count);
}

}  // namespace tilery::ops
