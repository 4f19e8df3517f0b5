"""NumPy's differences, integrals, interpolation and polynomials."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy.layouts import laid_out_like
from tilery._numpy.operands import (
    along,
    as_result,
    axes_of,
    axis_of,
    inexact,
    is_weak,
    tensor,
    tensors,
)
from tilery._numpy.routes import translates

Function = Callable[..., Any]


@translates("diff")
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n == 0:
        return a
    a = tensor(a)
    # NumPy makes arrays of plain numbers, which then promote.
    first, last = (None if end is None else tensor(end, a) for end in (prepend, append))
    return _core.diff(a, n=n, axis=axis, prepend=first, append=last)


translates("ediff1d")(lambda ary: _core.diff(_core.reshape(ary, -1)))


def _lined_up(line: Tensor, x: Tensor, axis: int) -> Tensor:
    """A vector that broadcasts along an axis of `x`."""
    return _core.reshape(line, (-1, *[1] * (x.ndim - 1 - axis_of(x, axis))))


def _even_slopes(f: Function, h: Any, edge_order: int) -> list[Tensor]:
    """The first slope, the inner ones and the last. `f` takes the ends of a slice."""
    inner = (f(2, None) - f(0, -2)) / (2.0 * h)
    if edge_order == 1:
        return [(f(1, 2) - f(0, 1)) / h, inner, (f(-1, None) - f(-2, -1)) / h]
    first = -1.5 / h * f(0, 1) + 2.0 / h * f(1, 2) + -0.5 / h * f(2, 3)
    return [first, inner, 0.5 / h * f(-3, -2) + -2.0 / h * f(-2, -1) + 1.5 / h * f(-1, None)]


def _uneven_slopes(f: Function, steps: Tensor, edge_order: int) -> list[Tensor]:
    """Those of the parabola through each three neighbours."""
    g, h = steps[:-1], steps[1:]
    inner = -h / (g * (g + h)) * f(0, -2) + (h - g) / (g * h) * f(1, -1)
    inner = inner + g / (h * (g + h)) * f(2, None)
    if edge_order == 1:
        return [(f(1, 2) - f(0, 1)) / steps[0], inner, (f(-1, None) - f(-2, -1)) / steps[-1]]

    def at_edge(g: Tensor, h: Tensor, edge: Tensor, near: Tensor, far: Tensor) -> Tensor:
        return (
            -(2 * g + h) / (g * (g + h)) * edge + (g + h) / (g * h) * near - g / (h * (g + h)) * far
        )

    first = at_edge(steps[0], steps[1], f(0, 1), f(1, 2), f(2, 3))
    return [first, inner, -at_edge(steps[-1], steps[-2], f(-1, None), f(-2, -1), f(-3, -2))]


def _slopes(x: Tensor, spacing: Any, axis: int, edge_order: int) -> Tensor:
    def f(start: int, stop: int | None) -> Tensor:
        return along(x, axis, slice(start, stop))

    if x.shape[axis] <= edge_order or edge_order not in (1, 2):
        raise ValueError(f"gradient: {x.shape[axis]} elements have no edge of order {edge_order}")
    if np.ndim(spacing) == 0:
        pieces = _even_slopes(f, spacing, edge_order)
    elif np.shape(spacing) == (x.shape[axis],):
        steps = _core.diff(inexact(tensor(spacing, x)))
        if _core._has_values(steps) and _core.all(steps == steps[0]):
            pieces = _even_slopes(f, steps[0], edge_order)
        else:
            pieces = _uneven_slopes(f, _lined_up(steps, x, axis), edge_order)
    else:
        raise ValueError(f"gradient: places of shape {np.shape(spacing)} do not fit axis {axis}")
    return laid_out_like(_core.concat([_core.astype(p, x.dtype) for p in pieces], axis=axis), x)


@translates("gradient")
def _gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    x = tensor(f)
    axes = axes_of(x, axis)
    if x.dtype.kind == "b":
        return NotImplemented
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings *= len(axes)
    x = inexact(x)
    slopes = [_slopes(x, h, each, edge_order) for h, each in zip(spacings, axes, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@translates("trapezoid")
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    y, *places = tensors([y] if x is None else [y, x])
    for each in places:
        dx = _lined_up(_core.diff(each), y, axis) if each.ndim == 1 else _core.diff(each, axis=axis)
    heights = along(y, axis, slice(1, None)) + along(y, axis, slice(-1))
    return _core.sum(_core.multiply(dx, heights) / 2.0, axis=axis)


@translates("unwrap")
def _unwrap(p: Tensor, discont: Any = None, axis: int = -1, period: Any = 2 * math.pi) -> Any:
    steps = _core.diff(p, axis=axis)
    if not is_weak(period) or _core.result_type(p, period).kind != "f":
        return NotImplemented
    half = period / 2
    wrapped = (steps + half) % period - half
    wrapped = _core.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = abs(steps) < (half if discont is None else discont)
    turns = _core.where(is_small, 0, wrapped - steps)
    return p + _core.cumulative_sum(turns, axis=axis, include_initial=True)


@translates("interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = (_core.astype(each, "float64") for each in tensors((x, xp, fp)))
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size < 2:
        return NotImplemented
    at = _core.clip(_core.searchsorted(xp, x, side="right") - 1, 0, xp.size - 2)
    x0, x1, f0, f1 = xp[:-1][at], xp[1:][at], fp[:-1][at], fp[1:][at]
    slope = (f1 - f0) / (x1 - x0)
    y = slope * (x - x0) + f0
    # An infinity may spoil the way from one side only.
    y = _core.where(_core.isnan(y), slope * (x - x1) + f1, y)
    is_on_steep_knot = (x == x0) & ~_core.isfinite(slope)
    y = _core.where(is_on_steep_knot | (_core.isnan(y) & (f0 == f1) & (x == x)), f0, y)
    y = _core.where(x >= xp[-1], fp[-1], y)
    y = _core.where(x < xp[0], fp[0] if left is None else _number(left), y)
    return as_result(y if right is None else _core.where(x > xp[-1], _number(right), y))


def _number(value: Any) -> Any:
    is_real = type(value) is Tensor and value.ndim == 0 and value.dtype.kind == "f"
    return value if is_real and not _core._has_values(value) else float(value)


@translates("polyval")
def _polyval(p: Any, x: Any) -> Tensor:
    p, x = tensors((p, x))
    y = _core.zeros_like(x)
    for coefficient in p:
        y = y * x + coefficient
    return y
