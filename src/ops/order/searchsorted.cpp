#include "core/dtype.h"
#include "core/fail.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/call.h"
#include "ops/elementwise_apply.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/indexing.h"
#include "tilery/sorting.h"

namespace tilery {
namespace {

/// Both have one dtype, and `sorted` is not empty.
Tensor search_places(const Tensor& sorted, const Tensor& values, Side side) {
  const auto routine = [side](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
    const DType dtype = inputs[0].dtype();
    order::Search search{.sorted = workspace.read_row_major(inputs[0]),
                         .values = workspace.read_row_major(inputs[1]),
                         .length = inputs[0].size(),
                         .count = inputs[1].size(),
                         .is_right = side == Side::right ? 1 : 0,
                         .encoding = order::encoding_of(dtype, false)};
    const auto [result, first] = workspace.allocate(inputs[1].shape(), int64);
    search.places = reinterpret_cast<long long*>(first);
    workspace.queue([&] { kernels::library_of(workspace.device()).search(search, dtype); });
    return std::vector{result};
  };
  return ops::make_call("searchsorted", {sorted, values}, {{values.shape(), int64}}, routine)[0];
}

Tensor in_order(const Tensor& x, const std::optional<Tensor>& sorter) {
  if (x.ndim() != 1) {
    fail<ValueError>("searchsorted: the sorted tensor must be a vector, not of shape {}",
                     to_string(x.shape()));
  }
  if (!sorter) return x;
  ops::check_same_device("searchsorted", x.device(), sorter->device());
  if (!is_integer(sorter->dtype())) {
    fail<TypeError>("searchsorted: sorter must hold integers, not {}", name(sorter->dtype()));
  }
  if (sorter->shape() != x.shape()) {
    fail<ValueError>("searchsorted: sorter must have the vector's shape {}, not {}",
                     to_string(x.shape()), to_string(sorter->shape()));
  }
  try {
    return take(x, *sorter);
  } catch (const IndexError& error) {
    fail<IndexError>("searchsorted: sorter: {}", error.what());
  }
}

}  // namespace

std::optional<Side> side_from_name(std::string_view name) {
  if (name == "left") return Side::left;
  if (name == "right") return Side::right;
  return std::nullopt;
}

Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchOptions& options) {
  const Tensor vector = in_order(sorted, options.sorter);
  const Scalar* const number = values.scalar();
  const DType dtype = number != nullptr ? result_type(vector.dtype(), *number)
                                        : result_type(vector.dtype(), values.tensor()->dtype());
  const int outside = number != nullptr && is_integer(dtype) ? side_of_range(*number, dtype) : 0;
  if (outside != 0) return full({}, outside < 0 ? 0 : vector.size(), {int64, vector.device()});
  const Tensor wanted = ops::to_tensor("searchsorted", values, dtype, vector.device());
  ops::check_same_device("searchsorted", vector.device(), wanted.device());
  if (vector.size() == 0) return zeros_like(wanted, {.dtype = int64});
  return search_places(astype(vector, dtype), wanted, options.side);
}

}  // namespace tilery
