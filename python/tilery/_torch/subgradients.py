"""For translations whose gradients, at a kink or by a convention, would not be PyTorch's."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from tilery import _core
from tilery._core import Tensor


def is_differentiated(*values: Any) -> bool:
    return _core._is_differentiated([x for x in values if type(x) is Tensor])


def sloped_as(value: Tensor, other: Callable[[], Tensor]) -> Tensor:
    """`value`, with the derivative of `other()`, which has its type."""
    return _core._Tape.sloped_as(value, other()) if is_differentiated(value) else value


def inside(x: Tensor, low: float, high: float) -> Tensor:
    """A clip, whose derivative is 0 at the bounds."""
    clipped = _core.clip(x, low, high)
    return sloped_as(clipped, lambda: _core.where((x <= low) | (x >= high), 0, x))


def extreme(name: str, x: Tensor, other: Any, loses: Tensor) -> Tensor:
    """For the derivative of PyTorch's function `name`, which gives `other` where `x` `loses`."""
    is_tensor = type(other) is Tensor and not _core._is_weak(other)
    share = _share_at_a_tie(name, is_tensor)
    if share == 1:
        return _core.where(loses, other, x)
    if share == 0:
        return _core.where(loses | (x == other), other, x)
    tied = share * x + (1 - share) * other
    return _core.where(loses, other, _core.where(x == other, tied, x))


@functools.cache
def _share_at_a_tie(name: str, is_tensor: bool) -> float:
    """That of the input, which differs between PyTorch's versions."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros((), device="cpu", requires_grad=True)
        y = getattr(torch, name)(x, x.detach() if is_tensor else 0)
        return float(torch.autograd.grad(y, x)[0])


def hermitian(a: Tensor) -> Tensor:
    """A matrix of which one triangle is read, but whose gradient is Hermitian."""
    return sloped_as(a, lambda: (a + _core.conj(a.mT)) / 2)


def constant(value: Any) -> Any:
    """What PyTorch takes as a number has no gradient, even if it is a tensor."""
    return _core.stop_gradient(value) if is_differentiated(value) else value
