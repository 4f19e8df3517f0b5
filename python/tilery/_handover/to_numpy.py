"""Hand-overs to NumPy, and to what dispatches through it."""

import sys
from collections.abc import Mapping, Sequence
from types import MethodDescriptorType
from typing import Any

import numpy as np

from tilery import _arrays, _core, _dtypes
from tilery._core import DType, Tensor
from tilery._fuse import calls, exposure
from tilery._fuse.nesting import leaves_of, map_leaves
from tilery._handover.common import Function, Handover, is_on_gpu
from tilery._handover.to_cupy import run_in_cupy


def run_in_numpy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], written: Sequence[Any] = ()
) -> Any:
    out = kwargs.get("out")
    written = (*written, *(out if isinstance(out, tuple) else [out]))
    call = calls.current(None)
    library = None if call is None else call.library
    if library == "cupy" and any(map(is_on_gpu, leaves_of((tuple(args), dict(kwargs))))):
        if isinstance(function, MethodDescriptorType):
            function = getattr(sys.modules["cupy"].ndarray, function.__name__)
        return run_in_cupy(function, args, kwargs, written)  # NumPy passes it on to CuPy.

    # An export costs a copy if an expression holds the memory, so operands first go read-only.
    handover: _ToNumPy | None = None
    if Tensor not in map(type, written):
        handover = _ToNumPy(function, exports=False)
        try:
            result = handover.run(args, kwargs)
        except ValueError as error:
            if "read-only" not in str(error) and "writ" not in str(error):
                raise
            handover = None
    if handover is None or handover.has_view_among(result):
        result, handover = None, _ToNumPy(function, exports=True)
        result = handover.run(args, kwargs)
    calls.count_handover(handover.name)
    if call and library == "numpy" and not exposure.allows_tensors(call, exposure.users_frame()):
        return map_leaves(lambda value: handover.target_among(written, value), result)
    return map_leaves(handover.take_back, result)


class _ToNumPy(Handover):
    library = "numpy"

    def __init__(self, function: Function, exports: bool) -> None:
        super().__init__(function)
        self.exports = exports

    def is_array(self, value: Any) -> bool:
        return isinstance(value, np.ndarray)

    def array_for(self, x: Tensor) -> Any:
        if _core._is_scalar(x):
            array = _arrays.numpy_view(x)
            return array.copy() if isinstance(self.function, MethodDescriptorType) else array[()]
        is_exported = self.exports and _core._is_writeable(x)
        return _arrays.numpy_alias(x) if is_exported else _arrays.numpy_view(x)

    def dtype_of(self, array: Any) -> DType | None:
        return _dtypes.FROM_NUMPY.get(array.dtype) if type(array) is np.ndarray else None

    def borrow(self, array: Any) -> Any:
        x = _core._borrow(array, writable=array.flags.writeable)
        return array if x is None else x  # Its strides may split an element.

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return array.__array_interface__["data"][0], array.strides

    def is_read_only(self, array: Any) -> bool:
        return bool(array.__array_interface__["data"][1])  # Its flag may warn.

    def overlap(self, one: Any, other: Any) -> bool:
        return one.base is not None and np.may_share_memory(one, other)

    def tensor_for(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype in _dtypes.FROM_NUMPY:
            return _core._scalar(_arrays.asarray(value))
        return super().tensor_for(value)

    def has_view_among(self, result: Any) -> bool:
        """Of an operand that went read-only, although writes through the view must reach it."""
        if self.exports or (type(result) is np.ndarray and result.base is None):
            return False
        values = leaves_of(result)
        arrays = [array for x, array in self.pairs.values() if _core._is_writeable(x)]
        return any(
            self.overlap(v, array) for v in filter(self.is_array, values) for array in arrays
        )

    def target_among(self, written: Sequence[Any], value: Any) -> Any:
        """The tensor that `value` stands for, if the function was to write to it."""
        targets = (x for x in written if id(x) in self.pairs and self.pairs[id(x)][1] is value)
        return next(targets, value)
