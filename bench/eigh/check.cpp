#include "check.h"

#include <algorithm>
#include <cmath>

#include "cuda_driver.h"
#include "inputs.h"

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

std::vector<std::int64_t> sample_of(const Matrices& input) {
  std::vector<std::int64_t> sample;
  for (std::int64_t i = 0; i < std::min(input.count, std::ssize(spectra)); ++i) sample.push_back(i);
  const std::int64_t others = std::clamp(128 / input.n, 1, 32);
  for (std::int64_t i = 1; i <= others; ++i) sample.push_back((input.count - 1) * i / others);
  return sample;
}

/// The larger of `worst` and an `error` that is not in units yet. NaN is the worst of all.
double worse(double worst, double error, const Matrices& input) {
  const double units = error / (input.n * (input.is_single() ? 0x1p-23 : 0x1p-52));
  return std::isnan(units) ? INFINITY : std::max(worst, units);
}

}  // namespace

double error_of_vectors(const Matrices& input, const Outputs& outputs, Device device) {
  const std::int64_t n = input.n;
  // Of a large matrix, each vector that is checked stands for so many.
  const std::int64_t step = n / 32 + 1;
  double worst = 0;
  for (const std::int64_t index : sample_of(input)) {
    const auto a = read(input.data, input.dtype, index, n * n, Device::cpu());
    const auto stored = read(outputs.vectors, input.dtype, index, n * n, device);
    const auto w = read(outputs.values, input.real_dtype(), index, n, device);
    Numbers v(n * n);  // a vector in each row
    double norm = 0;
    for (std::int64_t k = 0; k < n; ++k) {
      for (std::int64_t i = 0; i < n; ++i) {
        v[k * n + i] = outputs.column_major ? std::conj(stored[k * n + i]) : stored[i * n + k];
        norm += std::norm(a[k * n + i]);
      }
    }
    double residual = 0;
    double overlap = 0;
    for (std::int64_t k = (n - 1) % step; k < n; k += step) {
      for (std::int64_t i = 0; i < n; ++i) {
        std::complex<double> image = -w[k] * v[k * n + i];
        std::complex<double> dot = i == k ? -1 : 0;
        for (std::int64_t j = 0; j < n; ++j) {
          image += a[i * n + j] * v[k * n + j];
          dot += std::conj(v[i * n + j]) * v[k * n + j];
        }
        residual += std::norm(image) * static_cast<double>(step);
        overlap += std::norm(dot) * static_cast<double>(step);
      }
    }
    worst = worse(worst, std::sqrt(residual / (norm > 0 ? norm : 1)), input);
    worst = worse(worst, std::sqrt(overlap), input);
  }
  return worst;
}

Spectra sample_values(const Matrices& input, const Outputs& outputs, Device device) {
  Spectra all;
  for (const std::int64_t index : sample_of(input)) {
    auto& values = all.emplace_back();
    for (const auto& value : read(outputs.values, input.real_dtype(), index, input.n, device)) {
      values.push_back(value.real());
    }
  }
  return all;
}

double error_of_values(const Matrices& input, const Spectra& expected, const Spectra& found) {
  double worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double largest = std::max(-expected[i].front(), expected[i].back());
    for (int k = 0; k < input.n; ++k) {
      const double gap = std::abs(expected[i][k] - found[i][k]);
      worst = worse(worst, gap / (largest > 0 ? largest : 1), input);
    }
  }
  return worst;
}

}  // namespace tilery::bench
