#include "tilery/linalg.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "kernels/library.h"
#include "kernels/linalg/eigh.h"
#include "kernels/linalg/traced/programs.h"
#include "ops/complex.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/linalg/matrix_operator.h"
#include "ops/linalg/small.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/dtype_info.h"
#include "tilery/grids.h"
#include "tilery/matrices.h"
#include "tilery/names.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

/// About 10 are usual. Strongly graded indefinite matrices take 50.
constexpr int default_max_sweeps = 200;
/// Kernels count rows, and the squares of a matrix, in 32 bits.
constexpr std::int64_t max_eigh_size = 1 << 19;

EighRequest request_of(const EighOptions& options, DType dtype, bool wants_vectors) {
  const bool by_jacobi =
      options.method == EighMethod::jacobi || options.tolerance || options.max_sweeps;
  return {.form = {by_jacobi, wants_vectors},
          .is_upper = options.uplo == Triangle::upper,
          .tolerance = std::max(options.tolerance.value_or(0), finfo(dtype).eps),
          .max_sweeps = options.max_sweeps.value_or(default_max_sweeps),
          .wants_report = options.report != nullptr};
}

/// The values; then the vectors, if wanted; then the status and the sweeps, if wanted.
class Eigh final : public ops::MatrixOperator {
 public:
  Eigh(std::string_view operation, const EighRequest& request, bool is_small)
      : MatrixOperator(operation, is_small),
        is_upper(request.is_upper),
        by_jacobi(request.form.by_jacobi),
        tolerance(request.tolerance),
        max_sweeps(request.max_sweeps),
        wants_vectors(request.form.wants_vectors),
        wants_report(request.wants_report) {}

  void show(graph::Attributes& attributes) const override {
    attributes.add("upper", is_upper);
    attributes.add("report", wants_report);
    if (!by_jacobi) return;
    attributes.add("tolerance", tolerance);
    attributes.add("max_sweeps", std::int64_t{max_sweeps});
  }

  /// A lone matrix is a batch of one.
  bool has_batch(std::span<const graph::Type> /*operands*/) const override { return true; }
  bool overwrites_operands() const override { return wants_vectors && !is_small(); }

  ops::Tangents tangents(ops::Forward& call) const override {
    const Tensor& a = call.operands[0];
    ops::Tensors all = call.results;
    if (!wants_vectors) {
      EighRequest whole = request();
      whole.form.wants_vectors = true;
      all = ops::make_call(std::make_shared<Eigh>("eigh", whole, is_small()), {a});
      call.results = joined(ops::first(1, all), ops::after(2, all));
    }
    const Triangle uplo = is_upper ? Triangle::upper : Triangle::lower;
    return ops::as_tangents(ops::eigh_tangents(ops::mirrored(a, uplo), {all[0], all[1]},
                                               ops::mirrored(call.tangent(0), uplo), by_jacobi,
                                               wants_vectors));
  }
  ops::Tensors batched(const ops::Batch& call) const override { return (*this)(call.operands); }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    return eigh_program(items[0].dtype, static_cast<int>(items[0].shape[0]), request());
  }

  const bool is_upper;
  const bool by_jacobi;
  const double tolerance;
  const int max_sweeps;
  const bool wants_vectors;
  const bool wants_report;

 private:
  EighRequest request() const {
    return {{by_jacobi, wants_vectors}, is_upper, tolerance, max_sweeps, wants_report};
  }

  graph::Types item_types(const graph::Types& items) const override {
    const auto& [shape, dtype] = items[0];
    graph::Types types{{{shape[0]}, real_dtype(dtype)}};
    if (wants_vectors) types.push_back(items[0]);
    if (wants_report) types.insert(types.end(), {{{}, uint8}, {{}, int32}});
    return types;
  }

  std::int64_t item_bytes(const graph::Types& items, Device device) const override {
    const int n = static_cast<int>(items[0].shape[0]);
    return solver_on(device, items[0].dtype, n, by_jacobi).working_bytes_each(n, wants_vectors);
  }

  std::vector<Tensor> lower_flat(plan::Lowering& lowering,
                                 const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const Device device = lowering.device();
    const DType dtype = a.dtype();
    const std::int64_t count = a.shape()[0];
    const int n = static_cast<int>(a.shape()[1]);
    // A batch may be streamed through another device than its own.
    if (ops::is_small_eigh(device, dtype, n, by_jacobi))
      return ops::make_call(std::make_shared<Eigh>(name(), request(), true), operands);
    // That rests on a GPU's shared memory. The plan for one that is missing is only looked at.
    const bool is_dense = is_available(device) && solver_on(device, dtype, n, by_jacobi).is_dense();
    const bool is_in_place = wants_vectors && !is_dense && !plan::Lowering::is_in_memory(a);
    const plan::Array input = is_in_place ? lowering.copy(a) : lowering.read(a);

    std::vector<Tensor> results;
    const auto result = [&](const plan::Array& array) {
      results.push_back(array.tensor);
      return array.first;
    };
    const plan::Place values = result(lowering.allocate({count, n}, real_dtype(dtype)));
    plan::Place vectors;
    plan::Place status;
    plan::Place sweeps;
    if (wants_vectors) {
      vectors = result(is_in_place ? input : lowering.allocate(a.shape(), dtype));
      if (is_dense) results.back() = matrix_transpose(results.back());
    }
    if (wants_report) {
      status = result(lowering.allocate({count}, uint8));
      sweeps = result(lowering.allocate({count}, int32));
    }
    lowering.launch(name(), [=, by_jacobi = by_jacobi, planned = reading(input),
                             matrices = input.first](const plan::Frame& frame) {
      Batch batch = planned;
      batch.input = frame.at(matrices);
      batch.values = frame.at(values);
      batch.vectors = frame.at(vectors);
      batch.status = frame.at<unsigned char>(status);
      batch.sweeps = frame.at<int>(sweeps);
      solver_on(device, dtype, n, by_jacobi).solve(batch);
    });
    return results;
  }

  /// Without its pointers.
  Batch reading(const plan::Array& input) const {
    Batch batch{};
    batch.count = input.tensor.shape()[0];
    batch.n = static_cast<int>(input.tensor.shape()[1]);
    batch.max_sweeps = max_sweeps;
    batch.tolerance = tolerance;
    batch.matrix_stride = input.strides[0];
    // The upper triangle is the conjugate of the lower triangle of the transpose.
    batch.row_stride = input.strides[is_upper ? 2 : 1];
    batch.column_stride = input.strides[is_upper ? 1 : 2];
    batch.imaginary_sign = is_upper ? -1 : 1;
    return batch;
  }

  static Eigensolver solver_on(Device device, DType dtype, int n, bool by_jacobi) {
    const kernels::Library& library = kernels::library_of(device);
    return {library.backend, library.eigensolver(dtype), dtype, n, by_jacobi};
  }
};

void check_eigh(const ops::MatrixBatch& a, const EighOptions& options) {
  if (a.rows > max_eigh_size) {
    fail<ShapeError>("{}: n is limited to {}, and the shape is {}", a.operation, max_eigh_size,
                     to_string(a.tensor.shape()));
  }
  if (const double tolerance = options.tolerance.value_or(0); !(tolerance >= 0 && tolerance < 1)) {
    fail<ValueError>("{}: the tolerance {} is not in [0, 1)", a.operation, tolerance);
  }
  if (const int sweeps = options.max_sweeps.value_or(0); sweeps < 0) {
    fail<ValueError>("{}: max_sweeps is {}, which is negative", a.operation, sweeps);
  }
}

EighResult decompose(const ops::MatrixBatch& a, const EighOptions& options, bool wants_vectors) {
  check_eigh(a, options);
  const EighRequest request = request_of(options, a.dtype, wants_vectors);
  const auto op = std::make_shared<Eigh>(
      a.operation, request,
      ops::is_small_eigh(a.tensor.device(), a.dtype, a.rows, request.form.by_jacobi));
  std::vector<Tensor> results;
  if (a.tensor.size() > 0) {
    results = ops::make_call(op, {a.factored()});
  } else {
    for (const auto& [shape, dtype] : op->result_types({{{a.tensor.shape(), a.dtype}}})) {
      results.push_back(zeros(shape, {dtype, a.tensor.device()}));
    }
  }
  if (options.report != nullptr) *options.report = {results.end()[-2], results.back()};
  return {results[0], wants_vectors ? results[1] : Tensor()};
}

/// With b = L L^H, the problem is that of L^-1 a L^-H, whose vectors are L^H v.
EighResult decompose(std::string_view operation, const Tensor& a, const Tensor& b,
                     const EighOptions& options, bool wants_vectors) {
  const auto left = ops::MatrixBatch::square(operation, a);
  const auto right = ops::MatrixBatch::square(operation, b);
  if (left.rows != right.rows) {
    fail<ShapeError>("{}: the matrices of shapes {} and {} differ in size", operation,
                     to_string(a.shape()), to_string(b.shape()));
  }
  const ops::LinearSystem pencil(left, b);
  const Tensor factor = cholesky(ops::mirrored(pencil.b, options.uplo), {.check = false});
  const Tensor back = ops::adjoint(tril(inv(factor, {.check = false})));
  const Tensor reduced = ops::into_basis(back, ops::mirrored(pencil.a, options.uplo));
  EighResult result = decompose({operation, reduced}, options, wants_vectors);
  if (reduced.size() == 0) return result;
  // NaN in b is no error, as in `cholesky`.
  const Tensor is_finite = all(isfinite(ops::mirrored(pencil.b, options.uplo)), {{-2, -1}});
  right.check_none(is_finite & isnan(factor[{ellipsis, 0, 0}]), factor,
                   "of b is not positive definite");
  if (!wants_vectors) return result;
  const Tensor v = matmul(back, result.eigenvectors);
  const Tensor pivots = ops::at_phase_pivots(v, v);
  result.eigenvectors = v * ops::conjugate(sign(pivots));
  return result;
}

}  // namespace

std::optional<Triangle> triangle_from_name(std::string_view name) {
  if (name == "L") return Triangle::lower;
  if (name == "U") return Triangle::upper;
  return std::nullopt;
}

std::optional<EighMethod> method_from_name(std::string_view name) {
  if (name == "automatic" || name == "auto") return EighMethod::automatic;
  if (name == "jacobi") return EighMethod::jacobi;
  return std::nullopt;
}

EighResult eigh(const Tensor& a, const EighOptions& options) {
  return decompose(ops::MatrixBatch::square("eigh", a), options, true);
}

Tensor eigvalsh(const Tensor& a, const EighOptions& options) {
  return decompose(ops::MatrixBatch::square("eigvalsh", a), options, false).eigenvalues;
}

EighResult detail::eigh(const Tensor& a, const Tensor& b, const EighOptions& options,
                        bool wants_vectors) {
  return decompose(wants_vectors ? "eigh" : "eigvalsh", a, b, options, wants_vectors);
}

}  // namespace tilery::linalg
