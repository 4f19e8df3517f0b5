#include "kernels/fft/cpu/kiss.h"

#include <cmath>
#include <complex>
#include <memory>
#include <utility>
#include <vector>

#include "cpu/jit.h"
#include "kernels/fft/cpu/cached.h"
#include "kernels/fft/cpu/roots.h"

// AVX2, which holds the four lanes, and a portable fallback.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/cpu/kiss.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilery::fft::HWY_NAMESPACE {
namespace {

using Vector [[gnu::vector_size(lane_count * sizeof(double))]] = double;

struct Part {
  Vector lanes;
};

HWY_INLINE Part operator+(const Part& a, const Part& b) { return {a.lanes + b.lanes}; }
HWY_INLINE Part operator-(const Part& a, const Part& b) { return {a.lanes - b.lanes}; }
HWY_INLINE Part operator-(const Part& a) { return {-a.lanes}; }
HWY_INLINE Part operator*(const Part& a, const Part& b) { return {a.lanes * b.lanes}; }
HWY_INLINE Part operator*(const Part& a, long double b) {
  return {a.lanes * static_cast<double>(b)};
}

/// A Bundle, with as much of std::complex as KissFFT uses. Its scalar serves only for angles and
/// constants.
template <class Scalar>
class alignas(Bundle) Complex {
 public:
  Complex() = default;
  HWY_INLINE Complex(const Part& re, const Part& im) : re_(re), im_(im) {}
  /// KissFFT makes a twiddle as `exp(complex(0, angle))`. The angle would lose digits in the lanes,
  /// so this is the twiddle already, and `exp` passes it on.
  Complex(int /*zero*/, Scalar angle) {
    const Number unit = unit_at(angle);
    re_ = {Vector{} + unit.re};
    im_ = {Vector{} + unit.im};
  }

  HWY_INLINE const Part& real() const { return re_; }
  HWY_INLINE const Part& imag() const { return im_; }

  HWY_INLINE Complex operator+(const Complex& b) const { return {re_ + b.re_, im_ + b.im_}; }
  HWY_INLINE Complex operator-(const Complex& b) const { return {re_ - b.re_, im_ - b.im_}; }
  HWY_INLINE Complex operator*(const Complex& b) const {
    return {re_ * b.re_ - im_ * b.im_, re_ * b.im_ + im_ * b.re_};
  }
  HWY_INLINE Complex operator*(Scalar b) const { return {re_ * b, im_ * b}; }
  HWY_INLINE void operator+=(const Complex& b) { *this = *this + b; }
  HWY_INLINE void operator*=(const Part& b) { *this = {re_ * b, im_ * b}; }

 private:
  Part re_;
  Part im_;
};

// KissFFT is written over std::complex, and finds these names first.
namespace std {
template <class T>
using complex = Complex<T>;
template <class T>
complex<T> exp(const complex<T>& twiddle) {
  return twiddle;
}
using ::std::acos, ::std::conj, ::std::size_t, ::std::swap, ::std::vector;
}  // namespace std

#undef KISSFFT_CLASS_HH
#include <kissfft/kissfft.hh>

struct Plan : kissfft<long double> {
  explicit Plan(::std::int64_t n) : kissfft(n, false) {}
};

void run(const Plan& plan, const Bundle* in, Bundle* out) {
  plan.transform(reinterpret_cast<const Plan::cpx_t*>(in), reinterpret_cast<Plan::cpx_t*>(out));
}

}  // namespace
}  // namespace tilery::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilery::fft {
namespace {

template <class Plan>
Butterflies bound(void (*run)(const Plan&, const Bundle*, Bundle*), std::int64_t n) {
  auto plan = cached<Plan, 32>(n);
  // Other radices than 2 to 5 keep scratch in the plan.
  std::int64_t rest = n;
  for (const int radix : {2, 3, 5}) {
    while (rest % radix == 0) rest /= radix;
  }
  if (rest > 1 || n == 1) plan = std::make_shared<const Plan>(*plan);
  return [run, plan](const Bundle* in, Bundle* out) { run(*plan, in, out); };
}

}  // namespace

Butterflies butterflies(std::int64_t n) {
  static const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  if (has_avx2 && cpu::host().vector_bytes >= 32) return bound(N_AVX2::run, n);
  return bound(HWY_STATIC_DISPATCH(run), n);
}

}  // namespace tilery::fft
#endif
