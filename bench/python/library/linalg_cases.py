"""Systems, factorizations and norms. SciPy's bare LAPACK, and PyTorch on a GPU, are the vendor."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.linalg
from harness import Case, optional
from scipy.linalg import lapack

import tilery as ty

Function = Callable[..., Any]


def check_product(a: np.ndarray) -> Callable[..., None]:
    """Factors are unique only up to signs."""

    def check(left: np.ndarray, *rest: np.ndarray) -> None:
        scaled = left * rest[0][..., None, :] if len(rest) == 2 else left
        np.testing.assert_allclose(scaled @ rest[-1], a, atol=1e-9)

    return check


def cases(device: str) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    torch, cupy = optional("torch"), optional("cupy")
    n = 600 if device == "cpu" else 2048
    many = 1 if device == "cpu" else 10

    def matrices(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape)

    def case(
        name: str, *arrays: np.ndarray, vendor: Function | None = None, **options: Any
    ) -> Case:
        def call(library: Any, convert: Function) -> Callable[[], Any]:
            operands = [convert(a) for a in arrays]
            return lambda: getattr(library.linalg, name)(*operands, **options)

        peers, targets = {}, {"numpy": 1.0, "lapack": 1.05}
        if device == "cpu":
            peers["numpy"] = call(np, np.asarray)
            if vendor is not None:
                columns = [np.asfortranarray(a) for a in arrays]
                peers["lapack"] = lambda: vendor(*columns)
        else:
            peers["torch"] = call(torch, lambda a: torch.from_numpy(a).cuda())
            targets["torch"] = 1.05 if vendor is not None else float("inf")
            if cupy is not None and hasattr(cupy.linalg, name):
                peers["cupy"] = call(cupy, cupy.asarray)
        ours = call(ty, lambda a: ty.asarray(a, device=device))
        check = check_product(arrays[0]) if name in ("qr", "svd") else None
        return Case(f"{name} {arrays[0].shape}", ours, peers, targets, check)

    tiny = matrices(50_000 * many, 3, 3)
    yield case("det", tiny)
    yield case("inv", tiny)
    yield case("solve", matrices(50_000 * many, 2, 2), matrices(50_000 * many, 2, 1))
    yield case("inv", matrices(500 * many, 32, 32))
    yield case("qr", matrices(100 * many, 64, 48))

    a = matrices(2 * n, 2 * n)
    yield case("solve", a, matrices(2 * n, 1), vendor=lapack.dgesv)
    definite = a @ a.T + np.eye(2 * n)
    yield case("cholesky", definite, vendor=lambda x: lapack.dpotrf(x, lower=True))
    a = matrices(n, n)
    yield case("inv", a, vendor=lambda x: lapack.dgesv(x, np.eye(n).T, overwrite_b=True))
    yield case("qr", a, vendor=lambda x: scipy.linalg.qr(x, check_finite=False))
    yield case("svd", matrices(n // 2, n // 2), vendor=lapack.dgesdd)

    square = matrices(n // 2, n // 2)
    x = ty.asarray(square, device=device)
    yield Case(
        f"hessenberg {square.shape}",
        lambda: ty.linalg.hessenberg(x, calc_q=True),
        {"scipy": lambda: scipy.linalg.hessenberg(square, calc_q=True, check_finite=False)},
        {"scipy": 1.05},
    )
    yield case("norm", matrices(8_000_000 * many))
    yield case("cross", matrices(500_000 * many, 3), matrices(500_000 * many, 3))
