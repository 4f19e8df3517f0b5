#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace tilery::fft {

/// Unlike std::complex, it multiplies without a call.
struct Number {
  double re;
  double im;
};

inline Number operator+(Number a, Number b) { return {a.re + b.re, a.im + b.im}; }
inline Number operator-(Number a, Number b) { return {a.re - b.re, a.im - b.im}; }
inline Number operator*(Number a, Number b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline Number operator*(Number a, double b) { return {a.re * b, a.im * b}; }
inline Number conjugate(Number a) { return {a.re, -a.im}; }

/// exp(i angle), exact at the quarter turns.
Number unit_at(long double angle);

/// exp(-2 pi i k / n) for k in [0, n), within about an ulp, from two tables of sqrt(n) entries.
class Roots {
 public:
  explicit Roots(std::int64_t n);

  /// Cached.
  static std::shared_ptr<const Roots> of(std::int64_t n);

  Number operator[](std::int64_t k) const {
    const Number near = coarse_[k >> shift_];
    return near + near * fine_less_one_[k & ((std::int64_t{1} << shift_) - 1)];
  }

 private:
  int shift_ = 0;
  std::vector<Number> coarse_;
  /// Small, so that their rounding hardly counts.
  std::vector<Number> fine_less_one_;
};

}  // namespace tilery::fft
