"""NumPy's averages, quantiles, covariances and histograms."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy.operands import (
    as_result,
    axes_of,
    inexact,
    is_weak,
    tensor,
    tensors,
)
from tilery._numpy.routes import translates
from tilery._numpy.views import at_least

Function = Callable[..., Any]


def _weighted_mean(a: Any, weights: Any, axis: Any, keepdims: bool) -> tuple[Tensor, Tensor]:
    """With the sum of the weights."""
    a, weights = tensors((a, weights))
    dtype = _core.result_type(inexact(a), weights)
    if weights.shape != a.shape:
        axes = axes_of(a, axis)
        if axis is None or weights.shape != tuple(a.shape[each] for each in axes):
            raise ValueError(f"weights of shape {weights.shape} miss axis {axis} of {a.shape}")
        weights = _core.moveaxis(at_least(a.ndim, weights), range(-len(axes), 0), axes)
    a, weights = _core.astype(a, dtype), _core.astype(weights, dtype)
    total = _core.sum(weights, axis=axis, keepdims=keepdims)
    if _core._happens(total == 0):
        raise ZeroDivisionError("the weights of an average sum to zero")
    return _core.sum(a * weights, axis=axis, keepdims=keepdims) / total, total


@translates("average")
def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, keepdims: bool = False
) -> Any:
    if weights is None:
        mean = _core.mean(a, axis=axis, keepdims=keepdims)
        total = _core.full_like(mean, a.size / max(mean.size, 1))
    else:
        mean, total = _weighted_mean(a, weights, axis, keepdims)
    if not returned:
        return mean
    return mean, as_result(_core._copy(_core.broadcast_to(total, mean.shape)))


def _sorted_lines(a: Tensor, axis: Any) -> tuple[Tensor, Tensor, list[int]]:
    """Those axes as a last one, in order; the count of numbers in each line; the kept shape."""
    axes = axes_of(a, axis)
    moved = _core.moveaxis(a, axes, range(-len(axes), 0))
    lines = _core.reshape(moved, (*moved.shape[: a.ndim - len(axes)], -1))
    kept = [1 if each in axes else extent for each, extent in enumerate(a.shape)]
    return _core.sort(lines), _core.count_nonzero(lines == lines, axis=-1, keepdims=True), kept


@translates("nanmedian")
def _nanmedian(a: Tensor, axis: Any = None, keepdims: bool = False) -> Any:
    if a.dtype.kind == "c":
        return NotImplemented
    lines, count, kept = _sorted_lines(a, axis)
    # With no number, both places hold NaN.
    middle = _core.concat([(count - 1) // 2, count // 2], axis=-1)
    median = _core.mean(_core.take_along_axis(lines, middle), axis=-1)
    return _core.reshape(median, kept) if keepdims else median


def _nanquantile_of(a: Tensor, q: Any, axis: Any, keepdims: bool) -> Any:
    shares = _core.astype(tensor(q, a), "float64")
    if _core._happens(~((shares >= 0) & (shares <= 1))):
        return NotImplemented
    lines, count, kept = _sorted_lines(inexact(a), axis)
    last = _core.maximum(count - 1, 0)
    places = last * _core.reshape(shares, -1)
    below = _core.astype(places, "int64")
    low, high = (_core.take_along_axis(lines, at) for at in (below, _core.minimum(below + 1, last)))
    t = _core.astype(places - below, lines.dtype)
    between = _core.where(t < 0.5, low + (high - low) * t, high - (high - low) * (1 - t))
    shape = (*shares.shape, *(kept if keepdims else lines.shape[:-1]))
    return as_result(_core.reshape(_core.moveaxis(between, -1, 0), shape))


def _quantile(find: Function, whole: int) -> Function:
    """The row keeps the dtype of `a`, where NumPy promotes it with that of `q`."""

    def call(a: Any, q: Any, axis: Any = None, keepdims: bool = False) -> Any:
        if not is_weak(q):
            a, q = tensors((a, q))
        q = q if whole == 1 else q / whole
        dtype = _core.result_type(a, q)
        # For integers alone, the dtype depends on the version of NumPy.
        if a.dtype.kind == "b" or dtype.kind != "f":
            return NotImplemented
        x = a if is_weak(q) else _core.astype(a, dtype, copy=False)
        return find(x, q, axis=axis, keepdims=keepdims)

    return call


translates("quantile")(_quantile(_core.quantile, 1))
translates("percentile")(_quantile(_core.quantile, 100))
translates("nanquantile")(_quantile(_nanquantile_of, 1))
translates("nanpercentile")(_quantile(_nanquantile_of, 100))


def _weights_for(rows: Tensor, weights: Any) -> Tensor:
    if weights is None:
        return _core.ones(rows.shape[1], device=rows.device)
    if np.shape(weights) != rows.shape[1:]:
        raise ValueError(f"cov: {rows.shape[1]} samples have weights of shape {np.shape(weights)}")
    return _core.astype(tensor(weights, rows), "float64")


@translates("cov")
def _cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    dtype: Any = None,
) -> Any:
    given = tensors([m] if y is None else [m, y])
    # Whether one row is transposed depends on the version of NumPy.
    if any(x.ndim > 2 or x.size == 0 or (not rowvar and x.shape[:-1] == (1,)) for x in given):
        return NotImplemented
    rows = _core.concat([x.T if not rowvar and x.ndim == 2 else at_least(2, x) for x in given])
    rows = _core.astype(rows, _core.result_type(rows, "float64") if dtype is None else dtype)
    lost = (not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        scale: Any = 1 / (rows.shape[1] - lost) if rows.shape[1] > lost else math.inf
        centred = weighted = rows - _core.mean(rows, axis=1, keepdims=True)
    else:
        counts, shares = (_weights_for(rows, w) for w in (fweights, aweights))
        if dtype is not None or _core._happens(
            ~((counts >= 0) & (counts % 1 == 0) & (shares >= 0))
        ):
            return NotImplemented
        weights = counts * shares
        freedom = _core.sum(weights) - lost * (weights @ shares) / _core.sum(weights)
        scale = _core.where(freedom > 0, 1 / freedom, math.inf)
        centred = rows - _weighted_mean(rows, weights, 1, True)[0]
        weighted = centred * weights
    products = centred @ (_core.conj(weighted) if rows.dtype.kind == "c" else weighted).T
    return _core.squeeze(products * scale)


@translates("corrcoef")
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True, dtype: Any = None) -> Any:
    c = _cov(x, y, rowvar, dtype=dtype)
    if c is NotImplemented or c.dtype.kind == "c":
        return NotImplemented
    if c.ndim == 0:
        return c / c
    deviations = _core.sqrt(_core.diagonal(c))
    return _core.clip(c / deviations[:, None] / deviations, -1, 1)
