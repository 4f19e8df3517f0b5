"""NumPy's orders 'C', 'F', 'A' and 'K', which a tensor follows by its strides."""

from collections.abc import Sequence
from typing import Any

from tilery import _core
from tilery._core import Tensor


def is_row_major(x: Tensor) -> bool:
    return _is_packed(x.shape[::-1], x.strides[::-1], x.dtype.itemsize)


def is_column_major(x: Tensor) -> bool:
    return _is_packed(x.shape, x.strides, x.dtype.itemsize)


def _is_packed(shape: Sequence[int], strides: Sequence[int], step: int) -> bool:
    for extent, stride in zip(shape, strides, strict=True):
        if stride != step and extent != 1:
            return 0 in shape
        step *= extent
    return True


def letter_of(order: Any, x: Tensor, default: str) -> str:
    """'C', 'F' or 'K'."""
    letter = default if order is None else str(order).upper()
    if letter == "A":
        return "F" if is_column_major(x) and not is_row_major(x) else "C"
    if letter not in ("C", "F", "K"):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    return letter


def axes_of_copy(x: Tensor, order: Any) -> list[int] | None:
    """The axes of a copy of `x`, slowest first. None is row-major."""
    letter = letter_of(order, x, "K")
    if letter == "C" or x.ndim < 2 or (letter == "K" and is_row_major(x)):
        return None
    if letter == "F" or is_column_major(x):
        return list(reversed(range(x.ndim)))
    strides = x.strides
    return sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))


def axes_of_iteration(x: Tensor) -> list[int]:
    """The axes, slowest first, as NumPy's iterator takes them. A broadcast one keeps its place."""
    steps = [abs(stride) * (extent > 1) for extent, stride in zip(x.shape, x.strides, strict=True)]
    axes: list[int] = []
    for axis in reversed(range(x.ndim)):
        slower = [at for at, other in enumerate(axes) if 0 < steps[axis] < steps[other]]
        axes.insert(slower[-1] + 1 if slower else 0, axis)
    return axes


def laid_out_like(result: Tensor, x: Tensor, order: Any = "K") -> Tensor:
    """A row-major result in the order of a copy of `x`."""
    axes = axes_of_copy(x, order)
    return result if axes is None or result.ndim != x.ndim else _core._copy(result, axes)
