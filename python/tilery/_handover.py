"""Has another library run a function that Tilery cannot. What it returns is a tensor again."""

import datetime
import functools
import numbers
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType, MethodDescriptorType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilery import _arrays, _calls, _core, _dlpack, _exposure, _operands
from tilery._bytecode import listing_of
from tilery._core import Device, DType, Tensor
from tilery._nesting import leaves_of, map_leaves

Function = Callable[..., Any]

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64"
#: The dtypes that NumPy and Tilery both have.
DTYPES = {np.dtype(name): _core._dtype(name) for name in (*_NAMES.split(), "complex128")}


def run_in_numpy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], written: Sequence[Any] = ()
) -> Any:
    out = kwargs.get("out")
    written = (*written, *(out if isinstance(out, tuple) else [out]))
    call = _calls.current(None)
    library = None if call is None else call.library
    if library == "cupy" and any(map(_is_on_gpu, leaves_of((tuple(args), dict(kwargs))))):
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
    _calls.count_handover(handover.name)
    if call and library == "numpy" and not _exposure.allows_tensors(call, _users_frame()):
        return map_leaves(lambda value: handover.target_among(written, value), result)
    return map_leaves(handover.take_back, result)


def _is_on_gpu(value: Any) -> bool:
    return type(value) is Tensor and _core._device_of(value).is_cuda


def operate_in_numpy(name: str, left: Any, right: Any) -> Any:
    """An operator that Tilery has refused. None unless NumPy would have had the operands."""
    call, operands = _calls.current(None), (left, right)
    is_on_gpu = any(type(x) is Tensor and _core._device_of(x).is_cuda for x in operands)
    if call is None or call.library != "numpy" or is_on_gpu:
        return None
    return run_in_numpy(getattr(operator, f"__{name}__"), operands, {})


def run_in_cupy(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], outs: Sequence[Any]
) -> Any:
    return _ToCuPy(function, outs).run_and_take_back(args, kwargs)


def run_in_torch(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return _ToTorch(function).run_and_take_back(args, kwargs)


def operate(name: str, left: Any, right: Any) -> Any:
    """An operator between a tensor and what is no plain operand."""
    function = getattr(operator, f"__{name}__")
    x, other = (left, right) if type(left) is Tensor else (right, left)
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
    if isinstance(other, (numbers.Number, datetime.timedelta)) and not _is_on_gpu(x):
        return run_in_numpy(function, (left, right), {})
    return NotImplemented


def as_it_poses(x: Tensor) -> Any:
    """To read at once: what the plain function would have had, if that is NumPy's. Else None."""
    call = _calls.current(None)
    if call is None or not call.poses_as_numpy or _is_on_gpu(x) or x.dtype.name == "bfloat16":
        return None
    return _arrays.numpy_number(x) if _core._is_scalar(x) else _arrays.numpy_view(x)


def export_to_numpy(x: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """`Tensor.__array__`."""
    if _core._is_scalar(x) and copy is not False and not _is_on_gpu(x):
        return np.array(_arrays.numpy_number(x), dtype)
    _count_export(x, "__array__")
    return _arrays.to_numpy(x, dtype, copy)


def export_by_dlpack(x: Tensor, **options: Any) -> Any:
    """`Tensor.__dlpack__`."""
    _count_export(x, "__dlpack__")
    return _dlpack.export(x, **options)


def _count_export(x: Tensor, protocol: str) -> None:
    """In a fused call it ends fusion. Reading one number, as `float` does too, is no hand-over."""
    if _calls.current(None) is None or _core._is_scalar(x) or (frame := _users_frame()) is None:
        return
    listing = listing_of(frame.f_code)
    if (name := listing.findings.get(key := (protocol, frame.f_lasti))) is None:
        callee = listing.callee_at(frame.f_lasti)
        taker = ".".join(filter(None, callee.names)) if callee else ""
        place = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        name = listing.findings[key] = f"{taker or protocol} in {place}"
    _calls.permit_handover(name)
    _calls.count_handover(name)


def _users_frame() -> FrameType | None:
    """The innermost that is not Tilery's, or else that of the fused function's wrapper."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module == "tilery._fuse" or not module.startswith("tilery."):
            break
        frame = frame.f_back
    return frame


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


class _Handover:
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
        _calls.permit_handover(self.name)
        positional = [map_leaves(self.hand_over, value) for value in args]
        keywords = {name: map_leaves(self.hand_over, value) for name, value in kwargs.items()}
        return self.function(*positional, **keywords)

    def run_and_take_back(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        result = self.run(args, kwargs)
        _calls.count_handover(self.name)
        for x, array in self.pairs.values():
            self.follow_changes(x, array)
        return map_leaves(self.take_back, result)

    def hand_over(self, value: Any) -> Any:
        if type(value) is not Tensor:
            if self.is_array(value):
                self.natives.append(value)
            return value
        if id(value) not in self.pairs:
            self.pairs[id(value)] = value, self.array_for(value)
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
        _calls.note_result(value, [self.name])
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
        return DTYPES.get(array.dtype)

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        """The address of its first element, and its strides in bytes."""
        raise NotImplementedError

    def overlap(self, one: Any, other: Any) -> bool:
        raise NotImplementedError

    def is_read_only(self, array: Any) -> bool:
        return False

    def follow_changes(self, x: Tensor, array: Any) -> None:
        """Those that did not reach the tensor through shared memory."""


class _ToNumPy(_Handover):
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
        return DTYPES.get(array.dtype) if type(array) is np.ndarray else None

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
        if isinstance(value, np.generic) and value.dtype in DTYPES:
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


class _Export:
    """A tensor's DLPack export, which does not count as a hand-over of its own."""

    def __init__(self, x: Tensor) -> None:
        self.x = x

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self.x)

    def __dlpack__(self, **options: Any) -> Any:
        return _dlpack.export(self.x, **options)


def _is_shared_by_dlpack(x: Tensor) -> bool:
    is_reversed = any(n > 1 and stride < 0 for n, stride in zip(x.shape, x.strides, strict=True))
    return _core._is_writeable(x) and not is_reversed


class _ToCuPy(_Handover):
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
        return self.cupy.from_dlpack(_Export(x if _is_shared_by_dlpack(x) else _core._copy(x)))

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return array.data.ptr, array.strides

    def overlap(self, one: Any, other: Any) -> bool:
        return self.is_array(other) and one.size > 0 and one.data.mem is other.data.mem

    def follow_changes(self, x: Tensor, array: Any) -> None:
        if any(x is out for out in self.outs) and not _is_shared_by_dlpack(x):
            x[...] = array


class _ToTorch(_Handover):
    """PyTorch has no read-only tensors, and no sign of what a function writes: all are exported."""

    library = "torch"

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.torch = sys.modules["torch"]
        #: What each array was at first, since a function may change its shape or its memory.
        self.originals: dict[int, Any] = {}

    def is_array(self, value: Any) -> bool:
        return isinstance(value, self.torch.Tensor)

    def hand_over(self, value: Any) -> Any:
        if type(value) is DType:
            return getattr(self.torch, value.name)
        return str(value) if type(value) is Device else super().hand_over(value)

    def array_for(self, x: Tensor) -> Any:
        # An inference tensor does not count the writes to it.
        with self.torch.inference_mode(False):
            array = self.torch.from_dlpack(
                _Export(x if _is_shared_by_dlpack(x) else _core._copy(x))
            )
            # It may be resized, as an empty `out` is, and foreign memory cannot be.
            array = array.clone() if array.numel() == 0 else array
            self.originals[id(x)] = array.detach()
        return array

    def dtype_of(self, array: Any) -> DType | None:
        is_plain = type(array) is self.torch.Tensor and self.has_memory(array)
        if not is_plain or array.requires_grad or array.is_conj() or array.is_neg():
            return None
        return _TORCH_DTYPES.get(str(array.dtype))

    def has_memory(self, array: Any) -> bool:
        is_dense = array.layout == self.torch.strided and not array.is_nested
        return is_dense and array.device.type in ("cpu", "cuda")

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return array.data_ptr(), tuple(step * array.element_size() for step in array.stride())

    def overlap(self, one: Any, other: Any) -> bool:
        if one.numel() == 0 or not self.has_memory(other):
            return False
        return bool(one.untyped_storage().data_ptr() == other.untyped_storage().data_ptr())

    def follow_changes(self, x: Tensor, array: Any) -> None:
        original = self.originals[id(x)]
        if (array.shape, self.place_of(array)) != (original.shape, self.place_of(original)):
            is_view = original.numel() > 0 and self.overlap(array, original)
            _core._rebind(
                x,
                self.view_of(x, original, array, _core._dtype_of(x))
                if is_view
                else _arrays.borrow(array),
            )
        elif array._version > 0 and _is_shared_by_dlpack(x):
            _core._note_write(x)
        elif array._version > 0:
            x[...] = array


_TORCH_DTYPES = {f"torch.{d.name}": d for d in (*DTYPES.values(), _core._dtype("bfloat16"))}
