"""Counter-based random numbers.

An element depends on the seed and its row-major position alone, so it has the same bits on every
device and for any number of threads, and it fuses like any other expression. There is no state: one
seed always gives the same numbers, so give each draw its own with `derive_seed`.
"""

from tilery import _core
from tilery._core import Device, Tensor
from tilery._typing import DTypeLike, Integers

__all__ = ["derive_seed", "integers", "normal", "permutation", "uniform"]


def derive_seed(seed: int, stream: int) -> int:
    """The seed of one of the 2**64 independent streams that belong to `seed`."""
    return _core._derive_seed(seed, stream)


def uniform(
    seed: int,
    shape: Integers,
    *,
    dtype: "DTypeLike | None" = None,
    device: Device | str | None = None,
) -> Tensor:
    """Numbers in [0, 1), by default of float64."""
    return _core._uniform(seed, shape, dtype, device)


def normal(
    seed: int,
    shape: Integers,
    *,
    dtype: "DTypeLike | None" = None,
    device: Device | str | None = None,
) -> Tensor:
    """Normally distributed numbers with mean 0 and variance 1, by default of float64."""
    return _core._normal(seed, shape, dtype, device)


def integers(
    seed: int,
    shape: Integers,
    low: int,
    high: int,
    *,
    dtype: "DTypeLike | None" = None,
    device: Device | str | None = None,
    endpoint: bool = False,
) -> Tensor:
    """Integers from `low` up to `high`, which comes only with `endpoint`. By default of int64."""
    return _core._integers(seed, shape, low, high, dtype, device, endpoint)


def permutation(seed: int, n: int, *, device: Device | str | None = None) -> Tensor:
    """The int64 numbers below `n`, in a random order."""
    return _core._permutation(seed, n, device)
