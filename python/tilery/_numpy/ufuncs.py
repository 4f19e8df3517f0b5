"""The keywords and the methods of ufuncs, for all of them at once."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy import elementwise, layouts, special
from tilery._numpy.operands import can_cast, is_weak, store, tensor, tensors
from tilery._numpy.routes import TRANSLATIONS

Function = Callable[..., Any]


def run(ufunc: np.ufunc, how: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if how not in _METHODS or not (ufunc in TRANSLATIONS or special.register(ufunc)):
        return NotImplemented
    return _METHODS[how](ufunc, *args, **kwargs)


def _call(
    ufunc: np.ufunc,
    *operands: Any,
    out: Sequence[Any] = (),
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
    order: Any = "K",
    subok: bool = True,
    **options: Any,
) -> Any:
    if dtype is not None or casting != "same_kind":
        operands = elementwise.in_loop_dtypes(ufunc, operands, dtype, casting)
    result = TRANSLATIONS[ufunc](*operands, **options)
    if result is NotImplemented:
        return result
    if ufunc.nout == 1:
        return _deliver(ufunc, result, out[0] if out else None, where, casting, order)
    outs = out or [None] * ufunc.nout
    # NumPy could not start again after one had been written.
    if any(
        o is not None and (o.dtype, o.shape) != (result[0].dtype, result[0].shape) for o in outs
    ):
        return NotImplemented
    pairs = zip(result, outs, strict=True)
    return tuple(_deliver(ufunc, part, o, where, casting, order) for part, o in pairs)


def _deliver(
    ufunc: np.ufunc, result: Tensor, out: Any, where: Any, casting: str, order: Any
) -> Any:
    if out is not None:
        fits = result.shape == out.shape if ufunc.signature else result.ndim <= out.ndim
        return store(result, out, casting, where) if fits else NotImplemented
    if where is not True:
        # What the mask leaves out is unspecified, but its shape counts.
        result = _core.where(tensor(where, result), result, False)
    if order == "K" or result.ndim < 2:
        return result
    return _core._copy(result, layouts.axes_of_copy(result, order))


def _outer(ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    a, b = tensors((a, b))
    return _call(ufunc, a[(..., *[None] * b.ndim)], b, **options)


def _as(name: str) -> Function:
    """The translation of that function of NumPy, which another file registers."""
    return lambda a, **options: TRANSLATIONS[getattr(np, name)](a, **options)


def _in_dtype(reduce: Function) -> Function:
    """For a reduction that has no `dtype` of its own."""

    def call(a: Any, dtype: Any = None, **options: Any) -> Any:
        return reduce(a if dtype is None else _core.astype(a, dtype), **options)

    return call


def _parity(a: Any, **options: Any) -> Any:
    return _core.count_nonzero(a, **options) % 2 == 1


def _logsumexp(a: Tensor, **options: Any) -> Any:
    return _core.logsumexp(a, **options) if a.dtype.kind == "f" else NotImplemented


_REDUCTIONS: dict[Any, Function] = {
    np.add: _as("sum"),
    np.multiply: _as("prod"),
    np.minimum: _in_dtype(_as("min")),
    np.maximum: _in_dtype(_as("max")),
    np.fmin: _in_dtype(_as("nanmin")),
    np.fmax: _in_dtype(_as("nanmax")),
    np.logical_and: _as("all"),
    np.logical_or: _as("any"),
    np.logical_xor: _parity,
    np.logaddexp: _in_dtype(_logsumexp),
}
_SCANS: dict[Any, Function] = {
    np.add: _core.cumulative_sum,
    np.multiply: _core.cumulative_prod,
    np.minimum: _in_dtype(_core.cumulative_min),
    np.maximum: _in_dtype(_core.cumulative_max),
    np.logical_and: lambda a, axis: _core.cumulative_min(a != 0, axis=axis),
    np.logical_or: lambda a, axis: _core.cumulative_max(a != 0, axis=axis),
}
_LOGICAL: dict[Any, np.ufunc] = {
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
}


def _fold(
    table: Mapping[Any, Function],
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Sequence[Any] = (),
    **options: Any,
) -> Any:
    a = tensor(a)
    fold = table.get(_LOGICAL.get(ufunc, ufunc) if a.dtype.kind == "b" else ufunc)
    if fold is None:
        return NotImplemented
    if dtype is None and out and out[0].dtype != a.dtype:
        dtype = _core.result_type(a, out[0].dtype)
    result = fold(a, axis=axis, **options, **({} if dtype is None else {"dtype": dtype}))
    if not out or result is NotImplemented:
        return result
    return store(result, out[0]) if result.shape == out[0].shape else NotImplemented


_SCATTERS: dict[Any, Function] = {
    np.add: _core.scatter_add,
    np.subtract: lambda a, key, values: _core.scatter_add(a, key, -_core.astype(values, a.dtype)),
    np.minimum: _core.scatter_min,
    np.maximum: _core.scatter_max,
}


def _at(ufunc: np.ufunc, a: Any, key: Any, values: Any = None) -> Any:
    if ufunc not in _SCATTERS:
        return NotImplemented
    x = tensor(a)
    if is_weak(values):
        values = _core.full((), values, dtype=_core.result_type(x, values), device=x.device)
    values = tensor(values, x)
    # NumPy casts each result, and a scatter each value, which may then wrap.
    casting = "same_kind" if ufunc in (np.add, np.subtract) or x.dtype.kind == "f" else "safe"
    if not can_cast(values.dtype, x.dtype, casting):
        return NotImplemented
    return NotImplemented if store(_SCATTERS[ufunc](x, key, values), a) is NotImplemented else None


def _reduceat(ufunc: np.ufunc, a: Any, indices: Any, axis: int = 0) -> Any:
    """Only for what has no values, since NumPy's own is faster."""
    a = tensor(a)
    if _core._has_values(a) or ufunc not in (np.add, np.minimum, np.maximum) or a.dtype.kind != "f":
        return NotImplemented
    rows, starts = _core.moveaxis(a, axis, 0), np.asarray(indices, dtype=np.int64)
    if starts.ndim != 1 or np.any((starts < 0) | (starts >= len(rows))):
        raise IndexError(f"{ufunc.__name__}.reduceat: the indices must lie in [0, {len(rows)})")
    # Each run has its first row at least.
    counts = np.maximum(np.diff(starts, append=len(rows)), 1) - 1
    runs = np.repeat(np.arange(len(starts)), counts)
    later = np.arange(len(runs)) + (starts + 1 + counts - np.cumsum(counts))[runs]
    return _core.moveaxis(_SCATTERS[ufunc](rows[starts], runs, rows[later]), 0, axis)


_METHODS: dict[str, Function] = {
    "__call__": _call,
    "outer": _outer,
    "reduce": functools.partial(_fold, _REDUCTIONS),
    "accumulate": functools.partial(_fold, _SCANS),
    "reduceat": _reduceat,
    "at": _at,
}
