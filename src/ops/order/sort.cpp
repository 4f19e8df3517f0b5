#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/call.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/sorting.h"
#include "tilery/views.h"

namespace tilery {
namespace {

enum class Wanted : std::uint8_t { elements, positions };

/// Along the last axis of a tensor that is not complex.
Tensor sort_real_rows(std::string_view operation, const Tensor& x, bool descending, Wanted wanted) {
  const DType dtype = wanted == Wanted::positions ? int64 : x.dtype();
  const auto routine = [=](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
    const Tensor& input = inputs[0];
    order::Rows rows{.input = workspace.read_row_major(input),
                     .count = input.size() / input.shape().back(),
                     .length = input.shape().back(),
                     .encoding = order::encoding_of(input.dtype(), descending)};
    const auto [result, first] = workspace.allocate(input.shape(), dtype);
    if (wanted == Wanted::positions) {
      rows.positions = reinterpret_cast<long long*>(first);
    } else {
      rows.sorted = first;
    }
    workspace.queue(
        [&] { kernels::library_of(workspace.device()).sort(rows, itemsize(input.dtype())); });
    return std::vector{result};
  };
  return ops::make_call(operation, {x}, {{x.shape(), dtype}}, routine)[0];
}

Tensor permute_rows(std::string_view operation, const Tensor& x, const Tensor& positions) {
  std::vector<ops::Coordinate> coordinates;
  coordinates.reserve(x.ndim());
  for (int axis = 0; axis < x.ndim() - 1; ++axis) {
    coordinates.emplace_back(index::Expr::variable(axis));
  }
  coordinates.emplace_back(positions);
  return ops::make_gather(operation, x, x.shape(), coordinates);
}

/// Stable sorts by each criterion, from the least important to the most.
Tensor sort_complex_rows(std::string_view operation, const Tensor& z, bool descending,
                         Wanted wanted) {
  Tensor positions = sort_real_rows(operation, imag(z), descending, Wanted::positions);
  for (const auto criterion : {real, isnan}) {
    const Tensor keys = criterion(permute_rows(operation, z, positions));
    positions = permute_rows(operation, positions,
                             sort_real_rows(operation, keys, descending, Wanted::positions));
  }
  return wanted == Wanted::positions ? positions : permute_rows(operation, z, positions);
}

Tensor sort_along(std::string_view operation, const Tensor& x, const SortOptions& options,
                  Wanted wanted) {
  const int axis = normalize_axis(operation, options.axis, x.ndim());
  if (x.size() == 0 || x.shape()[axis] == 1) {
    return wanted == Wanted::positions ? zeros_like(x, {.dtype = int64}) : x;
  }
  const auto sort_rows = kind_of(x.dtype()) == Kind::complex ? sort_complex_rows : sort_real_rows;
  if (axis == x.ndim() - 1) return sort_rows(operation, x, options.descending, wanted);
  return moveaxis(sort_rows(operation, moveaxis(x, axis, -1), options.descending, wanted), -1,
                  axis);
}

}  // namespace

Tensor sort(const Tensor& x, const SortOptions& options) {
  return sort_along("sort", x, options, Wanted::elements);
}

Tensor argsort(const Tensor& x, const SortOptions& options) {
  return sort_along("argsort", x, options, Wanted::positions);
}

}  // namespace tilery
