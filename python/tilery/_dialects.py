"""Lets code that was written for NumPy, CuPy or PyTorch run on tensors.

A function that has a translation joins the fused expression. Any other is run by its own library,
on evaluated arrays, so it is right but starts a new pass.
"""

import contextvars
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _arrays, _numpy, _torch
from tilery._core import Tensor
from tilery._nesting import map_items

Function = Callable[..., Any]

# `x.var()` and `x.max(1)` mean one thing in NumPy and another in PyTorch.
_speaking_torch = contextvars.ContextVar("speaking_torch", default=False)


def install() -> None:
    """Adds the hooks that the other libraries look for. They are no part of Tensor's interface."""
    hooks: dict[str, Any] = {
        "__array_ufunc__": _numpy_ufunc,
        "__array_function__": _numpy_function,
        "__cupy_override_elementwise_kernel__": _cupy_ufunc,
        "__torch_function__": classmethod(_torch_function),
        "__getattr__": _torch_attribute,
    }
    for name, hook in hooks.items():
        setattr(Tensor, name, hook)


def call_as_torch(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Calls `function` with the methods of tensors meaning what they mean in PyTorch."""
    token = _speaking_torch.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        _speaking_torch.reset(token)


def method(x: Tensor, name: str) -> Function:
    if _speaking_torch.get() and hasattr(sys.modules["torch"].Tensor, name):
        original = getattr(sys.modules["torch"].Tensor, name)
        return lambda *args, **kwargs: _torch_function(Tensor, original, (), (x, *args), kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        result = _translated(_numpy.METHODS[name], (x, *args), kwargs)
        if result is NotImplemented:
            return _run_in_numpy(getattr(np.ndarray, name), (x, *args), kwargs)
        return result

    return call


def _torch_attribute(x: Tensor, name: str) -> Function:
    # A method such as `add_` would write to memory that other tensors share.
    if _speaking_torch.get() and not name.startswith("_") and not name.endswith("_"):
        if callable(getattr(sys.modules["torch"].Tensor, name, None)):
            return method(x, name)
    raise AttributeError(f"a tilery.Tensor has no attribute {name!r}")


def _numpy_ufunc(_: Tensor, ufunc: np.ufunc, how: str, *args: Any, **kwargs: Any) -> Any:
    function = _numpy.UFUNCS.get(ufunc.__name__)
    if function is not None and how == "__call__" and not kwargs:
        return function(*args)
    targets = kwargs.get("out", args[:1] if how == "at" else ())
    if not any(isinstance(target, Tensor) for target in targets):
        return _run_in_numpy(getattr(ufunc, how), args, kwargs)
    if function is None or how != "__call__" or len(kwargs) > 1:
        return NotImplemented
    targets[0][...] = function(*args)
    return targets[0]


def _numpy_function(
    _: Tensor, function: Function, _types: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    result = _translated(_numpy.FUNCTIONS.get(name), args, kwargs)
    return _run_in_numpy(function, args, kwargs) if result is NotImplemented else result


def _cupy_ufunc(_: Tensor, ufunc: Any, *args: Any, **kwargs: Any) -> Any:
    function = _numpy.UFUNCS.get(ufunc.name.removeprefix("cupy_"))
    if function is not None and not kwargs and len(args) == ufunc.nin:
        return function(*args)
    return _run_on_arrays(sys.modules["cupy"].from_dlpack, ufunc, args, kwargs)


def _torch_function(
    _: type,
    function: Function,
    _types: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Any:
    result = _translated(_torch.FUNCTIONS.get(function.__name__), args, kwargs or {})
    if result is not NotImplemented:
        return result
    # PyTorch has no read-only tensors, and a function may write to its argument.
    torch = sys.modules["torch"]
    return _run_on_arrays(
        lambda x: torch.from_dlpack(_arrays.asarray(x, copy=True)), function, args, kwargs or {}
    )


_signature = functools.cache(inspect.signature)


def _translated(
    translation: Function | None, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """NotImplemented if there is none, or if it does not take these arguments."""
    if translation is None:
        return NotImplemented
    try:
        _signature(translation).bind(*args, **kwargs)
    except TypeError:
        return NotImplemented
    return translation(*args, **kwargs)


def _run_in_numpy(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return _run_on_arrays(_arrays.to_numpy, function, args, kwargs)


def _run_on_arrays(
    convert: Callable[[Tensor], Any],
    function: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Any:
    def converted(value: Any) -> Any:
        return convert(value) if isinstance(value, Tensor) else map_items(converted, value)

    return function(*converted(tuple(args)), **converted(dict(kwargs)))
