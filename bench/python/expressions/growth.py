"""Our time at ten times the elements, and at ten times the operations."""

import time
from dataclasses import replace

from . import contenders, programs
from .case import Case, random_inputs
from .measure import Entry, measure

ROWS = 6144
BY_ELEMENTS = [
    Case("a*b + c", programs.multiply_add, [(ROWS, 4096)] * 3),
    Case("column sums", programs.reduction("sum", 0), [(ROWS, 4096)]),
    Case("softmax", shapes=[(ROWS, 4096)], **programs.softmax_along(1)),
    Case("laplacian", programs.laplacian, [(ROWS, 4096)]),
    Case("cumulative sum", programs.reduction("cumsum", 0), [(ROWS * 4096,)]),
]


def chain(operations: int) -> Case:
    def function(xp, x, y):
        for _ in range(operations // 3):
            x = xp.abs(x - y) * 0.5
        return x

    return Case("chain", function, [(2**18,)] * 2)


def report(device: str) -> None:
    ours = contenders.tilery(device)

    def warm(case: Case) -> float:
        return measure(case, {"Tilery": ours}, device, 0.15)["Tilery"]

    def first(case: Case) -> float:
        entry = Entry("Tilery", ours, ours.ways(case)[0], random_inputs(case, device))
        ours.wait(None)
        start = time.perf_counter()
        entry.run()
        return time.perf_counter() - start

    def print_row(name: str, small: float, large: float) -> None:
        print(f"| {name} | {small * 1e3:.3f} | {large * 1e3:.3f} | {large / small:.1f} |")

    print("| Growth | ms | at ten times | Ratio |\n|---|--:|--:|--:|")
    for case in BY_ELEMENTS:
        larger = replace(case, shapes=[(10 * rows, *rest) for rows, *rest in case.shapes])
        print_row(f"{case.name}, {ROWS * 4096} elements", warm(case), warm(larger))
    for name, timer in ("first call", first), ("warm", warm):
        print_row(f"300 operations, {name}", timer(chain(300)), timer(chain(3000)))
