#include "ops/linalg/factoring.h"

#include <cmath>

#include "core/dtype.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

/// Half of the registers of a GPU's thread.
constexpr int max_tiny_bytes = 512;

std::unique_ptr<linalg::Factorizer> factorizer_for(DType dtype, Device device) {
  return device.is_cuda() ? linalg::make_gpu_factorizer(dtype, device.index())
                          : linalg::make_cpu_factorizer(dtype);
}

/// OpenBLAS 0.3.21's complex `gemv` reads one step past its vector, which may be a matrix's row.
std::int64_t spare_column(const Shape& shape, DType dtype, Device device) {
  const bool is_read = !device.is_cuda() && kind_of(dtype) == Kind::complex && !shape.empty();
  return is_read ? shape.back() : 0;
}

Factoring::Held hold(const Workspace::Output& output) {
  const Shape& shape = output.tensor.shape();
  const auto columns = shape.size() == 3 ? shape[1] : 1;
  const auto rows = shape.size() == 1 ? 1 : shape.back();
  return {output.tensor,
          {output.first, shape[0], static_cast<int>(rows), static_cast<int>(columns)}};
}

}  // namespace

bool is_tiny(std::int64_t n, DType dtype) {
  return n <= linalg::max_tiny && n * n * itemsize(dtype) <= max_tiny_bytes;
}

Factoring::Factoring(Workspace& workspace, const Tensor& a)
    : workspace_(workspace),
      count_(a.shape()[0]),
      factorizer_(factorizer_for(a.dtype(), workspace.device())) {}

Factoring::Held Factoring::copy(const Tensor& x) const {
  return hold(workspace_.copy(x, spare_column(x.shape(), x.dtype(), workspace_.device())));
}

Factoring::Held Factoring::allocate(const Shape& shape, DType dtype) const {
  return hold(workspace_.allocate(shape, dtype, spare_column(shape, dtype, workspace_.device())));
}

Factoring::Held Factoring::screen(const Tensor& x) {
  Held held = copy(x);
  is_ordinary_ = all(ops::is_ordinary(held.tensor)).item<bool>();
  if (is_ordinary_) return held;
  const Held flags = copy(!all(isfinite(held.tensor), {.axes = {1, 2}}));
  not_finite_ = flags.tensor;
  blanked_ = static_cast<const bool*>(flags.matrices.first);
  factorizer_->fill(held.matrices, blanked_, 0);
  return held;
}

Scaling Factoring::scaling_along(const Held& held, const Axes& axes) const {
  return is_ordinary_ ? Scaling() : Scaling(excess_exponents(held.tensor, axes));
}

Factoring::Held Factoring::scaled(const Held& held, const Scaling& scaling) const {
  return scaling.is_needed() ? copy(scaling.apply(held.tensor)) : held;
}

Factoring::Held Factoring::unscaled(const Held& held, const Scaling& scaling) const {
  return scaling.is_needed() ? copy(scaling.undo(held.tensor)) : held;
}

int* Factoring::infos() {
  const Held held = allocate({count_}, int32);
  infos_ = held.tensor;
  blanked_ = nullptr;
  return static_cast<int*>(held.matrices.first);
}

void Factoring::fail_where(const Tensor& has_failed) {
  infos_ = where(has_failed, 1, *infos_);
  blanked_ = nullptr;
}

Tensor Factoring::failed() const {
  return is_ordinary_ ? *infos_ != 0 : (*infos_ != 0) & !not_finite_;
}

void Factoring::blank(const Held& result) {
  if (is_ordinary_ && !infos_) return;
  if (blanked_ == nullptr) {
    const Tensor chosen = is_ordinary_ ? failed() : failed() | not_finite_;
    blanked_ = static_cast<const bool*>(copy(chosen).matrices.first);
  }
  factorizer_for(result.tensor.dtype(), workspace_.device())->fill(result.matrices, blanked_, NAN);
}

void Factoring::eliminate(linalg::Elimination kind, linalg::Eliminations work, const Tensor& a,
                          const Tensor* b) const {
  const auto strided = [&](const Tensor& x) {
    const auto [first, strides] = workspace_.read(x);
    return linalg::Strided{first, strides[0], strides[1], strides[2]};
  };
  work.count = count_;
  work.n = a.shape().back();
  work.a = strided(a);
  if (b != nullptr) work.b = strided(*b);
  workspace_.queue([&] { factorizer_->eliminate(kind, work); });
}

}  // namespace tilery::ops
