"""Expressions over a namespace `xp`, of which the workloads and the sweep are made."""

import math

from .case import Function, formula

GELU_SCALE = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715

#: The other ways of the functions below, as arguments of a Case.
MULTIPLY_ADD = {
    "numexpr": formula("a*b + c"),
    "torch": lambda torch, a, b, c: torch.addcmul(c, a, b),
    "elementwise": True,
}
GELU = {
    "numexpr": formula("h*a*(1 + tanh(s*(a + k*a*a*a)))", h=0.5, s=GELU_SCALE, k=GELU_CUBIC),
    "torch": lambda torch, x: torch.nn.functional.gelu(x, approximate="tanh"),
    "elementwise": True,
}


def multiply_add(xp, a, b, c):
    return a * b + c


def gelu(xp, x):
    return 0.5 * x * (1 + xp.tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x)))


def add_transposed(xp, a, b):
    return a + b.T


def reduction(name: str, axis: int | tuple[int, ...] | None) -> Function:
    return lambda xp, x: getattr(xp, name)(x, axis=axis)


def softmax_along(axis: int) -> dict[str, Function]:
    def softmax(xp, x):
        weights = xp.exp(x - xp.max(x, axis=axis, keepdims=True))
        return weights / xp.sum(weights, axis=axis, keepdims=True)

    return {"function": softmax, "torch": lambda torch, x: torch.softmax(x, axis)}


def laplacian(xp, x):
    """Periodic, along every axis."""
    total = -2 * x.ndim * x
    for axis in range(x.ndim):
        total = total + xp.roll(x, 1, axis) + xp.roll(x, -1, axis)
    return total


def squared_distances(xp, a, b):
    differences = a[:, None, :] - b
    return xp.sum(differences * differences, axis=2)


def nearest(xp, points, centroids):
    return xp.argmin(squared_distances(xp, points, centroids), axis=1)
