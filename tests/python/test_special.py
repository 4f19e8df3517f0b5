"""Special functions against SciPy, and against identities where SciPy is the less accurate."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

import tilery as ty

EPS = np.finfo(float).eps
EDGES = [0.0, -0.0, 0.5, 1, 2, 3, -0.5, -1, -2, -2.5, 1e-300, 1e300, np.inf, -np.inf, np.nan]
BESSEL = ["i0", "i1", "i0e", "i1e", "k0", "k1", "k0e", "k1e", "j0", "j1", "y0", "y1"]


def run(name, device, *args):
    return np.asarray(
        getattr(ty, name)(*(ty.asarray(np.asarray(a), device=device) for a in args)).to_device(
            "cpu"
        )
    )


def assert_close(ours, expected, eps, floor=1e-290):
    """Within `eps` epsilons of the expected magnitude, or of `floor` if that is larger."""
    ours, expected = np.broadcast_arrays(ours, expected)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(ours[~finite], expected[~finite])
    with np.errstate(invalid="ignore"):
        errors = np.abs(ours - expected) / np.maximum(np.abs(expected), floor) / EPS
    np.testing.assert_array_less(errors[finite], np.broadcast_to(eps, errors.shape)[finite])


def positive(top):
    """All magnitudes up to `top`, and densely where the forms meet."""
    dense = np.arange(1, 1537) / 128
    near = np.concatenate([dense, np.nextafter(dense, 0), dense + 1 / 300])
    return np.concatenate([near, np.geomspace(1e-300, top, 700), np.geomspace(12, top, 700)])


def grid(*axes):
    return np.array(list(itertools.product(*axes)), dtype=float).T


def test_erfc(device):
    x = np.concatenate([positive(26), -positive(30), EDGES])
    assert_close(run("erfc", device, x), [math.erfc(v) for v in x], 8)
    assert run("erfc", device, [0.0, -30, 30]).tolist() == [1, 2, 0]


def test_ndtri(device):
    p = np.concatenate([np.geomspace(5e-324, 1, 2000), np.linspace(0, 1, 2001), EDGES])
    p = np.concatenate([p, 1 - p])
    assert_close(run("ndtri", device, p), special.ndtri(p), 8)


def test_lgamma(device):
    x = positive(1e307)
    assert_close(run("lgamma", device, x), special.gammaln(x), 8, floor=0.5)
    x = -positive(1e20)
    assert_close(run("lgamma", device, x), special.gammaln(x), 16, floor=4)
    edges = run("lgamma", device, [1, 2, 0, -0.0, np.inf, -np.inf, np.nan])
    np.testing.assert_array_equal(edges, [0, 0, np.inf, np.inf, np.inf, np.inf, np.nan])
    # The relative error stays small at the roots.
    h = 2.0**-40
    slopes = [-np.euler_gamma + h * np.pi**2 / 12, 1 - np.euler_gamma + h * (np.pi**2 / 12 - 0.5)]
    assert_close(run("lgamma", device, [1 + h, 2 + h]) / h, slopes, 8)


def test_digamma(device):
    x = np.concatenate([positive(1e308), [1.4616321449683623], EDGES])
    assert_close(run("digamma", device, x), special.digamma(x), 16)
    # Beside a pole SciPy loses digits, so the recurrence is the judge.
    x = -positive(100)
    x = x[(x > -12) & (x % 1 != 0)]
    expected = [math.fsum([special.digamma(v + 13), *(-1 / (v + np.arange(13)))]) for v in x]
    assert_close(run("digamma", device, x), expected, 8, floor=4)
    x = -(np.arange(1, 50) ** 8) - 0.5
    assert_close(run("digamma", device, x), special.digamma(1 - x), 8)


@pytest.mark.parametrize("name", BESSEL)
def test_bessel(device, name):
    x = positive(1e300 if name.endswith("e") else 700)
    x = np.concatenate([x, -x[::50], [0.0, -0.0, np.nan]])
    ours, expected = run(f"bessel_{name}", device, x), getattr(special, name)(x)
    if name[0] in "jy":
        # SciPy rounds the phase, so its error grows with x.
        size = np.maximum(np.abs(x), 1)
        assert_close(ours, expected, 8 + size, floor=np.where(np.abs(x) < 0.5, 1e-300, size**-0.5))
    else:
        assert_close(ours, expected, 16)
    limits = {"i0": [np.inf, np.inf], "i1": [np.inf, -np.inf]}
    np.testing.assert_array_equal(
        run(f"bessel_{name}", device, [np.inf, -np.inf]),
        limits.get(name, [0, np.nan if name[0] in "ky" else 0]),
    )


def test_bessel_far_out(device):
    x = np.geomspace(1e17, 1e300, 200)
    wave = (np.cos(x) + np.sin(x)) / np.sqrt(np.pi * x)
    assert_close(run("bessel_j0", device, x), wave, 8, floor=x**-0.5)
    assert_close(run("bessel_y1", device, x), -wave, 8, floor=x**-0.5)
    assert_close(
        run("bessel_i0", device, [713.0]), special.i0e(713) * np.exp(356.5) * np.exp(356.5), 8
    )


def test_zeta(device):
    s, q = grid([1 + 1e-9, 1.5, 2, 3, 7.25, 20, 90], np.geomspace(1e-3, 1e7, 120))
    assert_close(run("zeta", device, s, q), special.zeta(s, q), 8 + 2 * s)
    s, q = grid([2, 3, 4, 9], -np.arange(1, 300) / 7.1)
    assert_close(run("zeta", device, s, q), special.zeta(s, q), 64, floor=2**s)
    s, q = grid([-1, 0.5, 1, 2, 2.5, np.nan], [0, -1, -0.5, 1, 1e300, np.inf])
    assert_close(run("zeta", device, s, q), np.where(np.isnan(s), s, special.zeta(s, q)), 8)
    np.testing.assert_array_equal(
        run("zeta", device, np.full(4, np.inf), [0.5, 1, 2, np.nan]), [np.inf, 1, 0, np.nan]
    )


def test_polygamma(device):
    n, x = grid([0, 1, 2, 5, 30], np.geomspace(1e-3, 1e6, 100))
    assert_close(run("polygamma", device, n, x), special.polygamma(n, x), 16 + 8 * n)
    n, x = grid([0, 1, 2, 3], [0, -1, -0.25, -7.75, np.inf, np.nan])
    assert_close(run("polygamma", device, n, x), special.polygamma(n, x), 32)
    assert np.isnan(run("polygamma", device, [-1, 0.5, np.inf, np.nan], np.full(4, 2.0))).all()
    # 200! overflows by itself.
    exact = -sum(math.factorial(200) / (100 + k) ** 201 for k in range(60))
    assert_close(run("polygamma", device, [200.0], [100.0]), exact, 2000)


def tail_tolerance(expected, eps):
    """A small tail is the exponential of a large number, and has the error of that."""
    return eps * (1 - np.log(np.clip(np.nan_to_num(expected), 1e-300, 1)))


@pytest.mark.parametrize("name, peer", [("igamma", "gammainc"), ("igammac", "gammaincc")])
def test_incomplete_gamma(device, name, peer):
    sizes = [1e-20, 1e-6, 0.01, 0.3, 1, 1.99, 2, 2.01, 5, 7.5, 20, 31.9, 32, 60]
    a, z = grid([*sizes, 500, 1e4, 1e8, 1e14], np.linspace(-4, 4, 41))
    around_mean = np.array([a, np.abs(a + z * np.sqrt(a))])
    edges = grid([-1, 0, 1, 1e300, np.inf, np.nan], [-1, 0, 1, 1e300, np.inf, np.nan])
    a, x = np.hstack([grid(sizes, [*sizes, 1e-200, 200, 600]), around_mean, edges])
    expected = getattr(special, peer)(a, x)
    assert_close(run(name, device, a, x), expected, tail_tolerance(expected, 100))


def test_betainc(device):
    sizes = [1e-12, 0.01, 0.6, 1, 1.99, 2, 9, 40, 79.9, 80, 300, 1e4]
    a, b, z = grid(sizes, sizes, np.linspace(-4, 4, 17))
    spread = np.sqrt((a + 0.5) * (b + 0.5) / (a + b) ** 3)
    around_mean = np.array([a, b, np.clip(a / (a + b) + z * spread, 0, 1)])
    places = [1e-100, 1e-9, 0.01, 0.24, 0.25, 0.5, 0.75, 0.76, 0.99, 1 - 1e-9]
    a, b, x = np.hstack([grid(sizes, sizes, places), around_mean])
    expected = special.betainc(a, b, x)
    # SciPy rounds 1 - x, which large parameters magnify.
    eps = 100 + 4 * np.sqrt(a + b)
    assert_close(run("betainc", device, a, b, x), expected, tail_tolerance(expected, eps), 1e-250)

    edges = [-1, 0, 2, np.inf, np.nan]
    a, b, x = grid(edges, edges, [-0.1, 0, 0.3, 1, 1.1, np.nan])
    assert_close(run("betainc", device, a, b, x), special.betainc(a, b, x), 16)
    huge = np.geomspace(1e3, 1e300, 50)
    assert_close(run("betainc", device, huge, huge, np.full(50, 0.5)), 0.5, 1000)


def test_betainc_up_to_the_largest_parameters(device):
    top = np.finfo(float).max
    # The mass is all at the mean: a half, a quarter, or three quarters.
    for a, b in [(top, top), (2.0**1022, 1.5 * 2.0**1023), (1.5 * 2.0**1023, 2.0**1022)]:
        mean = 1 / (1 + b / a)
        x = np.array([0, 1e-300, 0.1, np.nextafter(mean, 0), mean, np.nextafter(mean, 1), 0.9, 1])
        ours = run("betainc", device, np.full(8, a), np.full(8, b), x)
        assert_close(ours, (1 + np.sign(x - mean)) / 2, 2000)
    # Beside a huge b, the distribution of b x is a gamma distribution.
    a, b, share = grid([0.5, 3, 100], [1e30, 1e300, top], [0.5, 1, 2])
    x = 8 * a * share / b
    expected = special.gammainc(a, b * x)
    assert_close(run("betainc", device, a, b, x), expected, tail_tolerance(expected, 2000))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_narrow_floats_round_once(device, dtype):
    x = ty.astype(ty.linspace(-9, 30, 1001, device=device), dtype)
    ours = ty.lgamma(x)
    assert ours.dtype == x.dtype
    assert ty.all(ours == ty.astype(ty.lgamma(ty.astype(x, ty.float64)), dtype))


def test_promotion_and_broadcasting(device):
    x = ty.ones((3, 0), dtype=ty.float32, device=device)
    assert ty.polygamma(1, x).dtype == ty.betainc(2, 3.5, x).dtype == ty.float32
    assert ty.zeta(x, ty.ones((), device=device)).dtype == ty.float64
    assert ty.erfc(ty.arange(3, device=device)).dtype == ty.float64
    assert np.asarray(ty.erfc(x).to_device("cpu")).shape == (3, 0)
    a, x = np.arange(1.0, 6)[:, None], np.arange(7.0)
    assert_close(run("igamma", device, a, x), special.gammainc(a, x), 50)


@pytest.mark.usefixtures("all_fused")
def test_short_functions_fuse_and_long_ones_take_a_kernel(device):
    x = ty.asarray(np.linspace(0.1, 3, 100), device=device)
    assert "1 kernel," in ty.explain(ty.sum(ty.lgamma(x + 1) * ty.erfc(x)))
    assert "1 kernel," in ty.explain(ty.betainc(2, 3, x))
    assert "3 kernels," in ty.explain(ty.sum(ty.betainc(2, 3, x / 3)))


def test_errors():
    with pytest.raises(TypeError, match="lgamma: not defined for complex128"):
        ty.lgamma(ty.asarray([1j]))
    with pytest.raises(TypeError, match="zeta: all operands are plain numbers"):
        ty.zeta(2, 1)
    with pytest.raises(ValueError, match=r"igamma: .*\(2,\).*\(3,\)"):
        ty.igamma(ty.ones(2), ty.ones(3))


def test_command():
    command = [sys.executable, "-m", "tilery", "eval", "zeta(2, q=1) + bessel_j0(0) + lgamma(1)"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert float(printed) == pytest.approx(np.pi**2 / 6 + 1)
