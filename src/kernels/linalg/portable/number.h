// The solvers in this folder are written once for both devices. Their `Real` is a scalar on a GPU,
// a vector with one matrix in each lane on a CPU, or for the smallest matrices a value in a traced
// program (traced/real.h). A `Team` is the threads that share a matrix: `rank`, `size`, `sync`, and
// `sum` and `max` over its members. Matrices that share a vector or a warp move in step: `repeat`
// goes on while any of them is busy, so its steps must change no bit of the others.
//
// Each device provides:
// - TILERY_BEGIN_SOLVERS and TILERY_END_SOLVERS, which enclose a file's code in its namespace;
// - TILERY_SOLVER, which marks functions, and TILERY_UNROLL_BUNDLE, which marks tiny loops;
// - `load_element`, the functions of <cmath>, and for positive normal numbers `inverse_sqrt`,
//   `quick_sqrt` and `quick_divide`, which may be off by an ULP or two.
#pragma once

#ifdef __CUDACC__
#include "kernels/linalg/gpu/hardware.cuh"
#else
#include "kernels/linalg/cpu/basics.h"
#endif

TILERY_BEGIN_SOLVERS

template <class Real>
struct Traits;

template <>
struct Traits<float> {
  using Scalar = float;
  using Bits = unsigned;
  static constexpr float eps = 0x1p-23F;
  static constexpr float min_normal = 0x1p-126F;
  static constexpr Bits exponent_mask = 0x7f800000;
  /// Bits whose difference with an exponent's are those of its inverse.
  static constexpr Bits inverse_bias = 0x7f000000;
};

template <>
struct Traits<double> {
  using Scalar = double;
  using Bits = unsigned long long;
  static constexpr double eps = 0x1p-52;
  static constexpr double min_normal = 0x1p-1022;
  static constexpr Bits exponent_mask = 0x7ff0000000000000;
  static constexpr Bits inverse_bias = 0x7fe0000000000000;
};

template <class T>
concept IsScalar = sizeof(T) == sizeof(typename Traits<T>::Scalar);

template <class To, class From>
TILERY_SOLVER To from_bits(From x) {
  To result;
  memcpy(&result, &x, sizeof(result));
  return result;
}

TILERY_SOLVER bool any(bool condition) { return condition; }

template <IsScalar T>
TILERY_SOLVER T select(bool condition, T a, T b) {
  return condition ? a : b;
}

TILERY_SOLVER int select(bool condition, int a, int b) { return condition ? a : b; }

/// Calls `step`, which gives the next `is_busy`, until no matrix is.
template <class Team, class Mask, class Step>
TILERY_SOLVER void repeat(Team team, Mask is_busy, Step step) {
  while (team.must_wait(is_busy)) is_busy = step();
}

/// False only if it is known to hold for no matrix.
template <class Mask>
TILERY_SOLVER bool may_hold(Mask condition) {
  return any(condition);
}

/// `work` must change no bit of the matrices for which `condition` does not hold.
template <class Mask, class Work>
TILERY_SOLVER void if_any(Mask condition, Work work) {
  if (any(condition)) work();
}

/// For a lone or traced matrix, and work that few need.
template <class Work>
TILERY_SOLVER void rarely(bool condition, Work work) {
  if (condition) work();
}

/// 2^-e for a number in [2^e, 2^(e+1)), which is normal and so is its inverse.
template <IsScalar T>
TILERY_SOLVER T inverse_of_exponent(T x) {
  using Bits = typename Traits<T>::Bits;
  return from_bits<T>(Traits<T>::inverse_bias - (from_bits<Bits>(x) & Traits<T>::exponent_mask));
}

/// sqrt(a b) to within 7% for numbers that are not negative, and it never underflows.
template <IsScalar T>
TILERY_SOLVER T rough_geometric_mean(T a, T b) {
  using Bits = typename Traits<T>::Bits;
  return from_bits<T>((from_bits<Bits>(a) + from_bits<Bits>(b)) >> 1);
}

/// A power of two that takes a finite `x` near 1, as far as a normal number can.
template <class Real>
TILERY_SOLVER Real normalizer(Real x) {
  constexpr auto least = Traits<Real>::min_normal;
  return inverse_of_exponent(fmin(fmax(x, Real(least)), Real(1 / least)));
}

template <class Real>
struct Complex {
  Real re;
  Real im;

  Complex() = default;
  ~Complex() = default;
  TILERY_SOLVER Complex(Real real_part, Real imaginary_part) : re(real_part), im(imaginary_part) {}

  // GCC copies a trivial struct of vectors through the stack, 16 bytes at a time: five times
  // slower.
  TILERY_SOLVER Complex(const Complex& other) : re(other.re), im(other.im) {}
  TILERY_SOLVER Complex& operator=(const Complex& other) {
    re = other.re;
    im = other.im;
    return *this;
  }
};

template <class Element>
struct Parts {
  using Real = Element;
  template <class Other>
  using With = Other;
  static constexpr int count = 1;
};

template <class R>
struct Parts<Complex<R>> {
  using Real = R;
  template <class Other>
  using With = Complex<Other>;
  static constexpr int count = 2;
};

template <class Element>
using RealOf = typename Parts<Element>::Real;

template <class Element>
inline constexpr bool is_complex = Parts<Element>::count == 2;

template <class E>
TILERY_SOLVER E element(RealOf<E> re, RealOf<E> im = RealOf<E>(0)) {
  if constexpr (is_complex<E>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class E>
TILERY_SOLVER RealOf<E> real(E x) {
  if constexpr (is_complex<E>) {
    return x.re;
  } else {
    return x;
  }
}

template <class E>
TILERY_SOLVER RealOf<E> imag(E x) {
  if constexpr (is_complex<E>) {
    return x.im;
  } else {
    return E(0);
  }
}

template <class E>
TILERY_SOLVER E conj(E x) {
  return element<E>(real(x), -imag(x));
}

template <class E>
TILERY_SOLVER E negative(E x) {
  return element<E>(-real(x), -imag(x));
}

template <class E>
TILERY_SOLVER E scaled(E x, RealOf<E> factor) {
  return element<E>(real(x) * factor, imag(x) * factor);
}

template <class E>
TILERY_SOLVER E added(E a, E b) {
  return element<E>(real(a) + real(b), imag(a) + imag(b));
}

/// x * factor + sum
template <class E>
TILERY_SOLVER E add_scaled(E x, RealOf<E> factor, E sum) {
  return element<E>(fma(real(x), factor, real(sum)), fma(imag(x), factor, imag(sum)));
}

/// a * b + sum
template <class E>
TILERY_SOLVER E add_product(E a, E b, E sum) {
  if constexpr (is_complex<E>) sum = add_scaled(E{-a.im, a.re}, b.im, sum);
  return add_scaled(a, real(b), sum);
}

/// a * conj(b) + sum
template <class E>
TILERY_SOLVER E add_conjugate_product(E a, E b, E sum) {
  return add_product(a, conj(b), sum);
}

template <class E>
TILERY_SOLVER E product(E a, E b) {
  if constexpr (is_complex<E>) {
    return add_scaled(E{-a.im, a.re}, b.im, scaled(a, b.re));
  } else {
    return a * b;
  }
}

/// Re(conj(a) b) + sum
template <class E>
TILERY_SOLVER RealOf<E> add_dot(E a, E b, RealOf<E> sum) {
  if constexpr (is_complex<E>) sum = fma(a.im, b.im, sum);
  return fma(real(a), real(b), sum);
}

/// The magnitude of the larger part.
template <class E>
TILERY_SOLVER RealOf<E> rough_magnitude(E x) {
  if constexpr (is_complex<E>) {
    return fmax(fabs(x.re), fabs(x.im));
  } else {
    return fabs(x);
  }
}

template <class Mask, class E>
TILERY_SOLVER E pick(Mask condition, E a, E b) {
  return element<E>(select(condition, real(a), real(b)), select(condition, imag(a), imag(b)));
}

template <class E>
TILERY_SOLVER E quotient(E a, E b) {
  if constexpr (is_complex<E>) {
    const auto scale = normalizer(rough_magnitude(b));
    const E near_one = scaled(b, scale);
    const auto square = add_dot(near_one, near_one, RealOf<E>(0));
    const E numerator = product(scaled(a, scale), conj(near_one));
    return {numerator.re / square, numerator.im / square};
  } else {
    return a / b;
  }
}

template <class Real>
TILERY_SOLVER Real not_a_number() {
  using Scalar = typename Traits<Real>::Scalar;
  return Real(
      from_bits<Scalar>(Traits<Scalar>::exponent_mask | Traits<Scalar>::exponent_mask >> 1));
}

template <class E, class Index = int>
struct Matrix {
  E* data;
  Index row_stride;
  Index column_stride;

  TILERY_SOLVER E& operator()(int i, int j) const {
    return data[i * row_stride + j * column_stride];
  }

  // For a Hermitian matrix of which the lower triangle is kept.
  TILERY_SOLVER E get(int i, int j) const { return i >= j ? (*this)(i, j) : conj((*this)(j, i)); }
  TILERY_SOLVER void set(int i, int j, E x) const {
    if (i >= j) {
      (*this)(i, j) = x;
    } else {
      (*this)(j, i) = conj(x);
    }
  }
};

/// The team of one.
struct Alone {
  TILERY_SOLVER constexpr int rank() const { return 0; }
  TILERY_SOLVER constexpr int size() const { return 1; }
  TILERY_SOLVER void sync() const {}
  template <class Mask>
  TILERY_SOLVER bool must_wait(Mask is_busy) const {
    return any(is_busy);
  }
  template <class Real>
  TILERY_SOLVER Real sum(Real x) const {
    return x;
  }
  template <class Real>
  TILERY_SOLVER Real max(Real x) const {
    return x;
  }
};

template <class Team, class E>
TILERY_SOLVER E sum_of_elements(Team team, E x) {
  return element<E>(team.sum(real(x)), is_complex<E> ? team.sum(imag(x)) : RealOf<E>(0));
}

/// While one lives, work on a scaled matrix may flush subnormal results to zero.
template <class Real>
struct QuickUnderflow {};

/// Both start at 0.
template <class Real>
struct Progress {
  Real sweeps;
  /// 1 if the limit on sweeps was reached with work left to do, else 0.
  Real gave_up;
};

TILERY_END_SOLVERS
