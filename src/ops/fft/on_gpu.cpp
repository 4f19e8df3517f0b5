#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "kernels/fft/gpu/cufft.h"
#include "ops/fft/stage.h"
#include "tilery/views.h"

namespace tilery::fft {
namespace {

/// Whether the tensor is row-major once its last `rank` axes come first.
bool is_interleaved(Shape shape, Strides strides, int rank) {
  std::ranges::rotate(shape, shape.end() - rank);
  std::ranges::rotate(strides, strides.end() - rank);
  return is_row_major(shape, strides);
}

/// The stage's axes are the last ones of `x`.
Tensor transform_last_axes(ops::Workspace& workspace, const Stage& stage, const Tensor& x) {
  const auto rank = static_cast<int>(stage.axes.size());
  const auto [shape, dtype] = result_of(stage, x, x.ndim() - 1);
  Shape lengths(shape.end() - rank, shape.end());
  lengths.back() = stage.n;

  const std::byte* first = nullptr;
  bool interleaved = false;
  // cuFFT overwrites the input of a transform to real.
  if (stage.sides != Sides::to_real) {
    const auto input = workspace.read(x);
    const bool is_dense = is_row_major(x.shape(), input.strides);
    const bool is_aligned =
        reinterpret_cast<std::uintptr_t>(input.first) % itemsize(complex_dtype(dtype)) == 0;
    interleaved = is_aligned && !is_dense && stage.sides == Sides::complex &&
                  is_interleaved(x.shape(), input.strides, rank);
    if (is_aligned && (is_dense || interleaved)) first = input.first;
  }
  if (first == nullptr) first = workspace.copy(x).first;

  const auto output = workspace.allocate(shape, dtype);
  const CufftJob job{.operation = stage.operation,
                     .lengths = lengths,
                     .count = element_count({shape.begin(), shape.end() - rank}),
                     .is_inverse = stage.is_inverse,
                     .from = x.dtype(),
                     .to = dtype,
                     .input = first,
                     .is_interleaved = interleaved,
                     .output = output.first};
  workspace.queue([&] { call_cufft(cuda::Gpu::get(x.device().index()), job); });
  return output.tensor;
}

}  // namespace

Tensor run_on_gpu(const Stage& stage, const Tensor& x) {
  std::vector<int> last(stage.axes.size());
  std::iota(last.begin(), last.end(), x.ndim() - static_cast<int>(last.size()));
  const bool is_in_place = last == stage.axes;
  Tensor input = stage.sides == Sides::to_real ? hermitian_part(stage, x) : x;
  if (!is_in_place) input = moveaxis(input, stage.axes, last);
  const Tensor result =
      ops::make_call(stage.operation, {input}, {result_of(stage, input, x.ndim() - 1)},
                     [stage](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
                       return std::vector{transform_last_axes(workspace, stage, inputs[0])};
                     })[0];
  return is_in_place ? result : moveaxis(result, last, stage.axes);
}

}  // namespace tilery::fft
