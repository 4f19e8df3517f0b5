#include "ops/indexing/compaction.h"

#include "core/checked.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/call.h"
#include "tilery/creation.h"
#include "tilery/evaluation.h"
#include "tilery/indexing.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

indexing::Compaction compaction_of(Workspace& workspace, const Tensor& mask,
                                   const std::byte* starts) {
  return {reinterpret_cast<const unsigned char*>(workspace.read_row_major(mask)), mask.size(),
          reinterpret_cast<long long*>(const_cast<std::byte*>(starts)), nullptr, nullptr};
}

Shape starts_shape(const Tensor& mask) {
  return {ceil_div(mask.size(), indexing::compaction_block) + 1};
}

std::vector<Tensor> count_blocks(Workspace& workspace, const std::vector<Tensor>& inputs) {
  const auto starts = workspace.allocate(starts_shape(inputs[0]), int64);
  const auto job = compaction_of(workspace, inputs[0], starts.first);
  workspace.queue([&] { kernels::library_of(workspace.device()).count(job); });
  return {starts.tensor};
}

}  // namespace

SetElements::SetElements(std::string_view operation, const Tensor& mask)
    : operation_(operation), shape_(mask.shape()), flat_(reshape(mask, {mask.size()})) {
  if (mask.size() == 0) return;
  block_starts_ = make_call(operation, {flat_}, {{starts_shape(flat_), int64}}, count_blocks)[0];
  // Once it is stored, its last element is a view that needs no kernel.
  eval(block_starts_);
  count_ = std::as_const(block_starts_)[-1].item<std::int64_t>();
}

Tensor SetElements::compacted(std::vector<Tensor> sources, DType dtype) const {
  if (count_ == 0) return zeros({0}, {dtype, flat_.device()});
  sources.insert(sources.begin(), {flat_, block_starts_});
  const auto compact = [count = count_, dtype](Workspace& workspace,
                                               const std::vector<Tensor>& inputs) {
    auto job = compaction_of(workspace, inputs[0], workspace.read_row_major(inputs[1]));
    if (inputs.size() > 2) job.source = workspace.read_row_major(inputs[2]);
    const auto selected = workspace.allocate({count}, dtype);
    job.selected = selected.first;
    workspace.queue([&] { kernels::library_of(workspace.device()).compact(job, dtype); });
    return std::vector{selected.tensor};
  };
  return make_call(operation_, sources, {{{count_}, dtype}}, compact)[0];
}

Tensor SetElements::positions() const { return compacted({}, int64); }

std::vector<Tensor> SetElements::coordinates() const {
  std::vector<Tensor> coordinates(shape_.size(), positions());
  for (auto axis = shape_.size() - 1; axis > 0; --axis) {
    coordinates[axis - 1] = floor_divide(coordinates[axis], shape_[axis]);
    coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * shape_[axis];
  }
  return coordinates;
}

Tensor SetElements::of(const Tensor& x) const {
  // Compaction needs all of x in row-major order, which may be a copy.
  constexpr std::int64_t max_waste = 16;
  if (count_ >= x.size() / max_waste) return compacted({reshape(x, {x.size()})}, x.dtype());
  const auto found = coordinates();
  return make_gather(operation_, x, {count_}, {found.begin(), found.end()});
}

}  // namespace tilery::ops

namespace tilery {

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.ndim() == 0)
    fail<ShapeError>("nonzero: a tensor of shape () has no axis to give places on");
  return ops::SetElements("nonzero", astype(x, bool_)).coordinates();
}

}  // namespace tilery
