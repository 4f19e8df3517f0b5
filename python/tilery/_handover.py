"""Has another library run a function that Tilery cannot, on evaluated arrays."""

import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from tilery import _arrays, _core, _operands
from tilery._core import Device, DType, Tensor
from tilery._nesting import map_leaves

Function = Callable[..., Any]


def run_in_numpy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], written: Sequence[Any] = ()
) -> Any:
    out = kwargs.get("out")
    outs = (*written, *(out if isinstance(out, tuple) else [out]))
    views: list[NDArray[Any]] = []

    def view(x: Tensor) -> NDArray[Any]:
        views.append(_arrays.numpy_view(x))
        return views[-1]

    def detached(value: Any) -> Any:
        # PyTorch would write to a tensor's memory, although the array says that it is read-only.
        shares = isinstance(value, np.ndarray) and any(np.may_share_memory(value, a) for a in views)
        return _read_only_copy(value) if shares and not value.flags.writeable else value

    return map_leaves(detached, _run_on_arrays(function, args, kwargs, outs, view, np.array))


def _read_only_copy(array: NDArray[Any]) -> NDArray[Any]:
    """Elements that overlap, as those of a broadcast or of sliding windows do, are copied once."""
    reaches = [
        (n - 1) * s // array.itemsize for n, s in zip(array.shape, array.strides, strict=True)
    ]
    span = sum(map(abs, reaches)) + 1
    if array.size <= span:
        copy = array.copy("K")
    else:
        ascending = np.flip(array, tuple(axis for axis, reach in enumerate(reaches) if reach < 0))
        memory = as_strided(ascending, (span,), (array.itemsize,)).copy()
        first = -sum(reach for reach in reaches if reach < 0)
        copy = as_strided(memory[first:], array.shape, array.strides)
    copy.flags.writeable = False
    return copy


def operate(name: str, left: Any, right: Any) -> Any:
    """An operator between a tensor and what is no plain operand. NumPy's subclasses need arrays."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return run_in_numpy(getattr(operator, f"__{name}__"), (left, right), {})
    is_torch = _core._dialect_variable().get(None)
    if name in ("eq", "ne") and not is_torch and _operands.is_plain(type(right)):
        # NumPy compares each element with any object, where Python would compare identities.
        array = _arrays.numpy_view(left.to_device("cpu"))
        return _arrays.asarray(getattr(operator, name)(array, right), device=left.device)
    return NotImplemented


def run_in_cupy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], outs: Sequence[Any]
) -> Any:
    view = sys.modules["cupy"].from_dlpack
    return _run_on_arrays(
        function, args, kwargs, outs, view, lambda x: view(_arrays.asarray(x, copy=True))
    )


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
            return value
        return copies[id(value)][1] if id(value) in copies else view(value)

    result = function(*map_leaves(converted, tuple(args)), **map_leaves(converted, dict(kwargs)))
    return _written_back(list(copies.values()), result)


def run_in_torch(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """PyTorch has no read-only tensors, so it gets copies. It counts the writes to each."""
    torch = sys.modules["torch"]
    copies: dict[int, tuple[Tensor, Any]] = {}

    def converted(value: Any) -> Any:
        if isinstance(value, DType):
            return getattr(torch, value.name)
        if isinstance(value, Device):
            return str(value)
        if not isinstance(value, Tensor):
            return value
        if id(value) not in copies:
            # An inference tensor has no such count.
            with torch.inference_mode(False):
                copies[id(value)] = value, torch.from_dlpack(_arrays.asarray(value, copy=True))
        return copies[id(value)][1]

    result = function(*map_leaves(converted, tuple(args)), **map_leaves(converted, dict(kwargs)))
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
