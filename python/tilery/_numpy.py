"""NumPy's functions and methods in Tilery's terms, with NumPy's arguments and defaults.

A translation returns NotImplemented for arguments that it does not cover.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _arrays, _core, _numpy_library, linalg
from tilery._core import Tensor

Function = Callable[..., Any]


def _sum_like(reduce: Function) -> Function:
    def call(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        if out is not None:
            return NotImplemented
        return reduce(a, axis=axis, dtype=dtype, keepdims=bool(keepdims))

    return call


def _max_like(reduce: Function) -> Function:
    def call(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        return reduce(a, axis=axis, keepdims=bool(keepdims)) if out is None else NotImplemented

    return call


def _plain_reduction(reduce: Function) -> Function:
    return lambda a, axis=None, *, keepdims=False: reduce(a, axis=axis, keepdims=bool(keepdims))


def _mean(a: Any, axis: Any, dtype: Any, keepdims: bool) -> Any:
    if dtype is None:
        return _core.mean(a, axis=axis, keepdims=keepdims)
    if _core.isdtype(dtype, ("bool", "integral")):
        return NotImplemented
    return _core.mean(_core.astype(a, dtype), axis=axis, keepdims=keepdims)


def divides_by_zero(x: Tensor, variance: Tensor, correction: float) -> bool:
    """Of several elements, the libraries then give infinity where the standard gives NaN."""
    return variance.size < x.size <= correction * variance.size


def _var_like(reduce: Function) -> Function:
    def call(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Any:
        if dtype is not None or out is not None:
            return NotImplemented
        result = reduce(a, axis=axis, correction=ddof, keepdims=bool(keepdims))
        return NotImplemented if divides_by_zero(a, result, ddof) else result

    return call


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """NumPy's promotes, where the standard's keeps the dtype."""
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    bounds = [
        b if type(b) in (int, float) else _arrays.asarray(b) for b in (low, high) if b is not None
    ]
    a = _arrays.asarray(a)
    return _core.clip(_core.astype(a, _core.result_type(a, *bounds)), low, high)


def _pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "reflect", "wrap") or np.ndim(constant_values) > 0:
        return NotImplemented
    if mode != "constant" and constant_values != 0:
        return NotImplemented
    return _core.pad(array, pad_width, mode, constant_values=constant_values)


def _concatenate(arrays: Any, /, axis: Any = 0) -> Any:
    # Plain numbers take the dtype of the arrays here, though not in `stack`.
    if axis is None and any(isinstance(piece, (int, float, complex)) for piece in arrays):
        return NotImplemented
    return _core.concat(arrays, axis=axis)


def _memory_order(a: Tensor, order: str) -> tuple[int, ...]:
    """The axes, slowest first, of the array that NumPy would have in the place of `a`."""
    return tuple(sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis])))


def _is_fortran_contiguous(a: Tensor) -> bool:
    axes = [axis for axis in _memory_order(a, "A") if a.shape[axis] > 1]
    is_reversed = len(axes) > 1 and axes == sorted(axes, reverse=True)
    return is_reversed and _arrays.numpy_view(a.T).flags.c_contiguous


def _reshape(a: Tensor, /, shape: Any, order: Any = "C") -> Any:
    if order in ("A", "a"):
        order = "F" if _is_fortran_contiguous(a) else "C"
    if order in ("F", "f"):
        return _core.reshape(a.T, shape[::-1] if np.ndim(shape) else shape).T
    return _core.reshape(a, shape) if order in ("C", "c", None) else NotImplemented


def _ravel(a: Tensor, order: Any = "C") -> Any:
    if order in ("K", "k"):
        return _core.reshape(_core.permute_dims(a, _memory_order(a, "K")), -1)
    return _reshape(a, -1, order)


def _copy(a: Tensor) -> Tensor:
    """The method's copy is row-major, so it must not show the order of memory that `a` borrows."""
    return _core._copy(a)


def swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return _core.permute_dims(a, axes)


def unpacked(values: tuple[Any, ...]) -> Any:
    """Methods take `(2, 3)` and `((2, 3),)` alike."""
    return values[0] if len(values) == 1 else values


def _power(base: Any, exponent: Any) -> Tensor:
    """NumPy takes a square root, which differs from a power at -0 and -inf."""
    is_root = type(exponent) is float and exponent == 0.5
    if is_root and getattr(base, "dtype", None) in ("float32", "float64"):
        return _core.sqrt(base)
    return _core.pow(base, exponent)


_RENAMED_UFUNCS = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "true_divide": "divide",
}

UFUNCS: dict[str, Function] = {
    name: getattr(_core, name)
    for name in dir(_core)
    # NumPy's reciprocal of integers is an integer.
    if isinstance(vars(np).get(name), np.ufunc) and name != "reciprocal"
} | {name: getattr(_core, ours) for name, ours in _RENAMED_UFUNCS.items()}
UFUNCS["power"] = _power

_STATISTICS: dict[str, Function] = {
    **{name: _sum_like(getattr(_core, name)) for name in ("nansum", "nanprod")},
    **{
        name: _max_like(getattr(_core, name))
        for name in ("nanmin", "nanmax", "nanargmin", "nanargmax")
    },
    **{name: _var_like(getattr(_core, name)) for name in ("nanvar", "nanstd")},
    **{name: _plain_reduction(getattr(_core, name)) for name in ("nanmean", "median")},
}

_SHARED: dict[str, Function] = {
    **_numpy_library.deferring(_numpy_library.METHODS),
    **{name: _sum_like(getattr(_core, name)) for name in ("sum", "prod")},
    **{
        name: _max_like(getattr(_core, name))
        for name in ("min", "max", "argmin", "argmax", "any", "all")
    },
    **{name: _var_like(getattr(_core, name)) for name in ("var", "std")},
    "mean": _sum_like(_mean),
    "clip": clip,
    "ravel": _ravel,
    "round": lambda a, decimals=0: (
        _core.round(a) if decimals == 0 and a.dtype != "bool" else NotImplemented
    ),
    "squeeze": lambda a, axis=None: _core.squeeze(a, axis),
    "swapaxes": swapaxes,
}

METHODS: dict[str, Function] = {
    **_SHARED,
    "astype": lambda a, dtype, *, copy=True: _core.astype(a, dtype, copy=copy),
    "conj": lambda a: _core._copy(a) if a.dtype == "bool" else _core.conj(a),
    "copy": _copy,
    "flatten": _SHARED["ravel"],
    "reshape": lambda a, *shape, order="C": _reshape(a, unpacked(shape), order),
    "transpose": lambda a, *axes: _core.permute_dims(a, unpacked(axes) if axes else None),
}

FUNCTIONS: dict[str, Function] = {
    **_SHARED,
    **_numpy_library.deferring(_numpy_library.FUNCTIONS | _STATISTICS),
    "amax": _SHARED["max"],
    "amin": _SHARED["min"],
    "astype": METHODS["astype"],
    "broadcast_to": lambda array, shape: _core.broadcast_to(array, shape),
    "concatenate": _concatenate,
    "copy": lambda a: _core._copy(a),
    "diagonal": lambda a, offset=0, axis1=0, axis2=1: _core.diagonal(
        a, offset=offset, axis1=axis1, axis2=axis2
    ),
    "expand_dims": lambda a, axis: (
        _core.expand_dims(a, axis) if isinstance(axis, int) else NotImplemented
    ),
    "flip": lambda m, axis=None: _core.flip(m, axis=axis),
    "full_like": lambda a, fill_value, dtype=None: (
        _core.full_like(a, fill_value, dtype=dtype) if np.ndim(fill_value) == 0 else NotImplemented
    ),
    "imag": lambda val: _core.imag(val),
    "matrix_transpose": lambda x: _core.matrix_transpose(x),
    "moveaxis": lambda a, source, destination: _core.moveaxis(a, source, destination),
    "ndim": lambda a: a.ndim,
    "ones_like": lambda a, dtype=None: _core.ones_like(a, dtype=dtype),
    "pad": _pad,
    "real": lambda val: _core.real(val),
    "reshape": _reshape,
    "roll": lambda a, shift, axis=None: (
        _core.roll(a, shift, axis=axis) if np.ndim(shift) <= np.ndim(axis) else NotImplemented
    ),
    "shape": lambda a: a.shape,
    "size": lambda a: a.size,
    "stack": lambda arrays, axis=0: _core.stack(arrays, axis=axis),
    "tile": lambda a, /, reps: _core.tile(a, reps),
    "transpose": lambda a, axes=None: _core.permute_dims(a, axes),
    "where": lambda condition, x, y, /: _core.where(condition, x, y),
    "zeros_like": lambda a, dtype=None: _core.zeros_like(a, dtype=dtype),
    "empty_like": lambda a, /, dtype=None: _core.empty_like(a, dtype=dtype),
    "lib.stride_tricks.sliding_window_view": lambda x, window_shape, axis=None: (
        _core.sliding_window_view(x, window_shape, axis)
    ),
    "linalg.eigh": lambda a, UPLO="L": linalg.eigh(a, UPLO.upper()),
    "linalg.eigvalsh": lambda a, UPLO="L": linalg.eigvalsh(a, UPLO.upper()),
}
