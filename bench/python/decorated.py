"""Times NumPy programs as they are, and under `@ty.fuse`."""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from expressions.command import describe
from expressions.report import milliseconds

import tilery as ty

Array = Any
Program = Callable[..., Any]

ROUNDS = 7
PROGRAMS: dict[str, tuple[Program, tuple[tuple[int, ...], ...]]] = {}


def on(*shapes: tuple[int, ...]) -> Callable[[Program], Program]:
    """Registers a program of random float64 arrays of these shapes."""

    def register(program: Program) -> Program:
        PROGRAMS[program.__name__.replace("_", " ")] = program, shapes
        return program

    return register


@on((120,), (120,))
def time_warping_by_elements(a: Array, b: Array) -> Array:
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    for i in range(len(a)):
        for j in range(len(b)):
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    return cost[-1, -1]


@on((100, 101))
def elimination_by_rows(a: Array) -> None:
    a += len(a) * np.eye(*a.shape)
    for k in range(len(a)):
        a[k] /= a[k, k]
        for i in range(k + 1, len(a)):
            a[i, k:] -= a[i, k] * a[k, k:]


@on((3,), (3,))
def orbit_of_one_body(position: Array, velocity: Array) -> None:
    position += 1
    for _ in range(2000):
        velocity -= 0.01 * position / np.sqrt(position @ position) ** 3
        position += 0.01 * velocity


@on((500, 2), (4, 4), (2, 4))
def kalman_filter(readings: Array, noise: Array, sensor: Array) -> Array:
    state, spread, motion = np.zeros(4), np.eye(4), 0.9 * np.eye(4) + 0.05 * noise
    for reading in readings:
        state, spread = motion @ state, motion @ spread @ motion.T + np.eye(4)
        gain = spread @ sensor.T @ np.linalg.inv(sensor @ spread @ sensor.T + np.eye(2))
        state, spread = state + gain @ (reading - sensor @ state), spread - gain @ sensor @ spread
    return state


@on((200, 200))
def growth_under_a_mask(x: Array) -> None:
    for _ in range(50):
        is_low = x < 0.8
        x[is_low] = x[is_low] * 1.05 + 0.001


@on((1000, 1000))
def heat_in_place(u: Array) -> None:
    for _ in range(20):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
        u[0], u[-1] = 0, 1


@on(*[(1 << 21,)] * 4)
def adam_step(p: Array, m: Array, v: Array, g: Array) -> None:
    m += 0.1 * (g - m)
    v *= 0.999
    v += 0.001 * g * g
    p -= 0.001 * m / (np.sqrt(v) + 1e-8)


@on((1000, 1000))
def corners_by_the_structure_tensor(image: Array) -> Array:
    slopes = np.gradient(np.asarray(image))
    tensor = np.zeros((*image.shape, 2, 2))
    for i in range(2):
        for j in range(2):
            tensor[..., i, j] = slopes[i] * slopes[j] + (i == j)
    return np.linalg.eigvalsh(tensor)[..., 0]


def timed(program: Program, arrays: list[Array]) -> tuple[float, list[Any]]:
    """Its seconds, and its arguments and result."""
    arguments = copy.deepcopy(arrays)
    start = time.perf_counter()
    result = program(*arguments)
    return time.perf_counter() - start, [*arguments, 0 if result is None else result]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="", help="a part of the names to run")
    wanted = parser.parse_args().name
    print(describe("cpu"), "\n\n| Program | NumPy, ms | decorated | speed-up |\n|---|--:|--:|--:|")
    for name, (program, shapes) in PROGRAMS.items():
        if wanted not in name:
            continue
        arrays = [np.random.default_rng(seed).random(shape) for seed, shape in enumerate(shapes)]
        ways = program, ty.fuse(program)
        for theirs, ours in zip(*(timed(way, arrays)[1] for way in ways), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-12)
        # They take turns, so that a noisy moment hits both.
        rounds = [[timed(way, arrays)[0] for way in ways] for _ in range(ROUNDS)]
        plain, fused = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {milliseconds(plain)} | {milliseconds(fused)} | {plain / fused:.2f} |")


if __name__ == "__main__":
    main()
