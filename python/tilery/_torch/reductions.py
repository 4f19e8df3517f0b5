"""PyTorch's reductions, scans and sorts."""

import math
import operator
from typing import Any

import torch
from torch import return_types

from tilery import _core
from tilery._core import Tensor
from tilery._torch import elementwise
from tilery._torch.operands import (
    BOOL,
    COMPLEX,
    FLOATS,
    HALVES,
    INEXACT,
    INT64,
    INTEGERS,
    UINT8,
    Function,
    axis_of,
    cast,
    floating,
    like_operands,
    promoted,
    require,
    require_alike,
    row_major,
    widened,
)
from tilery._torch.subgradients import sloped_as, spoiled_by_nan


def axes(dim: Any) -> Any:
    """To PyTorch, no axes are all of them."""
    require(type(dim) is not bool)
    return None if isinstance(dim, (tuple, list)) and not dim else dim


def _plain(reduce: Function) -> Function:
    def call(input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        require(input.dtype not in COMPLEX)
        return reduce(input, axis=axes(dim), keepdims=keepdim)

    return call


def _shared(reduce: Function) -> Function:
    """For an extreme whose elements share its gradient."""

    def call(input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        return spoiled_by_nan(_plain(reduce)(input, dim, keepdim), input, axes(dim))

    return call


def _truth(reduce: Function) -> Function:
    """Unlike other reductions, these take no axes for none, and keep uint8."""

    def call(input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        result = reduce(input, axis=dim, keepdims=keepdim)
        return cast(result, UINT8) if input.dtype is UINT8 else result

    return call


def _summands(input: Tensor, dtype: Any) -> Tensor:
    """PyTorch sums all integers as int64, unsigned ones too."""
    return cast(input, INT64 if dtype is None and input.dtype not in INEXACT else dtype)


def _total(reduce: Function) -> Function:
    def call(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        x = _summands(input, dtype)
        return cast(reduce(x, axis=axes(dim), keepdims=keepdim), x.dtype)

    return call


def _average(reduce: Function) -> Function:
    def call(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        x = cast(input, dtype)
        require(x.dtype in INEXACT)
        return reduce(x, axis=axes(dim), keepdims=keepdim)

    return call


def _running(scan: Function) -> Function:
    def call(input: Tensor, dim: int, *, dtype: Any = None) -> Any:
        x = _summands(input, dtype)
        return cast(scan(x, axis=operator.index(dim)), x.dtype)

    return call


def _spread(reduce: Function, with_mean: bool = False) -> Function:
    def call(
        input: Tensor,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        if type(dim) is bool:
            dim, unbiased = None, dim
        correction = int(unbiased) if correction is None else correction
        result = reduce(input, axis=axes(dim), correction=correction, keepdims=keepdim)
        # Without degrees of freedom PyTorch warns, and may give infinity for NaN.
        require(input.dtype in INEXACT and input.size > correction * result.size)
        if with_mean:
            return result, _core.mean(input, axis=axes(dim), keepdims=keepdim)
        return result

    return call


def _extreme(name: str) -> Function:
    reduce, locate = getattr(_core, name), getattr(_core, f"arg{name}")
    of_two, named = elementwise.FUNCTIONS[f"{name}imum"], getattr(return_types, name)

    def call(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        require(input.dtype not in COMPLEX)
        if type(other := dim if other is None else other) is Tensor:
            return like_operands(of_two(input, other), (input, other))
        if dim is None:
            require(not keepdim)
            return row_major(reduce(input))
        values, indices = (each(input, axis=dim, keepdims=keepdim) for each in (reduce, locate))

        def at_indices() -> Tensor:
            places = indices if keepdim else _core.expand_dims(indices, axis=dim)
            chosen = _core.where(positions(input, dim) == places, input, 0)
            return _core.sum(chosen, axis=dim, keepdims=keepdim)

        return named(map(row_major, (sloped_as(values, at_indices), indices)))

    return call


def _aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> Any:
    ends = [_shared(each)(input, dim, keepdim) for each in (_core.min, _core.max)]
    return return_types.aminmax(ends)


def positions(x: Tensor, dim: int) -> Tensor:
    """Each element's index along one axis, ready to broadcast."""
    indices = _core.arange(x.shape[dim], device=x.device)
    return _core.reshape(indices, (-1,) + (1,) * (x.ndim - 1 - axis_of(x, dim)))


def _running_extreme(scan: Function, named: Function) -> Function:
    """Of equal elements the last is named."""

    def call(input: Tensor, dim: int) -> Any:
        values = scan(input, axis=operator.index(dim))
        records = _core.where((input == values) | _core.isnan(input), positions(input, dim), 0)
        return named((values, _core.cumulative_max(records, axis=dim)))

    return call


def _logsumexp(input: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    require(axes(dim) is not None and input.dtype not in COMPLEX)
    return _core.logsumexp(floating(input), axis=dim, keepdims=keepdim)


def _log_softmax(x: Tensor, dim: int) -> Tensor:
    """An infinity spoils all of its row in PyTorch, and in SciPy only its own place."""
    is_spoiled = _core.any(x == math.inf, axis=dim, keepdims=True)
    return _core.where(is_spoiled, math.nan, _core.log_softmax(x, dim))


def _softmax_like(function: Function) -> Function:
    def call(input: Tensor, dim: int, dtype: Any = None, *, _stacklevel: int = 0) -> Any:
        x = cast(input, dtype)
        require(x.dtype in FLOATS)
        return function(x, operator.index(dim))

    return call


def _argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> Tensor:
    require(input.dtype not in COMPLEX)
    return like_operands(_core.argsort(input, axis=dim, descending=descending), (input,))


def _sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> Any:
    values = like_operands(_core.sort(input, axis=dim, descending=descending), (input,))
    return return_types.sort((values, _argsort(input, dim, descending)))


def along(x: Tensor, dim: int, key: Any) -> tuple[Any, ...]:
    """The subscript that applies `key` to one axis."""
    return (slice(None),) * axis_of(x, dim) + (key,)


def _topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    require(sorted and 0 <= k <= input.shape[dim] and input.dtype is not BOOL)
    # PyTorch finds a few of many sooner than Tilery sorts them all.
    require(input.shape[dim] <= max(128, 8 * k))
    return return_types.topk(x[along(x, dim, slice(k))] for x in _sort(input, dim, largest))


def _kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    require(0 < k <= input.shape[dim] and input.dtype is not BOOL)
    key = along(input, dim, slice(k - 1, k) if keepdim else k - 1)
    return return_types.kthvalue(x[key] for x in _sort(input, dim))


def _median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower of the middle two, or the first NaN."""
    if dim is None:
        median = _median(_core.reshape(input, -1), 0).values

        def of_equals() -> Tensor:
            is_equal = (input == median) | _core.isnan(input)
            return _core.sum(_core.where(is_equal, input, 0)) / cast(
                _core.sum(is_equal), input.dtype
            )

        return sloped_as(median, of_equals)
    values, indices = _kthvalue(input, (input.shape[dim] + 1) // 2, dim, keepdim)
    if input.dtype in FLOATS:
        missing = _core.isnan(input)
        has_nan = _core.any(missing, axis=dim, keepdims=keepdim)
        values = _core.where(has_nan, math.nan, values)
        indices = _core.where(has_nan, _core.argmax(missing, axis=dim, keepdims=keepdim), indices)
    return return_types.median((values, indices))


def _quantile(
    input: Tensor,
    q: Any,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    require_alike(FLOATS - HALVES, input, q if type(q) is Tensor else None)
    require(interpolation == "linear" and input.size > 0 and not isinstance(q, (tuple, list)))
    require(getattr(q, "ndim", 0) <= 1)
    return cast(_core.quantile(input, q, axis=dim, keepdims=keepdim), input.dtype)


def _unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    require(dim is None and input.dtype not in COMPLEX)
    if not return_inverse:
        return tuple(_core.unique_counts(input)) if return_counts else _core.unique_values(input)
    values, _, inverse, counts = _core.unique_all(input)
    return (values, inverse, counts) if return_counts else (values, inverse)


def _searchsorted(
    sorted_sequence: Tensor,
    input: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    require(not (right and side == "left"))
    sequence, values = promoted(sorted_sequence, input)
    side = side or ("right" if right else "left")
    places = _core.searchsorted(sequence, values, side=side, sorter=sorter)
    return cast(places, torch.int32 if out_int32 else None)


def _bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    require(input.dtype in INTEGERS and input.size > 0)
    if weights is None:
        return _core.bincount(input, None, minlength)
    require(weights.dtype in FLOATS - HALVES)
    return cast(_core.bincount(input, weights, minlength), weights.dtype)


def _diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None
) -> Tensor:
    require(n > 0 and input.dtype is not BOOL)
    pieces = promoted(*(x for x in (prepend, input, append) if x is not None))
    return _core.diff(_core.concat(pieces, axis=dim), axis=dim, n=n)


def _trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float = 1, dim: int = -1) -> Tensor:
    require_alike(FLOATS - HALVES, y, x)
    require(x is None or x.shape == (y.shape[dim],))
    y = _core.moveaxis(y, dim, -1)
    return _core.sum((y[..., 1:] + y[..., :-1]) * (dx if x is None else _core.diff(x)), axis=-1) / 2


def _equal(input: Tensor, other: Tensor) -> bool:
    require(input.dtype is other.dtype)
    return input.shape == other.shape and bool(_core.all(widened(input) == widened(other)))


FUNCTIONS: dict[str, Function] = {
    "all": _truth(_core.all),
    "allclose": lambda *args, **kwargs: bool(_core.all(elementwise.is_close(*args, **kwargs))),
    "amax": _shared(_core.max),
    "amin": _shared(_core.min),
    "aminmax": _aminmax,
    "any": _truth(_core.any),
    "argmax": _plain(_core.argmax),
    "argmin": _plain(_core.argmin),
    "bincount": _bincount,
    "bucketize": lambda input, boundaries, **options: _searchsorted(boundaries, input, **options),
    "count_nonzero": lambda input, dim=None: _core.count_nonzero(input, axis=axes(dim)),
    "cummax": _running_extreme(_core.cumulative_max, return_types.cummax),
    "cummin": _running_extreme(_core.cumulative_min, return_types.cummin),
    "cumprod": _running(_core.cumulative_prod),
    "cumsum": _running(_core.cumulative_sum),
    "diff": _diff,
    "equal": _equal,
    "kthvalue": _kthvalue,
    "log_softmax": _softmax_like(_log_softmax),
    "logsumexp": _logsumexp,
    "mean": _average(_core.mean),
    "median": _median,
    "nanmean": _average(_core.nanmean),
    "nansum": _total(_core.nansum),
    "prod": _total(_core.prod),
    "quantile": _quantile,
    "searchsorted": _searchsorted,
    "softmax": _softmax_like(_core.softmax),
    "std": _spread(_core.std),
    "std_mean": _spread(_core.std, with_mean=True),
    "sum": _total(_core.sum),
    "topk": _topk,
    "trapezoid": _trapezoid,
    "unique": _unique,
    "var": _spread(_core.var),
    "var_mean": _spread(_core.var, with_mean=True),
}

#: These lay out their results themselves.
LAID_OUT: dict[str, Function] = {
    "argsort": _argsort,
    "max": _extreme("max"),
    "min": _extreme("min"),
    "msort": lambda input: _sort(input, 0).values,
    "sort": _sort,
}
