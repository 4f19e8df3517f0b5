"""What a call costs, beside jax.jit: warm on 16 elements, and the first one of a new process."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

SIZE = 16
CALLS = 2000
ROUNDS = 31
PROCESSES = 7

Call = Callable[[], Any]


def expression(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def inputs() -> list[np.ndarray]:
    return list(np.random.default_rng(0).standard_normal((3, SIZE), np.float32))


def tilery_on_tensors() -> Call:
    import tilery as ty

    a, b, c = map(ty.asarray, inputs())

    def call() -> Any:
        result = expression(a, b, c)
        ty.eval(result)
        return result

    return call


def tilery_on_numpy() -> Call:
    import tilery as ty

    fused, (a, b, c) = ty.fuse(expression), inputs()
    return lambda: fused(a, b, c)


def jax_on_its_arrays() -> Call:
    import jax

    jitted, (a, b, c) = jax.jit(expression), map(jax.device_put, inputs())
    return lambda: jitted(a, b, c).block_until_ready()


def jax_on_numpy() -> Call:
    import jax

    jax.devices()  # Starting its backend is no part of a call.
    jitted, (a, b, c) = jax.jit(expression), inputs()
    return lambda: np.asarray(jitted(a, b, c))


PAIRS = {
    "own arrays": (tilery_on_tensors, jax_on_its_arrays),
    "NumPy in and out": (tilery_on_numpy, jax_on_numpy),
}


def check(result: Any) -> None:
    np.testing.assert_allclose(np.asarray(result), expression(*inputs()), rtol=1e-5, atol=1e-6)


def warm_seconds(*makers: Callable[[], Call]) -> list[float]:
    """The calls take turns, so that a noisy moment hits them all."""
    calls = [make() for make in makers]
    for call in calls:
        check(call())
    rounds = [[timeit.timeit(call, number=CALLS) / CALLS for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def first_call_seconds(make: Callable[[], Call]) -> float:
    """In new processes with an empty kernel cache. Imports are not counted."""

    def once() -> float:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, __file__, "--first-call", make.__name__]
            environment = os.environ | {"TILERY_CACHE_DIR": cache}
            return float(subprocess.check_output(command, env=environment))

    return statistics.median(once() for _ in range(PROCESSES))


def time_first_call(name: str) -> float:
    call = globals()[name]()
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    check(result)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-call", help=argparse.SUPPRESS)
    name = parser.parse_args().first_call
    os.environ["JAX_PLATFORMS"] = "cpu"
    if name:
        print(time_first_call(name))
        return

    import jax

    print(f"a*b + c on {SIZE} float32, Python {sys.version.split()[0]}, JAX {jax.__version__}")
    print(f"{'':30}{'Tilery':>10}{'jax.jit':>10}{'ratio':>7}")
    for arrays, pair in PAIRS.items():
        for kind, unit, scale, (ours, theirs) in (
            ("warm", "us", 1e6, warm_seconds(*pair)),
            ("first", "ms", 1e3, map(first_call_seconds, pair)),
        ):
            times = "".join(f"{seconds * scale:7.2f} {unit}" for seconds in (ours, theirs))
            print(f"{f'{kind} call, {arrays}':30}{times}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
