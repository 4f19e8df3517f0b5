"""Running a function of foreign arrays as fused kernels."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _arrays, _torch
from tilery._core import Tensor
from tilery._loan import Loan
from tilery._nesting import map_items, map_leaves


def fuse(function: Callable[..., Any], /) -> Callable[..., Any]:
    """Makes a function of NumPy, PyTorch, CuPy or JAX arrays run as fused kernels.

    Each array among the arguments is borrowed for the call, and reaches `function` as a Tensor.
    The tensors in its result are evaluated together and become arrays of the arguments' library.
    Nothing is copied. Arrays and results may be nested in tuples, lists and dicts, and results in
    dataclasses too. Tensors are values: assigning to an argument or a view changes nothing else,
    and one that outlives the call keeps its value when the arguments change.

    With `out=`, an array or one for each result, results are written there and `out` is returned.
    Without foreign arrays, as when one fused function calls another, tensors stay pending.
    """

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        loan = Loan()
        try:
            arrays: dict[int, Any] = {}
            map_leaves(
                lambda x: arrays.setdefault(id(x), x) if _is_foreign(x) else x, (args, kwargs)
            )
            lent = dict(zip(arrays, loan.lend(list(arrays.values())), strict=True))
            args, kwargs = map_leaves(functools.partial(_lent, lent), (args, kwargs))
            lent.clear()
            if loan.library == "torch":
                result = [_torch.call_as_torch(function, args, kwargs, loan.pairs())]
            else:
                result = [function(*args, **kwargs)]
            del args, kwargs
        except BaseException:
            loan.end([])
            raise
        if out is None and loan.library is None:
            loan.close()
            return result[0]
        tensors: list[Tensor] = []
        layout = _collect(tensors, result.pop() if out is None else _as_tensors(result.pop()))
        made = loan.end(tensors, out)
        return _fill(made, layout) if out is None else out

    return fused


class _Slot(int):
    """Stands for a result, by its number, in the layout of what a function returned."""


def _is_foreign(value: Any) -> bool:
    return hasattr(type(value), "__dlpack__") and not isinstance(value, Tensor)


def _lent(lent: dict[int, Any], value: Any) -> Any:
    return lent.get(id(value), value)


def _collect(tensors: list[Tensor], value: Any) -> Any:
    if not isinstance(value, Tensor):
        return _map_results(functools.partial(_collect, tensors), value)
    tensors.append(value)
    return _Slot(len(tensors) - 1)


def _fill(arrays: list[Any], layout: Any) -> Any:
    if type(layout) is _Slot:
        return arrays[layout]
    return _map_results(functools.partial(_fill, arrays), layout)


def _map_results(function: Callable[[Any], Any], value: Any) -> Any:
    """Also enters dataclasses. Among the arguments one may be `self`, which must not be copied."""
    if type(value) is tuple or isinstance(value, type) or not dataclasses.is_dataclass(value):
        return map_items(function, value)
    fields = {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if hasattr(value, field.name)
    }
    mapped = map_items(function, fields)
    if mapped is not fields:
        value = copy.copy(value)
        for name, item in mapped.items():
            object.__setattr__(value, name, item)  # It may be frozen.
    return value


def _as_tensors(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, np.generic) or hasattr(type(value), "__dlpack__"):
        return _arrays.asarray(value)
    return _map_results(_as_tensors, value)
