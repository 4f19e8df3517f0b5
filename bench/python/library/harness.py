"""What a case is, and how it is timed."""

import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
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


def in_jax(function: Callable[..., Any], *arrays: Any) -> dict[str, Call]:
    """The peer that runs `function(jax.numpy, *arrays)` compiled and at full precision, if any."""
    jax = optional("jax")
    if jax is None:
        return {}
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    compiled = jax.jit(partial(function, jax.numpy))
    given = [jax.numpy.asarray(to_numpy(x)) for x in arrays]
    return {"JAX": lambda: jax.block_until_ready(compiled(*given))}


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def to_numpy(x: Any) -> np.ndarray:
    if isinstance(x, np.ndarray | np.generic):
        return np.asarray(x)
    return np.asarray(ty.from_dlpack(x).to_device("cpu"))


def verify(case: Case) -> None:
    results = as_tuple(case.ours())
    if case.check is not None:
        case.check(*map(to_numpy, results))
        return
    # On the device: NumPy takes seconds over what a GPU makes in a millisecond.
    for ours, peers in zip(results, as_tuple(next(iter(case.peers.values()))()), strict=True):
        theirs = ty.asarray(peers, device=ours.device)
        assert ours.shape == theirs.shape, case.name
        agrees = ours == theirs
        if ty.isdtype(theirs.dtype, ("real floating", "complex floating")):
            agrees |= ty.abs(ours - theirs) <= 1e-3 * ty.max(ty.abs(theirs))
        assert ty.all(agrees), case.name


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
