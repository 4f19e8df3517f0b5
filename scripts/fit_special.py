#!/usr/bin/env python3
"""Prints src/scalar/special/fits.h; pass it through clang-format. Needs mpmath."""

import mpmath as mp
from mpmath import mpf, pi, sqrt

mp.mp.dps = 60
NODES = 48


def fit(name, meaning, function, low, high, *, centre=None, bits=54, size=None):
    """A Chebyshev series, cut where its terms fall below 2^-bits of `size`, as a polynomial.

    By default `size` is the least magnitude of the function.
    """
    middle, radius = (mpf(low) + high) / 2, (mpf(high) - low) / 2
    centre = float(mp.nstr(middle, 3)) if centre is None else centre
    angles = [pi * (j + 0.5) / NODES for j in range(NODES)]
    values = [function(middle + radius * mp.cos(angle)) for angle in angles]
    series = [
        mp.fdot(values, [mp.cos(k * angle) for angle in angles]) * (2 if k else 1) / NODES
        for k in range(NODES)
    ]
    tolerance = (size or min(map(abs, values))) / mpf(2) ** bits
    while abs(series[-1]) < tolerance:
        series.pop()
    assert len(series) < NODES - 4, name

    def truncated(x):
        return mp.fsum(c * mp.chebyt(k, (x - middle) / radius) for k, c in enumerate(series))

    points = mp.linspace(low, high, len(series))
    powers = mp.matrix([[(x - centre) ** k for k in range(len(series))] for x in points])
    terms = ", ".join(repr(float(c)) for c in mp.lu_solve(powers, [truncated(x) for x in points]))
    print(f"\n/// {meaning}, on [{float(low):.4g}, {float(high):.4g}].")
    print(f"inline constexpr Fit {name}{{{centre}, {{{terms}}}}};")


def of_root(function):
    return lambda square: function(sqrt(square))


def elementary():
    atanh = of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3)
    meaning = "2 (atanh(s) - s) / s^3 of s^2"
    fit("atanh_narrow", meaning, atanh, 0, 0.0295, centre=0, bits=49)
    fit("atanh_narrow_f32", meaning, atanh, 0, 0.0295, centre=0, bits=19)
    fit("atanh_wide", meaning, atanh, 0, 0.1112, centre=0, bits=52)
    sine = of_root(lambda x: (mp.sinpi(x) / (pi * x) - 1) / x**2)
    fit("sine", "(sin(pi x) / (pi x) - 1) / x^2 of x^2", sine, 0, 0.25, centre=0)


def gaussian():
    def erfcx(v):
        x = 4 * v / (1 - v)
        return ((1 + 2 * x) * mp.erfc(x) * mp.exp(x * x) - 1) / v

    def centre(w):
        y = sqrt(-mp.expm1(-w))
        return sqrt(8) * mp.erfinv(y) / y

    def tail(v):
        return mp.findroot(lambda x: mp.log(mp.ncdf(-x)) + v**-4, v**-2) * v**2

    fit("erfcx", "((1 + 2x) exp(x^2) erfc(x) - 1) / v of v = x / (x + 4)", erfcx, 0, 1, size=1)
    for suffix, bits, least in (("", 54, 0.19), ("_f32", 25, 0.38)):
        meaning = "ndtri(p) / (p - 1/2) of w = -log(4p (1 - p))"
        fit("quantile_centre" + suffix, meaning, centre, 0, 4, bits=bits)
        meaning = "|ndtri(p)| / sqrt(w) of w^(-1/4), with w = -log(p)"
        fit("quantile_tail" + suffix, meaning, tail, least, 0.66, bits=bits)


def gamma():
    def stirling(x):
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * pi) / 2)

    def digamma_far(x):
        return (mp.log(x) - 0.5 / x - mp.digamma(x)) * x**2

    root = mp.findroot(mp.digamma, 1.5)
    fit("lgamma_near", "lgamma(2 + z) / z", lambda z: mp.loggamma(2 + z) / z, -0.5, 0.5, centre=0)
    meaning = "x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2) of 1 / x^2"
    fit("stirling", meaning, of_root(lambda r: stirling(1 / r)), 0, 1 / 56, centre=0, bits=51)
    fit("digamma_near", "digamma(x) / (x - root)", lambda x: mp.digamma(x) / (x - root), 1, 2)
    print(f"inline constexpr double digamma_root = {float(root)!r};")
    print(f"inline constexpr double digamma_root_rest = {float(root - float(root))!r};")
    meaning = "x^2 (log(x) - 1 / 2x - digamma(x)) of 1 / x^2"
    fit("digamma_far", meaning, of_root(lambda r: digamma_far(1 / r)), 0, 1 / 64, centre=0, bits=46)
    terms = ", ".join(repr(float(mp.bernoulli(k) / mp.factorial(k))) for k in range(2, 22, 2))
    print(f"\n/// B(2k) / (2k)! from k = 1.\ninline constexpr std::array bernoulli{{{terms}}};")


def bessel(n):
    def scaled_i(r):
        return mp.besseli(n, 1 / r) * mp.exp(-1 / r) / sqrt(r)

    def scaled_k(v):
        x = 1 / v - 2
        return mp.besselk(n, x) * mp.exp(x) * sqrt(x)

    def k_near(x):
        return x**n * (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x))

    def j_near(x):
        return (mp.besselj(n, x) / (x / 2) ** n - 1) / x**2

    def y_near(x):
        return x**n * (mp.bessely(n, x) - 2 / pi * mp.log(x) * mp.besselj(n, x))

    def wave(r):
        return mp.hankel1(n, 1 / r) * mp.expj(-1 / r) / sqrt(r)

    power = "x " if n else ""
    fit(f"i{n}_far", f"sqrt(x) exp(-x) I{n}(x) of 1 / x", scaled_i, 0, 0.1)
    meaning = f"{power}(K{n}(x) {'-' if n else '+'} log(x) I{n}(x)) of x^2"
    fit(f"k{n}_near", meaning, of_root(k_near), 0, 1, centre=0, size=0.4)
    fit(f"k{n}_far", f"sqrt(x) exp(x) K{n}(x) of 1 / (x + 2)", scaled_k, 0, 1 / 3)
    meaning = f"({'2 J1(x) / x' if n else 'J0(x)'} - 1) / x^2 of x^2"
    fit(f"j{n}_near", meaning, of_root(j_near), 0, 16, size=0.02)
    meaning = f"{power}(Y{n}(x) - 2 / pi log(x) J{n}(x)) of x^2"
    fit(f"y{n}_near", meaning, of_root(y_near), 0, 16, size=0.3)
    turn = mp.expjpi(mpf(2 * n + 1) / 4) / sqrt(2)
    meaning = f"Hankel's P{n}(x) / sqrt(pi) of 1 / x^2"
    fit(f"p{n}_far", meaning, of_root(lambda r: (wave(r) * turn).real), 0, 1 / 16)
    meaning = f"Hankel's x Q{n}(x) / sqrt(pi) of 1 / x^2"
    fit(f"q{n}_far", meaning, of_root(lambda r: (wave(r) * turn).imag / r), 0, 1 / 16, size=2)


print("""#pragma once

#include <array>
#include <initializer_list>

// Written by scripts/fit_special.py.
namespace tilery::scalar::special::fits {

/// A polynomial in the distance from `centre`, the constant term first.
struct Fit {
  double centre;
  std::initializer_list<double> terms;
};""")
elementary()
gaussian()
gamma()
bessel(0)
bessel(1)
print("\n}  // namespace tilery::scalar::special::fits")
