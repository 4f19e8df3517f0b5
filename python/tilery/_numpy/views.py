"""NumPy's views, and the functions that give a view or a copy by the strides."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy import layouts
from tilery._numpy.operands import along, axes_of, axis_of, tensors
from tilery._numpy.routes import in_numpy, translates

Function = Callable[..., Any]

translates("lib.stride_tricks.sliding_window_view")(_core.sliding_window_view)
translates("unstack")(lambda x, axis=0: tuple(_core.moveaxis(x, axis, 0)))
translates("fliplr")(lambda m: m[:, ::-1])
translates("flipud")(lambda m: m[::-1])


@translates("reshape")
def _reshape(a: Tensor, shape: Any, order: Any = "C", copy: bool | None = None) -> Any:
    letter = order if order == "C" else layouts.letter_of(order, a, "C")
    if letter == "F":
        return _core.reshape(a.T, shape[::-1] if np.ndim(shape) else shape, copy=copy).T
    return _core.reshape(a, shape, copy=copy) if letter == "C" else NotImplemented


def _in_order(a: Tensor, order: Any) -> Tensor:
    """The view whose row-major order is that order of `a`."""
    letter = layouts.letter_of(order, a, "C")
    if letter == "K":
        return _core.permute_dims(a, _core._axes_in_memory(a))
    return a if letter == "C" else a.T


@translates("ravel")
def _ravel(a: Tensor, order: Any = "C") -> Tensor:
    """Unlike `reshape`, it gives no view with gaps."""
    a = a if order == "C" else _in_order(a, order)
    return _core.reshape(a if layouts.is_row_major(a) else _core._copy(a), -1)


@translates("ndarray.flatten")
def _flatten(a: Tensor, order: Any = "C") -> Tensor:
    return _core._copy(_core.reshape(_in_order(a, order), -1))


def _unpacked(values: tuple[Any, ...]) -> Any:
    """Methods take `(2, 3)` and `((2, 3),)` alike."""
    return values[0] if len(values) == 1 else values


@translates("ndarray.reshape")
def _reshape_method(a: Tensor, *shape: Any, order: Any = "C", copy: bool | None = None) -> Any:
    if order == "C" and copy is None and shape:
        return _core.reshape(a, shape if len(shape) > 1 else shape[0])
    return _reshape(a, _unpacked(shape), order, copy) if shape else NotImplemented


@translates("ndarray.transpose")
def _transpose_method(a: Tensor, *axes: Any) -> Tensor:
    return _core.permute_dims(a, _unpacked(axes) if axes else None)


@translates("ndarray.view")
def _view(a: Tensor, dtype: Any = None) -> Any:
    if dtype is None or dtype is np.ndarray:
        return a[...]
    if not np.dtype(dtype).isnative:
        return NotImplemented
    shape, strides = list(a.shape), list(a.strides)
    old, new = a.dtype.itemsize, _core._dtype(dtype).itemsize
    if new != old:
        if not shape or (strides[-1] != old and shape[-1] != 1) or shape[-1] * old % new:
            return NotImplemented
        shape[-1], strides[-1] = shape[-1] * old // new, new
    result = _core._strided(a, shape, strides, dtype=dtype)
    return _core._scalar(result) if _core._is_scalar(a) else result


@translates("swapaxes")
def _swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return _core.permute_dims(a, axes)


@translates("rollaxis")
def _rollaxis(a: Tensor, axis: int, start: int = 0) -> Any:
    before = start + a.ndim if start < 0 else start
    if before < 0:
        return NotImplemented
    return _core.moveaxis(a, axis, before - (axis_of(a, axis) < before))


@translates("rot90")
def _rot90(m: Tensor, k: int = 1, axes: Sequence[int] = (0, 1)) -> Any:
    first, second = axes_of(m, axes)
    for _ in range(k % 4):
        m = _swapaxes(_core.flip(m, axis=second), first, second)
    return m[...]


@translates("expand_dims")
def _expand_dims(a: Tensor, axis: Any) -> Any:
    if not isinstance(axis, (tuple, list)):
        return _core.expand_dims(a, axis)
    rank = a.ndim + len(axis)
    new = {range(rank)[each] for each in axis}
    key = tuple(None if each in new else slice(None) for each in range(rank))
    return a[(*key, ...)] if len(new) == len(axis) else NotImplemented


def at_least(rank: int, x: Tensor) -> Tensor:
    """New axes go first."""
    return x if x.ndim >= rank else x[(None,) * (rank - x.ndim)]


def at_least_3d(x: Tensor) -> Tensor:
    return x if x.ndim >= 3 else at_least(2, x)[:, :, None]


def _for_each(name: str, view: Function) -> None:
    @translates(name)
    def call(*arys: Any) -> Any:
        views = tuple(view(x) if type(x) is Tensor else in_numpy(name)(x) for x in arys)
        return _unpacked(views)


_for_each("atleast_1d", lambda x: at_least(1, x))
_for_each("atleast_2d", lambda x: at_least(2, x))
_for_each("atleast_3d", at_least_3d)


@translates("broadcast_arrays")
def _broadcast_arrays(*args: Any) -> tuple[Tensor, ...]:
    """One that has the shape already stays as it is, and so writable."""
    arrays = tensors(args)
    shape = _core.broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if x.shape == shape else _core.broadcast_to(x, shape) for x in arrays)


@translates("array_split")
def _array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if type(ary) is not Tensor:
        return NotImplemented
    if np.ndim(indices_or_sections) > 0:
        cuts = list(indices_or_sections)
    elif (count := int(indices_or_sections)) > 0:
        size, longer = divmod(ary.shape[axis], count)
        cuts = [i * size + min(i, longer) for i in range(1, count)]
    else:
        return NotImplemented
    return [along(ary, axis, slice(*ends)) for ends in zip([0, *cuts], [*cuts, None], strict=True)]


@translates("split")
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if np.ndim(indices_or_sections) == 0:
        if int(indices_or_sections) < 1 or np.shape(ary)[axis] % int(indices_or_sections):
            return NotImplemented
    return _array_split(ary, indices_or_sections, axis)


translates("hsplit")(lambda ary, cuts: _split(ary, cuts, 0 if np.ndim(ary) == 1 else 1))
translates("vsplit")(lambda ary, cuts: _split(ary, cuts) if np.ndim(ary) > 1 else NotImplemented)
translates("dsplit")(lambda ary, cuts: _split(ary, cuts, 2))
