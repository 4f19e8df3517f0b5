"""Whole programs over a namespace `xp`, most of them on many small matrices."""

from collections.abc import Iterator

import numpy as np

import tilery as ty

from .case import Case

STEPS_TO_ESCAPE = 100
STEPS_OF_HEAT = 20


def transposed(a):
    return a.swapaxes(-1, -2)


def normals(xp, points):
    offsets = points - xp.mean(points, axis=1, keepdims=True)
    covariance = xp.mean(offsets[..., :, None] * offsets[..., None, :], axis=1)
    least = xp.linalg.eigh(covariance)[1][..., 0]
    return xp.where(least[:, 2:] < 0, -least, least)


def anisotropy(xp, signal, weights):
    d = xp.log(signal) @ weights
    rows = [xp.stack([d[:, i] for i in row], -1) for row in ((0, 1, 3), (1, 2, 4), (3, 4, 5))]
    values = xp.linalg.eigvalsh(xp.stack(rows, -1))
    spread = values - xp.mean(values, axis=1, keepdims=True)
    return xp.sqrt(1.5 * xp.sum(spread * spread, axis=1) / xp.sum(values * values, axis=1))


def kalman_step(xp, state, spread, reading, motion, drift, sensor, noise):
    state, spread = state @ motion.T, motion @ spread @ motion.T + drift
    seen = sensor @ spread
    gain = transposed(xp.linalg.solve(seen @ sensor.T + noise, seen))
    surprise = reading - state @ sensor.T
    return state + (gain @ surprise[..., None])[..., 0], spread - gain @ seen


def gating(xp, spread, offset):
    """The negative log-likelihood of each offset."""
    factor = xp.linalg.cholesky(spread)
    whitened = xp.linalg.solve(factor, offset[..., None])[..., 0]
    scales = factor.diagonal(0, -2, -1)
    return xp.sum(0.5 * whitened * whitened + xp.log(scales), axis=1)


def stress(xp, deformation):
    """Of a neo-Hookean solid."""
    inverse = transposed(xp.linalg.inv(deformation))
    dilation = xp.log(xp.linalg.det(deformation))[:, None, None]
    return 2 * (deformation - inverse) + 5 * dilation * inverse


def alignment(xp, source, target):
    """The orthogonal map that fits each set of points best."""
    left, _, right = xp.linalg.svd(transposed(target) @ source)
    return left @ right


def optical_flow(xp, before, after):
    """By least squares over each 3 by 3 window."""
    across = before[1:-1, 2:] - before[1:-1, :-2]
    down = before[2:, 1:-1] - before[:-2, 1:-1]
    change = (before - after)[1:-1, 1:-1]

    def window(x):
        rows = x[:-2] + x[1:-1] + x[2:]
        return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]

    mixed = window(across * down)
    rows = [window(across * across) + 1, mixed], [mixed, window(down * down) + 1]
    sides = xp.stack([window(across * change), window(down * change)], -1)
    return xp.linalg.solve(xp.stack([xp.stack(row, -1) for row in rows], -2), sides[..., None])


def escape_times(xp, c):
    z, count = xp.zeros_like(c), xp.zeros_like(c.real)
    for _ in range(STEPS_TO_ESCAPE):
        is_near = z.real * z.real + z.imag * z.imag < 4
        z, count = xp.where(is_near, z * z + c, z), count + is_near
    return xp.astype(count, xp.int32)


def heat(xp, u):
    for _ in range(STEPS_OF_HEAT):
        p = xp.pad(u, 1)
        around = p[2:, 1:-1, 1:-1] + p[:-2, 1:-1, 1:-1] + p[1:-1, 2:, 1:-1] + p[1:-1, :-2, 1:-1]
        u = 0.4 * u + 0.1 * (around + p[1:-1, 1:-1, 2:] + p[1:-1, 1:-1, :-2])
    return u


def kernel_sums(xp, targets, sources, weights):
    offsets = targets[:, None, :] - sources
    return xp.sum(xp.exp(-xp.sum(offsets * offsets, axis=2)) * weights, axis=1)


def near_identity(x, share):
    return ty.eye(*x.shape[-2:], dtype=x.dtype, device=x.device) + share * (x - 1)


def definite(x):
    return near_identity(x + x.mT - 1, 0.02)


def flat_clouds(points):
    return [points * ty.asarray([1, 1, 0.1], dtype=points.dtype, device=points.device)]


def tracks(state, spread, reading, motion, drift, sensor, noise):
    model = near_identity(motion, 0.05), definite(drift), near_identity(sensor, 0.1)
    return [state, definite(spread), reading, *model, definite(noise)]


def plane(c):
    line = np.linspace(-1.5, 1.5, len(c))
    return [ty.asarray(line - 0.5 + 1j * line[:, None], dtype=c.dtype, device=c.device)]


def cases(on_gpu: bool) -> Iterator[Case]:
    """A CPU has a quarter of the data."""
    n, side = (1 << 20, 2048) if on_gpu else (1 << 18, 1024)
    yield Case("normals", normals, [(n, 16, 3)], prepare=flat_clouds)
    yield Case("tensor fit", anisotropy, [(n, 64), (64, 7)], prepare=lambda s, w: [s + 2, w - 1])
    model = [(6, 6), (6, 6), (3, 6), (3, 3)]
    shapes = [(n // 2, 6), (n // 2, 6, 6), (n // 2, 3), *model]
    yield Case("Kalman step", kalman_step, shapes, prepare=tracks)
    yield Case("gating", gating, [(n, 4, 4), (n, 4)], prepare=lambda s, x: [definite(s), x])
    yield Case("stress", stress, [(n, 3, 3)], prepare=lambda f: [near_identity(f, 0.1)])
    yield Case("alignment", alignment, [(n, 8, 3)] * 2, prepare=lambda a, b: [a, a + 0.1 * b])
    yield Case("optical flow", optical_flow, [(side, side)] * 2)
    yield Case("escape times", escape_times, [(side, side)], "complex64", prepare=plane)
    yield Case("heat", heat, [(256 if on_gpu else 64, 256, 256)])
    count = side * 8
    yield Case("kernel sums", kernel_sums, [(count, 3), (count, 3), (count,)])
