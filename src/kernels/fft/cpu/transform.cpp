#include "kernels/fft/cpu/transform.h"

#include "core/dtype.h"

namespace tilery::fft {
namespace {

/// Real elements are taken in pairs.
template <class T>
Lines<T> lines_of(const Job& job, DType dtype, const std::byte* first, const Strides& strides) {
  const std::int64_t size = itemsize(dtype);
  const std::int64_t step = strides[job.first_axis] * size;
  Lines<T> lines{{const_cast<std::byte*>(first), step, sizeof(T)}, {}, {}};
  if (size == sizeof(T)) lines.front = {lines.front.first, 2 * step, step};
  for (int axis = 0; axis < std::ssize(job.shape); ++axis) {
    if (axis == job.first_axis || job.shape[axis] == 1) continue;
    lines.batch.push_back(job.shape[axis]);
    lines.strides.push_back(strides[axis] * size);
  }
  return lines;
}

template <class T>
void transform_lines(const Job& job) {
  const std::int64_t n = job.lengths[0];
  const bool is_from_real = kind_of(job.from) == Kind::real;
  Shape result = job.shape;
  result[job.first_axis] = is_from_real ? n / 2 + 1 : n;
  const auto in = lines_of<T>(job, job.from, job.input, job.strides);
  const auto out = lines_of<T>(job, job.to, job.output, row_major_strides(result));
  if (is_from_real) return forward_from_real(in, out, n);
  if (job.from != job.to) return inverse_to_real(in, out, n);
  if (job.is_inverse) return forward(in.exchanged(), out.exchanged(), n);
  forward(in, out, n);
}

}  // namespace

void transform_on_cpu(const Job& job) {
  if (real_dtype(job.from) == float32) return transform_lines<float>(job);
  transform_lines<double>(job);
}

}  // namespace tilery::fft
