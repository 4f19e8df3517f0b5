#include "ops/linalg/factoring.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/linalg/small.h"
#include "ops/scaling.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

/// OpenBLAS 0.3.21's complex `gemv` reads one step past its vector, which may be a matrix's row.
std::int64_t spare_column(const Shape& shape, DType dtype) {
  return kind_of(dtype) == Kind::complex ? shape.back() : 0;
}

}  // namespace

Factoring::Factoring(plan::Lowering& lowering, DType dtype, std::int64_t whole_count)
    : lowering_(lowering),
      factorizer_(kernels::library_of(lowering.device()).factorizer(dtype, whole_count)) {}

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
  lowering_.launch("factor_in_lanes", [=, factorizer = factorizer_, first = input.first,
                                       strides = input.strides](const plan::Frame& frame) {
    factorizer->factor_in_lanes(form, {count, frame.at(first), strides[0], strides[1], strides[2],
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
  return route_ == Route::vendor ? byte_count(items[0].shape, items[0].dtype) : 0;
}

Tensors Factorization::batched(const Batch& call) const {
  return make_call(of({name(), call.whole(0)}), call.all_whole());
}

std::vector<Tensor> Factorization::lower_flat(plan::Lowering& lowering,
                                              const std::vector<Tensor>& operands) const {
  Factoring factoring(lowering, operands[0].dtype(), whole_count);
  return factor(factoring, operands);
}

Factorization::Route route_of_elimination(const MatrixBatch& a) {
  return a.rows <= max_small_side ? Factorization::Route::program : Factorization::Route::vendor;
}

Factorization::Route route_of_factoring(const MatrixBatch& a, std::int64_t left_columns,
                                        bool is_svd) {
  using enum Factorization::Route;
  if (is_small_factoring(a.tensor.device(), a.dtype, a.rows, a.columns, left_columns, is_svd))
    return program;
  return factorizer_of(a)->suits_lanes(a.rows, a.columns, is_svd) ? lanes : vendor;
}

std::unique_ptr<linalg::Factorizer> factorizer_of(const MatrixBatch& a) {
  return kernels::library_of(a.tensor.device()).factorizer(a.dtype, a.count);
}

}  // namespace tilery::ops
