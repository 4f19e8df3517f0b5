"""What a tensor's operators, subscripts and attributes mean in code that was written for PyTorch.

The bindings call these functions while the dialect is spoken.
"""

import functools
import math
import operator
from typing import Any

import numpy as np
import torch

from tilery import _arrays, _core, _torch
from tilery._core import Device, Tensor
from tilery._torch import routes
from tilery._torch.operands import BOOL, INT64, TORCH_DTYPES, UINT8, Function, cast, require

_NAMES = {
    **{name: name for name in "add sub mul matmul pow eq ne lt le gt ge".split()},
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}

#: The ufunc that each operator of a NumPy scalar calls.
OPERATOR_OF_UFUNC: dict[np.ufunc, str] = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "truediv",
    np.floor_divide: "floordiv",
    np.remainder: "mod",
    np.power: "pow",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
    np.left_shift: "lshift",
    np.right_shift: "rshift",
    np.equal: "eq",
    np.not_equal: "ne",
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
}


class Size(int):
    """`x.size` is the number of elements to Tilery, and a method to PyTorch."""

    shape: tuple[int, ...]

    def __call__(self, dim: int | None = None) -> Any:
        return torch.Size(self.shape) if dim is None else self.shape[dim]


def _size(shape: tuple[int, ...]) -> Size:
    size = Size(math.prod(shape))
    size.shape = shape
    return size


@functools.cache
def _device(device: Device) -> Any:
    return torch.device("cuda", device.index) if device.is_cuda else torch.device("cpu")


_ATTRIBUTES: dict[str, Function] = {
    "device": _device,
    "dtype": TORCH_DTYPES.__getitem__,
    "shape": torch.Size,
    "size": _size,
}


def attribute(name: str, value: Any) -> Any:
    """PyTorch's form of Tilery's `value`. For `size`, that is the shape."""
    return _ATTRIBUTES[name](value)


_OPERATORS: dict[str, Function] = {
    **{name: routes.of_operator(name, theirs) for name, theirs in _NAMES.items()},
    **{
        f"i{name}": routes.of_operator(f"i{name}", f"{theirs}_")
        for name, theirs in _NAMES.items()
        if hasattr(operator, f"i{name}") and name != "matmul"
    },
    # PyTorch has no such operator, so Python rebinds the name.
    "imatmul": routes.of_operator("matmul", "matmul"),
}


def operate(name: str, left: Any, right: Any) -> Any:
    """`name` is that of the special method, as `add` for `__add__`."""
    if type(left) is not Tensor and name in ("mul", "truediv") and np.isscalar(left):
        # As PyTorch does, whose kernels treat a number on the right better.
        factor = right if name == "mul" else routes.ROUTES[torch.reciprocal](right)
        name, left, right = "mul", factor, left
    return _OPERATORS[name](left, right)


_MASKS = BOOL, UINT8
_BASIC = frozenset({int, slice, type(None), type(Ellipsis)})


def _steps(key: Any) -> tuple[tuple[Any, ...], tuple[Any, ...] | None]:
    """PyTorch takes a view by all but the arrays, and then applies those, if there are any."""
    if type(key) is list and len(key) < 32 and not all(map(np.isscalar, key)):
        key = tuple(key)
    view: list[Any] = []
    arrays: list[Any] = []
    for entry in map(routes.operand, key if isinstance(key, tuple) else [key]):
        require(type(entry) is not bool)
        if type(entry) is Tensor and entry.ndim == 0 and entry.dtype not in _MASKS:
            entry = operator.index(entry) if _core._has_values(entry) else entry
        if type(entry) in _BASIC:
            view.append(entry)
            if type(entry) is not int:
                arrays.append(... if entry is ... else slice(None))
            continue
        if type(entry) is not Tensor:
            entry = _arrays.asarray(entry, dtype=None if len(entry) else INT64)
        is_mask = entry.dtype in _MASKS
        view += [slice(None)] * (entry.ndim if is_mask else 1)
        arrays.append(cast(entry, BOOL) if is_mask else entry)
    if ... not in view:
        view.append(...)
    return tuple(view), tuple(arrays) if Tensor in map(type, arrays) else None


def _on_device(x: Tensor, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(each.to_device(x.device) if type(each) is Tensor else each for each in arrays)


def _get_item(args: Any, _: Any) -> Any:
    x, key = args
    view, arrays = _steps(key)
    if arrays is None:
        return x[view]
    if all(each.ndim == 0 and each.dtype is not BOOL for each in arrays if type(each) is Tensor):
        # They have no values yet, but give a view as other integers do.
        places = [_core._scalar(each) if type(each) is Tensor else each for each in arrays]
        rest = () if any(each is ... for each in arrays) else (...,)
        return x[view][_on_device(x, (*places, *rest))]
    return _core._copy(x[view][_on_device(x, arrays)])


def needs_count(x: Tensor, mask: Tensor) -> bool:
    """Whether `x[mask]` is empty and yet has a gradient, which only PyTorch's tensor can be."""
    may_be = routes.has_gradient(x) and _torch.tape.get().has_values
    return may_be and not _torch.apart(lambda: bool(_core.any(mask)))


def _set_item(args: Any, _: Any) -> None:
    x, key, value = args
    view, arrays = _steps(key)
    x[view][... if arrays is None else _on_device(x, arrays)] = routes.operand(value)


absolute = routes.ROUTES[torch.abs]
get_item = routes.route(operator.getitem, _get_item)
set_item = routes.route(operator.setitem, _set_item)
