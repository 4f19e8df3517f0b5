"""Running a function of foreign arrays as fused kernels."""

import copy
import dataclasses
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
    Nothing is copied. Arrays and results may be nested in tuples, lists and dicts, and results in
    dataclasses too. Tensors are values: assigning to an argument or a view changes nothing else.

    With `out=`, an array or one for each result, results are written there and `out` is returned.
    Without foreign arrays, as when one fused function calls another, tensors stay pending.
    """

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        # A warm call on small arrays is mostly overhead, so the commonest kind takes few steps.
        if out is None and not kwargs and (tensors := _core._borrow_arguments(args, np.ndarray)):
            result = [function(*tensors)]
            if (buffer := _core._host_result(result)) is not None:
                return np.asarray(buffer)
            return _Call("numpy").finish(result, tensors, None)

        call = _Call()
        tensors = [call.lend(arg) for arg in args]
        kwargs = {name: call.lend(arg) for name, arg in kwargs.items()}
        try:
            if call.library == "torch":
                result = [_dialects.call_as_torch(function, tensors, kwargs)]
            else:
                result = [function(*tensors, **kwargs)]
            if out is None and call.library is None:
                return result[0]
            return call.finish(result, (tensors, kwargs), out)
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

    def __init__(self, library: str | None = None) -> None:
        self.library = library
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
        if isinstance(value, np.ndarray):
            _check_operators(value)
        library = _dlpack.library_of(value)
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
            return _map_results(self.collect, value)
        self.results.append(value)
        return _Slot(len(self.results) - 1)

    def finish(self, result: list[Any], arguments: Any, out: Any) -> Any:
        """Empties the list round the result: another holder of a tensor would force a copy."""
        if result[0] is None:
            _check_unassigned(arguments)
        if out is not None:
            # What another library had to compute is already an array of its own.
            self.collect(_as_tensors(result.pop()))
            _arrays.eval_into(self.results, out)
            return out
        layout = self.collect(result.pop())
        self.results = _core._take_unshared(self.results)
        return self._fill(layout)

    def _fill(self, layout: Any) -> Any:
        if type(layout) is not _Slot:
            return _map_results(self._fill, layout)
        tensor = self.results[layout]
        if self.library == "numpy":
            return _arrays.numpy_view(tensor.to_device("cpu"), True)
        if hasattr(self.example, "__array_namespace__"):
            namespace = self.example.__array_namespace__()
        else:
            namespace = sys.modules[str(self.library)]
        if not hasattr(namespace, "from_dlpack"):
            raise TypeError(f"fuse: {self.library} has no from_dlpack to take results; use out=")
        array = namespace.from_dlpack(_dlpack.Result(tensor))
        self.unordered_gpus.discard(tensor.device)
        return array


def _map_results(function: Callable[[Any], Any], value: Any) -> Any:
    """Also enters dataclasses. Among the arguments one may be `self`, which must not be copied."""
    if type(value) is tuple or isinstance(value, type) or not dataclasses.is_dataclass(value):
        return map_items(function, value)
    fields = {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if hasattr(value, field.name)
    }
    mapped = map_items(function, fields)
    if mapped is not fields:
        value = copy.copy(value)
        for name, item in mapped.items():
            object.__setattr__(value, name, item)  # It may be frozen.
    return value


def _as_tensors(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, np.generic) or hasattr(type(value), "__dlpack__"):
        return _arrays.asarray(value)
    return _map_results(_as_tensors, value)


def _check_unassigned(value: Any) -> Any:
    """A function whose only effect is on its arguments would silently have none."""
    if isinstance(value, Tensor) and _core._was_assigned(value):
        raise TypeError(
            "fuse: the function assigned to an argument and returned None, but the caller's array "
            "does not change; return the new values, and call it with out="
        )
    return map_items(_check_unassigned, value)


def _check_operators(array: np.ndarray[Any, Any]) -> None:
    """A matrix, or an array with units, would lose its meaning as a tensor."""
    for name in ("__mul__", "__array_ufunc__"):
        if getattr(type(array), name) is not getattr(np.ndarray, name):
            raise TypeError(
                f"fuse: a {type(array).__name__} has arithmetic of its own, which a tensor would "
                "not follow; pass a plain array"
            )
