"""Special functions, reductions that skip NaN, and random numbers. Only the CPU has targets."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Call, Case, optional
from scipy import special

import tilery as ty

# Our name, SciPy's, PyTorch's, and the range of each argument.
FUNCTIONS = [
    ("erfc", "erfc", "erfc", [(-4, 4)]),
    ("ndtri", "ndtri", "ndtri", [(0, 1)]),
    ("lgamma", "gammaln", "gammaln", [(0, 20)]),
    ("bessel_j0", "j0", "bessel_j0", [(0, 20)]),
    ("zeta", "zeta", "zeta", [(2, 8), (1, 10)]),
    ("igamma", "gammainc", "gammainc", [(0, 20), (0, 20)]),
    ("betainc", "betainc", None, [(0, 20), (0, 20), (0, 1)]),
]
# Our name, NumPy's, PyTorch's and the standard deviation.
DRAWS = [("uniform", "random", "rand", 12**-0.5), ("normal", "standard_normal", "randn", 1.0)]


def cases(device: str) -> Iterator[Case]:
    random = np.random.default_rng(0)
    on_cpu = device == "cpu"
    torch = None if on_cpu else optional("torch")
    size = 1 << (17 if on_cpu else 22)

    def case(name: str, ours: Call, host: Call, theirs: Call | None, check: Callable) -> Case:
        if on_cpu:
            return Case(name, ours, {"numpy": host}, {"numpy": 1.0}, check)
        return Case(name, ours, {"torch": theirs} if theirs else {}, {}, check)

    def on_arrays(name, host, theirs, arrays, **options) -> Case:
        ours = partial(
            getattr(ty, name), *(ty.asarray(a, device=device) for a in arrays), **options
        )
        host = partial(host, *arrays, **options)
        if theirs:
            theirs = partial(theirs, *(torch.from_numpy(a).cuda() for a in arrays), **options)
        check = partial(check_values, host)
        return case(f"{name} {arrays[0].dtype} {arrays[0].shape}", ours, host, theirs, check)

    for name, in_scipy, in_torch, ranges in FUNCTIONS:
        theirs = torch and in_torch and getattr(torch.special, in_torch)
        arrays = [random.uniform(*bounds, size) for bounds in ranges]
        yield on_arrays(name, getattr(special, in_scipy), theirs, arrays)

    rows = random.random((size // 128, 1024), np.float32)
    yield on_arrays("logsumexp", special.logsumexp, torch and torch.logsumexp, [rows], axis=1)
    holed = np.where(rows < 0.1, np.nan, rows)
    yield on_arrays("nanmean", np.nanmean, torch and torch.nanmean, [holed], axis=1)

    for name, in_numpy, in_torch, deviation in DRAWS:
        for dtype in ("float32", "float64"):
            count = 8 * size
            options = torch and {"dtype": getattr(torch, dtype), "device": device}
            yield case(
                f"random.{name} {dtype} ({count},)",
                partial(getattr(ty.random, name), 0, count, dtype=dtype, device=device),
                partial(getattr(random, in_numpy), count, dtype=dtype),
                torch and partial(getattr(torch, in_torch), count, **options),
                partial(check_deviation, deviation),
            )


def check_values(reference: Call, ours: np.ndarray) -> None:
    np.testing.assert_allclose(ours, reference(), rtol=1e-5, atol=1e-12)


def check_deviation(expected: float, ours: np.ndarray) -> None:
    assert abs(ours.std() / expected - 1) < 0.01
