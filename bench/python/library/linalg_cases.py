"""Systems, factorizations and norms. SciPy's bare LAPACK, and PyTorch on a GPU, are the vendor."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.linalg
from harness import Call, Case, optional, to_numpy
from scipy.linalg import lapack

import tilery as ty

Function = Callable[..., Any]


def check_product(a: ty.Tensor) -> Callable[..., None]:
    """Factors are unique only up to signs. Their product is tried on one vector."""

    def check(left: np.ndarray, *rest: np.ndarray) -> None:
        probe = np.sin(np.arange(1, a.shape[-1] + 1))[:, None]
        scales = rest[0][..., None] if len(rest) == 2 else 1
        product = left @ (scales * (rest[-1] @ probe))
        np.testing.assert_allclose(product, to_numpy(a) @ probe, atol=1e-9)

    return check


def check_some_rows(peer: Call) -> Callable[..., None]:
    """All of a GPU's result would take the host longer than the timing does."""

    def check(ours: np.ndarray) -> None:
        rows = np.s_[:: len(ours) // 64 + 1] if ours.ndim > 0 else ...
        expected = to_numpy(peer())[rows]
        assert np.abs(ours[rows] - expected).max() <= 1e-6 * np.abs(expected).max()

    return check


def cases(device: str) -> Iterator[Case]:
    seeds = itertools.count()
    torch, cupy = optional("torch"), optional("cupy")
    n = 600 if device == "cpu" else 2048
    many = 1 if device == "cpu" else 10

    def matrices(*shape: int) -> ty.Tensor:
        return ty.random.normal(next(seeds), shape, device=device)

    def case(name: str, *arrays: ty.Tensor, vendor: Function | None = None) -> Case:
        ty.eval(*arrays)

        def call(library: Any, convert: Function) -> Call:
            operands = [convert(a) for a in arrays]
            return lambda: getattr(library.linalg, name)(*operands)

        peers, targets = {}, {"numpy": 1.0, "lapack": 1.05}
        if device == "cpu":
            peers["numpy"] = call(np, np.asarray)
            if vendor is not None:
                columns = [np.asfortranarray(a) for a in arrays]
                peers["lapack"] = lambda: vendor(*columns)
        else:
            peers["torch"] = call(torch, torch.from_dlpack)
            targets["torch"] = 1.05 if vendor is not None else float("inf")
            if cupy is not None and hasattr(cupy.linalg, name):
                peers["cupy"] = call(cupy, cupy.from_dlpack)
        ours = call(ty, ty.asarray)
        check = check_some_rows(next(iter(peers.values())))
        if name in ("qr", "svd"):
            check = check_product(arrays[0])
        return Case(f"{name} {arrays[0].shape}", ours, peers, targets, check)

    tiny = matrices(50_000 * many, 3, 3)
    yield case("det", tiny)
    yield case("inv", tiny)
    yield case("solve", matrices(50_000 * many, 2, 2), matrices(50_000 * many, 2, 1))
    yield case("inv", matrices(500 * many, 32, 32))
    yield case("qr", matrices(100, 64, 48))

    a = matrices(2 * n, 2 * n)
    yield case("solve", a, matrices(2 * n, 1), vendor=lapack.dgesv)
    definite = a @ a.T + ty.eye(2 * n, device=device)
    yield case("cholesky", definite, vendor=lambda x: lapack.dpotrf(x, lower=True))
    a = matrices(n, n)
    yield case("inv", a, vendor=lambda x: lapack.dgesv(x, np.eye(n).T, overwrite_b=True))
    yield case("qr", a, vendor=lambda x: scipy.linalg.qr(x, check_finite=False))
    yield case("svd", matrices(n // 2, n // 2), vendor=lapack.dgesdd)

    x = matrices(n // 2, n // 2)
    ty.eval(x)
    square = to_numpy(x)
    yield Case(
        f"hessenberg {square.shape}",
        lambda: ty.linalg.hessenberg(x, calc_q=True),
        {"scipy": lambda: scipy.linalg.hessenberg(square, calc_q=True, check_finite=False)},
        {"scipy": 1.05},
    )
    yield case("norm", matrices(8_000_000 * many))
    yield case("cross", matrices(500_000 * many, 3), matrices(500_000 * many, 3))
