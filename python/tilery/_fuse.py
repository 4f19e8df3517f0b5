"""Running a function of foreign arrays as fused kernels."""

import copy
import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _arrays, _core, _dlpack, _operands, _torch
from tilery._core import Tensor
from tilery._nesting import map_items


def fuse(function: Callable[..., Any], /) -> Callable[..., Any]:
    """Makes a function of NumPy, PyTorch, CuPy or JAX arrays run as fused kernels.

    Each array among the arguments is borrowed for the call, and reaches `function` as a Tensor.
    The tensors in its result are evaluated together and become arrays of the arguments' library.
    Nothing is copied. Arrays and results may be nested in tuples, lists and dicts, and results in
    dataclasses too. Tensors are values: assigning to an argument or a view changes nothing else,
    and one that outlives the call keeps its value when the arguments change.

    With `out=`, an array or one for each result, results are written there and `out` is returned.
    Without foreign arrays, as when one fused function calls another, tensors stay pending.
    """

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        loan = _core._Loan()
        call = None
        try:
            # A warm call on small arrays is mostly overhead, so the commonest kind takes few steps.
            if out is None and not kwargs and (tensors := loan.add_plain(args, np.ndarray)):
                result = [function(*tensors)]
                if (buffer := loan.end_plain(result, tensors)) is not None:
                    return np.asarray(buffer)
                call = _Call(loan, "numpy")
                call.lent += zip(args, tensors, strict=True)
                tensors.clear()
                return call.finish(result, None)

            call = _Call(loan)
            result = [call.run(function, args, kwargs)]
            return result[0] if out is None and call.library is None else call.finish(result, out)
        except BaseException:
            loan.abandon()
            raise
        finally:
            # No result has made the caller's stream wait for the kernels that read its arrays.
            for gpu in call.unordered_gpus if call else ():
                _core.synchronize(gpu)

    return fused


class _Slot(int):
    """Stands for a result, by its number, in the layout of what a function returned."""


class _Call:
    """The arrays that go into one call and the tensors that come out."""

    __slots__ = ("example", "lent", "library", "loan", "results", "unordered_gpus")

    def __init__(self, loan: _core._Loan, library: str | None = None) -> None:
        self.loan = loan
        self.library = library
        self.example: Any = None
        #: Each argument, and what the function got for it.
        self.lent: list[tuple[Any, Any]] = []
        self.results: list[Tensor] = []
        self.unordered_gpus: set[_core.Device] = set()

    def run(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        args = [self._lend(arg) for arg in args]
        kwargs = {name: self._lend(arg) for name, arg in kwargs.items()}
        if self.library == "torch":
            return _torch.call_as_torch(function, args, kwargs)
        return function(*args, **kwargs)

    def finish(self, result: list[Any], out: Any) -> Any:
        """Empties the list round the result: another holder of a tensor would force a copy."""
        if result[0] is None:
            _check_unchanged(self.lent)
        self.lent.clear()
        # What another library had to compute is already an array of its own.
        layout = self._collect(result.pop() if out is None else _as_tensors(result.pop()))
        self.results = self.loan.end(self.results)
        if out is not None:
            _arrays.eval_into(self.results, out)
            return out
        self.results = _core._take_unshared(self.results)
        return self._fill(layout)

    def _lend(self, value: Any) -> Any:
        if type(value) is np.ndarray and (tensor := _core._borrow(value)) is not None:
            self.library = self.library or "numpy"
        elif isinstance(value, Tensor) or not hasattr(type(value), "__dlpack__"):
            return map_items(self._lend, value)
        else:
            tensor = self._read(value)
        self.loan.add(tensor)
        self.lent.append((value, tensor))
        return tensor

    def _read(self, array: Any) -> Tensor:
        if _operands.has_own_arithmetic(type(array)):
            raise TypeError(
                f"fuse: a {type(array).__name__} has arithmetic of its own, which a tensor would "
                "not follow; pass a plain array"
            )
        library = _dlpack.library_of(array)
        if self.library in (None, "numpy"):
            self.library, self.example = library, array
        # Only the library that gets the results is made to wait for them.
        is_ordered = library == self.library
        tensor = _arrays.read(array, is_ordered)
        if is_ordered and tensor.device.is_cuda:
            self.unordered_gpus.add(tensor.device)
        return tensor

    def _collect(self, value: Any) -> Any:
        if type(value) is np.ndarray and not value.flags.writeable:
            return value.copy()  # NumPy's view of a tensor, as from `atleast_2d`.
        if not isinstance(value, Tensor):
            return _map_results(self._collect, value)
        self.results.append(value)
        return _Slot(len(self.results) - 1)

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


def _check_unchanged(lent: list[tuple[Any, Any]]) -> None:
    """A function whose only effect is on its arguments would silently have none."""
    for array, x in lent:
        if isinstance(x, Tensor) and (_core._was_assigned(x) or _was_written_to(x, array)):
            raise TypeError(
                "fuse: the function assigned to an argument and returned None, but the caller's "
                "array does not change; return the new values, and call it with out="
            )


def _was_written_to(x: Tensor, array: Any) -> bool:
    """Through an export, by another library."""
    if not _core._was_lent(x):
        return False
    old = _arrays.read(array)
    return not _core.all((x == old) | (_core.isnan(x) & _core.isnan(old)))
