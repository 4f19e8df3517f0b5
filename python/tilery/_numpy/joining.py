"""NumPy's functions that join, pad and cut arrays."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _arrays, _core
from tilery._core import Tensor
from tilery._numpy import layouts
from tilery._numpy.operands import (
    along,
    axis_of,
    can_cast,
    flattened,
    on_host,
    promoted,
    tensors,
)
from tilery._numpy.routes import translates
from tilery._numpy.views import at_least, at_least_3d

Function = Callable[..., Any]


@translates("concatenate")
def concatenate(arrays: Any, axis: Any = 0, dtype: Any = None, casting: str = "same_kind") -> Any:
    # Plain numbers take the dtype of the arrays here, though not in `stack`.
    pieces = promoted(arrays) if axis is None and dtype is None else tensors(arrays)
    if dtype is not None or casting != "same_kind":
        dtype = _core.result_type(*pieces) if dtype is None else _core._dtype(dtype)
        if not all(can_cast(x.dtype, dtype, casting) for x in pieces):
            return NotImplemented
        pieces = [_core.astype(x, dtype) for x in pieces]
    return _core.concat(pieces, axis=axis)


@translates("stack")
def _stack(arrays: Any, axis: int = 0, dtype: Any = None, casting: str = "same_kind") -> Any:
    pieces = tensors(arrays)
    if len({x.shape for x in pieces}) != 1:
        return _core.stack(pieces, axis=axis)  # For its error.
    return concatenate([_core.expand_dims(x, axis) for x in pieces], axis, dtype, casting)


def _stacking(shaped: Callable[[Tensor], Tensor], axis: int) -> Function:
    def call(tup: Any, dtype: Any = None, casting: str = "same_kind") -> Any:
        pieces = list(map(shaped, tensors(tup)))
        return concatenate(pieces, min(axis, pieces[0].ndim - 1), dtype, casting)

    return call


translates("vstack")(_stacking(functools.partial(at_least, 2), 0))
translates("hstack")(_stacking(functools.partial(at_least, 1), 1))
translates("dstack")(_stacking(at_least_3d, 2))
translates("column_stack")(_stacking(lambda x: x if x.ndim > 1 else at_least(2, x).T, 1))
translates("append")(lambda arr, values, axis=None: concatenate(tensors((arr, values)), axis))


@translates("block")
def _block(arrays: Any) -> Any:
    def leaves(item: Any, depth: int) -> list[tuple[Any, int]]:
        if type(item) is not list:
            return [(item, depth)]
        return [leaf for each in item for leaf in leaves(each, depth + 1)]

    items, depths = zip(*leaves(arrays, 0), strict=True)
    if len(set(depths)) > 1 or tuple in map(type, items):
        return NotImplemented
    blocks = tensors(items)
    rank = max(depths[0], *(x.ndim for x in blocks))
    remaining = iter(blocks)

    def joined(item: Any, axis: int) -> Any:
        if axis == 0:
            return at_least(rank, next(remaining))
        return concatenate([joined(each, axis + 1) for each in item], axis)

    return joined(arrays, -depths[0]) if depths[0] else _core._copy(arrays)


@translates("roll")
def _roll(a: Tensor, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return _core._copy(_core.roll(a, sum(shift) if np.ndim(shift) else shift))
    if isinstance(shift, (tuple, list)) and not isinstance(axis, (tuple, list)):
        shift = sum(shift)
    return _core.roll(a, shift, axis=axis)


@translates("pad")
def _pad(array: Tensor, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    if mode != "constant" and constant_values != 0:
        return NotImplemented
    if type(constant_values) is Tensor and not _core._has_values(constant_values):
        is_inside = _core.pad(_core.ones_like(array, dtype="bool"), pad_width)
        value = _core.astype(_core.reshape(constant_values, ()), array.dtype)
        return _core.where(is_inside, _core.pad(array, pad_width), value)
    if mode != "symmetric" and np.ndim(constant_values) == 0:
        padded = _core.pad(array, pad_width, mode, constant_values=constant_values)
        return layouts.laid_out_like(padded, array, "A")
    padded = array
    widths = np.broadcast_to(on_host(pad_width), (array.ndim, 2)).tolist()
    values = np.broadcast_to(on_host(constant_values), (array.ndim, 2)).tolist()
    for axis, (before, after) in enumerate(widths):
        if mode == "constant":
            for side, value in zip(((before, 0), (0, after)), values[axis], strict=True):
                sides = [side if each == axis else (0, 0) for each in range(array.ndim)]
                padded = _core.pad(padded, sides, constant_values=value)
        else:
            padded = _mirrored(padded, axis, before, after)
    return _core._copy(padded, layouts.axes_of_copy(array, "A"))


def _mirrored(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    """Padded with its edges repeated, which makes a period of twice its length."""
    extent = x.shape[axis]
    period = _core.concat([x, _core.flip(x, axis=axis)], axis=axis)
    widths = [(before, after) if each == axis else (0, 0) for each in range(x.ndim)]
    return along(_core.pad(period, widths, "wrap"), axis, slice(before + extent + after))


def cycled(values: Tensor, count: int) -> Tensor:
    """The flattened values, repeated or cut to a length."""
    flat = _core.reshape(values, -1)
    if flat.size == 0 < count:
        raise ValueError(f"no values were given for {count} places")
    if flat.size < count:
        flat = _core.tile(flat, -(-count // flat.size))
    return flat[:count]


@translates("resize")
def _resize(a: Tensor, new_shape: Any) -> Tensor:
    shape = tuple(new_shape) if np.ndim(new_shape) else (new_shape,)
    return _core._copy(_core.reshape(cycled(a, math.prod(shape)), shape))


def _places(obj: Any) -> Any:
    return on_host(obj) if type(obj) is Tensor else obj


@translates("delete")
def _delete(arr: Any, obj: Any, axis: Any = None) -> Tensor:
    x, axis = flattened(arr, axis)
    if type(obj) is int:
        at = range(x.shape[axis])[obj]
        kept = _core.concat(
            [along(x, axis, slice(at)), along(x, axis, slice(at + 1, None))], axis=axis
        )
    else:
        kept = _core.take(x, np.delete(np.arange(x.shape[axis]), _places(obj)), axis=axis)
    return layouts.laid_out_like(kept, x, "A")


@translates("insert")
def _insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    x, axis = flattened(arr, axis)
    axis, places = axis_of(x, axis), _places(obj)
    if isinstance(places, slice) or on_host(places).dtype.kind not in "iu":
        return NotImplemented
    new = at_least(x.ndim, _arrays.asarray(values, dtype=x.dtype, device=x.device))
    if np.ndim(places) == 0:
        new = _core.moveaxis(new, 0, axis)
    extent, count = x.shape[axis], new.shape[axis] if np.size(places) == 1 else np.size(places)
    new = _core.broadcast_to(new, (*x.shape[:axis], count, *x.shape[axis + 1 :]))
    sources = np.insert(np.arange(extent), places, np.arange(count) + extent)
    joined = _core.take(_core.concat([x, new], axis=axis), sources, axis=axis)
    return layouts.laid_out_like(joined, x, "A")


@translates("meshgrid")
def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        return NotImplemented
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [
        _core.reshape(x, [-1 if each == axis else 1 for each in range(len(xi))])
        for x, axis in zip(tensors(xi), axes, strict=True)
    ]
    if not sparse:
        grids = _core.broadcast_arrays(*grids)
    return tuple(map(_core._copy, grids) if copy else grids)
