"""Indexing by data. Each time includes the check that the indices are in range."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Case, in_jax, optional

import tilery as ty


def assigned(x: Any, key: Any, values: Any) -> Any:
    x[key] = values
    return x


def added(x: np.ndarray, places: np.ndarray, values: np.ndarray) -> np.ndarray:
    result = x.copy()
    np.add.at(result, places, values)
    return result


def cases(device: str) -> Iterator[Case]:
    size = 2**25 if device == "cuda" else 2**22
    rng = np.random.default_rng(0)
    values = rng.random(size, np.float32)
    rows = values.reshape(-1, 64)
    places = rng.permutation(size)
    bins = places % 1000
    row_places = rng.integers(0, len(rows), len(rows))
    half = values < 0.5
    torch = optional("torch")

    def case(name: str, data: Any, ours: Any, in_numpy: Any = None, in_torch: Any = None) -> Case:
        """A peer without a function of its own is spelled as we are."""
        tensors = [ty.asarray(x, device=device) for x in data]
        peers = {}
        if device == "cpu":
            arrays = [x.copy() for x in data]
            peers["NumPy"] = lambda: (in_numpy or ours)(*arrays)
        if torch:
            theirs = [torch.from_numpy(x.copy()).to(device) for x in data]
            peers["PyTorch"] = lambda: (in_torch or ours)(*theirs)
        return Case(f"{name}, {data[0].shape}", lambda: ours(*tensors), peers, {"NumPy": 1})

    def subscript(x: Any, key: Any) -> Any:
        return x[key]

    yield case("x[indices]", (values, places), subscript)
    yield case("x[rows]", (rows, row_places), subscript)
    yield case("take from a table", (values[:1000], bins), ty.take, np.take, subscript)
    yield case("x[mask], half set", (values, half), subscript)
    for name, mask in (("half", half), ("1%", values < 0.01)):
        yield case(
            f"nonzero, {name} set", (mask,), ty.nonzero, np.nonzero, lambda x: x.nonzero()[:, 0]
        )
    yield case("x[indices] = values", (values, places, values), assigned)
    yield case("x[mask] = 0", (values, half), lambda x, mask: assigned(x, mask, 0))
    for name, data in (
        ("few bins", (values[:1000], bins, values)),
        ("32 for each place", (values[: size // 32], places // 32, values)),
        ("each place once", (values, places, values)),
        ("rows", (rows, row_places, rows)),
    ):
        made = case(
            f"scatter_add, {name}",
            data,
            ty.scatter_add,
            added,
            lambda x, i, v: x.index_add(0, i, v),
        )
        if device == "cuda":
            made.peers |= in_jax(lambda _, x, i, v: x.at[i].add(v), *data)
        yield made
    yield case("bincount", (bins,), ty.bincount, np.bincount, lambda x: x.bincount())
    yield case(
        "repeat by counts",
        (values, places % 4),
        ty.repeat,
        np.repeat,
        lambda x, counts: x.repeat_interleave(counts),
    )
