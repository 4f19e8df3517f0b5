"""Sorting, searching, the unique family and the median."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Case, in_jax, optional

import tilery as ty


def cases(device: str) -> Iterator[Case]:
    size = 2**25 if device == "cuda" else 2**21
    random = np.random.default_rng(0)
    floats = random.standard_normal(size, np.float32)
    doubles = random.standard_normal(size)
    torch = optional("torch") if device == "cuda" else None
    cupy = optional("cupy") if device == "cuda" else None

    def case(name: str, arrays: list[np.ndarray], call: Any, in_torch: Any) -> Case:
        """`call` gets NumPy's namespace, CuPy's, JAX's or ours."""
        ours = [ty.asarray(a, device=device) for a in arrays]
        peers = {}
        if device == "cpu":
            peers["NumPy"] = lambda: call(np, *arrays)
        if torch:
            tensors = [torch.from_numpy(a).to(device) for a in arrays]
            peers["PyTorch"] = lambda: in_torch(*tensors)
        if cupy:
            copies = [cupy.asarray(a) for a in arrays]
            peers["CuPy"] = lambda: call(cupy, *copies)
        # JAX compiles no shape that depends on values.
        if device == "cuda" and not name.startswith("unique"):
            peers |= in_jax(call, *arrays)
        title = f"{name}, {arrays[0].dtype} {arrays[0].shape}"
        return Case(title, lambda: call(ty, *ours), peers, {"NumPy": 1})

    for data in (floats, doubles, floats.reshape(-1, 8), floats.reshape(-1, 1024)):
        yield case("sort", [data], lambda xp, x: xp.sort(x), lambda x: x.sort().values)
    square = floats.reshape(2048, -1)
    yield case("sort, axis 0", [square], lambda xp, x: xp.sort(x, axis=0), lambda x: x.sort(0)[0])

    # No ties, so that the peers' default method, which need not be stable, agrees.
    distinct = random.permutation(size).astype(np.int32)
    for data in (distinct, doubles, doubles.reshape(-1, 64)):
        yield case("argsort", [data], lambda xp, x: xp.argsort(x), lambda x: x.argsort())

    ordered = np.sort(floats[: size // 4])
    needles = floats[-size // 4 :]
    for kind, values in (("random", needles), ("sorted", np.sort(needles))):
        yield case(
            f"searchsorted, {kind} values",
            [ordered, values],
            lambda xp, x, values: xp.searchsorted(x, values),
            torch and torch.searchsorted,
        )
    yield case(
        "unique_counts",
        [distinct % 100_000],
        lambda xp, x: xp.unique_counts(x) if xp is ty else xp.unique(x, return_counts=True),
        lambda x: x.unique(return_counts=True),
    )
    yield case("median", [floats[1:]], lambda xp, x: xp.median(x), lambda x: x.median())
