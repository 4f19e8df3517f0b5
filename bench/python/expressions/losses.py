"""Losses over a namespace `xp`. Each is differentiated by all its inputs of floats."""

from collections.abc import Iterator
from functools import partial

import tilery as ty

from .case import Case
from .pipelines import near_identity, transposed

STEPS_OF_DIFFUSION = 30


def log_distance(xp, a):
    """The log-Euclidean distance from the identity, with a weight for each row."""
    logarithm = xp.logm(a + transposed(a))
    return xp.sum(logarithm * logarithm * xp.cumsum(xp.zeros_like(a[0, :, :1]) + 1, 0))


def corotated(xp, deformation):
    """How far each matrix is from its rotation, most of all in its first row."""
    strain = deformation - xp.polar(deformation)
    return xp.sum(strain * strain) + xp.sum(strain[:, 0])


def gelu(xp, x):
    return xp.sum(0.5 * x * (1 + xp.tanh(0.7978846 * (x + 0.044715 * x * x * x))))


def rosenbrock(xp, x):
    return xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def cross_entropy(xp, scores, targets):
    below = scores - xp.max(scores, axis=1, keepdims=True)
    return xp.sum(targets * (xp.log(xp.sum(xp.exp(below), axis=1, keepdims=True)) - below))


def layer_norm(xp, x, scale):
    centred = x - xp.mean(x, axis=1, keepdims=True)
    return xp.sum(xp.sin(centred / xp.sqrt(xp.var(x, axis=1, keepdims=True) + 1e-5) * scale))


def total_variation(xp, image):
    down, across = image[1:, :-1] - image[:-1, :-1], image[:-1, 1:] - image[:-1, :-1]
    return xp.sum(xp.sqrt(down * down + across * across + 0.01))


def pair_energy(xp, points):
    offsets = points[:, None] - points
    return xp.sum(1 / (xp.sum(offsets * offsets, axis=2) + 0.1))


def springs(xp, points, ends):
    offsets = points[ends[:, 0]] - points[ends[:, 1]]
    return xp.sum((xp.sqrt(xp.sum(offsets * offsets, axis=1) + 0.01) - 1) ** 2)


def diffusion(xp, u):
    def step(u):
        around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
        return u + 0.1 * (around - 4 * u) + 0.01 * u * (1 - u * u)

    return xp.sum(xp.loop(STEPS_OF_DIFFUSION, step, u) ** 2)


def near_rest(a):
    return [near_identity(a, 0.2 / a.shape[-1] ** 0.5)]


def mesh(points, ends):
    """Each spring joins two points that are near in memory."""
    first = ty.arange(len(ends), device=ends.device)[:, None] * len(points) // len(ends)
    return [points, (first + ty.astype(16 * (ends + 1), ty.int64)) % len(points)]


def cases(on_gpu: bool) -> Iterator[Case]:
    """A CPU has a sixteenth of the matrices, and a quarter of the other data."""
    for n, count in (3, 1 << 20), (16, 1 << 14), (64, 1 << 10):
        batch = partial(Case, shapes=[(count if on_gpu else count // 16, n, n)], prepare=near_rest)
        yield batch(f"logarithm {n}x{n}", log_distance)
        yield batch(f"polar {n}x{n}", corotated)
    side = 4096 if on_gpu else 2048
    yield Case("gelu", gelu, [(side * side,)])
    yield Case("Rosenbrock", rosenbrock, [(side * side,)])
    yield Case("cross-entropy", cross_entropy, [(side * side // 1024, 1000)] * 2)
    yield Case("layer norm", layer_norm, [(side * side // 1024, 1024), (1024,)])
    yield Case("total variation", total_variation, [(side, side)])
    yield Case("pair energy", pair_energy, [(side * 2, 3)])
    yield Case("springs", springs, [(side * 128, 3), (side * 512, 2)], prepare=mesh)
    yield Case("diffusion", diffusion, [(side // 4, side // 4)])
