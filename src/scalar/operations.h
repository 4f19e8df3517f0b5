#pragma once

// Every elementwise operation but the casts and the packed intrinsics, which are primitives. A row
// gives an `Op`, and ends in its `Rule`: a promotion, and its code for booleans, integers, reals
// and complex numbers. op_table.cpp has `Rule` and what the rows share.
//
//   PUBLIC(name, arity, rule)  also defines the public function, which promotes and broadcasts.
//   OWN(name, operands, rule)  leaves that to code in ops/.
//
// `operands` has a letter for the dtype of each: x is the one that it computes in, p that of its
// parts, b bool, i int32, l int64 and u uint64.

// clang-format off
#define TILERY_OPERATIONS(PUBLIC, OWN)                                                             \
  PUBLIC(add, 2, {none, either, plus, plus, complex::add})                                         \
  PUBLIC(subtract, 2, {none, {}, minus, minus, complex::subtract})                                 \
  PUBLIC(multiply, 2, {none, both, times, times, complex::multiply})                               \
  PUBLIC(divide, 2, {to_float64, {}, {}, operator/, complex::divide})                              \
  PUBLIC(floor_divide, 2, {bool_to_int8, {}, integer::floor_divide, real::floor_divide})           \
  PUBLIC(remainder, 2, {bool_to_int8, {}, integer::remainder, real::remainder})                    \
  OWN(pow, "xx", {bool_to_int8, {}, integer::pow, pow, complex::pow})                              \
  PUBLIC(fma, 3, {bool_to_int8, {}, [](Value a, Value b, Value c) { return a * b + c; },           \
                  real::multiply_add})                                                             \
                                                                                                   \
  PUBLIC(negative, 1, {none, {}, negated, negated, complex::negative})                             \
  PUBLIC(positive, 1, {none, {}, same, same, [](Complex z) { return z; }})                         \
  PUBLIC(abs, 1, {none, same, integer::abs, abs, complex::abs})                                    \
  PUBLIC(sign, 1, {none, {}, integer::sign, real::sign, complex::sign})                            \
  PUBLIC(square, 1, {bool_to_int8, {}, squared, squared,                                           \
                     [](Complex z) { return multiply(z, z); }})                                    \
  PUBLIC(reciprocal, 1, {to_float64, {}, {}, [](Value x) { return 1 / x; }, complex::reciprocal})  \
  PUBLIC(maximum, 2, {none, either, larger, real::maximum})                                        \
  PUBLIC(minimum, 2, {none, both, smaller, real::minimum})                                         \
                                                                                                   \
  OWN(equal, "xx", comparison<std::equal_to<>>(complex::equal))                                    \
  OWN(not_equal, "xx",                                                                             \
      comparison<std::not_equal_to<>>([](Complex a, Complex b) { return !equal(a, b); }))          \
  OWN(less, "xx", comparison<std::less<>>())                                                       \
  OWN(less_equal, "xx", comparison<std::less_equal<>>())                                           \
  OWN(greater, "xx", comparison<std::greater<>>())                                                 \
  OWN(greater_equal, "xx", comparison<std::greater_equal<>>())                                     \
  OWN(where, "bxx", {none, choose_parts, choose_parts, choose_parts, choose_parts})                \
                                                                                                   \
  PUBLIC(logical_and, 2, {to_bool, both})                                                          \
  PUBLIC(logical_or, 2, {to_bool, either})                                                         \
  PUBLIC(logical_xor, 2, {to_bool, one_of})                                                        \
  PUBLIC(logical_not, 1, {to_bool, operator!})                                                     \
  PUBLIC(bitwise_and, 2, {none, both, both})                                                       \
  PUBLIC(bitwise_or, 2, {none, either, either})                                                    \
  PUBLIC(bitwise_xor, 2, {none, one_of, one_of})                                                   \
  PUBLIC(bitwise_invert, 1, {none, operator!, [](Value x) { return x ^ -1; }})                     \
  PUBLIC(bitwise_left_shift, 2, {bool_to_int8, {}, integer::shift_left})                           \
  PUBLIC(bitwise_right_shift, 2, {bool_to_int8, {}, integer::shift_right})                         \
                                                                                                   \
  PUBLIC(floor, 1, {none, same, same, floor})                                                      \
  PUBLIC(ceil, 1, {none, same, same, ceil})                                                        \
  PUBLIC(trunc, 1, {none, same, same, trunc})                                                      \
  PUBLIC(round, 1, {none, same, same, rint,                                                        \
                    [](Complex z) { return Complex{rint(z.re), rint(z.im)}; }})                    \
  PUBLIC(isnan, 1, {none, never, never, is_nan,                                                    \
                    [](Complex z) { return is_nan(z.re) | is_nan(z.im); }})                        \
  PUBLIC(isinf, 1, {none, never, never, is_infinite,                                               \
                    [](Complex z) { return is_infinite(z.re) | is_infinite(z.im); }})              \
  PUBLIC(isfinite, 1, {none, always, always, is_finite,                                            \
                       [](Complex z) { return is_finite(z.re) & is_finite(z.im); }})               \
  PUBLIC(signbit, 1, {to_narrowest_float, {}, {}, real::signbit})                                  \
  PUBLIC(copysign, 2, {to_narrowest_float, {}, {}, real::copy_sign})                               \
  PUBLIC(nextafter, 2, {to_narrowest_float, {}, {}, real::nextafter})                              \
  PUBLIC(real, 1, {none, same, same, same, [](Complex z) { return z.re; }})                        \
  PUBLIC(imag, 1, {none, zero, zero, zero, [](Complex z) { return z.im; }})                        \
  PUBLIC(conj, 1, {bool_to_int8, {}, same, same, [](Complex z) { return Complex{z.re, -z.im}; }})  \
                                                                                                   \
  PUBLIC(sqrt, 1, floating(sqrt, complex::sqrt))                                                   \
  PUBLIC(rsqrt, 1, floating([](Value x) { return 1 / sqrt(x); },                                   \
                            [](Complex z) { return reciprocal(sqrt(z)); }))                        \
  PUBLIC(hypot, 2, floating(hypot))                                                                \
  PUBLIC(exp, 1, floating(exp, complex::exp))                                                      \
  PUBLIC(exp2, 1, floating(exp2, complex::exp2))                                                   \
  PUBLIC(expm1, 1, floating(expm1, complex::expm1))                                                \
  PUBLIC(log, 1, floating(log, complex::log))                                                      \
  PUBLIC(log2, 1, floating(log2, complex::log2))                                                   \
  PUBLIC(log10, 1, floating(log10, complex::log10))                                                \
  PUBLIC(log1p, 1, floating(log1p, complex::log1p))                                                \
  PUBLIC(logaddexp, 2, floating(real::logaddexp))                                                  \
  PUBLIC(sigmoid, 1, floating(real::sigmoid, complex::sigmoid))                                    \
  PUBLIC(erf, 1, floating(erf))                                                                    \
  PUBLIC(atan2, 2, floating(atan2))                                                                \
  PUBLIC(sin, 1, floating(sin, complex::sin))                                                      \
  PUBLIC(cos, 1, floating(cos, complex::cos))                                                      \
  PUBLIC(tan, 1, floating(tan, complex::tan))                                                      \
  PUBLIC(asin, 1, floating(asin, complex::asin))                                                   \
  PUBLIC(acos, 1, floating(acos, complex::acos))                                                   \
  PUBLIC(atan, 1, floating(atan, complex::atan))                                                   \
  PUBLIC(sinh, 1, floating(sinh, complex::sinh))                                                   \
  PUBLIC(cosh, 1, floating(cosh, complex::cosh))                                                   \
  PUBLIC(tanh, 1, floating(tanh, complex::tanh))                                                   \
  PUBLIC(asinh, 1, floating(asinh, complex::asinh))                                                \
  PUBLIC(acosh, 1, floating(acosh, complex::acosh))                                                \
  PUBLIC(atanh, 1, floating(atanh, complex::atanh))                                                \
                                                                                                   \
  PUBLIC(erfc, 1, in_float64(special::erfc))                                                       \
  PUBLIC(ndtri, 1, in_float64(special::ndtri))                                                     \
  PUBLIC(lgamma, 1, in_float64(special::lgamma))                                                   \
  PUBLIC(digamma, 1, in_float64(special::digamma))                                                 \
  PUBLIC(polygamma, 2, in_float64(special::polygamma))                                             \
  PUBLIC(zeta, 2, in_float64(special::zeta))                                                       \
  PUBLIC(igamma, 2, in_float64(special::igamma))                                                   \
  PUBLIC(igammac, 2, in_float64(special::igammac))                                                 \
  PUBLIC(betainc, 3, in_float64(special::betainc))                                                 \
  PUBLIC(bessel_i0, 1, in_float64(of_order<0, special::bessel_i>))                                 \
  PUBLIC(bessel_i1, 1, in_float64(of_order<1, special::bessel_i>))                                 \
  PUBLIC(bessel_i0e, 1, in_float64(of_order<0, special::scaled_bessel_i>))                         \
  PUBLIC(bessel_i1e, 1, in_float64(of_order<1, special::scaled_bessel_i>))                         \
  PUBLIC(bessel_j0, 1, in_float64(of_order<0, special::bessel_j>))                                 \
  PUBLIC(bessel_j1, 1, in_float64(of_order<1, special::bessel_j>))                                 \
  PUBLIC(bessel_k0, 1, in_float64(of_order<0, special::bessel_k>))                                 \
  PUBLIC(bessel_k1, 1, in_float64(of_order<1, special::bessel_k>))                                 \
  PUBLIC(bessel_k0e, 1, in_float64(of_order<0, special::scaled_bessel_k>))                         \
  PUBLIC(bessel_k1e, 1, in_float64(of_order<1, special::scaled_bessel_k>))                         \
  PUBLIC(bessel_y0, 1, in_float64(of_order<0, special::bessel_y>))                                 \
  PUBLIC(bessel_y1, 1, in_float64(of_order<1, special::bessel_y>))                                 \
                                                                                                   \
  OWN(saturating_add, "xx", {.integer = packed::saturating_add, .takes = to_32_bits})              \
  OWN(saturating_subtract, "xx", {.integer = packed::saturating_subtract, .takes = to_32_bits})    \
  OWN(rounded_average, "xx", {.integer = packed::rounded_average, .takes = to_32_bits})            \
  OWN(absolute_difference, "xx", {.integer = packed::absolute_difference, .takes = to_32_bits})    \
                                                                                                   \
  OWN(uniform, "lu", {.real = random::uniform})                                                    \
  OWN(normal, "lu", {.real = random::normal})                                                      \
  OWN(integers, "luuu", {.integer = random::integers, .takes = only_uint64})                       \
  OWN(wide_integers, "luuu", {.integer = random::wide_integers, .takes = only_uint64})             \
                                                                                                   \
  OWN(chain, "xx", {.real = [](Value a, Value b) { return select(b == 0, a.like(0), a) * b; },     \
                    .complex = [](Complex a, Complex b) {                                          \
                      return choose((b.re == 0) & (b.im == 0), b, multiply(a, b)); }})             \
  OWN(nan_to_num, "pppx", on_parts(replace_nonfinite))                                             \
  OWN(scale, "px", on_parts(scale_parts, not_halves))                                              \
  OWN(mean, "ppxx", on_parts(mean_of_sums, not_halves))                                            \
  OWN(is_ordinary, "x", on_parts(is_ordinary, not_halves))                                         \
  OWN(ilogb, "x", on_parts(exponent_of_parts, not_halves))                                         \
  OWN(ldexp, "xi", on_parts(parts_times_power_of_two, not_halves))                                 \
  OWN(is_padding, "x", on_parts(real::is_negative_zero))
// clang-format on
