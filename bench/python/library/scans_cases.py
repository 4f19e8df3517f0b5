"""Scans, and the functions of places and neighbours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Case, optional

import tilery as ty


def cases(device: str) -> Iterator[Case]:
    size = 2**27 if device == "cuda" else 2**24
    values = np.random.default_rng(0).random(size, np.float32) - np.float32(0.5)
    torch = optional("torch")

    def case(name: str, data: np.ndarray, ours: Any, in_numpy: Any, in_torch: Any) -> Case:
        x = ty.asarray(data, device=device)
        peers = {}
        if device == "cpu":
            peers["NumPy"] = lambda: in_numpy(data)
        if torch:
            theirs = torch.from_numpy(data).to(device)
            peers["PyTorch"] = lambda: in_torch(theirs)
        return Case(f"{name}, {data.shape}", lambda: ours(x), peers, {"NumPy": 1})

    for shape, axis in ((-1, 0), ((-1, 4096), 1), ((-1, 4096), 0), ((-1, 8), 1), ((2**20, -1), 0)):
        yield case(
            f"cumulative_sum, axis {axis}",
            values.reshape(shape),
            lambda x, axis=axis: ty.cumulative_sum(x, axis=axis),
            lambda x, axis=axis: np.cumsum(x, axis),
            lambda x, axis=axis: x.cumsum(axis),
        )
    yield case(
        "cumulative_sum of bool", values > 0, ty.cumulative_sum, np.cumsum, lambda x: x.cumsum(0)
    )
    square = values.reshape(-1, 4096)
    yield case(
        "cumulative_max, axis 1",
        square,
        lambda x: ty.cumulative_max(x, axis=1),
        lambda x: np.maximum.accumulate(x, 1),
        lambda x: x.cummax(1).values,
    )
    yield case("diff", square, ty.diff, np.diff, lambda x: x.diff())
    yield case("tril", square, ty.tril, np.tril, lambda x: x.tril())
    yield case(
        "count_nonzero",
        values > 0,
        ty.count_nonzero,
        lambda x: np.int64(np.count_nonzero(x)),
        lambda x: x.count_nonzero(),
    )
