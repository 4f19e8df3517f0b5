"""Where NumPy and CuPy come when they meet a tensor.

These run millions of times on tiny operands, so the usual call takes a lookup and few tests.
"""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _core, _handover, _operands, _torch
from tilery._compile import formulas
from tilery._core import DType, Tensor
from tilery._numpy import ufuncs
from tilery._numpy.routes import ROUTES, TRANSLATIONS, in_numpy

Function = Callable[..., Any]

_current_dialect = _core._dialect_variable().get
_formulas_in_use = formulas.in_use
_on_uncounted = _core._on_uncounted

#: The last comes of a list where a translation takes only arrays.
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError, AttributeError)
#: The commonest classes for which `_operands.is_plain` holds.
_PLAIN = frozenset(
    {Tensor, DType, np.ndarray, *np.sctypeDict.values()}
    | {type(np.dtype(kind)) for kind in np.sctypeDict.values()}
    | {bool, int, float, complex, str, tuple, list, type, type(None)}
)
_ELEMENTWISE = frozenset(map(in_numpy, "angle clip round sinc where".split())) | {
    getattr(np.ndarray, name) for name in "astype clip conj conjugate round".split()
}
_WRITES_TO_FIRST = frozenset(
    map(in_numpy, "copyto fill_diagonal nan_to_num place put put_along_axis putmask".split())
) | {getattr(np.ndarray, name) for name in "byteswap fill partition put sort".split()}


def run_function(
    x: Tensor,
    function: Function,
    types: Collection[type],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Any:
    """Runs a function of NumPy, or a method of its arrays, with `x` among the arguments."""
    if _current_dialect(None):
        return _torch.apart(run_function, x, function, types, args, kwargs)
    is_usual = True
    for value in (*args, *kwargs.values()) if kwargs else args:
        if type(value) not in _PLAIN:
            if not _operands.is_plain(type(value)):
                return _leave_function(function, types, args, kwargs)
            is_usual = False  # It may be NumPy's mark for an argument that is not given.
    route = ROUTES[function]
    if route is None or (len(types) > 1 and not all(map(_operands.is_plain, types))):
        return _leave_function(function, types, args, kwargs)
    try:
        if is_usual and len(args) <= route.positions and route.keywords.issuperset(kwargs):
            may_wait = function in _ELEMENTWISE and not kwargs
            result = _on_uncounted(route.translation, tuple(args)) if may_wait else None
            if result is None:
                result = route.translation(*args, **kwargs)
        else:
            result = route.adapt(x, args, kwargs)
    except _REFUSALS:
        if x.device.is_cuda:
            raise
        return _leave_function(function, types, args, kwargs)
    return _leave_function(function, types, args, kwargs) if result is NotImplemented else result


def _leave_function(
    function: Function, types: Iterable[type], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    if _takes_over(types, "__array_function__"):
        return NotImplemented
    written = [*args[:1]] if function in _WRITES_TO_FIRST else []
    if route := ROUTES[function]:
        written.append(route.named(args, kwargs).get("out"))
    return _handover.run_in_numpy(function, args, kwargs, written)


def _run_ufunc(x: Tensor, ufunc: np.ufunc, how: str, *args: Any, **kwargs: Any) -> Any:
    if _current_dialect(None):
        return _run_ufunc_beside_torch(x, ufunc, how, args, kwargs)
    for value in (*args, *kwargs.get("out", ())) if kwargs else args:
        if type(value) not in _PLAIN and not _operands.is_plain(type(value)):
            return _leave_ufunc(ufunc, how, args, kwargs)
    try:
        if how == "__call__" and not kwargs and ufunc in TRANSLATIONS:
            result = None if ufunc.signature else _on_uncounted(TRANSLATIONS[ufunc], args)
            if result is None:
                result = TRANSLATIONS[ufunc](*args)
                if _formulas_in_use(None):
                    result = formulas.noted(ufunc, result, *args)
        else:
            result = ufuncs.run(ufunc, how, args, kwargs)
    except _REFUSALS:
        if x.device.is_cuda:
            raise
        return _leave_ufunc(ufunc, how, args, kwargs)
    return _leave_ufunc(ufunc, how, args, kwargs) if result is NotImplemented else result


def _run_ufunc_beside_torch(
    x: Tensor, ufunc: np.ufunc, how: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """To PyTorch, NumPy's scalars are plain numbers."""
    dialect = _current_dialect(None)
    is_number = all(type(each) is not Tensor or _core._is_weak(each) for each in args)
    # `np.sqrt(2) * x` comes here, where NumPy would have left it to a tensor of PyTorch.
    is_scalar = isinstance(args[0], (np.generic, np.ndarray)) and args[0].ndim == 0
    is_operator = how == "__call__" and not kwargs and ufunc in dialect.OPERATOR_OF_UFUNC
    if is_scalar and is_operator and not is_number:
        return dialect.operate(dialect.OPERATOR_OF_UFUNC[ufunc], args[0].item(), args[1])
    result = _torch.apart(_run_ufunc, x, ufunc, how, *args, **kwargs)
    is_strong = type(result) is Tensor and not result.ndim and not _core._is_weak(result)
    return _core._weak(result) if is_number and is_strong else result


def _leave_ufunc(ufunc: np.ufunc, how: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if _takes_over(map(type, (*args, *kwargs.get("out", ()))), "__array_ufunc__"):
        return NotImplemented
    written = args[:1] if how == "at" else ()
    return _handover.run_in_numpy(getattr(ufunc, how), args, kwargs, written)


def _run_cupy_ufunc(x: Tensor, ufunc: Any, *args: Any, **kwargs: Any) -> Any:
    if _current_dialect(None):
        return _torch.apart(_run_cupy_ufunc, x, ufunc, *args, **kwargs)
    name = ufunc.name.removeprefix("cupy_")
    namesake = (
        getattr(np, name, None) if getattr(sys.modules["cupy"], name, None) is ufunc else None
    )
    outs = [out for out in (*args[ufunc.nin :], kwargs.get("out")) if out is not None]
    if isinstance(namesake, np.ufunc) and kwargs.keys() <= {"out"}:
        if len(outs) in (0, namesake.nout) and all(type(out) is Tensor for out in outs):
            result = ufuncs.run(namesake, "__call__", args[: ufunc.nin], {"out": outs})
            if result is not NotImplemented:
                return result
    return _handover.run_in_cupy(ufunc, args, kwargs, outs)


def _takes_over(kinds: Iterable[type], hook: str) -> bool:
    """Whether another class has the hook too. NumPy's own subclasses expect its arrays instead."""
    return any(
        hasattr(kind, hook) and not _operands.is_plain(kind) and not issubclass(kind, np.ndarray)
        for kind in kinds
    )


HOOKS: dict[str, Any] = {
    "__array_function__": run_function,
    "__array_ufunc__": _run_ufunc,
    "__cupy_override_elementwise_kernel__": _run_cupy_ufunc,
}
