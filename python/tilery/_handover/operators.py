"""A tensor's operators, for operands that Tilery does not take."""

import datetime
import numbers
import operator
from typing import Any

import numpy as np

from tilery import _arrays, _core, _operands
from tilery._compile.counts import Count
from tilery._core import Tensor
from tilery._fuse import calls
from tilery._handover.common import is_on_gpu
from tilery._handover.to_numpy import run_in_numpy


def operate(name: str, left: Any, right: Any) -> Any:
    """An operator between a tensor and what is no plain operand."""
    function = getattr(operator, f"__{name}__")
    x, other = (left, right) if type(left) is Tensor else (right, left)
    if type(other) is Count:
        return other.operate(function, left, right)
    is_torch = _core._dialect_variable().get(None)
    if isinstance(other, (list, tuple, range)) and _operands.is_plain(type(other)):
        if is_torch or (name == "mul" and _core._is_scalar(x) and type(other) is not range):
            return NotImplemented  # Python may repeat it.
        other = _arrays.asarray(other, device=_core._device_of(x))
        return function(x, other) if x is left else function(other, x)
    if isinstance(other, (np.ndarray, np.generic)):
        return run_in_numpy(function, (left, right), {})
    if is_torch:
        return NotImplemented
    if name in ("eq", "ne") and _operands.is_plain(type(other)):
        # NumPy compares each element with any object, where Python would compare identities.
        answer = function(_arrays.numpy_view(x.to_device("cpu")), other)
        result = _arrays.asarray(answer, device=x.device)
        return result if result.ndim else _core._scalar(result)
    if isinstance(other, (numbers.Number, datetime.timedelta)) and not is_on_gpu(x):
        return run_in_numpy(function, (left, right), {})
    return NotImplemented


def operate_in_place(name: str, x: Tensor, other: Any) -> Any:
    """Likewise. After NotImplemented, Python makes a new tensor."""
    if type(other) is Count:
        return other.operate(getattr(operator, f"__i{name}__"), x, other)
    return NotImplemented


def operate_in_numpy(name: str, left: Any, right: Any) -> Any:
    """An operator that Tilery has refused. None unless NumPy would have had the operands."""
    call, operands = calls.current(None), (left, right)
    if call is None or call.library != "numpy" or any(map(is_on_gpu, operands)):
        return None
    return run_in_numpy(getattr(operator, f"__{name}__"), operands, {})
