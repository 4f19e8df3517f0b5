"""The members of NumPy's arrays and scalars, which `install` sets on Tensor."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core, _handover
from tilery._compile import formulas
from tilery._core import Tensor
from tilery._numpy import creation
from tilery._numpy.accessors import At, Flags, FlatIterator
from tilery._numpy.hooks import run_function
from tilery._numpy.indexing import put_flat
from tilery._numpy.operands import on_host

_only_item = Tensor.item
_speaks_torch = _core._dialect_variable().get


def _method(name: str) -> Callable[..., Any]:
    theirs = getattr(np.ndarray, name)

    def method(*args: Any, **kwargs: Any) -> Any:
        return run_function(args[0], theirs, (), args, kwargs)

    method.__name__, method.__qualname__ = name, f"Tensor.{name}"
    method.__doc__ = "As NumPy's method of this name."
    return method


_tensor_method: Callable[[str], Callable[..., Tensor]] = _method


def _as_constant(x: Tensor) -> Tensor:
    """To make of it what has no derivative, such as a text or a whole number."""
    if not _core._is_differentiated([x]):
        return x
    plain = _core.stop_gradient(x)
    return plain[()] if _core._is_scalar(x) else plain


def _text_method(name: str) -> Callable[..., str]:
    own = getattr(Tensor, name)

    def method(x: Tensor, *style: str) -> str:
        if (text := formulas.text_of(x, name, *style)) is not None:
            return text
        x = _as_constant(x)
        array = _handover.as_it_poses(x)
        return str(own(x, *style) if array is None else getattr(array, name)(*style))

    method.__name__, method.__qualname__ = name, f"Tensor.{name}"
    return method


def _number(x: Tensor, member: str) -> Any:
    if not _core._is_scalar(x):
        raise TypeError(f"only a scalar has {member}, not a tensor of shape {x.shape}")
    return _only_item(_as_constant(x))


class ArrayMembers:
    """The type stubs name this as the base of Tensor. It has no instances."""

    all = _tensor_method("all")
    any = _tensor_method("any")
    argmax = _tensor_method("argmax")
    argmin = _tensor_method("argmin")
    argpartition = _tensor_method("argpartition")
    argsort = _tensor_method("argsort")
    astype = _tensor_method("astype")
    byteswap = _tensor_method("byteswap")
    choose = _tensor_method("choose")
    clip = _tensor_method("clip")
    compress = _tensor_method("compress")
    conj = _tensor_method("conj")
    conjugate = _tensor_method("conjugate")
    copy = _tensor_method("copy")
    cumprod = _tensor_method("cumprod")
    cumsum = _tensor_method("cumsum")
    diagonal = _tensor_method("diagonal")
    dot = _tensor_method("dot")
    fill = _method("fill")
    flatten = _tensor_method("flatten")
    max = _tensor_method("max")
    mean = _tensor_method("mean")
    min = _tensor_method("min")
    nonzero = _method("nonzero")
    partition = _method("partition")
    prod = _tensor_method("prod")
    put = _method("put")
    ravel = _tensor_method("ravel")
    repeat = _tensor_method("repeat")
    reshape = _tensor_method("reshape")
    round = _tensor_method("round")
    searchsorted = _tensor_method("searchsorted")
    sort = _method("sort")
    squeeze = _tensor_method("squeeze")
    std = _tensor_method("std")
    sum = _tensor_method("sum")
    swapaxes = _tensor_method("swapaxes")
    take = _tensor_method("take")
    trace = _tensor_method("trace")
    transpose = _tensor_method("transpose")
    var = _tensor_method("var")
    view = _tensor_method("view")

    __format__ = _text_method("__format__")
    __repr__ = _text_method("__repr__")
    __str__ = _text_method("__str__")

    @property
    def itemsize(self: Any) -> int:
        """The bytes of one element."""
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> int:
        """The bytes of all elements, whether or not they are stored."""
        return int(self.size * self.dtype.itemsize)

    @property
    def flags(self: Any) -> Flags:
        """What the strides say of the layout, and whether it may be written."""
        return Flags(self)

    def setflags(self: Any, write: bool | None = None) -> None:
        if write is not None:
            self.flags.writeable = write

    @property
    def flat(self: Any) -> FlatIterator:
        """The elements in row-major order, to iterate over, read and write."""
        return FlatIterator(self)

    @flat.setter
    def flat(self: Any, values: Any) -> None:
        put_flat(self, slice(None), values)

    @property
    def at(self: Any) -> At:
        """As in JAX, `x.at[key].set(values)` is a copy with other values at `key`."""
        return At(self)

    def item(self: Any, *index: Any) -> Any:
        """The one element, or that at a flat or a full index, as a Python number."""
        if not index:
            return _only_item(self)
        key = index[0] if len(index) == 1 else index
        return _only_item(self[key] if isinstance(key, tuple) else self.flat[key])

    def tobytes(self: Any, order: Any = "C") -> bytes:
        return on_host(self.ravel("C" if order in ("K", "k") else order)).tobytes()

    def tofile(self: Any, *args: Any, **kwargs: Any) -> None:
        on_host(self).tofile(*args, **kwargs)

    def __copy__(self: Any) -> Tensor:
        """PyTorch's shares the elements."""
        return _core.reshape(self, self.shape) if _speaks_torch(None) else self.__deepcopy__({})

    def __deepcopy__(self: Any, memo: Any) -> Tensor:
        return creation.copy_method(self, "K")

    def __divmod__(self: Any, other: Any) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> tuple[Tensor, Tensor]:
        return other // self, other % self

    def __hash__(self: Any) -> int:
        formulas.refuse_as_key(self)
        if _speaks_torch(None):
            return id(self)
        if not _core._is_scalar(self):
            raise TypeError("unhashable type: 'Tensor'")
        return hash(_only_item(self))

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        digits = () if ndigits is None else (ndigits,)
        if (known := formulas.computed(round, self, *digits)) is not None:
            return known
        return round(_number(self, "round()")) if ndigits is None else self.round(ndigits)

    def __trunc__(self: Any) -> int:
        return int(_number(self, "trunc()"))

    def __floor__(self: Any) -> int:
        return math.floor(float(_as_constant(self)))

    def __ceil__(self: Any) -> int:
        return math.ceil(float(_as_constant(self)))

    def is_integer(self: Any) -> bool:
        return float(_number(self, "is_integer()")).is_integer()

    def as_integer_ratio(self: Any) -> tuple[int, int]:
        numerator, denominator = _number(self, "as_integer_ratio()").as_integer_ratio()
        return numerator, denominator
