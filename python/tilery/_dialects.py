"""Lets code that was written for NumPy, CuPy or PyTorch run on tensors.

A function that has a translation joins the fused expression. Any other is run by its own library,
on evaluated arrays, so it is right but starts a new pass.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _arrays, _core, _numpy, _numpy_library, _torch
from tilery._core import Device, DType, Tensor
from tilery._nesting import map_items

Function = Callable[..., Any]

# `x.var()`, `x.size` and `x / 2` mean one thing in NumPy and another in PyTorch. While PyTorch is
# spoken this holds the module `_torch`, in which the bindings look up `promoted` and `Size`.
_dialect = _core._dialect_variable()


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
    """Calls `function` with the methods and operators of tensors meaning what PyTorch's do."""
    token = _dialect.set(_torch)
    try:
        return function(*args, **kwargs)
    finally:
        _dialect.reset(token)


def method(x: Tensor, name: str) -> Function:
    if _dialect.get(None) and hasattr(sys.modules["torch"].Tensor, name):
        original = getattr(sys.modules["torch"].Tensor, name)
        return lambda *args, **kwargs: _torch_function(Tensor, original, (), (x, *args), kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        result = _translated(_numpy.METHODS[name], (x, *args), kwargs)
        if result is NotImplemented:
            return _run_in_numpy(getattr(np.ndarray, name), (x, *args), kwargs)
        return result

    return call


def _torch_attribute(x: Tensor, name: str) -> Function:
    if _dialect.get(None) and not name.startswith("_"):
        if callable(getattr(sys.modules["torch"].Tensor, name, None)):
            return method(x, name)
    raise AttributeError(f"a tilery.Tensor has no attribute {name!r}")


def _numpy_ufunc(_: Tensor, ufunc: np.ufunc, how: str, *args: Any, **kwargs: Any) -> Any:
    name = ufunc.__name__
    is_numpys = vars(np).get(name) is ufunc
    function = (_numpy.UFUNCS if is_numpys else _numpy_library.SPECIAL_UFUNCS).get(name)
    target = kwargs.get("out", [None])[0]
    is_plain = not kwargs or (list(kwargs) == ["out"] and isinstance(target, Tensor))
    result = function(*args) if function and how == "__call__" and is_plain else NotImplemented
    if result is not NotImplemented:
        if target is None:
            return result
        if (result.dtype, result.shape) == (target.dtype, target.shape):
            target[...] = result
            return target
    written = args[:1] if how == "at" else ()
    return _run_in_numpy(getattr(ufunc, how), args, kwargs, written)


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
    from_dlpack = sys.modules["cupy"].from_dlpack
    outs = (*args[ufunc.nin :], kwargs.get("out"))
    return _run_on_arrays(
        ufunc, args, kwargs, outs, from_dlpack, lambda x: from_dlpack(_arrays.asarray(x, copy=True))
    )


def _torch_function(
    _: type,
    function: Function,
    _types: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Any:
    is_method = function is getattr(sys.modules["torch"].Tensor, function.__name__, None)
    translations = _torch.METHODS if is_method else _torch.FUNCTIONS
    result = _translated(translations.get(function.__name__), args, kwargs or {})
    return _run_in_torch(function, args, kwargs or {}) if result is NotImplemented else result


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


def _run_in_numpy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], written: Sequence[Any] = ()
) -> Any:
    out = kwargs.get("out")
    outs = (*written, *(out if isinstance(out, tuple) else [out]))
    return _run_on_arrays(function, args, kwargs, outs, _arrays.to_numpy, np.array)


def _run_on_arrays(
    function: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    outs: Sequence[Any],
    view: Callable[[Tensor], Any],
    copy: Callable[[Tensor], Any],
) -> Any:
    """The tensors among `outs` are handed over as copies, and then take the copies' values."""
    copies = {id(x): (x, copy(x)) for x in outs if isinstance(x, Tensor)}

    def converted(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return map_items(converted, value)
        return copies[id(value)][1] if id(value) in copies else view(value)

    result = function(*converted(tuple(args)), **converted(dict(kwargs)))
    return _written_back(list(copies.values()), result)


def _run_in_torch(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """PyTorch has no read-only tensors, so it gets copies. It counts the writes to each."""
    torch = sys.modules["torch"]
    copies: dict[int, tuple[Tensor, Any]] = {}

    def converted(value: Any) -> Any:
        if isinstance(value, DType):
            return getattr(torch, value.name)
        if isinstance(value, Device):
            return str(value)
        if not isinstance(value, Tensor):
            return map_items(converted, value)
        if id(value) not in copies:
            # An inference tensor has no such count.
            with torch.inference_mode(False):
                copies[id(value)] = value, torch.from_dlpack(_arrays.asarray(value, copy=True))
        return copies[id(value)][1]

    result = function(*converted(tuple(args)), **converted(dict(kwargs)))
    return _written_back([pair for pair in copies.values() if pair[1]._version > 0], result)


def _written_back(copies: Sequence[tuple[Tensor, Any]], result: Any) -> Any:
    """Gives each tensor the values of its copy, and puts it in the copy's place in `result`."""
    for x, array in copies:
        if tuple(array.shape) != x.shape:
            raise ValueError(f"a tensor of shape {x.shape} cannot become {tuple(array.shape)}")
        x[...] = array
        if result is array:
            result = x
    return result
