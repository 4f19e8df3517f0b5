#include "ops/linalg/in_lanes.h"

#include <algorithm>

#include "core/dtype.h"
#include "kernels/linalg/small_factors.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// The left factor, the values and the right factor, as far as the form has them.
std::vector<Tensor> factor_in_lanes(Workspace& workspace, const Tensor& a,
                                    linalg::FactorForm form) {
  const Workspace::Input input = workspace.read(a);
  const Strides& strides = input.strides;
  const bool is_turned = a.shape()[1] != form.rows;
  linalg::FactorBatch batch{.count = a.shape()[0],
                            .input = input.first,
                            .matrix_stride = strides[0],
                            .row_stride = strides[is_turned ? 2 : 1],
                            .column_stride = strides[is_turned ? 1 : 2],
                            .left = nullptr,
                            .right = nullptr,
                            .values = nullptr};
  std::vector<Tensor> results;
  const auto add_result = [&](const Shape& shape, DType dtype) {
    const Workspace::Output output = workspace.allocate(shape, dtype);
    results.push_back(output.tensor);
    return output.first;
  };
  const std::int64_t count = batch.count;
  const bool has_factors = form.left_columns > 0;
  if (has_factors) batch.left = add_result({count, form.rows, form.left_columns}, a.dtype());
  if (form.is_svd) batch.values = add_result({count, form.columns}, real_dtype(a.dtype()));
  if (has_factors) batch.right = add_result({count, form.right_rows(), form.columns}, a.dtype());

  const Device device = workspace.device();
  if (device.is_cuda()) {
    workspace.queue([&] { linalg::factor_on_gpu(device.index(), a.dtype(), form, batch); });
  } else {
    linalg::factor_on_cpu(a.dtype(), form, batch);
  }
  return results;
}

}  // namespace

bool suits_lanes(Factorization which, Device device, std::int64_t rows, std::int64_t columns) {
  if (std::max(rows, columns) > linalg::max_factored_side) return false;
  if (device.is_cuda()) return true;
  // Beyond this, a batch gains little over LAPACK, and a single matrix pays for all the lanes.
  return std::min(rows, columns) <= (which == Factorization::qr ? 24 : 16);
}

std::vector<Tensor> qr_in_lanes(Workspace& workspace, const Tensor& a, bool complete) {
  const auto rows = static_cast<int>(a.shape()[1]);
  const auto columns = static_cast<int>(a.shape()[2]);
  return factor_in_lanes(workspace, a,
                         {rows, columns, complete ? rows : std::min(rows, columns), false});
}

std::vector<Tensor> svd_in_lanes(Workspace& workspace, const Tensor& a, SingularVectors vectors) {
  const auto rows = static_cast<int>(std::max(a.shape()[1], a.shape()[2]));
  const auto columns = static_cast<int>(std::min(a.shape()[1], a.shape()[2]));
  if (vectors == SingularVectors::none) {
    return factor_in_lanes(workspace, a, {rows, columns, 0, true});
  }
  const int left_columns = vectors == SingularVectors::full ? rows : columns;
  auto results = factor_in_lanes(workspace, a, {rows, columns, left_columns, true});
  if (rows == a.shape()[1]) return results;
  // A wide matrix was read as its transpose.
  return {matrix_transpose(results[2]), results[1], matrix_transpose(results[0])};
}

}  // namespace tilery::ops
