// A `Real` for the portable solvers that holds one number of each of several matrices, or several
// of one.
#pragma once

#include "kernels/linalg/cpu/flush.h"
#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

/// `Ways` native vectors, 1 or 2. Two keep the processor busy while each waits for its last step.
template <class T, int Ways>
struct Lanes {
  using Tag = hn::ScalableTag<T>;
  static constexpr int count = Ways * static_cast<int>(hn::MaxLanes(Tag()));

  // GCC 12 keeps a const struct in memory, unless a member is mutable.
  mutable hn::Vec<Tag> way[Ways];

  Lanes() = default;
  ~Lanes() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  HWY_INLINE explicit Lanes(Number x) {
    way[0] = hn::Set(Tag(), static_cast<T>(x));
    way[Ways - 1] = way[0];
  }

  // Written out for the reason given at `Complex`.
  HWY_INLINE Lanes(const Lanes& other) { *this = other; }
  HWY_INLINE Lanes& operator=(const Lanes& other) {
    way[0] = other.way[0];
    if constexpr (Ways == 2) way[1] = other.way[1];
    return *this;
  }

  HWY_INLINE T& operator[](int lane) { return reinterpret_cast<T*>(way)[lane]; }
  HWY_INLINE T operator[](int lane) const { return reinterpret_cast<const T*>(way)[lane]; }
};

template <class T, int Ways>
struct LaneMask {
  hn::Mask<hn::ScalableTag<T>> way[Ways];
};

template <class T, int Ways>
struct Traits<Lanes<T, Ways>> : Traits<T> {};

/// The compiler folds this negation into a fused multiply-add, as it cannot a flip of the sign bit.
template <class Vector>
HWY_INLINE Vector negated(Vector x) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return hn::Neg(x);
#else
  return Vector{-x.raw};
#endif
}

// `expression` gives way `w` of the result. A loop would keep the compiler from using registers.
#define TILERY_LANEWISE(Result, signature, expression)                       \
  template <class T, int Ways>                                               \
  HWY_INLINE Result<T, Ways> signature {                                     \
    Result<T, Ways> result;                                                  \
    if (constexpr int w = 0; true) result.way[w] = expression;               \
    if constexpr (constexpr int w = 1; w < Ways) result.way[w] = expression; \
    return result;                                                           \
  }
#define TILERY_LANES const Lanes<T, Ways>&
#define TILERY_MASK const LaneMask<T, Ways>&

template <class T>
using BitsTag = hn::RebindToUnsigned<hn::ScalableTag<T>>;

TILERY_LANEWISE(Lanes, operator+(TILERY_LANES a, TILERY_LANES b), hn::Add(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, operator-(TILERY_LANES a, TILERY_LANES b), hn::Sub(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, operator*(TILERY_LANES a, TILERY_LANES b), hn::Mul(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, operator/(TILERY_LANES a, TILERY_LANES b), hn::Div(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, operator-(TILERY_LANES a), negated(a.way[w]))
TILERY_LANEWISE(Lanes, fma(TILERY_LANES a, TILERY_LANES b, TILERY_LANES c),
                hn::MulAdd(a.way[w], b.way[w], c.way[w]))
TILERY_LANEWISE(Lanes, subtract_product(TILERY_LANES a, TILERY_LANES b, TILERY_LANES c),
                hn::NegMulAdd(a.way[w], b.way[w], c.way[w]))
TILERY_LANEWISE(Lanes, fabs(TILERY_LANES a), hn::Abs(a.way[w]))
TILERY_LANEWISE(Lanes, sqrt(TILERY_LANES a), hn::Sqrt(a.way[w]))
TILERY_LANEWISE(Lanes, fmin(TILERY_LANES a, TILERY_LANES b), hn::Min(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, fmax(TILERY_LANES a, TILERY_LANES b), hn::Max(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, copysign(TILERY_LANES a, TILERY_LANES b), hn::CopySign(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, select(TILERY_MASK m, TILERY_LANES a, TILERY_LANES b),
                hn::IfThenElse(m.way[w], a.way[w], b.way[w]))
TILERY_LANEWISE(LaneMask, operator<(TILERY_LANES a, TILERY_LANES b), hn::Lt(a.way[w], b.way[w]))
TILERY_LANEWISE(LaneMask, operator<=(TILERY_LANES a, TILERY_LANES b), hn::Le(a.way[w], b.way[w]))
TILERY_LANEWISE(LaneMask, operator==(TILERY_LANES a, TILERY_LANES b), hn::Eq(a.way[w], b.way[w]))
TILERY_LANEWISE(LaneMask, operator&(TILERY_MASK a, TILERY_MASK b), hn::And(a.way[w], b.way[w]))
TILERY_LANEWISE(Lanes, inverse_of_exponent(TILERY_LANES a),
                hn::BitCast(hn::ScalableTag<T>(),
                            hn::Sub(hn::Set(BitsTag<T>(), Traits<T>::inverse_bias),
                                    hn::And(hn::BitCast(BitsTag<T>(), a.way[w]),
                                            hn::Set(BitsTag<T>(), Traits<T>::exponent_mask)))))
TILERY_LANEWISE(Lanes, rough_geometric_mean(TILERY_LANES a, TILERY_LANES b),
                hn::BitCast(hn::ScalableTag<T>(),
                            hn::ShiftRight<1>(hn::Add(hn::BitCast(BitsTag<T>(), a.way[w]),
                                                      hn::BitCast(BitsTag<T>(), b.way[w])))))

#if HWY_TARGET == HWY_AVX3
// Its divider takes half a vector at a time, and Newton's method from 14 bits is twice as fast.
HWY_INLINE hn::Vec512<float> guess_inverse(hn::Vec512<float> x) {
  return hn::ApproximateReciprocal(x);
}
HWY_INLINE hn::Vec512<double> guess_inverse(hn::Vec512<double> x) {
  return {_mm512_maskz_rcp14_pd(0xff, x.raw)};
}
HWY_INLINE hn::Vec512<float> guess_inverse_sqrt(hn::Vec512<float> x) {
  return hn::ApproximateReciprocalSqrt(x);
}
HWY_INLINE hn::Vec512<double> guess_inverse_sqrt(hn::Vec512<double> x) {
  return {_mm512_maskz_rsqrt14_pd(0xff, x.raw)};
}
TILERY_LANEWISE(Lanes, guess_inverse(TILERY_LANES a), guess_inverse(a.way[w]))
TILERY_LANEWISE(Lanes, guess_inverse_sqrt(TILERY_LANES a), guess_inverse_sqrt(a.way[w]))

template <class T, int Ways>
HWY_INLINE Lanes<T, Ways> quick_inverse(Lanes<T, Ways> x) {
  using Real = Lanes<T, Ways>;
  const auto refined = [&](Real y) { return fma(y, subtract_product(x, y, Real(1)), y); };
  return sizeof(T) == 4 ? refined(guess_inverse(x)) : refined(refined(guess_inverse(x)));
}

template <class T, int Ways>
HWY_INLINE Lanes<T, Ways> inverse_sqrt(Lanes<T, Ways> x) {
  using Real = Lanes<T, Ways>;
  const auto refined = [&](Real y) {
    return fma(y * Real(0.5), subtract_product(x * y, y, Real(1)), y);
  };
  return sizeof(T) == 4 ? refined(guess_inverse_sqrt(x)) : refined(refined(guess_inverse_sqrt(x)));
}
#endif

#undef TILERY_LANEWISE
#undef TILERY_LANES
#undef TILERY_MASK

template <class T, int Ways>
HWY_INLINE bool any(const LaneMask<T, Ways>& mask) {
  return !hn::AllFalse(hn::ScalableTag<T>(), hn::Or(mask.way[0], mask.way[Ways - 1]));
}

// These two leave a compiler no negation to keep in a register.
template <class T, int Ways>
HWY_INLINE Complex<Lanes<T, Ways>> add_product(Complex<Lanes<T, Ways>> a, Complex<Lanes<T, Ways>> b,
                                               Complex<Lanes<T, Ways>> sum) {
  return add_scaled(a, b.re, {subtract_product(a.im, b.im, sum.re), fma(a.re, b.im, sum.im)});
}

template <class T, int Ways>
HWY_INLINE Complex<Lanes<T, Ways>> add_conjugate_product(Complex<Lanes<T, Ways>> a,
                                                         Complex<Lanes<T, Ways>> b,
                                                         Complex<Lanes<T, Ways>> sum) {
  return add_scaled(a, b.re, {fma(a.im, b.im, sum.re), subtract_product(a.re, b.im, sum.im)});
}

template <class T, int Ways>
struct QuickUnderflow<Lanes<T, Ways>> : FlushToZero {};

/// The scalar element `E` in each of `Ways` vectors' lanes.
template <class E, int Ways>
using Wide =
    std::conditional_t<is_complex<E>, Complex<Lanes<RealOf<E>, Ways>>, Lanes<RealOf<E>, Ways>>;

/// And the other way round.
template <class W, class T = typename Traits<RealOf<W>>::Scalar>
using ScalarOf = std::conditional_t<is_complex<W>, Complex<T>, T>;

template <class E, class W>
HWY_INLINE E get_lane(const W& wide, int lane) {
  if constexpr (is_complex<E>) {
    return {wide.re[lane], wide.im[lane]};
  } else {
    return wide[lane];
  }
}

template <class E, class W>
HWY_INLINE void set_lane(W& wide, int lane, E x) {
  if constexpr (is_complex<E>) {
    wide.re[lane] = x.re;
    wide.im[lane] = x.im;
  } else {
    wide[lane] = x;
  }
}

TILERY_END_SOLVERS
