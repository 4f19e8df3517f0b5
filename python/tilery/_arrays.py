"""Between tensors and the arrays of other libraries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tilery import _core, _dlpack, _dtypes, _torch
from tilery._core import Device, DType, Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tilery._typing import ArrayLike, DTypeLike, SupportsDLPack

_BFLOAT16 = _core._dtype("bfloat16")
_UINT16 = _core._dtype("uint16")
_only_item = Tensor.item


def asarray(
    obj: ArrayLike,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor of a number, nested sequences, a buffer or another library's array.

    Foreign memory is copied, unless `copy` is False: then it is borrowed, and must stay unchanged
    until what reads it has been evaluated. A tensor is returned as it is unless `copy` is True.
    """
    wanted = None if dtype is None else _core._dtype(dtype)
    if _dlpack.library_of(obj) == "torch" and obj.requires_grad:  # type: ignore[union-attr]
        obj = _torch.taken(obj)
    if isinstance(obj, Tensor):
        as_array = _core._copy(obj) if _core._is_scalar(obj) and copy is not False else obj
        return _converted(as_array, wanted, device, copy)
    if copy is False:
        return _converted(borrow(obj), wanted, device, False)
    if isinstance(obj, np.generic) and obj.dtype.kind in "biufc":
        constant = _core.full((), obj.item(), dtype=obj.dtype, device=device)
        return _converted(constant, wanted, None, None)
    if isinstance(obj, (int, float, complex)):
        return _core.full((), obj, dtype=wanted, device=device)
    if isinstance(obj, (list, tuple, range)):
        _check_depth(obj)
        if _core._is_capturing() and holds_tensor(obj):
            return _converted(stacked(obj, wanted), None, device, None)
        # NumPy refuses an integer that the dtype cannot hold, which a later cast would wrap.
        obj = np.asarray(obj, None if wanted is None or wanted is _BFLOAT16 else wanted.name)
    return _converted(read(obj), wanted, device, True)


def borrow(array: Any, /) -> Tensor:
    """A tensor over the memory of an array or buffer, without a copy.

    The tensor keeps the array alive. The values must stay unchanged until what reads them has been
    evaluated.
    """
    if isinstance(array, Tensor):
        return _core._copy(array)
    if _speaks_dlpack(array):
        return _dlpack.borrow(array)
    if not isinstance(array, np.ndarray):
        try:
            array = np.asarray(memoryview(array))
        except TypeError:
            raise ValueError(f"a {type(array).__name__} has no memory to borrow") from None
    tensor = _borrow_numpy(array)
    if tensor is None:
        raise ValueError(
            f"an array of {array.dtype.str} with strides {array.strides} cannot be used without "
            "a copy: that needs native byte order, and strides of whole elements"
        )
    return tensor


def from_dlpack(
    x: SupportsDLPack, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor over the memory of any array that speaks DLPack. See `borrow`."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: a {type(x).__name__} has no __dlpack__")
    if _speaks_dlpack(x) and not isinstance(x, Tensor):
        tensor = _dlpack.borrow(x, device=None if device is None else Device(device), copy=copy)
    else:
        tensor = borrow(x) if copy is False or isinstance(x, Tensor) else read(x)
    return _converted(tensor, None, device, copy)


def eval_into(x: Tensor | Sequence[Tensor], out: Any, /) -> None:
    """Writes a tensor into another library's array, or several into several, in shared passes.

    `out` has the shape of `x` and a dtype of its kind or higher. It may overlap what `x` borrows.
    """
    sources, arrays = ([x], [out]) if isinstance(x, Tensor) else (list(x), out)
    if not isinstance(arrays, (list, tuple)):
        arrays = [arrays]
    if len(sources) != len(arrays):
        raise ValueError(f"out: {len(sources)} results do not fit {len(arrays)} arrays")
    pairs = [(_core._copy(x), array) for x, array in zip(sources, arrays, strict=True)]
    foreign = [(x, array) for x, array in pairs if not isinstance(array, Tensor)]
    _core._write([x for x, _ in foreign], [_borrow_to_write(array) for _, array in foreign])
    for x, array in pairs:
        if isinstance(array, Tensor):
            _core._update(array, x)


def read(array: Any, stream_ordered: bool = False) -> Tensor:
    """Borrows `array`, or else a copy of it that its library has put in order."""
    array = readable(array)
    return _dlpack.borrow(array, stream_ordered) if _speaks_dlpack(array) else borrow(array)


def readable(array: Any) -> Any:
    """`array` itself, if its memory can be read as it lies."""
    if _speaks_dlpack(array):
        return _dlpack.resolved(array)
    array = np.asanyarray(array)
    size = array.itemsize
    splits = any(n > 1 and step % size for n, step in zip(array.shape, array.strides, strict=True))
    return (
        array
        if array.dtype.isnative and not splits
        else array.astype(array.dtype.newbyteorder("="))
    )


def to_numpy(x: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """The tensor's own memory, which may be written, unless a copy is asked for or needed."""
    if copy or (dtype is not None and np.dtype(dtype) != _dtypes.to_numpy(_core._dtype_of(x))):
        return np.array(numpy_view(x), dtype, copy=copy)
    return _numpy_array(lambda x, bits_as: _core._lend(x, bits_as, True), x)


def numpy_alias(x: Tensor) -> NDArray[Any]:
    """Likewise, for a write that must reach the base, even if all of a file is read for that."""
    return _numpy_array(lambda x, bits_as: _core._lend(x, bits_as, True, stays_view=True), x)


def numpy_view(x: Tensor, writable: bool = False) -> NDArray[Any]:
    """The memory where it lies, which other tensors may hold: write only if none does."""
    return _numpy_array(lambda x, bits_as: _core._export(x, writable, bits_as), x)


def numpy_number(x: Tensor) -> Any:
    """NumPy's scalar for a tensor of one element."""
    return _dtypes.to_numpy(_core._dtype_of(x)).type(_only_item(x))


def over(buffer: Any) -> NDArray[Any]:
    array = np.asarray(buffer)
    # A buffer spells 64 bits as `long long`, whose scalars are no np.int64.
    letter = array.dtype.char
    return array.view("l" if letter == "q" else "L") if letter in "qQ" else array


def _numpy_array(export: Callable[[Tensor, DType | None], Any], x: Tensor) -> NDArray[Any]:
    if _core._device_of(x).is_cuda:
        raise TypeError(f"a tensor on {x.device} is no NumPy array; call to_device('cpu') first")
    if _core._dtype_of(x) is not _BFLOAT16:
        return over(export(x, None))
    return np.asarray(export(x, _UINT16)).view(_dtypes.to_numpy(_BFLOAT16))


def to_list(x: Tensor) -> Any:
    x = _core._Tape.for_reading(x) if _torch.spoken.get(None) else x
    widened = _core.astype(x, "float32") if _core._dtype_of(x) is _BFLOAT16 else x
    return numpy_view(widened.to_device("cpu")).tolist()


def holds_tensor(value: Any, depth: int = 0) -> bool:
    if type(value) not in (list, tuple) or depth > _core._max_rank:
        return type(value) is Tensor
    kinds = set(map(type, value))
    if Tensor in kinds or (list not in kinds and tuple not in kinds):
        return Tensor in kinds
    return any(holds_tensor(item, depth + 1) for item in value)


def stacked(value: Any, dtype: DType | None) -> Tensor:
    """What `np.array` makes of nested lists, with no read of the tensors in them."""
    if type(value) is Tensor:
        return value if dtype is None else _core.astype(value, dtype, copy=False)
    if not holds_tensor(value):
        return borrow(np.array(value, None if dtype is None else _dtypes.to_numpy(dtype)))
    items = [stacked(item, dtype) for item in value]
    if len(dtypes := set(map(_core._dtype_of, items))) > 1:
        common = _core._dtype(np.result_type(*map(_dtypes.to_numpy, dtypes)))
        items = [_core.astype(item, common, copy=False) for item in items]
    if gpu := next((x.device for x in items if x.device.is_cuda), None):
        items = [x.to_device(gpu) for x in items]
    return _core.stack(items)


def _check_depth(nested: Any) -> None:
    """NumPy would first visit every item, and lists that repeat their items may have 2**64."""
    for _ in range(_core._max_rank + 1):
        if not isinstance(nested, (list, tuple)) or not nested:
            return
        nested = nested[0]
    raise ValueError(f"asarray: the lists are nested more than {_core._max_rank} deep")


def _speaks_dlpack(array: object) -> bool:
    """NumPy's arrays have their own way in, which takes more of them."""
    return hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)


def _borrow_numpy(array: NDArray[Any]) -> Tensor | None:
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass array.filled(value)")
    dtype = _core._dtype(array.dtype)
    if dtype is _BFLOAT16:
        return _core._borrow(array.view(np.uint16), dtype, writable=array.flags.writeable)
    return _core._borrow(array, writable=array.flags.writeable)


def _borrow_to_write(array: Any) -> Tensor:
    if _speaks_dlpack(array):
        library = _dlpack.library_of(array)
        if library in _dlpack.IMMUTABLE_LIBRARIES:
            raise TypeError(f"out: an array of {library} is a value, and cannot be written into")
        return _dlpack.borrow(array, to_write=True)
    if isinstance(array, np.generic):
        raise ValueError("out: a scalar is read-only; pass an array of shape (), as np.empty(())")
    tensor = borrow(array)
    if not array.flags.writeable if isinstance(array, np.ndarray) else memoryview(array).readonly:
        raise ValueError("out: the array is read-only")
    return tensor


def _converted(
    x: Tensor, dtype: DType | None, device: Device | str | None, copy: bool | None
) -> Tensor:
    own_dtype, own_device = _core._dtype_of(x), _core._device_of(x)
    dtype = own_dtype if dtype is None else dtype
    device = own_device if device is None else Device(device)
    if copy is False and (dtype != own_dtype or device != own_device):
        raise ValueError(
            f"{own_dtype} on {own_device} cannot be {dtype} on {device} without a copy"
        )
    result = _core.astype(x, dtype, copy=False, device=device)
    if not copy or device != own_device:
        return result
    return _core._stored_copy(result) if _core._has_values(result) else _core._copy(result)
