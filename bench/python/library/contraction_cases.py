"""Matrix products. NumPy's large ones are OpenBLAS's own calls, and PyTorch's on a GPU cuBLAS's."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import matmul
from typing import Any

import numpy as np
from harness import Call, Case, in_jax, optional, to_numpy

import tilery as ty

VENDOR = 1.05
THRICE = 1 / 3


def operands(device: str, dtype: str, *shapes: tuple[int, ...]) -> dict[str, list[Any]]:
    """The same random arrays in Tilery, and in each peer that is there for the device."""
    arrays = [
        ty.astype(ty.random.uniform(seed, shape, device=device) * 4 - 2, getattr(ty, dtype))
        for seed, shape in enumerate(shapes)
    ]
    ty.eval(*arrays)
    found = {"tilery": arrays}
    for name in ("numpy", "torch") if device == "cpu" else ("torch", "cupy"):
        if peer := optional(name):
            # Memory that a peer holds too would be copied at each of our calls.
            found[name] = [peer.from_dlpack(a.copy()) for a in arrays]
    return found


def check_some_rows(peers: dict[str, Call], ours: np.ndarray) -> None:
    """All of a GPU's result would take the host longer than the timing does."""
    rows = np.s_[:: len(ours) // 64 + 1]
    expected = to_numpy(next(iter(peers.values()))())[rows].astype(float)
    assert np.abs(ours[rows] - expected).max() <= 1e-3 * np.abs(expected).max()


def cases(device: str) -> Iterator[Case]:
    gpu = device == "cuda"
    vendor = {"torch" if gpu else "numpy": VENDOR}

    def case(
        name: str,
        dtype: str,
        shapes: list[tuple[int, ...]],
        targets: dict[str, float],
        function: Callable[..., Any] = matmul,
    ) -> Case:
        arrays = operands(device, dtype, *shapes)
        if gpu and "int" in dtype:
            del arrays["torch"]
        calls = {library: partial(function, *given) for library, given in arrays.items()}
        ours = calls.pop("tilery")
        return Case(f"{name}, {dtype}", ours, calls, targets, partial(check_some_rows, calls))

    n = 8192 if gpu else 1024
    yield case(f"matmul {n}", "float32", [(n, n)] * 2, vendor)
    yield case(f"a.T @ b {n}", "float64", [(n, n)] * 2, vendor, lambda a, b: a.T @ b)
    yield case(f"a @ a.T {n}", "float32", [(n, n)], vendor, lambda a: a @ a.T)
    if gpu:
        yield case(f"matmul {n}", "float16", [(n, n)] * 2, vendor)
    rows = 16384 if gpu else 4096
    yield case(f"matrix {rows} @ vector", "float32", [(rows, rows), (rows,)], vendor)
    count = 16384 if gpu else 1024
    yield case(f"{count} matmuls 64", "float32", [(count, 64, 64)] * 2, vendor)
    count = 1_000_000 if gpu else 100_000
    for side in (3, 8):
        for dtype in ("float32", "float64"):
            shapes = [(count, side, side)] * 2
            yield case(f"{count} matmuls {side}", dtype, shapes, {"torch": THRICE, "numpy": 1})
    yield case(f"{count * 10} points @ 3x3", "float32", [(count * 10, 3), (3, 3)], {"numpy": 1})
    yield case(f"matmul {n // 4}", "int32", [(n // 4, n // 4)] * 2, {"numpy": 1})

    def einsum(subscripts: str, dtype: str, *shapes: tuple[int, ...]) -> Case:
        arrays = operands(device, dtype, *shapes)
        if gpu and "int" in dtype:
            del arrays["torch"]
        ours = partial(ty.einsum, subscripts, *arrays["tilery"])
        peers = {
            name: partial(optional(name).einsum, subscripts, *given)
            for name, given in arrays.items()
            if name != "tilery"
        }
        if gpu:
            peers |= in_jax(lambda xp, *x: xp.einsum(subscripts, *x), *arrays["tilery"])
        else:
            peers["numpy"] = partial(peers["numpy"], optimize=True)
        title = f"einsum {subscripts} {shapes[0]}, {dtype}"
        return Case(title, ours, peers, {"numpy": 1}, partial(check_some_rows, peers))

    yield einsum("bqhd,bkhd,bkhe->bqhe", "float32", *[(8, n // 2, 8, 64)] * 3)
    m = n // 8 - 1
    yield einsum("abc,cbd->da", "float32", (m, 33, 65), (65, 33, m))
    yield einsum("ijb,jkb->ikb", "float32", (37, 41, 4 * m), (41, 43, 4 * m))
    yield einsum("ni,ij,nj->n", "float32", (100 * m, 67), (67, 67), (100 * m, 67))
    yield einsum("ij,kj->ik", "int64", (m, m), (m, m))
    yield einsum("bij,bjk->bik", "int32", (m, 67, 67), (m, 67, 67))
    yield einsum("ni,nj->ij", "int32", (100 * m, 67), (100 * m, 67))
