"""Times plain loops beside the same loops with `eval` placed by hand, and beside eager peers."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from expressions import contenders
from expressions.case import random_inputs
from expressions.command import describe, make_parser
from expressions.contenders import Contender
from expressions.loop_cases import Loop, cases
from expressions.measure import agree, sample
from expressions.report import milliseconds

import tilery as ty

PEERS = ["NumPy", "PyTorch"]
PERIODS = 1, 2, 4, 16
#: The most that a plain loop may take, as a multiple of the best by hand.
TARGET = 1.15
SECONDS_PER_LOOP = 1
TITLES = "steps", "first", "plain", "by hand", "period", "ratio", "compiles", "plans", "peak MiB"


def evaluate(state: tuple[Any, ...], newest: int = 0) -> None:
    """Of a history, only the newest items, or else all."""
    items = [x for item in state for x in (item[-newest:] if isinstance(item, list) else [item])]
    ty.eval(*(x for x in items if isinstance(x, ty.Tensor)))


def iterate(loop: Loop, period: int | None, xp: Any, *inputs: Any) -> Any:
    # No name holds a state while the next is made, which would keep its memory from being reused.
    states = loop.function(xp, *inputs)
    for step in range(loop.steps):
        if period and step % period == 0:
            evaluate(next(states), period)
        else:
            next(states)
    last = next(states)
    evaluate(last)
    return last[0]


class Way:
    """A loop on one contender. With a period, it evaluates its state every so many steps."""

    def __init__(self, loop: Loop, contender: Contender, device: str, period: int | None = None):
        self.loop, self.contender, self.device, self.period = loop, contender, device, period
        self.times: list[float] = []

    def run(self, ready: Callable[[], None] = lambda: None) -> Any:
        inputs = [self.contender.adopt(x) for x in random_inputs(self.loop, self.device)]
        ty.synchronize(self.device)
        ready()
        start = time.perf_counter()
        result = iterate(self.loop, self.period, self.contender.xp, *inputs)
        self.contender.wait(result)
        self.times.append(time.perf_counter() - start)
        return result

    @property
    def seconds(self) -> float:
        """The first run counts only if it is the only one."""
        return statistics.median_low(self.times[1:] or self.times)


def samples(result: Any) -> np.ndarray:
    items = result[:: len(result) // 8 + 1] if isinstance(result, list) else [result]
    return np.concatenate([sample(x) for x in items])


def measure(loop: Loop, device: str, peers: dict[str, Contender]) -> tuple[list[object], bool]:
    """The cells of its row, and whether it misses the target. Raises if a result is wrong."""
    way = partial(Way, loop, device=device)
    ours, before = contenders.tilery(device), {}

    def start_counting() -> None:
        ty.reset_peak_bytes()
        before.update(ty.stats())

    plain = way(ours)
    result = plain.run(start_counting)
    counts = {name: value - before[name] for name, value in ty.stats().items()}
    expected = samples(result)
    del result

    def checked(name: str, other: Way) -> Way:
        if not agree(expected, samples(other.run()), loop.dtype):
            raise ArithmeticError(f"the plain result differs from that of {name}")
        if other.contender is ours or other.seconds < SECONDS_PER_LOOP / 4:
            other.run()
        return other

    by_hand: list[Way] = []
    for period in PERIODS:
        by_hand.append(checked(f"period {period}", way(ours, period=period)))
        # A longer period would be slower still, and compile for long.
        if by_hand[-1].seconds > 2 * min(x.seconds for x in by_hand):
            break
    # They take turns, so that a noisy moment hits them all.
    rivals = [plain, *sorted(by_hand, key=lambda x: x.seconds)[:2]]
    deadline = time.perf_counter() + SECONDS_PER_LOOP
    while time.perf_counter() < deadline and len(plain.times) < 20:
        for rival in rivals:
            rival.run()
    best = min(rivals[1:], key=lambda x: x.seconds)
    ratio = plain.seconds / best.seconds
    return [
        loop.steps,
        *map(milliseconds, [plain.times[0], plain.seconds, best.seconds]),
        best.period,
        f"{ratio:.2f}",
        counts["compiles"],
        counts["plans"],
        f"{counts['peak_bytes'] / 2**20:.1f}",
        *(milliseconds(checked(name, way(peer)).seconds) for name, peer in peers.items()),
    ], ratio > TARGET


def print_row(name: str, cells: list[object], remark: str = "") -> None:
    print(f"| {name:26} | {' | '.join(f'{cell:>8}' for cell in cells)} |{remark}", flush=True)


def main() -> None:
    parser = make_parser(__doc__, PEERS, PEERS)
    parser.add_argument("name", nargs="?", default="", help="only those whose names contain this")
    parser.add_argument("--steps", type=int, help="instead of each loop's own count")
    options = parser.parse_args()
    if options.steps is not None and options.steps < 1:
        parser.error("--steps must be at least 1")
    loops = [x for x in cases(4 if options.device == "cuda" else 1) if options.name in x.name]
    if not loops:
        sys.exit("no loop has such a name")

    contenders.prepare_process()
    print(describe(options.device))
    peers = contenders.load_peers(options.peers, options.device)
    print(", ".join(f"{name} {peer.version}" for name, peer in peers.items()), "\n")
    print_row("ms", [*TITLES, *peers])
    print_row("---", ["--:"] * (len(TITLES) + len(peers)))
    misses = []
    for loop in loops:
        try:
            counted = replace(loop, steps=options.steps or loop.steps)
            cells, missed = measure(counted, options.device, peers)
        except Exception as error:
            print(f"{loop.name} FAILED: {error!r}", flush=True)
        else:
            print_row(loop.name, cells, " MISSED" if missed else "")
            misses.append(missed)
    print(f"\n{sum(misses)} of {len(misses)} take over {TARGET} times as long as the best by hand.")
    sys.exit(len(misses) != len(loops))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        # A first run must compile.
        os.environ["TILERY_CACHE_DIR"] = cache
        main()
