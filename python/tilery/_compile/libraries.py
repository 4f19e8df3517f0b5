"""How a replay reads each library's arrays, and makes its results."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tilery import _arrays, _core, _dlpack, _dtypes, _loan, _operands
from tilery._compile import settings
from tilery._compile.findings import Found
from tilery._compile.guards import Fetch, Guards, Uncapturable
from tilery._core import Device, DType, Tensor

Function = Callable[..., Any]
Integers = tuple[int, ...]

_CPU = Device("cpu")


class Array(NamedTuple):
    """Where an array lies, and the guard that finds that."""

    fetch: Fetch
    test: str
    kind: type
    address: int
    dtype: DType
    device: Device
    shape: Integers
    #: In elements.
    strides: Integers
    access: str = "writable"
    #: That of a tensor.
    base: int = 0
    #: Whether a tensor is made of it in each call, which may be a copy.
    is_converted: bool = False

    @property
    def is_scalar(self) -> bool:
        return self.access == "immutable" and not self.shape

    @property
    def family(self) -> tuple[Any, ...]:
        """Equal for those that can be views of one parameter."""
        return str(self.device), self.base, self.dtype.name, self.address % self.dtype.itemsize

    def span(self) -> tuple[int, int]:
        reaches = [(n - 1) * step for n, step in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)
        size = self.dtype.itemsize
        return self.address + low * size, self.address + (high + 1) * size

    def shape_in_memory(self) -> Integers:
        pairs = sorted(zip(self.strides, self.shape, strict=True), key=lambda pair: -pair[0])
        return tuple(extent for _, extent in pairs)

    def fills(self, low: int, high: int) -> bool:
        """Whether it has each element of that range once, and runs forwards."""
        steps = [step for n, step in zip(self.shape, self.strides, strict=True) if n > 1]
        packed = row_major_strides(tuple(n for n in self.shape_in_memory() if n > 1))
        return self.span() == (low, high) and tuple(sorted(steps, reverse=True)) == packed


class Output(NamedTuple):
    """Makes a result's array, and finds its address. `convert` comes after the run."""

    make: Function | None
    address_of: Function | None = None
    convert: Function | None = None
    is_aligned: bool = True


def row_major_strides(shape: Integers) -> Integers:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Library:
    """For one whose results lie in Tilery's memory and are made on its stream."""

    has_views = False

    def __init__(self, name: str, example: Any) -> None:
        self.name = name
        self._namespace = _loan.namespace_of(name, example)

    def guard_state(self, guards: Guards) -> None:
        """Of the library's own settings."""

    def describe(self, found: Found, guards: Guards) -> Array:
        array, again = found.value, Fetch("again", found.number)
        if type(array) is Tensor:
            return _tensor(array, again, False)
        is_native = isinstance(array, np.ndarray) and array.dtype in _dtypes.FROM_NUMPY
        if is_native and _arrays.readable(array) is array:
            return Array(
                *(again, "numpy", type(array), array.ctypes.data),
                *(_dtypes.FROM_NUMPY[array.dtype], _CPU, array.shape),
                tuple(step // array.itemsize for step in array.strides),
                "writable" if _core._may_lend(_arrays.borrow(array)) else "read_only",
            )
        return _tensor(_arrays.read(array), Fetch("call", found.number, _arrays.read), True)

    def output(self, shape: Integers, strides: Integers, dtype: DType, device: Device) -> Output:
        steps = [stride * dtype.itemsize for stride in strides]
        order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
        make = functools.partial(_core._allocate, [shape[axis] for axis in order], dtype, device)
        return Output(make, _core._address, lambda x: self.array(_core._strided(x, shape, steps)))

    def array(self, x: Tensor) -> Any:
        """Over a tensor that nothing else holds."""
        return _loan.exported(x, self._namespace)

    def scalar(self, array: Any) -> Any:
        return array

    def view(self, owner: Any, like: "View") -> Any:
        raise NotImplementedError

    def stream(self, device: Device) -> Function | None:
        """What gives the caller's stream."""
        return None


class View(NamedTuple):
    shape: Integers
    #: These two are in bytes, from the first element of its owner.
    strides: Integers
    offset: int
    dtype: DType
    is_writable: bool


def _tensor(x: Tensor, fetch: Fetch, is_converted: bool) -> Array:
    address = _core._address(x) if x.size else 0
    if x.size and not address:
        raise Uncapturable("a tensor that is not to be stored")
    access = "writable" if _core._is_writeable(x) else "read_only"
    return Array(
        *(fetch, "tensor", Tensor, address, x.dtype, x.device, x.shape),
        tuple(step // x.dtype.itemsize for step in x.strides),
        "immutable" if _core._is_scalar(x) else access,
        # A converted one is dropped, and its base's number may come again.
        -fetch.holder if is_converted else _core._base_id(x) or -fetch.holder,
        is_converted,
    )


class _Tilery(Library):
    has_views = True

    def array(self, x: Tensor) -> Any:
        return x

    def scalar(self, array: Any) -> Any:
        return _core._scalar(array)

    def view(self, owner: Any, like: View) -> Any:
        return _core._strided(owner, *like[:3], dtype=like.dtype, writeable=like.is_writable)


class _NumPy(Library):
    has_views = True

    def guard_state(self, guards: Guards) -> None:
        settings.guard_numpy(guards)

    def output(self, shape: Integers, strides: Integers, dtype: DType, device: Device) -> Output:
        if device.is_cuda or dtype.name == "bfloat16":
            return super().output(shape, strides, dtype, device)
        is_large = math.prod(shape) * dtype.itemsize > _core._max_bytes_from_numpy
        return Output(None, is_aligned=is_large)

    def array(self, x: Tensor) -> Any:
        return _arrays.numpy_view(x.to_device("cpu"), True)

    def scalar(self, array: Any) -> Any:
        return array[()]

    def view(self, owner: Any, like: View) -> Any:
        dtype = _dtypes.to_numpy(like.dtype)
        interface = {
            "data": (owner.ctypes.data + like.offset, not like.is_writable),
            "shape": like.shape,
            "strides": like.strides,
            "typestr": dtype.str,
            "version": 3,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, base=owner)).view(dtype)


class _Torch(Library):
    has_views = True
    #: PyTorch gives larger blocks of the host's memory back to the system each time.
    _MAX_HOST_BYTES = 128 << 10
    _FORM = operator.attrgetter("shape", "dtype", "device", "requires_grad")
    _has_gradients = False

    def guard_state(self, guards: Guards) -> None:
        settings.guard_torch(guards)

    def describe(self, found: Found, guards: Guards) -> Array:
        torch, array = self._namespace, found.value
        if not isinstance(array, torch.Tensor):
            return super().describe(found, guards)
        is_plain = array.layout is torch.strided and (array.is_cpu or array.is_cuda)
        if not is_plain or _dlpack.resolved(array) is not array:
            raise Uncapturable("a tensor that cannot be read where it lies")
        if array.requires_grad:
            if not self._has_gradients:
                guards.add_call(-1, torch.is_grad_enabled, torch.is_grad_enabled())
            self._has_gradients = True
        for question in (self._FORM, torch.Tensor.stride, torch.Tensor.is_neg):
            guards.add_call(found.number, question, question(array))
        if array.is_complex():
            guards.add_call(found.number, torch.Tensor.is_conj, False)
        return Array(
            *(Fetch("call", found.number, torch.Tensor.data_ptr), "address", int, array.data_ptr()),
            *(_core._dtype(array.dtype), Device(str(array.device))),
            *(tuple(array.shape), array.stride()),
        )

    def output(self, shape: Integers, strides: Integers, dtype: DType, device: Device) -> Output:
        if not device.is_cuda and math.prod(shape) * dtype.itemsize > self._MAX_HOST_BYTES:
            return super().output(shape, strides, dtype, device)
        torch = self._namespace
        options = {"dtype": getattr(torch, dtype.name), "device": torch.device(str(device))}
        make = functools.partial(torch.empty_strided, shape, strides, **options)
        return Output(make, torch.Tensor.data_ptr)

    def view(self, owner: Any, like: View) -> Any:
        return _loan.torch_view(owner, *like[:4])

    def stream(self, device: Device) -> Function | None:
        if not device.is_cuda:
            return None
        return functools.partial(self._namespace._C._cuda_getCurrentRawStream, device.index)


class _CuPy(Library):
    has_views = True
    _FORM = operator.attrgetter("shape", "strides", "dtype", "data.device_id")
    _ADDRESS = operator.attrgetter("data.ptr")

    def describe(self, found: Found, guards: Guards) -> Array:
        array = found.value
        if type(array) is not self._namespace.ndarray or array.dtype not in _dtypes.FROM_NUMPY:
            return super().describe(found, guards)
        guards.add_call(found.number, self._FORM, self._FORM(array))
        return Array(
            *(Fetch("call", found.number, self._ADDRESS), "address", int, array.data.ptr),
            *(_dtypes.FROM_NUMPY[array.dtype], Device(f"cuda:{array.data.device_id}")),
            *(array.shape, tuple(step // array.itemsize for step in array.strides)),
        )

    def output(self, shape: Integers, strides: Integers, dtype: DType, device: Device) -> Output:
        if not device.is_cuda:
            raise Uncapturable("a result on the host")
        cupy, own = self._namespace, _dtypes.to_numpy(dtype)
        steps = tuple(stride * dtype.itemsize for stride in strides)

        def make() -> Any:
            with cupy.cuda.Device(device.index):
                return cupy.ndarray(shape, own, cupy.empty(shape, own).data, steps)

        return Output(make, self._ADDRESS)

    def view(self, owner: Any, like: View) -> Any:
        memory = owner.data + like.offset
        return self._namespace.ndarray(
            like.shape, _dtypes.to_numpy(like.dtype), memory, like.strides
        )

    def stream(self, device: Device) -> Function | None:
        current = self._namespace.cuda.get_current_stream
        return (lambda: current(device.index).ptr) if device.is_cuda else None


def check_plain(array: Any) -> None:
    """Raises `Uncapturable` unless a tensor can stand for it."""
    if type(array) is Tensor:
        return
    if _operands.has_own_arithmetic(type(array)):
        raise Uncapturable(f"a {type(array).__name__}")
    if not _dtypes.is_known(dtype := getattr(array, "dtype", None)):
        raise Uncapturable(f"an array of {dtype}")


def of_call(given: Sequence[Any], traced: Sequence[Any]) -> Library:
    """That of the results, as for a fused function."""
    foreign = [array for array in given if type(array) is not Tensor]
    others = [array for array in foreign if not isinstance(array, np.ndarray)]
    example = others[0] if others else None
    name = _dlpack.library_of(example) if others else "numpy" if foreign or not given else "tilery"
    if name in ("torch", "cupy") and any(
        _dlpack.library_of(array) != name and array.__dlpack_device__()[0] != _dlpack.CPU
        for array in traced
        if not isinstance(array, np.ndarray)
    ):
        raise Uncapturable("arrays of two libraries on a GPU")
    kinds = {"numpy": _NumPy, "tilery": _Tilery, "torch": _Torch, "cupy": _CuPy}
    return kinds.get(name, Library)(name, example)
