"""NumPy's functions that make an array from another's shape, dtype or values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy import layouts
from tilery._numpy.operands import can_cast, is_weak, promoted, tensor
from tilery._numpy.routes import translates

Function = Callable[..., Any]


@translates("copy")
def copy(a: Tensor, order: Any = "K") -> Tensor:
    return _core._copy(a, layouts.axes_of_copy(a, order))


@translates("ndarray.copy")
def copy_method(a: Tensor, order: Any = "C") -> Tensor:
    if _core._is_scalar(a):
        return a
    return _core._copy(a) if order in ("C", None) else copy(a, order)


@translates("ndarray.astype")
def _astype(
    a: Tensor,
    dtype: Any,
    order: Any = "K",
    casting: str = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    if isinstance(dtype, (str, np.dtype)) and dtype != "bfloat16" and not np.dtype(dtype).isnative:
        return NotImplemented
    if casting != "unsafe" and not can_cast(a.dtype, _core._dtype(dtype), casting):
        return NotImplemented
    result = _core.astype(a, dtype, copy=copy)
    if order != "K":
        letter = layouts.letter_of(order, a, "K")
        is_in_order = layouts.is_column_major if letter == "F" else layouts.is_row_major
        if letter != "K" and not is_in_order(result):
            return _core._copy(result, layouts.axes_of_copy(a, letter))
    return result


@translates("ndarray.conj", "ndarray.conjugate")
def _conjugate(a: Tensor) -> Tensor:
    """Unlike the ufunc, it makes no copy of real numbers."""
    return _core.conj(a) if a.dtype.kind == "c" else a


@translates("full_like")
def _full_like(
    a: Tensor, fill_value: Any, dtype: Any = None, order: Any = "K", shape: Any = None
) -> Any:
    shape, dtype = a.shape if shape is None else shape, a.dtype if dtype is None else dtype
    if type(fill_value) is bool or is_weak(fill_value):
        result = _core.full(shape, fill_value, dtype=dtype, device=a.device)
    else:
        result = _core._copy(_core.broadcast_to(_core.astype(tensor(fill_value, a), dtype), shape))
    if result.ndim > 1 and order in ("F", "f"):
        return copy(result, order)
    return layouts.laid_out_like(result, a, order)


def _filled_like(row: Function, value: bool) -> Function:
    def call(a: Tensor, dtype: Any = None, order: Any = "K", shape: Any = None) -> Any:
        if order == "K" and shape is None and layouts.is_row_major(a):
            return row(a, dtype=dtype)
        return _full_like(a, value, dtype, order, shape)

    return call


translates("zeros_like", "empty_like")(_filled_like(_core.zeros_like, False))
translates("ones_like")(_filled_like(_core.ones_like, True))


@translates("linspace")
def _linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    start, stop, _ = promoted((start, stop, 1.0))
    delta, parts = stop - start, int(num) - bool(endpoint)
    if parts < 1:
        return NotImplemented
    index = _core.reshape(_core.arange(int(num), device=delta.device), (-1, *[1] * delta.ndim))
    count, step = _core.astype(index, delta.dtype), delta / parts
    # A step may underflow where the span does not.
    y = _core.where(_core.any(step == 0), count / parts * delta, count * step) + start
    y = _core.moveaxis(_core.where(index == parts, stop, y), 0, axis)
    if dtype is not None:
        y = _core.astype(_core.floor(y) if _core._dtype(dtype).kind in "iu" else y, dtype)
    return (y, step) if retstep else y


@translates("diagflat")
def _diagflat(v: Tensor, k: int = 0) -> Tensor:
    line = _core.pad(_core.reshape(v, -1), (max(k, 0), max(-k, 0)))
    return _core.where(_core.eye(line.size, k=k, dtype="bool", device=v.device), line, False)


@translates("diag")
def _diag(v: Tensor, k: int = 0) -> Any:
    if v.ndim == 2:
        return _core.diagonal(v, offset=k)
    return _diagflat(v, k) if v.ndim == 1 else NotImplemented


def _triangle(row: Function) -> Function:
    """A vector stands for each row of a square."""
    return lambda m, k=0: row(_core.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m, k=k)


translates("tril")(_triangle(_core.tril))
translates("triu")(_triangle(_core.triu))


@translates("vander")
def _vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Any:
    count = x.size if N is None else N
    if x.ndim != 1 or count < 1:
        return NotImplemented
    column = _core.astype(x, _core.result_type(x, "int64"))[:, None]
    factors = _core.broadcast_to(column, (x.size, count - 1))
    powers = _core.cumulative_prod(factors, axis=1, include_initial=True)
    return powers if increasing else _core._copy(powers[:, ::-1])
