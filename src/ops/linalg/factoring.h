#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "kernels/linalg/factorizer.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/linalg/matrix_operator.h"

namespace tilery::ops {

/// Plans the work of a `Factorizer` on a flat batch.
class Factoring {
 public:
  using Array = plan::Array;

  Factoring(plan::Lowering& lowering, DType dtype, std::int64_t whole_count);

  plan::Lowering& lowering() const { return lowering_; }
  const linalg::Factorizer& factorizer() const { return *factorizer_; }

  /// The left factor, the values and the right factor, as far as the form has them. If the form is
  /// that of the transposes, those are factored.
  std::vector<Tensor> in_lanes(const Tensor& a, linalg::FactorForm form) const;

  // Arrays that a vendor may be given.
  Array copy(const Tensor& x) const;
  Array allocate(const Shape& shape, DType dtype) const;

  /// Arrays become pointers, or `Matrices`. Those are column-major, so the routine sees each matrix
  /// of a tensor as the transpose.
  template <class... Parameters, class... Arguments>
  void launch(std::string_view name, void (linalg::Factorizer::*routine)(Parameters...) const,
              const Arguments&... arguments) const {
    lowering_.launch(name, [factorizer = factorizer_, routine,
                            ... values = planned(arguments)](const plan::Frame& frame) {
      ((*factorizer).*routine)(bound<Parameters>(values, frame)...);
    });
  }

  /// Plans `work` twice: for `inputs` that are all ordinary, and for any others. There it finds
  /// zeros for those matrices of the first input that are not finite, which could hang a vendor.
  void screened(const std::vector<Array>& inputs, const std::function<void()>& work);

  // The rest is for that work.

  bool is_ordinary() const { return !not_finite_; }
  /// Takes the largest elements of `a` along `axes` to the ordinary numbers. Gives the exponents
  /// that were taken out, unless all is ordinary.
  std::optional<Tensor> scale_down(const Array& a, const Axes& axes) const;
  /// Multiplies `a` by 2^exponents.
  void scale(const Array& a, const Tensor& exponents) const;
  /// For each matrix, whether it was finite and `has_failed`.
  Tensor among_finite(const Tensor& has_failed) const;
  /// NaN for the matrices that were not finite, and for those that have `failed`.
  void blank(const Array& result, const std::optional<Array>& failed = {}) const;

 private:
  struct PlannedMatrices {
    plan::Place first;
    linalg::Matrices extents;
  };

  static PlannedMatrices planned(const Array& array);
  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Number planned(Number number) {
    return number;
  }

  template <class Parameter>
  static auto bound(const PlannedMatrices& matrices, const plan::Frame& frame) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return frame.at<std::remove_pointer_t<Parameter>>(matrices.first);
    } else {
      const auto& [first, count, rows, columns] = matrices.extents;
      return linalg::Matrices{frame.at(matrices.first), count, rows, columns};
    }
  }
  template <class Parameter>
  static Parameter bound(Parameter number, const plan::Frame& /*frame*/) {
    return number;
  }

  void fill(const Array& a, const Array& chosen, double value) const;

  plan::Lowering& lowering_;
  std::shared_ptr<const linalg::Factorizer> factorizer_;
  std::optional<Array> not_finite_;
};

/// An operation whose kernels are a `Factorizer`'s.
class Factorization : public MatrixOperator {
 public:
  enum class Route { program, lanes, vendor };

  Factorization(std::string_view name, const MatrixBatch& a, Route route)
      : MatrixOperator(name, route == Route::program), whole_count(a.count), route_(route) {}

  void show(graph::Attributes& attributes) const override {
    if (!is_small()) attributes.add("count", whole_count);
  }
  bool overwrites_operands() const final { return route_ == Route::vendor; }
  Tensors batched(const Batch& call) const override;

  /// Of the whole batch, whose route any part of it must take.
  const std::int64_t whole_count;

 protected:
  /// By default, a vendor's workspace is taken to be as large as the matrix.
  std::int64_t item_bytes(const graph::Types& items, Device device) const override;
  /// The same, for another batch.
  virtual graph::OperatorPtr of(const MatrixBatch& a) const = 0;
  virtual std::vector<Tensor> factor(Factoring& factoring,
                                     const std::vector<Tensor>& operands) const = 0;

 private:
  std::vector<Tensor> lower_flat(plan::Lowering& lowering,
                                 const std::vector<Tensor>& operands) const final;

  Route route_;
};

/// For LU and Cholesky.
Factorization::Route route_of_elimination(const MatrixBatch& a);
/// For a QR or an SVD, as in `is_small_factoring`.
Factorization::Route route_of_factoring(const MatrixBatch& a, std::int64_t left_columns,
                                        bool is_svd);

/// What would factor `a` on its own device.
std::unique_ptr<linalg::Factorizer> factorizer_of(const MatrixBatch& a);

/// Exponents to take out of a batch of matrices, so that the largest element of each row and each
/// column is near 1. `linalg/traced/equilibration.h` does the same for a small matrix.
struct Equilibration {
  /// [count, n, 1]
  Tensor rows;
  /// [count, 1, n]
  Tensor columns;
  /// [count, 1, 1]. Where this is false all exponents are 0, since a scale changes the bits.
  Tensor is_needed;

  /// What to take out of each right side beside `rows`, so that it lies in the middle of the range.
  /// [count, 1, sides]
  Tensor centres_of(const Tensor& sides) const;
};

/// Within `Factoring::screened`, plans `work` with the scales, which are stored. It gets none where
/// all rows and columns of `a`, and all `sides`, are ordinary.
void equilibrated(const Factoring& factoring, const Tensor& a, const std::optional<Tensor>& sides,
                  const std::function<void(const std::optional<Equilibration>&)>& work);

}  // namespace tilery::ops
