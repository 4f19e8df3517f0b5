"""The unique functions that give named tuples."""

from typing import NamedTuple

from tilery import _core
from tilery._core import Tensor
from tilery._typing import ArrayLike


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """`unique_values`, the first flat position of each, the inverse and the counts."""
    return UniqueAllResult(*_core._unique_all(x))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    return UniqueCountsResult(*_core._unique_counts(x))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """`unique_values`, and the place of each element of `x` among them."""
    return UniqueInverseResult(*_core._unique_inverse(x))
