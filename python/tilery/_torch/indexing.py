"""PyTorch's functions that pick, place, join and repeat elements."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from tilery import _core
from tilery._core import Tensor
from tilery._torch.operands import (
    BOOL,
    DTYPES,
    INT64,
    TORCH_DTYPES,
    Function,
    axis_of,
    cast,
    like_operands,
    require,
    unpacked,
)
from tilery._torch.reductions import along, axes
from tilery._torch.subgradients import is_differentiated, sloped_as

_INDEX_DTYPES = INT64, DTYPES[torch.int32]


def checked(index: Tensor) -> Tensor:
    """Outside subscripts, PyTorch does not count from the end."""
    require(index.dtype in _INDEX_DTYPES and not _core._happens(index < 0))
    return index


def filling(x: Tensor, value: Any) -> Tensor:
    """A number, or a tensor of rank 0, as an element of `x`."""
    if type(value) is Tensor:
        require(value.ndim == 0)
        return cast(value, x.dtype).to_device(x.device)
    return _core.full((), value, dtype=x.dtype, device=x.device)


def _corner(x: Tensor, shape: Sequence[int], whole_dim: int | None = None) -> tuple[slice, ...]:
    """An index may be smaller than what it reads or writes, and does not broadcast."""
    whole = None if whole_dim is None else axis_of(x, whole_dim)
    extents = [x.shape[axis] if axis == whole else n for axis, n in enumerate(shape)]
    require(x.ndim == len(shape) and all(map(operator.le, extents, x.shape)))
    return tuple(map(slice, extents))


def _gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return _core.take_along_axis(input[_corner(input, index.shape, dim)], checked(index), axis=dim)


def _take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return _core.take(input, _core.reshape(checked(indices), -1))
    return _core.take_along_axis(input, checked(indices), axis=dim)


def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    require(index.ndim <= 1)
    return _core.take(input, _core.reshape(checked(index), -1), axis=dim)


def _scattering(scatter: Function) -> Function:
    def call(input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None) -> Any:
        if type(src) is Tensor:
            require(src.dtype is input.dtype)
            values = src[_corner(src, index.shape)]
        else:
            values = filling(input, value if src is None else src)
        result, corner = _core._copy(input), _corner(input, index.shape, dim)
        result[corner] = scatter(input[corner], checked(index), values, axis=dim)
        return result

    return call


def _scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Any:
    scatter = {"sum": _core.scatter_add, "amax": _core.scatter_max, "amin": _core.scatter_min}
    require(include_self or reduce == "sum" or not is_differentiated(input, src))
    if not include_self:
        # Any one of a place's values is neutral to its extreme.
        input = _scattering(_core.scatter)(input, dim, index, 0 if reduce == "sum" else src)
    result = _scattering(scatter[reduce])(input, dim, index, src)

    def spoiled() -> Tensor:
        total = _scattering(_core.scatter_add)(input, dim, index, src)
        return _core.where(_core.isnan(result), total * math.nan, result)

    return result if reduce == "sum" else sloped_as(result, spoiled)


def _slices(input: Tensor, dim: int, index: Tensor, source: Tensor) -> tuple[Any, ...]:
    """The subscript at which `source` goes."""
    shape = list(input.shape)
    [shape[dim]] = index.shape
    require(source.dtype is input.dtype and source.shape == tuple(shape))
    return along(input, dim, checked(index))


def _index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    scaled = source if alpha == 1 else source * filling(source, alpha)
    return _core.scatter_add(input, _slices(input, dim, index, source), scaled)


def _index_fill(input: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    require(index.ndim <= 1 and index.dtype is INT64)
    return _core.scatter(input, along(input, dim, index), filling(input, value))


def _index_put(input: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    require(values.dtype is input.dtype)
    require(all(index.dtype in (BOOL, *_INDEX_DTYPES) for index in indices))
    scatter = _core.scatter_add if accumulate else _core.scatter
    return like_operands(scatter(input, tuple(indices), values), (input,))


def _masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    require(mask.dtype is BOOL)
    return _core.where(mask, filling(input, value), input)


def _masked_select(input: Tensor, mask: Tensor) -> Tensor:
    require(mask.dtype is BOOL)
    x, chosen = _core.broadcast_arrays(input, mask)
    return x[chosen]


def _nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    found = _core.nonzero(input)
    return found if as_tuple else _core.stack(found, axis=1)


def _joining(join: Function) -> Function:
    def call(tensors: Sequence[Tensor], dim: int = 0) -> Any:
        if len(dtypes := {x.dtype for x in tensors}) > 1:
            dtype = functools.reduce(torch.promote_types, map(TORCH_DTYPES.get, dtypes))
            tensors = [cast(x, dtype) for x in tensors]
        return join(tensors, axis=operator.index(dim))

    return call


_cat = _joining(_core.concat)


def _hstack(tensors: Sequence[Tensor]) -> Any:
    return _cat([x if x.ndim else x[None] for x in tensors], int(tensors[0].ndim > 1))


def _at_least_matrix(x: Tensor, shape: tuple[int, int]) -> Tensor:
    return x if x.ndim > 1 else _core.reshape(x, shape)


def _repeat(input: Tensor, *repeats: Any) -> Tensor:
    require(len(unpacked(repeats)) >= input.ndim)
    return _core.tile(input, unpacked(repeats))


def _repeat_interleave(input: Tensor, repeats: Any, dim: int | None = None) -> Tensor:
    return _core.repeat(input, repeats, axis=dim)


def _roll(input: Tensor, shifts: Any, dims: Any = None) -> Tensor:
    counts = [len(x) if isinstance(x, (tuple, list)) else 1 for x in (shifts, axes(dims))]
    require(counts[0] == counts[1])
    return _core.roll(input, shifts, axis=axes(dims))


def _flip(input: Tensor, *listed: Any, dims: Any = None) -> Tensor:
    flipped = _core.flip(input, axis=unpacked(listed) if dims is None else dims)
    return like_operands(flipped, (input,))


def _diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    widths = [(0, 0)] * (input.ndim - 1) + [(max(offset, 0), max(-offset, 0))]
    rows = _core.pad(input, widths)[..., None, :]
    diagonal = _core.eye(rows.shape[-1], k=offset, dtype=BOOL, device=input.device)
    return _core.moveaxis(_core.where(diagonal, rows, filling(input, 0)), (-2, -1), (dim1, dim2))


def _diag(input: Tensor, diagonal: int = 0) -> Tensor:
    require(input.ndim in (1, 2))
    if input.ndim == 1:
        return _diag_embed(input, diagonal)
    return _core.diagonal(input, offset=diagonal)


def _triangle(keep: Function) -> Function:
    def call(input: Tensor, diagonal: int = 0) -> Any:
        require(input.ndim > 1)
        return keep(input, k=diagonal)

    return call


FUNCTIONS: dict[str, Function] = {
    "argwhere": lambda input: _nonzero(input),
    "cat": _cat,
    "column_stack": lambda tensors: _cat([_at_least_matrix(x, (-1, 1)) for x in tensors], 1),
    "diag": _diag,
    "diag_embed": _diag_embed,
    "gather": _gather,
    "hstack": _hstack,
    "index_add": _index_add,
    "index_copy": lambda input, dim, index, source: _core.scatter(
        input, _slices(input, dim, index, source), source
    ),
    "index_select": _index_select,
    "masked_fill": _masked_fill,
    "masked_select": _masked_select,
    "nonzero": _nonzero,
    "repeat": _repeat,
    "repeat_interleave": _repeat_interleave,
    "roll": _roll,
    "scatter": _scattering(_core.scatter),
    "scatter_add": _scattering(_core.scatter_add),
    "scatter_reduce": _scatter_reduce,
    "stack": _joining(_core.stack),
    "take": lambda input, index: _core.take(input, index),
    "take_along_dim": _take_along_dim,
    "tile": lambda input, *dims: _core.tile(input, unpacked(dims)),
    "tril": _triangle(_core.tril),
    "triu": _triangle(_core.triu),
    "vstack": lambda tensors: _cat([_at_least_matrix(x, (1, -1)) for x in tensors]),
}

#: These lay out their results themselves.
LAID_OUT: dict[str, Function] = {
    "flip": _flip,
    "fliplr": lambda input: _flip(input, 1),
    "flipud": lambda input: _flip(input, 0),
    "index_fill": lambda input, dim, index, value: like_operands(
        _index_fill(input, dim, index, value), (input,)
    ),
    "index_put": _index_put,
}
