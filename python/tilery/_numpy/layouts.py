"""NumPy's orders 'C', 'F', 'A' and 'K', which a tensor follows by its strides."""

from typing import Any

from tilery import _core
from tilery._core import Tensor

is_row_major = _core._is_row_major


def is_column_major(x: Tensor) -> bool:
    return is_row_major(x.T)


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
    letter = order if order == "K" else letter_of(order, x, "K")
    if letter == "C" or (letter == "K" and is_row_major(x)) or x.ndim < 2:
        return None
    if letter == "F" or is_column_major(x):
        return list(reversed(range(x.ndim)))
    strides = x.strides
    return sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))


def laid_out_like(result: Tensor, x: Tensor, order: Any = "K") -> Tensor:
    """A row-major result in the order of a copy of `x`."""
    axes = axes_of_copy(x, order)
    return result if axes is None or result.ndim != x.ndim else _core._copy(result, axes)
