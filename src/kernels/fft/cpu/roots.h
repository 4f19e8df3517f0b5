#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace tilery::fft {

/// exp(-2 pi i k / n) for k in [0, n), or its conjugate, within about an ulp, from two tables of
/// sqrt(n) entries.
class Roots {
 public:
  Roots(std::int64_t n, bool is_conjugate);

  std::complex<double> operator[](std::int64_t k) const {
    const auto near = coarse_[k >> shift_];
    return near + near * fine_less_one_[k & ((std::int64_t{1} << shift_) - 1)];
  }

  /// The root less 1. For a small k it keeps digits that the root has lost.
  std::complex<double> less_one(std::int64_t k) const;

 private:
  long double turn_;
  int shift_ = 0;
  std::vector<std::complex<double>> coarse_;
  /// Small, so that their rounding hardly counts.
  std::vector<std::complex<double>> fine_less_one_;
};

}  // namespace tilery::fft
