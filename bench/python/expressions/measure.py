"""Checks and times one case on every contender."""

import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from library.harness import to_numpy

import tilery as ty

from .case import Case, Function, random_inputs
from .contenders import Contender

#: Calls between two waits for a GPU, so that launches overlap the work as in a program.
GPU_BATCH = 10
SAMPLES = 2000


@dataclass
class Entry:
    """One way of one contender."""

    name: str
    contender: Contender
    way: Function
    inputs: list[Any]

    def run(self, calls: int = 1) -> Any:
        for _ in range(calls - 1):
            self.way(*self.inputs)
        result = self.way(*self.inputs)
        self.contender.wait(result)
        return result


def median_seconds(work: Callable[[], Any], enough_seconds: float) -> float:
    times: list[float] = []
    # The slower it is, the fewer rounds it gets.
    while sum(times) < {0: 1, 1: 1, 2: 0.2}.get(len(times), enough_seconds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times)


def is_brief(entry: Entry) -> bool:
    """Whether a wait for the GPU could be more than a hundredth of its time."""
    start = time.perf_counter()
    entry.run()
    return time.perf_counter() - start < 0.01


def sample(result: Any) -> np.ndarray:
    """Evenly spaced elements, picked on the device."""
    if isinstance(result, (tuple, list)):
        return np.concatenate(list(map(sample, result)))
    flat = ty.reshape(ty.asarray(result) if np.isscalar(result) else ty.from_dlpack(result), (-1,))
    # A view would keep the result alive, and the first timed call would pay for fresh pages.
    return to_numpy(flat[:: flat.size // SAMPLES | 1]).copy()


def agree(ours: np.ndarray, theirs: np.ndarray, dtype: str) -> bool:
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind != "f":
        # Rounding may decide a near tie either way.
        return bool(np.mean(ours != theirs) < 0.01)
    ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
    # Some peers add up long columns one element after another.
    tolerance = {"float16": 2e-2, "float64": 1e-9}.get(dtype, 2e-3)
    return np.allclose(ours, theirs, rtol=tolerance, atol=tolerance * np.abs(theirs).mean())


def measure(
    case: Case, contenders: dict[str, Contender], device: str, enough_seconds: float
) -> dict[str, float]:
    """Each contender's seconds a call. A peer that fails, or differs from Tilery, is left out.

    Raises if Tilery fails, or if all peers differ from it.
    """

    def skip(name: str, why: object) -> None:
        print(f"{case.name}: {name} is skipped: {str(why)[:200]!r}", file=sys.stderr)

    def first_result(entry: Entry) -> Any:
        try:
            return entry.run()
        except Exception as error:
            if entry.name == "Tilery":
                raise
            skip(entry.name, error)
            return None

    inputs = random_inputs(case, device)
    ty.synchronize(device)
    entries = []
    for name, contender in contenders.items():
        try:
            ways = contender.ways(case)
            adopted = [contender.adopt(x) for x in inputs]
            entries += [Entry(name, contender, way, adopted) for way in ways]
        except Exception as error:
            skip(name, error)

    # Compiling takes longer than timing, so the compilers work side by side.
    entries.sort(key=lambda entry: entry.contender.compiles_apart)
    with ThreadPoolExecutor() as pool:
        apart = pool.map(first_result, [e for e in entries if e.contender.compiles_apart])
        results = [first_result(e) for e in entries if not e.contender.compiles_apart] + [*apart]
    samples = [(e, sample(x)) for e, x in zip(entries, results, strict=True) if x is not None]
    del results, apart

    seconds: dict[str, float] = {}
    for entry, values in samples:
        if not agree(samples[0][1], values, case.dtype):
            skip(entry.name, "its result differs")
            continue
        if device == "cpu":
            time.sleep(0.02)  # The last one's idle threads spin for a while.
        calls = GPU_BATCH if device == "cuda" and is_brief(entry) else 1
        taken = median_seconds(partial(entry.run, calls), enough_seconds) / calls
        seconds[entry.name] = min(taken, seconds.get(entry.name, taken))
    if "Tilery" not in seconds or (len(seconds) == 1 and len(samples) > 1):
        raise ArithmeticError("Tilery's result differs from every peer's")
    return seconds
