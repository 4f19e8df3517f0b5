#include "check.h"

#include <algorithm>
#include <cmath>

#include "cuda_driver.h"

namespace tilery::bench {
namespace {

using Numbers = std::vector<std::complex<double>>;

template <class T>
Numbers read_as(const void* start, std::int64_t index, std::int64_t size, Device device) {
  std::vector<T> host(size);
  const T* source = static_cast<const T*>(start) + index * size;
  if (device.is_cuda()) {
    driver("cuMemcpyDtoH_v2", host.data(), source, size * sizeof(T));
  } else {
    std::copy_n(source, size, host.data());
  }
  return {host.begin(), host.end()};
}

/// Block `index` of those of `size` elements that begin at `start`.
Numbers read(const void* start, DType dtype, std::int64_t index, std::int64_t size, Device device) {
  if (dtype == float32) return read_as<float>(start, index, size, device);
  if (dtype == float64) return read_as<double>(start, index, size, device);
  if (dtype == complex64) return read_as<std::complex<float>>(start, index, size, device);
  return read_as<std::complex<double>>(start, index, size, device);
}

void require(std::string_view what, double error, const Matrices& input, double allowed) {
  const double units = error / (input.n * (input.is_single() ? 0x1p-23 : 0x1p-52));
  if (!(units <= allowed)) throw std::runtime_error(fmt::format("{} is {:.3g} n·eps", what, units));
}

std::vector<double> check_matrix(const Matrices& input, const Outputs& outputs, Device device,
                                 std::int64_t index, double allowed) {
  const std::int64_t n = input.n;
  const auto a = read(input.data, input.dtype, index, n * n, Device::cpu());
  const auto stored = read(outputs.vectors, input.dtype, index, n * n, device);
  std::vector<double> w;
  for (const auto& value : read(outputs.values, input.real_dtype(), index, n, device)) {
    w.push_back(value.real());
  }
  if (!std::ranges::is_sorted(w)) throw std::runtime_error("the eigenvalues do not ascend");

  Numbers v(n * n);  // a vector in each row
  for (std::int64_t k = 0; k < n; ++k) {
    for (std::int64_t i = 0; i < n; ++i) {
      v[k * n + i] = outputs.column_major ? std::conj(stored[k * n + i]) : stored[i * n + k];
    }
  }
  double norm = 0;
  double residual = 0;
  double overlap = 0;
  for (std::int64_t k = 0; k < n; ++k) {
    for (std::int64_t i = 0; i < n; ++i) {
      std::complex<double> image = -w[k] * v[k * n + i];
      std::complex<double> dot = i == k ? -1 : 0;
      for (std::int64_t j = 0; j < n; ++j) {
        image += a[i * n + j] * v[k * n + j];
        dot += std::conj(v[i * n + j]) * v[k * n + j];
      }
      norm += std::norm(a[k * n + i]);
      residual += std::norm(image);
      overlap += std::norm(dot);
    }
  }
  require(fmt::format("the residual of matrix {}", index), std::sqrt(residual / norm), input,
          allowed);
  require(fmt::format("the loss of orthogonality of matrix {}", index), std::sqrt(overlap), input,
          allowed);
  return w;
}

}  // namespace

std::vector<double> check_sample(const Matrices& input, const Outputs& outputs, Device device,
                                 double allowed) {
  const std::int64_t samples = std::clamp(128 / input.n, 1, 32);
  for (std::int64_t i = 1; i <= samples; ++i) {
    check_matrix(input, outputs, device, (input.count - 1) * i / samples, allowed);
  }
  return check_matrix(input, outputs, device, 0, allowed);
}

void check_agreement(const Matrices& input, const std::vector<double>& ours,
                     const std::vector<double>& theirs, double allowed) {
  const double largest = std::max(-ours.front(), ours.back());
  for (int k = 0; k < input.n; ++k) {
    require("the gap to Tilery's eigenvalues", std::abs(ours[k] - theirs[k]) / largest, input,
            allowed);
  }
}

}  // namespace tilery::bench
