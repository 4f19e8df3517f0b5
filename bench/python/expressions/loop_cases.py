"""Loops as people write them for NumPy.

Each is a generator of what a careful user would `eval`: first what it has prepared, then its state
after each step. A list in the state is a history. The state's first item is checked.
"""

from dataclasses import dataclass
from functools import partial
from itertools import count, cycle

import numpy as np

from .case import Case


@dataclass(kw_only=True)
class Loop(Case):
    steps: int


def around(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def periodic_laplacian(xp, u):
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


def heat_by_slices(xp, u):
    while True:
        yield (u,)
        u[1:-1, 1:-1] = 0.2 * (around(u) + u[1:-1, 1:-1])


def heat_by_roll(xp, u):
    while True:
        yield (u,)
        u = u + 0.2 * periodic_laplacian(xp, u)


def heat_by_pad(xp, u):
    while True:
        yield (u,)
        u = 0.2 * (around(xp.pad(u, 1)) + u)


def heat_with_borders(xp, u):
    while True:
        yield (u,)
        u = u + 0.2 * periodic_laplacian(xp, u)
        u[0] = 1
        u[-1] = u[-2]
        u[:, 0] = u[:, 1]
        u[:, -1] = 0


def heat_with_probe(xp, u, readings):
    for i in cycle(range(readings.shape[0])):
        yield readings, u
        u = u + 0.2 * periodic_laplacian(xp, u)
        readings[i] = u[5, 5]


def heat_with_reports(xp, u):
    for step in count(1):
        yield (u,)
        u = u + 0.2 * periodic_laplacian(xp, u)
        if step % 10 == 0:
            float(xp.max(u))


def gray_scott(xp, u, v):
    u, v = 0.9 + u / 40, 0.05 + v / 20
    while True:
        yield u, v
        reaction = u * v * v
        u = u + 0.16 * periodic_laplacian(xp, u) - reaction + 0.035 * (1 - u)
        v = v + 0.08 * periodic_laplacian(xp, v) + reaction - 0.1 * v


def wave(xp, before, now, after):
    while True:
        yield now, before, after
        after[1:-1, 1:-1] = 1.2 * now[1:-1, 1:-1] + 0.2 * around(now) - before[1:-1, 1:-1]
        before, now, after = now, after, before


def fdtd(xp, ez, hx, hy):
    for step in count():
        yield ez, hx, hy
        hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy[:-1] += 0.5 * (ez[1:] - ez[:-1])
        ez[1:, 1:] += 0.5 * (hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1])
        ez[100, 100] += float(np.sin(step / 10))


def jacobi(xp, u, source):
    while True:
        yield (u,)
        new = 0.25 * (around(xp.pad(u, 1)) + source)
        float(xp.max(xp.abs(new - u)))
        u = new


def mandelbrot(xp, cx, cy):
    cx, cy = 0.7 * cx - 1.3, 0.6 * cy - 0.6
    x, y = xp.zeros_like(cx), xp.zeros_like(cx)
    counts = xp.astype(x, xp.int32)
    yield cx, cy
    while True:
        inside = x * x + y * y <= 4
        x, y = xp.where(inside, x * x - y * y + cx, x), xp.where(inside, 2 * x * y + cy, y)
        counts = counts + inside
        yield counts, x, y


def newton(xp, mean_anomaly, eccentricity):
    """Kepler's equation."""
    x, eccentricity = mean_anomaly, (eccentricity + 1) / 8
    yield (eccentricity,)
    while True:
        x = x - (x - eccentricity * xp.sin(x) - mean_anomaly) / (1 - eccentricity * xp.cos(x))
        yield (x,)


def runge_kutta(xp, y):
    """Van der Pol oscillators."""

    def slope(y):
        return xp.stack([y[:, 1], (1 - y[:, 0] * y[:, 0]) * y[:, 1] - y[:, 0]], axis=1)

    while True:
        yield (y,)
        k1 = slope(y)
        k2 = slope(y + 0.005 * k1)
        k3 = slope(y + 0.005 * k2)
        k4 = slope(y + 0.01 * k3)
        y = y + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def leapfrog(xp, x, v):
    while True:
        yield x, v
        x = x + 0.005 * v
        apart = x[None] - x[:, None]
        square = xp.sum(apart * apart, axis=2, keepdims=True) + 0.01
        v = v + 0.01 * xp.mean(apart / (square * xp.sqrt(square)), axis=1)
        x = x + 0.005 * v


def centring(xp, x):
    while True:
        yield (x,)
        x = x - 0.1 * xp.mean(x)


def conjugate_gradients(xp, b):
    x, r, p, norm = xp.zeros_like(b), b, b, xp.sum(b * b)
    while True:
        yield x, r, p, norm
        product = 4.01 * p - around(xp.pad(p, 1))
        alpha = norm / xp.sum(p * product)
        x, r = x + alpha * p, r - alpha * product
        norm, before = xp.sum(r * r), norm
        p = r + norm / before * p


def sinkhorn(xp, cost, a, b):
    kernel, v = xp.exp(-cost / 0.1), b + 2
    yield (kernel,)
    while True:
        u = (a + 2) / (kernel @ v)
        v = (b + 2) / (kernel.T @ u)
        yield u, v


def power_iteration(xp, a, x):
    while True:
        yield (x,)
        x = a @ x
        x = x / xp.sqrt(xp.sum(x * x))


def momentum(xp, a, y, w):
    """Least squares. It reads its loss in each step."""
    velocity = xp.zeros_like(w)
    while True:
        yield w, velocity
        error = a @ w - y
        float(xp.mean(error * error))
        velocity = 0.9 * velocity - 0.01 / a.shape[0] * (error @ a)
        w = w + velocity


def adam(xp, a, y, w):
    """Logistic regression. Its losses stay pending."""
    m, v, losses = xp.zeros_like(w), xp.zeros_like(w), []
    for step in count(1):
        yield w, m, v, losses
        error = 1 / (1 + xp.exp(-0.01 * (a @ w))) - (y + 1) / 4
        losses.append(xp.mean(error * error))
        gradient = error @ a / a.shape[0]
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient * gradient
        w = w - 0.01 * (m / (1 - 0.9**step)) / (xp.sqrt(v / (1 - 0.999**step)) + 1e-8)


def k_means(xp, points, centres):
    numbers = xp.array(np.arange(centres.shape[0]))
    while True:
        yield (centres,)
        apart = points[:, None] - centres[None]
        nearest = xp.argmin(xp.sum(apart * apart, axis=2), axis=1)
        members = xp.astype(nearest[None] == numbers[:, None], xp.float32)
        centres = members @ points / (xp.sum(members, axis=1, keepdims=True) + 1e-9)


def covariance_rows(xp, d):
    d, rows = d - xp.mean(d, axis=0), []
    yield (d,)
    for i in cycle(range(d.shape[1])):
        rows.append(d[:, i] @ d[:, i:])
        yield (rows,)


def prefix_norms(xp, x, lengths):
    norms = []
    for k in cycle(lengths):
        yield (norms,)
        norms.append(np.float32(float(x[:k] @ x[:k])))


def halving(xp, like, read=False):
    x = xp.zeros_like(like)
    while True:
        yield (x,)
        x = x * 0.5 + 1
        if read:
            float(xp.max(x))


def row_by_row(xp, x):
    for i in cycle(range(1, x.shape[0])):
        yield (x,)
        previous = x[i - 1]
        x[i] = xp.sin(previous) + 1


def row_swaps(xp, x):
    for i in cycle(range(x.shape[0])):
        yield (x,)
        j = 7 * i % x.shape[0]
        # A copy, as NumPy needs one.
        row = x[i] * 1
        x[i] = x[j]
        x[j] = row


def means_of_blocks(xp):
    block, means = np.arange(2**18, dtype=np.float32), []
    for step in count():
        yield (means,)
        means.append(xp.mean(xp.array(block + step)))


def cases(scale: int) -> list[Loop]:
    """`scale` multiplies the side of a grid."""
    side, flat, rows = 1024 * scale, 2**20 * scale**2, 2**15 * scale**2
    grid, regression = (side, side), [(rows, 64), (rows,), (64,)]
    many, one = range(1000, 2000), [1500]
    return [
        Loop("heat by slices", heat_by_slices, [grid], steps=100),
        Loop("heat by roll", heat_by_roll, [grid], steps=100),
        Loop("heat by pad", heat_by_pad, [grid], steps=100),
        Loop("heat with borders", heat_with_borders, [grid], steps=100),
        Loop("heat, storing one point", heat_with_probe, [grid, (100,)], steps=100),
        Loop("heat, read every 10 steps", heat_with_reports, [grid], steps=100),
        Loop("heat on a small grid", heat_by_slices, [(64, 64)], steps=2000),
        *(Loop("Gray-Scott", gray_scott, [grid] * 2, steps=steps) for steps in (20, 30, 100)),
        Loop("wave", wave, [grid] * 3, steps=100),
        Loop("FDTD", fdtd, [grid] * 3, steps=50),
        Loop("Jacobi, reading its change", jacobi, [grid] * 2, steps=100),
        Loop("masked z*z + c", mandelbrot, [(min(side, 2048),) * 2] * 2, steps=100),
        Loop("Newton", newton, [(flat,)] * 2, steps=12),
        Loop("Runge-Kutta", runge_kutta, [(rows, 2)], steps=100),
        Loop("n-body leapfrog", leapfrog, [(side // 2, 3)] * 2, steps=32),
        Loop("x - mean(x) / 10", centring, [(10**5,)], steps=100),
        Loop("conjugate gradients", conjugate_gradients, [grid], steps=50),
        Loop("Sinkhorn", sinkhorn, [grid, (side,), (side,)], steps=50),
        Loop("power iteration", power_iteration, [grid, (side,)], steps=100),
        Loop("momentum, reading its loss", momentum, regression, steps=50),
        Loop("Adam, losses pending", adam, regression, steps=50),
        Loop("k-means", k_means, [(rows, 4), (16, 4)], steps=16),
        Loop("covariance by rows", covariance_rows, [(2 * side, 500)], steps=500),
        Loop("x[:k] @ x[:k], one k", partial(prefix_norms, lengths=one), [(2000,)], steps=1000),
        Loop("x[:k] @ x[:k], each k", partial(prefix_norms, lengths=many), [(2000,)], steps=1000),
        Loop("x / 2 + 1", halving, [(10**5,)], steps=10_000),
        Loop("x / 2 + 1, reading max", partial(halving, read=True), [(9 * 10**6,)], steps=32),
        Loop("row by row", row_by_row, [(10_000, 100)], steps=9999),
        Loop("row swaps", row_swaps, [(10_000, 100)], steps=2000),
        Loop("pending means", means_of_blocks, steps=1000),
    ]
