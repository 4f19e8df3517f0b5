"""Running a function of foreign arrays as fused kernels."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _arrays, _core, _dialects, _dlpack
from tilery._core import Tensor
from tilery._nesting import map_items


def fuse(function: Callable[..., Any], /) -> Callable[..., Any]:
    """Makes a function of NumPy, PyTorch, CuPy or JAX arrays run as fused kernels.

    Each array among the arguments is borrowed for the call, and reaches `function` as a Tensor.
    The tensors in its result are evaluated together and become arrays of the arguments' library.
    Nothing is copied. Arrays and results may be nested in tuples, lists and dicts.

    With `out=`, an array or one for each result, results are written there and `out` is returned.
    Without foreign arrays, as when one fused function calls another, tensors stay pending.
    """

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        call = _Call()
        tensors = [call.lend(arg) for arg in args]
        if kwargs:
            kwargs = call.lend(kwargs)
        try:
            if call.library == "torch":
                result = _dialects.call_as_torch(function, tensors, kwargs)
            else:
                result = function(*tensors, **kwargs)
            if out is None and call.library is None:
                return result
            layout = call.collect(result)
            # What holds a result besides `call` would force a copy of it.
            del result
            if out is None:
                return call.hand_over(layout)
            _arrays.eval_into(call.results, out)
            return out
        finally:
            # No result has made the caller's stream wait for the kernels that read its arrays.
            for gpu in call.unordered_gpus:
                _core.synchronize(gpu)

    return fused


class _Slot(int):
    """Stands for a result, by its number, in the layout of what a function returned."""


class _Call:
    """The arrays that go into one call and the tensors that come out."""

    __slots__ = ("example", "library", "results", "unordered_gpus")

    def __init__(self) -> None:
        self.library: str | None = None
        self.example: Any = None
        self.results: list[Tensor] = []
        self.unordered_gpus: set[_core.Device] = set()

    def lend(self, value: Any) -> Any:
        if type(value) is np.ndarray and (tensor := _core._borrow(value)) is not None:
            if self.library is None:
                self.library = "numpy"
            return tensor
        if isinstance(value, Tensor) or not hasattr(type(value), "__dlpack__"):
            return map_items(self.lend, value)
        library = _library_of(type(value))
        if self.library in (None, "numpy"):
            self.library, self.example = library, value
        # Only the library that gets the results is made to wait for them.
        is_ordered = library == self.library
        tensor = _arrays.read(value, is_ordered)
        if is_ordered and tensor.device.is_cuda:
            self.unordered_gpus.add(tensor.device)
        return tensor

    def collect(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return map_items(self.collect, value)
        self.results.append(value)
        return _Slot(len(self.results) - 1)

    def hand_over(self, layout: Any) -> Any:
        self.results = _core._take_unshared(self.results)
        return self._fill(layout)

    def _fill(self, layout: Any) -> Any:
        if type(layout) is not _Slot:
            return map_items(self._fill, layout)
        tensor = self.results[layout]
        if self.library == "numpy":
            return _arrays.numpy_view(tensor.to_device("cpu"), True)
        if hasattr(self.example, "__array_namespace__"):
            namespace = self.example.__array_namespace__()
        else:
            namespace = sys.modules[str(self.library)]
        array = namespace.from_dlpack(_dlpack.Result(tensor))
        self.unordered_gpus.discard(tensor.device)
        return array


def _library_of(array_type: type) -> str:
    """The package of the first class in its ancestry to speak DLPack, as users subclass arrays."""
    first = next(base for base in reversed(array_type.__mro__) if "__dlpack__" in vars(base))
    return first.__module__.partition(".")[0]
