"""What a tensor's operators, subscripts and `size` mean in code that was written for PyTorch."""

import math
import operator
import re
import sys
from typing import Any

import numpy as np

from tilery import _handover
from tilery._core import Tensor
from tilery._torch import functions

_FUNCTIONS = {
    **{
        name: functions.FUNCTIONS[name]
        for name in "add sub mul matmul pow eq ne lt le gt ge".split()
    },
    **{name: functions.FUNCTIONS[f"bitwise_{name}"] for name in ("and", "or", "xor")},
    "truediv": functions.FUNCTIONS["div"],
    "floordiv": functions.FUNCTIONS["floor_divide"],
    "mod": functions.FUNCTIONS["remainder"],
    "lshift": functions.binary("bitwise_left_shift"),
    "rshift": functions.binary("bitwise_right_shift"),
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

    def __new__(cls, shape: tuple[int, ...]) -> "Size":
        size = super().__new__(cls, math.prod(shape))
        size.shape = shape
        return size

    def __call__(self, dim: int | None = None) -> Any:
        return sys.modules["torch"].Size(self.shape) if dim is None else self.shape[dim]


def operate(name: str, left: Any, right: Any) -> Any:
    """`name` is that of the special method, as `add` for `__add__`."""
    if name[0] == "i":
        left[...] = operate(name[1:], left, right)
        return left
    if isinstance(left, (int, float, complex)) and name in ("mul", "truediv"):
        # As PyTorch does, whose kernels treat a number on the right better.
        factor = right if name == "mul" else functions.FUNCTIONS["reciprocal"](right)
        name, left, right = "mul", factor, left
    result = _FUNCTIONS[name](left, right)
    if result is NotImplemented:
        return _handover.run_in_torch(getattr(operator, f"__{name}__"), (left, right), {})
    return result


def reads_otherwise(key: Any) -> bool:
    """Whether a subscript may pick other elements in PyTorch than in NumPy, or order them so."""
    if isinstance(key, list) and not all(isinstance(entry, int) for entry in key):
        return True  # It may be read as a tuple.
    kinds = "".join(map(_kind_of, key if isinstance(key, tuple) else [key]))
    # PyTorch applies integers first. NumPy counts them as arrays, which then move to the front.
    is_split = "a" in kinds and "i" in kinds and re.search("[ai]s+[ai]", kinds) is not None
    return is_split or "u" in kinds


def get_item(x: Tensor, key: Any) -> Any:
    return _handover.run_in_torch(operator.getitem, (x, key), {})


def set_item(x: Tensor, key: Any, value: Any) -> None:
    _handover.run_in_torch(operator.setitem, (x, key, value), {})


def _kind_of(entry: Any) -> str:
    """A slice or its like, an integer, an array, or one of uint8, which to PyTorch is a mask."""
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return "s"
    dtype = str(getattr(entry, "dtype", "")).removeprefix("torch.")
    if dtype == "uint8":
        return "u"
    return (
        "i" if type(entry) is int or (dtype != "bool" and getattr(entry, "ndim", 1) == 0) else "a"
    )


def attribute(name: str, value: Any) -> Any:
    return Size(value) if name == "size" else value
