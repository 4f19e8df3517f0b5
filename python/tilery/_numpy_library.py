"""NumPy's products, scans, sorts, transforms and the like in Tilery's terms.

A translation returns NotImplemented for arguments that it does not cover.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core, fft, linalg

Function = Callable[..., Any]


def _running(scan: Function) -> Function:
    return lambda a, axis=None, dtype=None: scan(a, axis=axis, dtype=dtype)


def _ordering(sort: Function) -> Function:
    def call(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
        return sort(_core.reshape(a, -1)) if axis is None else sort(a, axis=axis)

    return call


def _triangle(keep: Function) -> Function:
    return lambda m, k=0: keep(m, k=k) if m.ndim >= 2 else NotImplemented


def _sliding(slide: Function, default_mode: str) -> Function:
    def call(a: Any, v: Any, mode: Any = default_mode) -> Any:
        # NumPy swaps the two if the second is longer.
        if mode not in ("valid", "same", "full") or (np.ndim(a), np.ndim(v)) != (1, 1):
            return NotImplemented
        return slide(a, v, padding=mode) if np.size(v) <= np.size(a) else NotImplemented

    return call


def _einsum(subscripts: Any, /, *operands: Any, optimize: Any = False) -> Any:
    return _core.einsum(subscripts, *operands) if isinstance(subscripts, str) else NotImplemented


def _raising_linalg_error(function: Function) -> Function:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except ValueError as error:
            raise np.linalg.LinAlgError(*error.args) from None

    return call


def _qr(a: Any, mode: Any = "reduced") -> Any:
    return linalg.qr(a, mode=mode) if mode in ("reduced", "complete") else NotImplemented


def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return linalg.svd(a, full_matrices=bool(full_matrices)) if compute_uv else linalg.svdvals(a)


def _transform(transform: Function) -> Function:
    return lambda a, n=None, axis=-1, norm=None: transform(a, n, axis, norm or "backward")


def _transform_of_axes(transform: Function) -> Function:
    def call(a: Any, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
        if axes is not None and len({axis % max(a.ndim, 1) for axis in axes}) < len(axes):
            return NotImplemented
        return transform(a, s, axes, norm or "backward")

    return call


#: SciPy's special functions are ufuncs. These are their names for ours.
RENAMED_UFUNCS = {
    **{name: name for name in ("betainc", "erfc", "ndtri")},
    **{name: f"bessel_{name}" for name in "i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e y0 y1".split()},
    "gammaln": "lgamma",
    "psi": "digamma",
    "gammainc": "igamma",
    "gammaincc": "igammac",
}

#: These are functions too.
METHODS: dict[str, Function] = {
    "argsort": _ordering(_core.argsort),
    "cumprod": _running(_core.cumulative_prod),
    "cumsum": _running(_core.cumulative_sum),
    "dot": lambda a, b: _core.dot(a, b),
    "repeat": lambda a, repeats, axis=None: _core.repeat(a, repeats, axis=axis),
    "take": lambda a, indices, axis=None: _core.take(a, indices, axis=axis),
    "trace": lambda a, offset=0, axis1=0, axis2=1, dtype=None: _core.trace(
        a, offset=offset, axis1=axis1, axis2=axis2, dtype=dtype
    ),
}

_LINALG: dict[str, Function] = {
    "cholesky": lambda a, /, *, upper=False: linalg.cholesky(a, upper=upper),
    "det": lambda a: linalg.det(a),
    "inv": lambda a: linalg.inv(a),
    "qr": _qr,
    "slogdet": lambda a: linalg.slogdet(a),
    "solve": lambda a, b: linalg.solve(a, b),
    "svd": _svd,
}

FUNCTIONS: dict[str, Function] = {
    **{f"linalg.{name}": _raising_linalg_error(call) for name, call in _LINALG.items()},
    **{
        f"fft.{name}": _transform(getattr(fft, name))
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    },
    **{
        f"fft.{name}{axes}": _transform_of_axes(getattr(fft, name + axes))
        for name in ("fft", "ifft", "rfft", "irfft")
        for axes in "2n"
    },
    "fft.fftshift": fft.fftshift,
    "fft.ifftshift": fft.ifftshift,
    "linalg.norm": linalg.norm,
    "bincount": _core.bincount,
    "convolve": _sliding(_core.convolve, "full"),
    "correlate": _sliding(_core.correlate, "valid"),
    "count_nonzero": lambda a, axis=None, *, keepdims=False: _core.count_nonzero(
        a, axis=axis, keepdims=keepdims
    ),
    "cumulative_prod": _core.cumulative_prod,
    "cumulative_sum": _core.cumulative_sum,
    "diff": lambda a, n=1, axis=-1: _core.diff(a, n=n, axis=axis),
    "einsum": _einsum,
    "nan_to_num": _core.nan_to_num,
    "nonzero": lambda a: _core.nonzero(a),
    "outer": lambda a, b: _core.outer(a, b),
    "searchsorted": lambda a, v, side="left", sorter=None: _core.searchsorted(
        a, v, side=side, sorter=sorter
    ),
    "sort": _ordering(_core.sort),
    "take_along_axis": lambda arr, indices, axis=-1: (
        NotImplemented if axis is None else _core.take_along_axis(arr, indices, axis=axis)
    ),
    "tensordot": lambda a, b, axes=2: _core.tensordot(a, b, axes=axes),
    "tril": _triangle(_core.tril),
    "triu": _triangle(_core.triu),
}
