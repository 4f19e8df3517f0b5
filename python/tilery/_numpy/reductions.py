"""NumPy's reductions and scans, with `where=`, `initial=` and `dtype=`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy.operands import as_result, inexact, mask_of, tensor
from tilery._numpy.routes import translates

Function = Callable[..., Any]


def _masked(a: Any, where: Any, neutral: Any) -> Tensor:
    a = tensor(a)
    return _core.where(_core.broadcast_to(mask_of(where, a), a.shape), a, neutral)


def _sum_like(row: Function, combine: Function, neutral: bool) -> Function:
    def call(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        if where is not True:
            a = _masked(a, where, neutral)
        result = row(a, axis=axis, dtype=dtype, keepdims=keepdims)
        if initial is None:
            return result
        return combine(result, _core.astype(tensor(initial, result), result.dtype))

    return call


def _max_like(row: Function, combine: Function) -> Function:
    def call(
        a: Any, axis: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        if initial is None:
            return row(a, axis=axis, keepdims=keepdims) if where is True else NotImplemented
        a = tensor(a)
        start = _core.astype(tensor(initial, a), a.dtype)
        if a.size == 0:
            return as_result(_core.where(_core.all(a, axis=axis, keepdims=keepdims), start, start))
        masked = a if where is True else _masked(a, where, start)
        return combine(start, row(masked, axis=axis, keepdims=keepdims))

    return call


def _any_like(row: Function, neutral: bool) -> Function:
    def call(a: Any, axis: Any = None, keepdims: bool = False, where: Any = True) -> Any:
        return row(a if where is True else _masked(a, where, neutral), axis=axis, keepdims=keepdims)

    return call


translates("sum")(_sum_like(_core.sum, _core.add, False))
translates("prod")(_sum_like(_core.prod, _core.multiply, True))
translates("min", "amin")(_max_like(_core.min, _core.minimum))
translates("max", "amax")(_max_like(_core.max, _core.maximum))
translates("any")(_any_like(_core.any, False))
translates("all")(_any_like(_core.all, True))
translates("nansum")(_sum_like(_core.nansum, _core.add, False))
translates("nanprod")(_sum_like(_core.nanprod, _core.multiply, True))
translates("nanmin")(_max_like(_core.nanmin, np.fmin))
translates("nanmax")(_max_like(_core.nanmax, np.fmax))


@translates("ptp")
def _ptp(a: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return _core.max(a, axis=axis, keepdims=keepdims) - _core.min(a, axis=axis, keepdims=keepdims)


def _in_floats(a: Any, dtype: Any) -> Tensor:
    if _core._dtype(dtype).kind not in "fc":
        raise TypeError(f"a mean is not computed in {dtype}")
    return _core.astype(a, dtype)


def _counted(a: Tensor, where: Any, skips_nan: bool) -> Tensor:
    mask = _core.broadcast_to(mask_of(where, a), a.shape)
    return mask & (a == a) if skips_nan else mask


def _masked_mean(a: Tensor, mask: Tensor, axis: Any, keepdims: bool, ddof: float = 0) -> Tensor:
    wide = _core.result_type(a, "float32")
    total = _core.sum(_core.where(mask, a, 0), axis=axis, dtype=wide, keepdims=keepdims)
    count = _core.maximum(_core.count_nonzero(mask, axis=axis, keepdims=keepdims) - ddof, 0)
    return _core.astype(total / count, a.dtype)


def _mean_like(row: Function, skips_nan: bool) -> Function:
    def call(
        a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, where: Any = True
    ) -> Any:
        if dtype is not None:
            a = _in_floats(a, dtype)
        if where is True:
            return row(a, axis=axis, keepdims=keepdims)
        a = inexact(tensor(a))
        return _masked_mean(a, _counted(a, where, skips_nan), axis, keepdims)

    return call


def _var_like(row: Function, skips_nan: bool, finish: Function) -> Function:
    def call(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        correction: float = 0,
        keepdims: bool = False,
        where: Any = True,
    ) -> Any:
        if dtype is not None and (a := _in_floats(a, dtype)).dtype.kind == "c":
            return NotImplemented
        if where is True:
            result = row(a, axis=axis, correction=correction, keepdims=keepdims)
            # Of several elements, NumPy then gives infinity where the standard gives NaN.
            divides_by_zero = correction > 1 and result.size < a.size <= correction * result.size
            return NotImplemented if divides_by_zero else result
        if skips_nan and correction:
            return NotImplemented
        a = inexact(tensor(a))
        mask = _counted(a, where, skips_nan)
        squares = _core.square(abs(a - _masked_mean(a, mask, axis, True)))
        return finish(_masked_mean(squares, mask, axis, keepdims, correction))

    return call


for _prefix, _skips_nan in (("", False), ("nan", True)):
    translates(f"{_prefix}mean")(_mean_like(getattr(_core, f"{_prefix}mean"), _skips_nan))
    for _name, _finish in ((f"{_prefix}var", _core.positive), (f"{_prefix}std", _core.sqrt)):
        translates(_name)(_var_like(getattr(_core, _name), _skips_nan, _finish))


def _running(row: Function, in_place_of_nan: bool | None = None) -> Function:
    def call(a: Any, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Any:
        a = tensor(a)
        values = a if in_place_of_nan is None else _core.where(a != a, in_place_of_nan, a)
        return row(values, axis=axis, dtype=dtype, include_initial=include_initial)

    return call


def _needing_axis(scan: Function) -> Function:
    def call(x: Any, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Any:
        is_clear = axis is not None or x.ndim < 2
        return scan(x, axis, dtype, include_initial) if is_clear else NotImplemented

    return call


_cumsum = translates("cumsum")(_running(_core.cumulative_sum))
_cumprod = translates("cumprod")(_running(_core.cumulative_prod))
translates("cumulative_sum")(_needing_axis(_cumsum))
translates("cumulative_prod")(_needing_axis(_cumprod))
translates("nancumsum")(_running(_core.cumulative_sum, False))
translates("nancumprod")(_running(_core.cumulative_prod, True))
