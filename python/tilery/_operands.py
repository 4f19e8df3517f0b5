"""Which values mean as a tensor what they mean in their own library."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from tilery import _dlpack, _dtypes
from tilery._core import Tensor

_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_ARITHMETIC = frozenset(
    {f"__{side}{name}__" for side in ("", "r") for name in _OPERATORS.split()}
    | {f"__{name}__" for name in "eq ne lt le gt ge".split()}
    | {"__array_ufunc__", "__array_function__", "__torch_function__", "__torch_dispatch__"}
)


_Answer = TypeVar("_Answer")


def remembered(question: Callable[[type], _Answer]) -> Callable[[type], _Answer]:
    """For a bounded number of classes, as a loop may make them."""
    return cast("Callable[[type], _Answer]", functools.lru_cache(maxsize=256)(question))


@remembered
def has_own_arithmetic(kind: type) -> bool:
    """Whether a subclass of an array, such as a matrix or one with units, changes its meaning."""
    for base in kind.__mro__:
        if "__dlpack__" in vars(base):
            break
        # PyTorch's Parameter turns its hook off, with a compiled function.
        if any(not inspect.isbuiltin(vars(base)[name]) for name in _ARITHMETIC & set(vars(base))):
            return True
    return False


@remembered
def is_plain(kind: type) -> bool:
    """False for a class with rules of its own for mixing with arrays, as pandas' and Dask's."""
    library = _dlpack.library_of_type(kind)
    if kind is Tensor or issubclass(kind, np.generic):
        return True
    if hasattr(kind, "__dlpack__") and library in _dlpack.KNOWN_LIBRARIES:
        return not has_own_arithmetic(kind)
    hooks = ("__array_ufunc__", "__array_function__", "__array_priority__", "__torch_function__")
    return not any(hasattr(kind, hook) for hook in hooks)


def is_operand(value: Any, in_place: bool) -> bool:
    """Whether a tensor's operator takes `value` as it is, or asks `operate` what to do."""
    kind = type(value)
    if in_place and isinstance(value, np.ndarray):
        # NumPy's `x *= matrix` asks none of the matrix's operators.
        return kind.__array_ufunc__ is np.ndarray.__array_ufunc__
    if isinstance(value, (list, tuple, range)):
        return in_place and is_plain(kind)  # An integer scalar would repeat it.
    if isinstance(value, np.generic):
        return _dtypes.is_known(getattr(value, "dtype", None))
    return (hasattr(value, "__dlpack__") or hasattr(value, "__array__")) and is_plain(kind)
