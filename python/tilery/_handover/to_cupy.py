"""Hand-overs to CuPy."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from tilery import _arrays, _core
from tilery._core import Tensor
from tilery._handover.common import Export, Function, Handover, is_shared_by_dlpack


def run_in_cupy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], outs: Sequence[Any]
) -> Any:
    return _ToCuPy(function, outs).run_and_take_back(args, kwargs)


class _ToCuPy(Handover):
    library = "cupy"

    def __init__(self, function: Function, outs: Sequence[Any]) -> None:
        super().__init__(function)
        self.cupy = sys.modules["cupy"]
        self.outs = outs

    def is_array(self, value: Any) -> bool:
        return type(value) is self.cupy.ndarray

    def array_for(self, x: Tensor) -> Any:
        if not _core._device_of(x).is_cuda:
            return _arrays.numpy_view(x)[()]
        return self.cupy.from_dlpack(Export(x if is_shared_by_dlpack(x) else _core._copy(x)))

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return array.data.ptr, array.strides

    def overlap(self, one: Any, other: Any) -> bool:
        return self.is_array(other) and one.size > 0 and one.data.mem is other.data.mem

    def follow_changes(self, x: Tensor, array: Any) -> None:
        if any(x is out for out in self.outs) and not is_shared_by_dlpack(x):
            x[...] = array
