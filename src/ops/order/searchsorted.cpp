#include "core/dtype.h"
#include "core/fail.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/transforms/rules.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/indexing.h"
#include "tilery/sorting.h"

namespace tilery {
namespace {

/// Of a vector that is not empty, and values of its dtype.
struct SearchSorted final : ops::Operator {
  Side side;

  explicit SearchSorted(Side side) : side(side) {}

  std::string_view name() const override { return "searchsorted"; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("side", side == Side::right ? "right" : "left");
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{operands[1].shape, int64}};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const DType dtype = operands[0].dtype();
    const plan::Place sorted = lowering.read_row_major(operands[0]).first;
    const plan::Place values = lowering.read_row_major(operands[1]).first;
    const plan::Array result = lowering.allocate(operands[1].shape(), int64);
    const order::Search unplaced{.length = operands[0].size(),
                                 .count = operands[1].size(),
                                 .is_right = side == Side::right ? 1 : 0,
                                 .encoding = order::encoding_of(dtype, false)};
    const kernels::Library& library = kernels::library_of(lowering.device());
    lowering.launch(name(), [=, &library, places = result.first](const plan::Frame& frame) {
      order::Search search = unplaced;
      search.sorted = frame.at(sorted);
      search.values = frame.at(values);
      search.places = frame.at<long long>(places);
      library.search(search, dtype);
    });
    return {result.tensor};
  }

  ops::Tensors batched(const ops::Batch& call) const override {
    return call.is_batched[0] ? Operator::batched(call) : (*this)(call.operands);
  }
};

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
  return ops::make_call(std::make_shared<SearchSorted>(options.side),
                        {astype(vector, dtype), wanted})[0];
}

}  // namespace tilery
