"""What the translations share: operands in, results out."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilery import _arrays, _core, _dtypes
from tilery._core import Tensor


def is_weak(value: Any) -> bool:
    """Whether it takes the dtype of the array that it meets in a ufunc, as Python's numbers do."""
    return type(value) in (int, float, complex) or _core._is_weak(value)


def tensor(value: Any, beside: Tensor | None = None) -> Tensor:
    if type(value) is Tensor:
        return _core._scalar(value) if _core._is_weak(value) else value
    if type(value) in (list, tuple) and first_tensor(value) is not None:
        return _core.stack(tensors(value))
    return _arrays.asarray(value, device=None if beside is None else beside.device)


def first_tensor(values: Iterable[Any]) -> Tensor | None:
    for value in values:
        if type(value) is Tensor:
            return value
    return None


def tensors(values: Iterable[Any]) -> list[Tensor]:
    """What is no tensor goes to the device of one that is."""
    operands = list(values)
    beside = first_tensor(operands)
    for at, value in enumerate(operands):
        if type(value) is not Tensor or _core._is_weak(value):
            operands[at] = tensor(value, beside)
    return operands


def promoted(values: Iterable[Any], beside: Tensor | None = None) -> list[Tensor]:
    """Tensors of the one dtype that `result_type` finds for these."""
    values = list(values)
    beside = first_tensor((*values, beside))
    operands = [value if is_weak(value) else tensor(value, beside) for value in values]
    dtype, device = _core.result_type("bool", *operands), None if beside is None else beside.device
    return [_arrays.asarray(operand, dtype=dtype, device=device) for operand in operands]


def on_host(value: Any) -> NDArray[Any]:
    """For what steers a translation, such as widths and bins. The values must be read at once."""
    x = tensor(value)
    return _arrays.numpy_view(x.to_device("cpu") if x.device.is_cuda else x)


def as_array(x: Tensor) -> Tensor:
    """For the functions that give an array of rank 0, and no scalar."""
    return _core._copy(x) if _core._is_scalar(x) else x


def as_result(x: Tensor) -> Tensor:
    """For the functions that give a scalar at rank 0."""
    return x if x.ndim else _core._scalar(x)


def inexact(x: Tensor) -> Tensor:
    return x if x.dtype.kind in "fc" else _core.astype(x, "float64")


def flattened(a: Any, axis: Any) -> tuple[Tensor, Any]:
    """The operand and the axis of a function for which None means the flattened array."""
    return (_core.reshape(a, -1), 0) if axis is None else (tensor(a), axis)


def axis_of(x: Tensor, axis: Any) -> int:
    if not -x.ndim <= (index := operator.index(axis)) < x.ndim:
        raise IndexError(f"axis {axis} is out of range for shape {x.shape}")
    return index % x.ndim


def axes_of(x: Tensor, axis: Any) -> list[int]:
    """None stands for all."""
    listed = range(x.ndim) if axis is None else axis if np.ndim(axis) else [axis]
    axes = [axis_of(x, each) for each in listed]
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return axes


def along(x: Tensor, axis: int, key: Any) -> Tensor:
    return x[(slice(None),) * axis_of(x, axis) + (key,)]


@functools.cache
def can_cast(source: Any, target: Any, casting: Any) -> bool:
    return np.can_cast(_dtypes.to_numpy(source), _dtypes.to_numpy(target), casting)


def store(result: Tensor, out: Any, casting: str = "same_kind", where: Any = True) -> Any:
    """Writes to a tensor or to an array of NumPy, and returns that. `result` is broadcast."""
    if type(out) is not Tensor and type(out) is not np.ndarray:
        return NotImplemented
    dtype = out.dtype if type(out) is Tensor else _core._dtype(out.dtype)
    if result.dtype is not dtype:
        if not can_cast(result.dtype, dtype, casting):
            return NotImplemented
        result = _core.astype(result, dtype)
    if where is not True:
        result = _core.where(mask_of(where, result), result, tensor(out, result))
    out[...] = result if type(out) is Tensor else on_host(result)
    return out


def mask_of(where: Any, beside: Tensor) -> Tensor:
    mask = tensor(where, beside)
    if mask.dtype.kind != "b":
        raise TypeError(f"where= takes booleans, not {mask.dtype}")
    return mask
