"""Reductions of the user's own."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tilery import _core
from tilery._core import Tensor

if TYPE_CHECKING:
    from tilery._typing import ArrayLike, DTypeLike, Integers

State = tuple[Tensor, ...]


@dataclasses.dataclass(frozen=True)
class Reducer:
    """A reduction over a state of up to 32 fields.

    `identity` is the state of no elements, as plain numbers. `lift(value, index)` returns the state
    of one element, and `merge(a, b)` that of two states; it must be associative and commutative.
    `finish(state)` returns the result or a tuple of them, by default the state.

    `reduce` calls the functions to record what they compute. So they may use any elementwise
    operation but cannot read a value: choose with `where`, not with `if`.
    """

    identity: Sequence[complex]
    lift: Callable[[Any, Tensor], Sequence[ArrayLike]]
    merge: Callable[[State, State], Sequence[ArrayLike]]
    finish: Callable[[State], Any] | None = None


def reduce(
    x: ArrayLike | tuple[ArrayLike, ...],
    reducer: Reducer,
    /,
    *,
    axis: Integers | None = None,
    keepdims: bool = False,
) -> Any:
    """Reduces a tensor to what `reducer.finish` returns: a tensor or a tuple of them.

    With a tuple of inputs, they are broadcast together and `lift` gets a tuple as its value.
    Its index is the row-major position in the reduced axes. Halves reach it as float32.
    """
    return _core._reduce(x, reducer, axis, keepdims)


def scan(
    x: ArrayLike | tuple[ArrayLike, ...],
    reducer: Reducer,
    /,
    *,
    axis: int | None = None,
    exclusive: bool = False,
    include_initial: bool = False,
) -> Any:
    """What `reduce` gives for every prefix of an axis, by default of the flattened tensor.

    `merge` gets the earlier state first and need not be commutative.
    """
    return _core._scan(x, reducer, axis, exclusive, include_initial)


def check_reducer(
    reducer: Reducer, /, dtype: DTypeLike | tuple[DTypeLike, ...] = float, *, seed: int = 0
) -> None:
    """Tests identity, commutativity and associativity on random inputs of `dtype`.

    A ValueError gives a counterexample. For several inputs, pass a tuple of dtypes.
    """
    _core._check_reducer(reducer, dtype, seed)
