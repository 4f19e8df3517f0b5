"""For translations whose gradients, at a kink or by a convention, would not be PyTorch's."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from tilery import _core
from tilery._core import Tensor
from tilery._torch import of_autograd


def is_differentiated(*values: Any) -> bool:
    return _core._is_differentiated([x for x in values if type(x) is Tensor])


def sloped_as(value: Tensor, other: Callable[[], Tensor]) -> Tensor:
    """`value`, with the derivative of `other()`, which has its type."""
    return _core._Tape.sloped_as(value, other()) if is_differentiated(value) else value


def inside(x: Tensor, low: float, high: float) -> Tensor:
    """A clip, whose derivative is 0 at the bounds and at NaN."""
    clipped = _core.clip(x, low, high)
    return sloped_as(clipped, lambda: _core.where((x > low) & (x < high), x, 0))


def magnitude(x: Tensor) -> Tensor:
    """`abs`, whose derivative is 0 at a real NaN."""
    return _core.abs(flat_at_nan(x))


def flat_at_nan(x: Tensor) -> Tensor:
    return x if x.dtype.kind == "c" else sloped_as(x, lambda: _core.where(_core.isnan(x), 0, x))


def spoiled_by_nan(extreme: Tensor, x: Tensor, axis: Any) -> Tensor:
    """An extreme of `x`. One that is NaN gives all its elements that for a derivative."""

    def spoiled() -> Tensor:
        is_nan = _core.isnan(_core.max(x, axis=axis, keepdims=True))
        total = _core.sum(_core.where(is_nan, x * math.nan, 0), axis=axis)
        return extreme + _core.reshape(total, extreme.shape)

    return sloped_as(extreme, spoiled)


def choice(name: str, x: Tensor, other: Any, wins: Tensor, loses: Tensor) -> Tensor:
    """For the derivative of PyTorch's function `name`, which gives `x` or `other`."""
    is_tensor = type(other) is Tensor and not _core._is_weak(other)

    def mixed(*point: str) -> Any:
        shares = _shares_at(name, is_tensor, *point)
        terms = [share * each for share, each in zip(shares, (x, other), strict=True) if share]
        return sum(terms[1:], terms[0]) if terms else 0

    unordered = mixed("nan", "0")
    if is_tensor:
        if_other_is = _core.where(_core.isnan(x), mixed("nan", "nan"), mixed("0", "nan"))
        unordered = _core.where(_core.isnan(other), if_other_is, unordered)
    rest = _core.where(x == other, mixed("0", "0"), unordered)
    return _core.astype(_core.where(wins, x, _core.where(loses, other, rest)), x.dtype)


@functools.cache
def _shares_at(name: str, is_tensor: bool, *point: str) -> list[float]:
    """Those of the two operands at a tie or at NaN, which differ between PyTorch's versions."""
    with of_autograd("modes").recording():
        x, other = (torch.tensor(float(each), device="cpu", requires_grad=True) for each in point)
        y = getattr(torch, name)(x, other if is_tensor else 0)
        shares = list(map(float, torch.autograd.grad(y, (x, other)[: 1 + is_tensor])))
    # A number may be a weak tensor.
    return shares if is_tensor else [shares[0], (1 - shares[0]) * (point[0] == "0")]


def hermitian(a: Tensor) -> Tensor:
    """A matrix of which one triangle is read, but whose gradient is Hermitian."""
    return sloped_as(a, lambda: (a + _core.conj(a.mT)) / 2)


def constant(value: Any) -> Any:
    """What PyTorch takes as a number has no gradient, even if it is a tensor."""
    return _core.stop_gradient(value) if is_differentiated(value) else value
