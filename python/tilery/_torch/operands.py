"""PyTorch's rules for the dtype and the layout of a result."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilery import _core, _dtypes
from tilery._core import DType, Tensor

Function = Callable[..., Any]

TORCH_DTYPES: dict[DType, Any] = {
    _core._dtype(name): getattr(torch, name)
    for name in (
        "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
        "float16 bfloat16 float32 float64 complex64 complex128"
    ).split()
}
DTYPES: dict[Any, DType] = {
    **{theirs: ours for ours, theirs in TORCH_DTYPES.items()},
    **{ours: ours for ours in TORCH_DTYPES},
}
BOOL, UINT8, INT64 = DTYPES[torch.bool], DTYPES[torch.uint8], DTYPES[torch.int64]
FLOAT32, FLOAT64 = DTYPES[torch.float32], DTYPES[torch.float64]
HALVES = frozenset({DTYPES[torch.float16], DTYPES[torch.bfloat16]})
FLOATS = HALVES | {FLOAT32, FLOAT64}
COMPLEX = frozenset({DTYPES[torch.complex64], DTYPES[torch.complex128]})
INEXACT = FLOATS | COMPLEX
INTEGERS = frozenset(TORCH_DTYPES) - INEXACT - {BOOL}
REALS = FLOATS | INTEGERS
NUMBERS = INEXACT | INTEGERS


#: Whether operands need neither promotion nor another layout, as is usual.
are_ordinary = _core._are_ordinary


class Uncovered(ValueError):
    """A translation is not sure of PyTorch's answer for these arguments, so PyTorch gets them."""


def require(condition: object) -> None:
    if not condition:
        raise Uncovered


def require_alike(dtypes: frozenset[DType], first: Tensor, *others: Tensor | None) -> None:
    """Most functions that are not elementwise do not promote."""
    dtype = first.dtype
    require(dtype in dtypes)
    for x in others:
        require(x is None or x.dtype is dtype)


def unpacked(values: tuple[Any, ...]) -> Any:
    """Methods take `(2, 3)` and `((2, 3),)` alike."""
    return values[0] if len(values) == 1 and isinstance(values[0], (tuple, list)) else values


def axis_of(x: Tensor, dim: int) -> int:
    return range(x.ndim)[dim]


def cast(x: Tensor, dtype: Any) -> Tensor:
    """`x` itself if it has the dtype, or for None."""
    if dtype is None or (dtype := DTYPES[dtype]) is x.dtype:
        return x
    if dtype in INTEGERS and dtype.itemsize < 4 and x.dtype in FLOATS:
        x = _core.astype(x, INT64)  # PyTorch wraps where Tilery would saturate.
    return _core.astype(x, dtype)


def floating(x: Tensor) -> Tensor:
    return x if x.dtype in INEXACT else cast(x, torch.get_default_dtype())


def widened(x: Any) -> Any:
    """PyTorch computes with halves in float32, and rounds once."""
    return _core.astype(x, FLOAT32) if type(x) is Tensor and x.dtype in HALVES else x


def promoted(*operands: Any, to_floating: bool = False) -> Sequence[Any]:
    """The operands, with each tensor cast to the dtype in which PyTorch would combine them."""
    if are_ordinary(operands):
        return operands
    kinds: Any = tuple(map(_kind_of, operands))
    dtype, are_ready = _promotion(kinds, to_floating, torch.get_default_dtype())
    has_strong = tuple in map(type, kinds)
    if are_ready and has_strong:
        return operands
    # A host tensor of rank 0 may meet those of a GPU.
    gpu = next((x.device for x in operands if type(x) is Tensor and x.device.is_cuda), None)
    return [
        _core.astype(x, dtype, copy=False, device=None if x.ndim else gpu)
        if type(x) is Tensor and not (has_strong and _core._is_weak(x))
        else x
        for x in operands
    ]


def _kind_of(x: Any) -> Any:
    kind = _dtypes.promoting_as(x)
    return (kind, x.ndim > 0) if type(kind) is DType else kind


def first_tensor(operands: Sequence[Any]) -> Tensor:
    for x in operands:
        if type(x) is Tensor:
            return x
    raise Uncovered


@functools.cache
def _promotion(kinds: tuple[Any, ...], to_floating: bool, default: Any) -> tuple[DType, bool]:
    """Asks PyTorch, with stand-ins. Also tells whether the operands can meet as they are."""

    def stand_in(dtype: Any, has_axes: bool) -> Any:
        return torch.empty((1,) if has_axes else (), dtype=dtype, device="meta")

    def joined(first: Any, second: Any) -> Any:
        has_axes = any(getattr(x, "ndim", 0) for x in (first, second))
        return stand_in(torch.result_type(first, second), has_axes)

    tensors = [kind for kind in kinds if type(kind) is tuple]
    numbers = [kind for kind in kinds if type(kind) is not tuple]
    require(set(numbers) <= {bool, int, float, complex})
    stand_ins = [stand_in(TORCH_DTYPES[dtype], has_axes) for dtype, has_axes in tensors]
    dtype = DTYPES[functools.reduce(joined, [*stand_ins, *(kind() for kind in numbers)]).dtype]
    if to_floating and dtype not in INEXACT:
        dtype = DTYPES[default]
    is_alone = len(tensors) == 1
    return dtype, all(own is dtype and (has_axes or is_alone) for own, has_axes in tensors)


@functools.cache
def can_cast(source: DType, target: DType) -> bool:
    return bool(torch.can_cast(TORCH_DTYPES[source], TORCH_DTYPES[target]))


def row_major(result: Any, operands: Sequence[Any] = ()) -> Any:
    """The layout of most results. The copy takes no work, and is never an immutable scalar."""
    if type(result) is Tensor:
        return _core._copy(result)
    return type(result)(map(row_major, result)) if isinstance(result, tuple) else result


def column_major(matrices: Tensor) -> Tensor:
    """The layout of what LAPACK gives."""
    rank = matrices.ndim
    return _core._copy(matrices, (*range(rank - 2), rank - 1, rank - 2) if rank > 1 else None)


def like_operands(result: Tensor, operands: tuple[Any, ...]) -> Tensor:
    """The layout of an elementwise result."""
    if are_ordinary(operands) or result.ndim < 2:
        return _core._copy(result)
    layouts = tuple([(x.shape, x.strides) for x in operands if type(x) is Tensor])
    return _core._copy(result, _memory_order(result.shape, layouts))


@functools.lru_cache(maxsize=1024)
def _memory_order(
    shape: tuple[int, ...], layouts: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]
) -> tuple[int, ...] | None:
    """The axes, slowest first. Of two, the first operand that steps along both decides."""
    steps = [
        {-1 - i: abs(step) for i, step in enumerate(strides[::-1]) if step and own[-1 - i] > 1}
        for own, strides in layouts
    ]

    def precedence(first: int, second: int) -> int:
        for step in steps:
            if first in step and second in step:
                if step[first] != step[second]:
                    return step[first] - step[second]
                if shape[first] > shape[second]:
                    return 1
        return 0

    fastest = list(range(-1, -1 - len(shape), -1))
    for moving in range(1, len(shape)):
        for earlier in reversed(range(moving)):
            if (sign := precedence(fastest[earlier], fastest[moving])) < 0:
                break
            if sign > 0:
                fastest[earlier], fastest[moving] = fastest[moving], fastest[earlier]
                moving = earlier
    axes = tuple(len(shape) + axis for axis in reversed(fastest))
    return None if list(axes) == sorted(axes) else axes
