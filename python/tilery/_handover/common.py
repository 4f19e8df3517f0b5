"""What a hand-over does for every library: tensors out, and results back."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _arrays, _core, _dlpack, _dtypes
from tilery._core import DType, Tensor
from tilery._fuse import calls
from tilery._fuse.nesting import map_leaves

Function = Callable[..., Any]


def is_on_gpu(value: Any) -> bool:
    return type(value) is Tensor and _core._device_of(value).is_cuda


@functools.lru_cache(maxsize=256)
def _name_of(function: Function, library: str) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ufunc):
        method = "" if function.__name__ == "__call__" else f".{function.__name__}"
        return _name_of(owner, library) + method
    name = getattr(function, "__name__", None) or getattr(function, "name", repr(function))
    if kind := getattr(function, "__objclass__", None):
        return f"{library}.{kind.__name__.removesuffix('Base')}.{name}"
    module = getattr(function, "__module__", None)
    if module is None and isinstance(function, np.ufunc) and vars(np).get(name) is not function:
        return f"the ufunc {name}"
    # The private tail of a module's name is no part of what users write.
    public = str(module or library).split("._")[0]
    return f"{library if public.startswith('_') else public}.{name}"


class Handover:
    """One call of another library's function. Subclasses know that library's arrays."""

    library: str

    def __init__(self, function: Function) -> None:
        self.function = function
        self.name = _name_of(function, self.library)
        #: Each tensor among the operands with the array that stands for it, by the tensor's id.
        self.pairs: dict[int, tuple[Tensor, Any]] = {}
        #: The operands that were that library's arrays already.
        self.natives: list[Any] = []

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        calls.permit_handover(self.name)
        positional = [map_leaves(self.hand_over, value) for value in args]
        keywords = {name: map_leaves(self.hand_over, value) for name, value in kwargs.items()}
        return self.function(*positional, **keywords)

    def run_and_take_back(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        result = self.run(args, kwargs)
        calls.count_handover(self.name)
        for x, array in self.pairs.values():
            self.follow_changes(x, array)
        return map_leaves(self.take_back, result)

    def hand_over(self, value: Any) -> Any:
        if type(value) is not Tensor:
            if self.is_array(value):
                self.natives.append(value)
            return value
        if id(value) not in self.pairs:
            try:
                self.pairs[id(value)] = value, self.array_for(value)
            except TypeError as error:
                if _core._has_values(value):
                    raise
                raise TypeError(f"{self.name}: {error}") from None
        return self.pairs[id(value)][1]

    def take_back(self, value: Any) -> Any:
        for x, array in self.pairs.values():
            if value is array:
                return x
        return self.tensor_for(value)

    def tensor_for(self, value: Any) -> Any:
        """A view of an operand is a view of its tensor, if the operand was one."""
        dtype = self.dtype_of(value) if self.is_array(value) else None
        if dtype is None:
            return value
        for native in self.natives:
            if value is native or self.overlap(value, native):
                return value
        for x, array in self.pairs.values():
            if self.overlap(value, array):
                return self.view_of(x, array, value, dtype)
        calls.note_result(value, [self.name])
        return self.borrow(value)

    def borrow(self, array: Any) -> Any:
        return _arrays.borrow(array)

    def view_of(self, x: Tensor, array: Any, view: Any, dtype: DType) -> Any:
        (first, steps), (start, strides) = self.place_of(array), self.place_of(view)
        if any(n > 1 and a != b for n, a, b in zip(x.shape, x.strides, steps, strict=True)):
            return _arrays.asarray(view)  # It got a copy, laid out in another way.
        may_write = _core._is_writeable(x) and not self.is_read_only(view)
        try:
            return _core._strided(
                x, tuple(view.shape), strides, start - first, dtype=dtype, writeable=may_write
            )
        except ValueError:
            return view  # Its strides split an element, as those of a field may.

    def is_array(self, value: Any) -> bool:
        raise NotImplementedError

    def array_for(self, x: Tensor) -> Any:
        raise NotImplementedError

    def dtype_of(self, array: Any) -> DType | None:
        """None if no tensor can be what the array is."""
        return _dtypes.FROM_NUMPY.get(array.dtype)

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        """The address of its first element, and its strides in bytes."""
        raise NotImplementedError

    def overlap(self, one: Any, other: Any) -> bool:
        raise NotImplementedError

    def is_read_only(self, array: Any) -> bool:
        return False

    def follow_changes(self, x: Tensor, array: Any) -> None:
        """Those that did not reach the tensor through shared memory."""


class Export:
    """A tensor's DLPack export, which does not count as a hand-over of its own."""

    def __init__(self, x: Tensor) -> None:
        self.x = x

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self.x)

    def __dlpack__(self, **options: Any) -> Any:
        return _dlpack.export(self.x, **options)


def is_shared_by_dlpack(x: Tensor) -> bool:
    is_reversed = any(n > 1 and stride < 0 for n, stride in zip(x.shape, x.strides, strict=True))
    return _core._is_writeable(x) and not is_reversed
