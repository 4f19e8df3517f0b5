"""NumPy's products, scans, sorts, transforms and the like in Tilery's terms.

A translation returns NotImplemented for arguments that it does not cover.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tilery import _core, fft, linalg

Function = Callable[..., Any]


def deferring(translations: Mapping[str, Function], has_gpu: bool = False) -> dict[str, Function]:
    """What Tilery refuses is left to the library, which has a result or its own error for it.

    Unless the library `has_gpu`, the refusal stands for a tensor on one.
    """

    def defer(translation: Function) -> Function:
        @functools.wraps(translation)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return translation(*args, **kwargs)
            except (TypeError, ValueError, IndexError):
                tensors = [a for a in (*args, *kwargs.values()) if isinstance(a, _core.Tensor)]
                if not has_gpu and any(x.device.is_cuda for x in tensors):
                    raise
                return NotImplemented

        return call

    return {name: defer(translation) for name, translation in translations.items()}


def _running(scan: Function) -> Function:
    return lambda a, axis=None, dtype=None: scan(a, axis=axis, dtype=dtype)


def _running_along_axis(scan: Function) -> Function:
    def call(x: Any, /, *, axis: Any = None, dtype: Any = None, include_initial: Any = 0) -> Any:
        if axis is None and x.ndim > 1:
            return NotImplemented
        return scan(x, axis=axis, dtype=dtype, include_initial=bool(include_initial))

    return call


def _ordering(sort: Function) -> Function:
    def call(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
        if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
            return NotImplemented
        return sort(_core.reshape(a, -1)) if axis is None else sort(a, axis=axis)

    return call


def _sliding(slide: Function, default_mode: str) -> Function:
    def call(a: Any, v: Any, mode: Any = default_mode) -> Any:
        # NumPy swaps the two if the second is longer.
        is_plain = (np.ndim(a), np.ndim(v)) == (1, 1) and np.size(v) <= np.size(a)
        if mode not in ("valid", "same", "full") or not is_plain:
            return NotImplemented
        return slide(a, v, padding=mode)

    return call


def _searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    # NumPy does not round a plain number to the dtype of `a`.
    value = np.float64(v) if type(v) is float else v
    return _core.searchsorted(a, value, side=side, sorter=sorter)


def _einsum(subscripts: Any, /, *operands: Any, optimize: Any = False) -> Any:
    return _core.einsum(subscripts, *operands) if isinstance(subscripts, str) else NotImplemented


def _of_matrices(function: Function, count: int = 1) -> Function:
    """NumPy refuses halves, and makes each integer operand float64 before it promotes."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        arrays = [a if hasattr(a, "dtype") else np.asarray(a) for a in args[:count]]
        if any(a.dtype.name == "float16" for a in arrays):
            return NotImplemented
        floats = [
            _core.astype(a, "float64") if _core.isdtype(a.dtype, ("bool", "integral")) else a
            for a in arrays
        ]
        return function(*floats, *args[count:], **kwargs)

    return call


def _qr(a: Any, mode: Any = "reduced") -> Any:
    return linalg.qr(a, mode=mode) if mode in ("reduced", "complete") else NotImplemented


def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return linalg.svd(a, full_matrices=bool(full_matrices)) if compute_uv else linalg.svdvals(a)


def _transform(transform: Function) -> Function:
    def call(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
        if a.dtype.name == "float16":
            return NotImplemented
        return transform(a, n, axis, "backward" if norm is None else norm)

    return call


def _transform_of_axes(name: str, default_axes: Any) -> Function:
    """With `axes=None`, NumPy's `fft2` is `fftn`. Over no axes, neither changes the dtype."""
    transform = _transform(getattr(fft, name + "n"))

    def call(a: Any, s: Any = None, axes: Any = default_axes, norm: Any = None) -> Any:
        if any(listed is not None and len(listed) == 0 for listed in (a.shape, s, axes)):
            return NotImplemented
        return transform(a, s, axes, norm)

    return call


def _special(function: Function) -> Function:
    """SciPy has no results narrower than float32, and its own rules for complex ones."""

    def call(*args: Any) -> Any:
        result = function(*args)
        return result if result.dtype.name in ("float32", "float64") else NotImplemented

    return call


_SPECIAL_NAMES = {
    **{name: name for name in "betainc erf erfc exp2 expm1 log1p ndtri".split()},
    **{name: f"bessel_{name}" for name in "i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e y0 y1".split()},
    "expit": "sigmoid",
    "gammaln": "lgamma",
    "psi": "digamma",
    "gammainc": "igamma",
    "gammaincc": "igammac",
}

#: SciPy's special functions are ufuncs.
SPECIAL_UFUNCS = deferring(
    {name: _special(getattr(_core, ours)) for name, ours in _SPECIAL_NAMES.items()}
)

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
    "svd": _svd,
}

FUNCTIONS: dict[str, Function] = {
    **{f"linalg.{name}": _of_matrices(call) for name, call in _LINALG.items()},
    "linalg.solve": _of_matrices(lambda a, b, /: linalg.solve(a, b), 2),
    **{
        f"fft.{name}": _transform(getattr(fft, name))
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    },
    **{
        f"fft.{name}{suffix}": _transform_of_axes(name, axes)
        for name in ("fft", "ifft", "rfft", "irfft")
        for suffix, axes in (("2", (-2, -1)), ("n", None))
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
    "cumulative_prod": _running_along_axis(_core.cumulative_prod),
    "cumulative_sum": _running_along_axis(_core.cumulative_sum),
    "diff": lambda a, n=1, axis=-1: _core.diff(a, n=n, axis=axis),
    "einsum": _einsum,
    "nan_to_num": _core.nan_to_num,
    "nonzero": lambda a: _core.nonzero(a),
    "outer": lambda a, b: _core.outer(a, b),
    "searchsorted": _searchsorted,
    "sort": _ordering(_core.sort),
    "take_along_axis": lambda arr, indices, axis=-1: (
        NotImplemented if axis is None else _core.take_along_axis(arr, indices, axis=axis)
    ),
    "tensordot": lambda a, b, axes=2: _core.tensordot(a, b, axes=axes),
    "tril": lambda m, k=0: _core.tril(m, k=k),
    "triu": lambda m, k=0: _core.triu(m, k=k),
}
