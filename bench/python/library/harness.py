"""What a case is, and how it is timed."""

import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import tilery as ty

Call = Callable[[], Any]

MIN_ROUNDS = 5
MAX_ROUNDS = 101
SECONDS_PER_CASE = 0.6


@dataclass
class Case:
    name: str
    #: Gives a tensor or a tuple of them, pending or not.
    ours: Call
    peers: dict[str, Call]
    #: The most that our time may be, as a multiple of a peer's.
    targets: dict[str, float] = field(default_factory=dict)
    #: Gets our results as NumPy arrays. By default they must be close to the first peer's.
    check: Callable[..., None] | None = None


def optional(name: str) -> Any:
    """A peer's module, or None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def to_numpy(x: Any) -> np.ndarray:
    if isinstance(x, np.ndarray | np.generic):
        return np.asarray(x)
    return np.asarray(ty.from_dlpack(x).to_device("cpu"))


def verify(case: Case) -> None:
    results = [to_numpy(x) for x in as_tuple(case.ours())]
    if case.check is not None:
        case.check(*results)
        return
    expected = map(to_numpy, as_tuple(next(iter(case.peers.values()))()))
    for ours, theirs in zip(results, expected, strict=True):
        if theirs.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3 * np.abs(theirs).max())
        else:
            np.testing.assert_array_equal(ours, theirs)


def median_seconds(case: Case, wait: Call) -> list[float]:
    """Ours, then each peer's. Each runs its rounds apart, as idle thread pools spin for a while."""

    def once(call: Call) -> float:
        start = time.perf_counter()
        results = call()
        wait()
        seconds = time.perf_counter() - start
        del results
        return seconds

    def ours() -> Any:
        results = as_tuple(case.ours())
        ty.eval(*results)
        return results

    def median(call: Call) -> float:
        time.sleep(0.15)
        once(call)
        rounds = int(SECONDS_PER_CASE / 2 / once(call))
        return statistics.median(
            once(call) for _ in range(min(max(rounds, MIN_ROUNDS), MAX_ROUNDS))
        )

    return [median(call) for call in (ours, *case.peers.values())]
