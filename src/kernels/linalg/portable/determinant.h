// From the pivots of an elimination to the determinant.
#pragma once

#include "kernels/linalg/portable/matrices.h"
#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

/// floor(log2) of the larger part. That of zero is below the difference of any two others.
template <class E>
TILERY_SOLVER auto exponent_of(E x) {
  const RealOf<E> size = rough_magnitude(x);
  using Integer = decltype(ilogb(size));
  return select(size == RealOf<E>(0), Integer(-8192), ilogb(size));
}

template <class E, class Integer>
TILERY_SOLVER E times_two_to(E x, Integer power) {
  return element<E>(ldexp(real(x), power), is_complex<E> ? ldexp(imag(x), power) : RealOf<E>(0));
}

template <class E>
struct Determinant {
  /// Beside a logarithm, only the sign.
  E value;
  RealOf<E> logarithm;
};

/// It is kept in `Double`, with an exponent of its own so that no partial product overflows.
template <class E, class Double>
struct PivotProduct {
  using Wide = typename Parts<E>::template With<Double>;
  using Integer = decltype(ilogb(Double(1)));

  Wide value = element<Wide>(Double(1));
  Integer exponent{0};

  TILERY_SOLVER static Wide widened(E x) { return element<Wide>(Double(real(x)), Double(imag(x))); }

  /// Brings `x` near 1, and keeps what that took. Zero, NaN and infinity stay as they are.
  TILERY_SOLVER void take_exponent(Wide& x) {
    const Double size = rough_magnitude(x);
    const Integer power = select(size < size + size, ilogb(size), Integer(0));
    exponent = exponent + power;
    x = times_two_to(x, -power);
  }

  TILERY_SOLVER void multiply(Wide pivot) { value = product(value, pivot); }

  /// The pivots after a zero may be NaN, so the caller tells whether one `is_zero`.
  template <class Mask>
  TILERY_SOLVER Determinant<E> finish(bool as_logarithm, Mask is_odd, Mask is_zero) const {
    const Double zero(0);
    Wide x = pick(is_odd, negative(value), value);
    Double logarithm = zero;
    rarely(!(exponent == Integer(0)), [&] {
      // Where the two logarithms could cancel, there is only one.
      const auto stays_apart = Double(400) <= fabs(Double(exponent_of(x) + exponent));
      const Integer apart = as_logarithm ? select(stays_apart, exponent, Integer(0)) : Integer(0);
      x = times_two_to(x, exponent - apart);
      logarithm = Double(apart) * Double(0.6931471805599453);
    });
    if (as_logarithm) {
      const Double length = is_complex<E> ? sqrt(add_dot(x, x, zero)) : fabs(real(x));
      logarithm = log(select(is_zero, zero, length)) + logarithm;
      x = element<Wide>(real(x) / length, imag(x) / length);
    }
    x = pick(is_zero, element<Wide>(zero), x);
    return {element<E>(RealOf<E>(real(x)), RealOf<E>(imag(x))), RealOf<E>(logarithm)};
  }
};

/// For one matrix of those that LAPACK has factored.
template <class E>
TILERY_SOLVER void multiply_pivots(const Pivots& work, long long matrix) {
  const long long n = work.lu.rows;
  PivotProduct<E, double> product;
  if (work.exponents != nullptr) product.exponent = work.exponents[matrix];
  bool is_odd = false;
  bool is_zero = false;
  for (long long i = 0; i < n; ++i) {
    auto pivot = product.widened(static_cast<const E*>(work.lu.first)[(matrix * n + i) * n + i]);
    is_zero |= rough_magnitude(pivot) == 0;
    is_odd ^= work.pivots[matrix * n + i] != i + 1;
    product.take_exponent(pivot);
    product.multiply(pivot);
    product.take_exponent(product.value);
  }
  const Determinant<E> result = product.finish(work.logarithms != nullptr, is_odd, is_zero);
  static_cast<E*>(work.results)[matrix] = result.value;
  if (work.logarithms != nullptr)
    static_cast<RealOf<E>*>(work.logarithms)[matrix] = result.logarithm;
}

TILERY_END_SOLVERS
