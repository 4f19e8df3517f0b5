"""QR and SVD of batches of small matrices."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case, optional

import tilery as ty

# The name, side and dtype, and whether PyTorch must take three times as long.
PROBLEMS = [
    *(
        (name, n, dtype, True)
        for name in ("qr", "svd")
        for n in (3, 8)
        for dtype in ("float32", "float64")
    ),
    ("svd", 8, "complex64", True),
    ("svdvals", 8, "float32", True),
    ("qr", 16, "float32", False),
    ("svd", 16, "float32", False),
]


def check_svd(a: np.ndarray, u: np.ndarray, s: np.ndarray, vh: np.ndarray) -> None:
    """The vectors' phases differ among libraries."""
    np.testing.assert_allclose(s[:100], np.linalg.svdvals(a[:100]), atol=1e-4)
    np.testing.assert_allclose(u * s[:, None] @ vh, a, atol=1e-4)


def cases(device: str) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    torch = optional("torch")
    cupy = optional("cupy") if device == "cuda" else None
    for name, n, dtype, has_target in PROBLEMS:
        count = (1 << (20 if device == "cuda" else 17)) // n**2
        if device == "cuda" and name == "qr":
            count = 2048  # More would keep the peers for seconds.
        real, imaginary = rng.standard_normal((2, count, n, n))
        a = (real + 1j * imaginary if dtype == "complex64" else real).astype(dtype)
        peers = {}
        if torch:
            peers["torch"] = partial(getattr(torch.linalg, name), torch.from_numpy(a).to(device))
        if device == "cpu":
            peers["numpy"] = partial(getattr(np.linalg, name), a)
        elif cupy and name == "svdvals":
            peers["cupy"] = partial(cupy.linalg.svd, cupy.asarray(a), compute_uv=False)
        elif cupy:
            peers["cupy"] = partial(getattr(cupy.linalg, name), cupy.asarray(a))
        yield Case(
            f"{name} {count} x {n} x {n} {dtype}",
            partial(getattr(ty.linalg, name), ty.asarray(a, device=device)),
            peers,
            {"torch": 1 / 3, "numpy": 1} if has_target else {"numpy": 1},
            partial(check_svd, a) if name == "svd" else None,
        )
