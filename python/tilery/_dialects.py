"""Lets code that was written for NumPy or CuPy run on tensors.

A function that has a translation joins the fused expression. Any other is run by its own library,
on evaluated arrays, so it is right but starts a new pass.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _core, _handover, _numpy, _numpy_library, _operands
from tilery._core import Tensor

Function = Callable[..., Any]

# `x.var()`, `x.size` and `x / 2` mean one thing in NumPy and another in PyTorch. While PyTorch is
# spoken this holds the module `_torch.dialect`, whose functions the bindings call.
_dialect = _core._dialect_variable()


def install() -> None:
    """Adds the hooks that the other libraries look for. They are no part of Tensor's interface."""
    hooks: dict[str, Any] = {
        "__array_ufunc__": _numpy_ufunc,
        "__array_function__": _numpy_function,
        "__cupy_override_elementwise_kernel__": _cupy_ufunc,
    }
    for name, hook in hooks.items():
        setattr(Tensor, name, hook)
    for name in _numpy.METHODS:
        setattr(Tensor, name, property(functools.partial(method, name=name)))


def method(x: Tensor, name: str) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        result = _translated(_numpy.METHODS[name], (x, *args), kwargs)
        if result is NotImplemented:
            return _handover.run_in_numpy(getattr(np.ndarray, name), (x, *args), kwargs)
        return result

    return call


def _numpy_ufunc(_: Tensor, ufunc: np.ufunc, how: str, *args: Any, **kwargs: Any) -> Any:
    foreign = _foreign(map(type, (*args, *kwargs.get("out", ()))))
    if foreign and _takes_over(foreign, "__array_ufunc__", np.ndarray):
        return NotImplemented
    dialect = _dialect.get(None)
    if dialect and how == "__call__" and not kwargs and _is_numpy_scalar(args[0]):
        # `np.sqrt(2) * x` comes here, where NumPy would have left it to a tensor of PyTorch.
        if operator := dialect.OPERATOR_OF_UFUNC.get(ufunc):
            return dialect.operate(operator, args[0].item(), args[1])
    name = ufunc.__name__
    function = None
    if _is_at(ufunc, "numpy", name):
        function = _numpy.UFUNCS.get(name)
    elif _is_at(ufunc, "scipy.special", name):
        function = _numpy_library.SPECIAL_UFUNCS.get(name)
    target = kwargs.get("out", [None])[0]
    is_plain = not kwargs or (list(kwargs) == ["out"] and isinstance(target, Tensor))
    is_translated = how == "__call__" and is_plain and not foreign
    result = function(*args) if function and is_translated else NotImplemented
    if result is not NotImplemented:
        if target is None:
            return result
        if (result.dtype, result.shape) == (target.dtype, target.shape):
            target[...] = result
            return target
    written = args[:1] if how == "at" else ()
    return _handover.run_in_numpy(getattr(ufunc, how), args, kwargs, written)


def _numpy_function(
    _: Tensor, function: Function, types: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    if _takes_over(_foreign(types), "__array_function__", np.ndarray):
        return NotImplemented
    module, name = str(function.__module__), function.__name__
    is_numpys = module.partition(".")[0] == "numpy" and _is_at(function, module, name)
    key = f"{module}.{name}".removeprefix("numpy.")
    result = _translated(_numpy.FUNCTIONS.get(key) if is_numpys else None, args, kwargs)
    return _handover.run_in_numpy(function, args, kwargs) if result is NotImplemented else result


def _cupy_ufunc(_: Tensor, ufunc: Any, *args: Any, **kwargs: Any) -> Any:
    name = ufunc.name.removeprefix("cupy_")
    function = _numpy.UFUNCS.get(name) if _is_at(ufunc, "cupy", name) else None
    if function is not None and not kwargs and len(args) == ufunc.nin:
        if (result := function(*args)) is not NotImplemented:
            return result
    return _handover.run_in_cupy(ufunc, args, kwargs, (*args[ufunc.nin :], kwargs.get("out")))


def _is_numpy_scalar(value: Any) -> bool:
    return isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0


def _is_at(function: object, module: str, name: str) -> bool:
    """Whether it is the library's own function of that name, and no namesake of a user's."""
    return getattr(sys.modules.get(module), name, None) is function


def _foreign(kinds: Iterable[type]) -> list[type]:
    return [kind for kind in kinds if not _operands.is_plain(kind)]


def _takes_over(kinds: list[type], hook: str, array_type: type) -> bool:
    """Whether a class has the hook too. A library's own subclasses expect its arrays instead."""
    return any(hasattr(kind, hook) and not issubclass(kind, array_type) for kind in kinds)


def _has_foreign(values: Iterable[Any]) -> bool:
    """Looks one level into sequences, as those of `concatenate` and `cat`."""
    for value in values:
        if type(value) in (list, tuple):
            if _foreign(map(type, value)):
                return True
        elif not _operands.is_plain(type(value)):
            return True
    return False


_signature = functools.cache(inspect.signature)


def _translated(
    translation: Function | None, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """NotImplemented if there is none, or if it does not take these arguments."""
    if translation is None or _has_foreign((*args, *kwargs.values())):
        return NotImplemented
    try:
        _signature(translation).bind(*args, **kwargs)
    except TypeError:
        return NotImplemented
    return translation(*args, **kwargs)
