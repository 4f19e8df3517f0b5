"""NumPy's functions that read or write the elements at given places."""

import math
from typing import Any

import numpy as np

from tilery import _arrays, _core
from tilery._core import Tensor
from tilery._numpy.joining import cycled
from tilery._numpy.operands import (
    first_tensor,
    flattened,
    is_weak,
    promoted,
    store,
    tensor,
    tensors,
)
from tilery._numpy.routes import translates

translates("flatnonzero")(lambda a: _core.nonzero(_core.reshape(a, -1))[0])
translates("argwhere")(lambda a: _core.stack(_core.nonzero(a)).T)


def _within(indices: Any, extent: int, mode: str) -> Any:
    if mode == "raise":
        return indices
    if mode not in ("clip", "wrap") or extent == 0:
        raise ValueError(f"mode {mode!r} finds no place among {extent}")
    places = _core.astype(tensor(indices), "int64")
    return places % extent if mode == "wrap" else _core.clip(places, 0, extent - 1)


@translates("take")
def _take(a: Any, indices: Any, axis: Any = None, mode: str = "raise") -> Tensor:
    if mode != "raise":
        indices = _within(indices, a.size if axis is None else a.shape[axis], mode)
    return _core.take(a, indices, axis=axis)


@translates("take_along_axis")
def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Tensor:
    x, axis = flattened(arr, axis)
    return _core.take_along_axis(x, indices, axis=axis)


@translates("compress")
def _compress(condition: Any, a: Any, axis: Any = None) -> Tensor:
    [places] = _core.nonzero(condition)
    return _core.take(a, places, axis=axis)


translates("ndarray.compress")(lambda a, condition, axis=None: _compress(condition, a, axis))
translates("extract")(lambda condition, arr: _compress(_core.reshape(condition, -1), arr))


@translates("choose")
def _choose(a: Any, choices: Any, mode: str = "raise") -> Any:
    options = promoted(choices, first_tensor([a]))
    index, *options = _core.broadcast_arrays(tensor(a, options[0]), *options)
    if mode == "raise" and _core._happens(index < 0):
        return NotImplemented
    places = _within(index, len(options), mode)
    return _core._copy(_core.take_along_axis(_core.stack(options), places[None], axis=0))[0]


@translates("unravel_index")
def _unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    index = tensor(indices)
    if order != "C" or index.dtype.kind not in "iu":
        return NotImplemented
    index, extents = _core.astype(index, "int64"), [int(extent) for extent in shape]
    if _core._happens((index < 0) | (index >= math.prod(extents))):
        return NotImplemented
    return tuple(index // math.prod(extents[i + 1 :]) % n for i, n in enumerate(extents))


@translates("ravel_multi_index")
def _ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise") -> Any:
    flat: Any = 0
    for index, extent in zip(tensors(multi_index), map(int, dims), strict=True):
        is_outside = mode == "raise" and _core._happens((index < 0) | (index >= extent))
        if is_outside or index.dtype.kind not in "iu" or math.prod(map(int, dims)) >= 2**63:
            return NotImplemented
        flat = flat * extent + _core.astype(_within(index, extent, mode), "int64")
    return flat


@translates("ix_")
def _ix(*args: Any) -> Any:
    lines = tensors(args)
    if any(x.ndim != 1 or x.size == 0 for x in lines):
        return NotImplemented
    lines = [_core.nonzero(x)[0] if x.dtype.kind == "b" else x for x in lines]
    return np.meshgrid(*lines, copy=False, sparse=True, indexing="ij")


@translates("copyto")
def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> Any:
    device = dst.device if type(dst) is Tensor else None
    dtype = _core.result_type(dst.dtype, src) if is_weak(src) else None
    values = _arrays.asarray(src, dtype=dtype, device=device)
    return NotImplemented if store(values, dst, casting, where) is NotImplemented else None


@translates("ndarray.fill")
def _fill(a: Tensor, value: Any) -> Any:
    if not is_weak(value) and tensor(value).ndim > 0:
        return NotImplemented
    a[...] = value
    return None


def _values_for(a: Tensor, values: Any, count: int) -> Tensor:
    """NumPy repeats them, where an assignment would broadcast."""
    given = _arrays.asarray(values, dtype=a.dtype, device=a.device)
    return _core.reshape(given, ()) if given.size == 1 else cycled(given, count)


def put_flat(a: Tensor, key: Any, values: Any) -> None:
    """`a.flat[key] = values`."""
    line = _core.reshape(a, -1)
    if isinstance(key, slice):
        count = len(range(line.size)[key])
    else:
        places = tensor(key)
        is_mask = places.dtype.kind == "b"
        key = _core.nonzero(places)[0] if is_mask else _core.reshape(places, -1)
        count = key.size
    if count > 0:
        line[key] = _values_for(a, values, count)
        if _core._base_id(line) != _core._base_id(a):
            a[...] = _core.reshape(line, a.shape)


@translates("put")
def _put(a: Any, ind: Any, v: Any, mode: str = "raise") -> Any:
    if type(a) is not Tensor or tensor(ind).dtype.kind == "b":
        return NotImplemented
    return put_flat(a, _within(ind, a.size, mode), v)


@translates("place")
def _place(arr: Any, mask: Any, vals: Any) -> Any:
    if type(arr) is not Tensor or tensor(mask).size != arr.size:
        return NotImplemented
    return put_flat(arr, _core.reshape(mask, -1) != 0, vals)


@translates("putmask")
def _putmask(a: Any, mask: Any, values: Any) -> Any:
    if type(a) is not Tensor:
        return NotImplemented
    new = _values_for(a, values, a.size)
    chosen = _core.reshape(tensor(mask, a), a.shape) != 0
    a[...] = _core.where(chosen, _core.reshape(new, a.shape) if new.ndim else new, a)
    return None


@translates("put_along_axis")
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> Any:
    if axis is None:
        return NotImplemented
    changed = _core.scatter(arr, indices, values, axis=axis)
    return NotImplemented if store(changed, arr) is NotImplemented else None


@translates("fill_diagonal")
def _fill_diagonal(a: Tensor, val: Any) -> Any:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        return NotImplemented
    diagonal = _core._strided(a, (min(a.shape),), (sum(a.strides),))
    diagonal[...] = _values_for(a, val, diagonal.size)
    return None
