#pragma once

#include "scalar/tracer.h"

// Complex functions, with the array API's branch cuts and special cases. No intermediate overflows
// where the result does not, except in products, which are the textbook's as in NumPy.
namespace tilery::scalar::complex {

struct Complex {
  Value re;
  Value im;
};

Complex choose(Value condition, Complex a, Complex b);

Complex add(Complex a, Complex b);
Complex subtract(Complex a, Complex b);
Complex multiply(Complex a, Complex b);
Complex divide(Complex a, Complex b);
Complex negative(Complex z);
Complex reciprocal(Complex z);
Value equal(Complex a, Complex b);
Value abs(Complex z);
Complex sign(Complex z);
Complex sqrt(Complex z);

/// A power of 4 that moves `z` away from overflow and from the subnormals; 1 for most numbers.
Value safe_scale(Complex z);
Complex scaled(Complex z, Value factor);

// In complex_exponential.cpp.
Complex exp(Complex z);
Complex exp2(Complex z);
Complex expm1(Complex z);
Complex log(Complex z);
Complex log1p(Complex z);
Complex log2(Complex z);
Complex log10(Complex z);
Complex pow(Complex base, Complex exponent);
Complex sigmoid(Complex z);

// In complex_trigonometry.cpp.
Complex sin(Complex z);
Complex cos(Complex z);
Complex tan(Complex z);
Complex sinh(Complex z);
Complex cosh(Complex z);
Complex tanh(Complex z);
Complex asin(Complex z);
Complex acos(Complex z);
Complex atan(Complex z);
Complex asinh(Complex z);
Complex acosh(Complex z);
Complex atanh(Complex z);

}  // namespace tilery::scalar::complex
