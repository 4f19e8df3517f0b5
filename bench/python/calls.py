"""What a call costs when it is small or the first, and how its time grows."""

import argparse
import os
import statistics
import subprocess
import tempfile
import timeit
from functools import partial
from typing import Any

import numpy as np
from expressions import first_calls, growth
from expressions.command import describe, program
from library.harness import Call, optional

import tilery as ty

CALLS = 500
ROUNDS = 21
PARTS = ["cpp", "python", "first", "growth"]


def expression(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def evaluated(*tensors: ty.Tensor) -> ty.Tensor:
    result = expression(*tensors)
    ty.eval(result)
    return result


def warm_calls(arrays: list[np.ndarray]) -> dict[str, Call]:
    calls = {
        "Tilery": partial(evaluated, *map(ty.asarray, arrays)),
        "ty.fuse on NumPy": partial(ty.fuse(expression), *arrays),
        "ty.compile on NumPy": partial(ty.compile(expression), *arrays),
        "NumPy": partial(expression, *arrays),
    }
    if jax := optional("jax"):
        jax.config.update("jax_platforms", "cpu")
        jitted, own = jax.jit(expression), jax.device_put(arrays)
        calls["jax.jit"] = lambda: jitted(*own).block_until_ready()
        calls["jax.jit on NumPy"] = lambda: np.asarray(jitted(*arrays))
    return calls


def warm_seconds(size: int) -> dict[str, float]:
    """The calls take turns, so that a noisy moment hits them all."""
    arrays = list(np.random.default_rng(0).standard_normal((3, size), np.float32))
    calls = warm_calls(arrays)
    for call in calls.values():
        np.testing.assert_allclose(np.asarray(call()), expression(*arrays), rtol=1e-5, atol=1e-6)
    rounds = [
        {name: timeit.timeit(call, number=CALLS) / CALLS for name, call in calls.items()}
        for _ in range(ROUNDS)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in calls}


def print_warm_calls() -> None:
    small, larger = warm_seconds(16), warm_seconds(2**14)
    print("| Warm call from Python, µs | 16 elements | 16384 elements |\n|---|--:|--:|")
    for name in small:
        print(f"| {name} | {small[name] * 1e6:.2f} | {larger[name] * 1e6:.2f} |")


def print_calls_on_a_gpu() -> None:
    """The host's time, for calls that are not waited for."""
    if not (torch := optional("torch")):
        return
    x = torch.rand(999, device="cuda")

    def function(x: Any) -> Any:
        return x * x + x

    ways = {"ty.compile": ty.compile(function), "ty.fuse": ty.fuse(function), "PyTorch": function}
    print("| Warm call on 999 elements of PyTorch's | µs |\n|---|--:|")
    for name, way in ways.items():
        torch.testing.assert_close(way(x), function(x))
        seconds = statistics.median(timeit.repeat(partial(way, x), number=CALLS, repeat=ROUNDS))
        torch.cuda.synchronize()
        print(f"| {name} | {seconds / CALLS * 1e6:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", choices=PARTS, nargs="+", help="the first uses the CPU")
    options = parser.parse_args()
    parts = {
        "cpp": lambda: subprocess.run(program("tilery-bench-calls"), check=True),
        "python": print_warm_calls if options.device == "cpu" else print_calls_on_a_gpu,
        "first": lambda: first_calls.report(options.device),
        "growth": lambda: growth.report(options.device),
    }
    with tempfile.TemporaryDirectory() as cache:
        # A long graph's first call must compile.
        os.environ["TILERY_CACHE_DIR"] = cache
        print(describe(options.device))
        for name in options.only or (PARTS if options.device == "cpu" else PARTS[1:]):
            print(flush=True)
            parts[name]()


if __name__ == "__main__":
    main()
