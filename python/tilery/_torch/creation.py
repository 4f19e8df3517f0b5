"""PyTorch's conversions, and the functions that make a tensor after the pattern of another."""

from typing import Any

import torch

from tilery import _arrays, _core
from tilery._core import Device, DType, Tensor
from tilery._torch import views
from tilery._torch.operands import (
    DTYPES,
    TORCH_DTYPES,
    Function,
    are_ordinary,
    cast,
    require,
    unpacked,
)
from tilery._torch.subgradients import constant

_clone = views.FUNCTIONS["clone"]


def _device(name: Any) -> Device:
    """A GPU without a number is PyTorch's current one."""
    if type(name) is Device:
        return name
    device = torch.device(name)
    if device.type == "cuda" and device.index is None:
        return Device(f"cuda:{torch.cuda.current_device()}")
    return Device(str(device))


def _converted(x: Tensor, dtype: Any, device: Any, copy: bool, memory_format: Any) -> Any:
    result = cast(x, dtype)
    if device is not None and (place := _device(device)) != x.device:
        result = result.to_device(place)
    if memory_format not in (None, torch.preserve_format):
        # Whether PyTorch copies depends on the format that it takes the strides to suggest.
        if result is x and not copy:
            return _reformatted(x, memory_format=memory_format)
        return _clone(result, memory_format=memory_format)
    if result is x and not copy:
        return x
    return _core._copy(result, _kept_order(x))


def _kept_order(x: Tensor, memory_format: Any = None) -> list[int] | None:
    """The axes of a copy, slowest first."""
    if memory_format is None and are_ordinary((x,)):
        return None
    return views.order_of(_clone(x, memory_format=memory_format))


_reformatted = views.asking(torch.Tensor.to)


def _to(
    input: Tensor,
    *args: Any,
    dtype: Any = None,
    device: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> Any:
    for arg in args:
        require(type(arg) is not bool)
        if isinstance(arg, (Tensor, torch.Tensor)):
            dtype, device = arg.dtype, arg.device
        elif isinstance(arg, (DType, torch.dtype)):
            dtype = arg
        elif arg is not None:
            device = arg
    return _converted(input, dtype, device, copy, memory_format)


def _casting(dtype: Any) -> Function:
    return lambda input, memory_format=None: _converted(input, dtype, None, False, memory_format)


def _type(input: Tensor, dtype: Any, non_blocking: bool = False) -> Any:
    """The classes such as `torch.FloatTensor` name a device too."""
    if type(dtype) is type(torch.FloatTensor):
        return _to(input, dtype.dtype, "cuda" if dtype.is_cuda else "cpu")
    return _to(input, DTYPES[dtype])


def _full(
    x: Tensor,
    shape: Any,
    value: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    layout: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    require(layout in (None, torch.strided) and not requires_grad)
    dtype = x.dtype if dtype is None else DTYPES[dtype]
    device = x.device if device is None else _device(device)
    return _core.full(shape, constant(value), dtype=dtype, device=device)


def _full_like(input: Tensor, fill_value: Any, *, memory_format: Any = None, **options: Any) -> Any:
    axes = _kept_order(input, memory_format)
    return _core._copy(_full(input, input.shape, fill_value, **options), axes)


def _like(value: int) -> Function:
    return lambda input, **options: _full_like(input, value, **options)


def _new(value: int) -> Function:
    return lambda input, *sizes, size=None, **options: _full(
        input, unpacked(sizes) if size is None else size, value, **options
    )


def _new_tensor(input: Tensor, data: Any, *, dtype: Any = None, device: Any = None) -> Any:
    dtype = TORCH_DTYPES[input.dtype] if dtype is None else dtype
    values = (
        constant(data)
        if type(data) is Tensor
        else _arrays.asarray(torch.tensor(data, dtype=dtype, device="cpu"))
    )
    return _converted(values, dtype, input.device if device is None else device, True, None)


_CASTS = "bfloat16 bool cdouble cfloat double float half int long short"

FUNCTIONS: dict[str, Function] = {
    **{f"Tensor.{name}": _casting(getattr(torch, name)) for name in _CASTS.split()},
    "byte": _casting(torch.uint8),
    "char": _casting(torch.int8),
    "cpu": lambda input: _to(input, "cpu"),
    "cuda": lambda input, device=None, non_blocking=False: _to(
        input, "cuda" if device is None else device
    ),
    "empty_like": _like(0),
    "full_like": _full_like,
    "get_device": lambda input: input.device.index if input.device.is_cuda else -1,
    "new_empty": _new(0),
    "new_full": lambda input, size, fill_value, **options: _full(
        input, size, fill_value, **options
    ),
    "new_ones": _new(1),
    "new_tensor": _new_tensor,
    "new_zeros": _new(0),
    "numpy": lambda input, *, force=False: _arrays.to_numpy(_to(input, "cpu") if force else input),
    "ones_like": _like(1),
    "to": _to,
    "type": _type,
    "type_as": lambda input, other: _to(input, other),
    "zeros_like": _like(0),
}
