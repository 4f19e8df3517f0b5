"""An expression to time, and its inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tilery as ty

Function = Callable[..., Any]


@dataclass
class Case:
    name: str
    #: Takes a library's namespace (see contenders.NAMES) and the inputs.
    function: Function
    shapes: Sequence[Sequence[int]] = ()
    dtype: str = "float32"
    #: Other ways to the same result, given the peer's module and the inputs. The fastest counts.
    numexpr: Function | None = None
    torch: Function | None = None
    #: Whether `cupy.fuse` can take the function.
    elementwise: bool = False
    #: Makes its inputs of random tensors.
    prepare: Function | None = None


def formula(text: str, **constants: float) -> Function:
    """For numexpr, with inputs a, b and c. A literal with a point would widen them to float64."""
    narrow = {name: np.float32(value) for name, value in constants.items()}
    return lambda numexpr, *inputs: numexpr.evaluate(
        text, narrow | dict(zip("abc", inputs, strict=False))
    )


def random_inputs(case: Case, device: str) -> list[ty.Tensor]:
    """Floats are uniform in [-1, 3), as in C++."""

    def draw(seed: int, shape: Sequence[int]) -> ty.Tensor:
        if case.dtype == "complex64":
            return floats(seed, shape) + floats(seed + 100, shape) * 1j
        if "int" in case.dtype:
            return ty.random.integers(seed, shape, 0, 256, dtype=case.dtype, device=device)
        return ty.astype(floats(seed, shape), case.dtype)

    def floats(seed: int, shape: Sequence[int]) -> ty.Tensor:
        return ty.random.uniform(seed, shape, dtype=ty.float32, device=device) * 4 - 1

    # Flat, so that one kernel serves every shape.
    flats = [draw(seed, [int(np.prod(shape))]) for seed, shape in enumerate(case.shapes)]
    for flat in flats:
        ty.eval(flat)
    inputs = list(map(ty.reshape, flats, map(tuple, case.shapes)))
    if case.prepare:
        inputs = [x.copy() for x in case.prepare(*inputs)]
        ty.eval(*inputs)
    return inputs
