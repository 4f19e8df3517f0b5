#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/fft.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::fft {
namespace {

Tensor frequencies(std::string_view operation, std::int64_t n, bool is_halved,
                   const FrequencyOptions& options) {
  const DType dtype = options.dtype.value_or(float64);
  if (n < 1) fail<ValueError>("{}: n must be at least 1, not {}", operation, n);
  if (options.d == 0) fail<ValueError>("{}: the spacing d must not be 0", operation);
  if (kind_of(dtype) != Kind::real) {
    fail<TypeError>("{}: the dtype must be real floating, not {}", operation, name(dtype));
  }
  Tensor cycles = arange(is_halved ? n / 2 + 1 : n, {int64, options.device});
  if (!is_halved) cycles = where(cycles < n - n / 2, cycles, cycles - n);
  return astype(astype(cycles, float64) * (1 / (static_cast<double>(n) * options.d)), dtype);
}

Tensor rolled_by_half(std::string_view operation, const Tensor& x, const Axes& axes, int sign) {
  const std::vector<int> list = normalize_axes(operation, axes, x.ndim());
  if (list.empty()) return x;
  std::vector<std::int64_t> shifts;
  shifts.reserve(list.size());
  for (const int axis : list) shifts.push_back(sign * (x.shape()[axis] / 2));
  return roll(x, shifts, list);
}

}  // namespace

Tensor fftfreq(std::int64_t n, const FrequencyOptions& options) {
  return frequencies("fftfreq", n, false, options);
}
Tensor rfftfreq(std::int64_t n, const FrequencyOptions& options) {
  return frequencies("rfftfreq", n, true, options);
}

Tensor fftshift(const Tensor& x, const Axes& axes) {
  return rolled_by_half("fftshift", x, axes, 1);
}
Tensor ifftshift(const Tensor& x, const Axes& axes) {
  return rolled_by_half("ifftshift", x, axes, -1);
}

}  // namespace tilery::fft
