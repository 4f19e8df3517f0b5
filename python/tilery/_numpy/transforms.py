"""NumPy's `fft`, where it differs from the rows."""

from collections.abc import Callable
from typing import Any

from tilery import fft
from tilery._core import Tensor
from tilery._numpy.layouts import laid_out_like
from tilery._numpy.routes import translates

Function = Callable[..., Any]


def _along_axis(row: Function) -> Function:
    def call(a: Tensor, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
        if a.dtype.name == "float16":
            return NotImplemented
        return laid_out_like(row(a, n, axis, "backward" if norm is None else norm), a)

    return call


def _along_axes(row: Function) -> Function:
    """With `axes=None`, NumPy's `fft2` is `fftn`. Over no axes, neither changes the dtype."""
    transform = _along_axis(row)

    def call(a: Tensor, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
        if any(listed is not None and len(listed) == 0 for listed in (a.shape, s, axes)):
            return NotImplemented
        return transform(a, s, axes, norm)

    return call


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    translates(f"fft.{_name}")(_along_axis(getattr(fft, _name)))
for _name in ("fft", "ifft", "rfft", "irfft"):
    translates(f"fft.{_name}2", f"fft.{_name}n")(_along_axes(getattr(fft, f"{_name}n")))


def _shifting(row: Function) -> Function:
    return lambda x, axes=None: laid_out_like(row(x, axes), x)


translates("fft.fftshift")(_shifting(fft.fftshift))
translates("fft.ifftshift")(_shifting(fft.ifftshift))
