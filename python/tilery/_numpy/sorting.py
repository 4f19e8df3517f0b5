"""NumPy's sorts, searches and sets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy.layouts import laid_out_like
from tilery._numpy.operands import flattened, on_host, tensors
from tilery._numpy.routes import translates

Function = Callable[..., Any]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


@translates("argsort")
def _argsort(a: Any, axis: Any = -1, kind: Any = None, stable: Any = None) -> Any:
    x, axis = flattened(a, axis)
    return _core.argsort(x, axis=axis) if kind in _KINDS else NotImplemented


@translates("sort")
def _sort(a: Any, axis: Any = -1, kind: Any = None, stable: Any = None) -> Any:
    x, axis = flattened(a, axis)
    return laid_out_like(_core.sort(x, axis=axis), x) if kind in _KINDS else NotImplemented


@translates("ndarray.sort")
def _sort_in_place(a: Tensor, axis: Any = -1, kind: Any = None, stable: Any = None) -> Any:
    if kind not in _KINDS:
        return NotImplemented
    a[...] = _core.sort(a, axis=axis)
    return None


def _partition(sort: Function) -> Function:
    """A sorted array is partitioned. NumPy's has another order, so it is kept where it can run."""

    def partition(a: Tensor, kth: Any, axis: Any = -1) -> Any:
        return sort(a, axis) if a.device.is_cuda or not _core._has_values(a) else NotImplemented

    return partition


translates("partition")(_partition(_sort))
translates("argpartition")(_partition(_argsort))
translates("ndarray.partition")(_partition(_sort_in_place))


@translates("lexsort")
def _lexsort(keys: Any, axis: int = -1) -> Any:
    first, *others = tensors(keys)
    if any(key.shape != first.shape for key in others):
        return NotImplemented
    order = _core.argsort(first, axis=axis)
    for key in others:
        moves = _core.argsort(_core.take_along_axis(key, order, axis=axis), axis=axis)
        order = _core.take_along_axis(order, moves, axis=axis)
    return order


@translates("searchsorted")
def _searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    # NumPy does not round a plain number to the dtype of `a`.
    return _core.searchsorted(*tensors((a, v)), side=side, sorter=sorter)


@translates("digitize")
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    x, bins = tensors((x, bins))
    edges, side = on_host(bins), "left" if right else "right"
    if "c" in (x.dtype.kind, bins.dtype.kind):
        return NotImplemented
    if np.all(edges[1:] >= edges[:-1]):
        return _core.searchsorted(bins, x, side=side)
    if np.all(edges[1:] <= edges[:-1]):
        return bins.size - _core.searchsorted(bins[::-1], x, side=side)
    return NotImplemented


@translates("unique")
def _unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    equal_nan: bool = True,
) -> Any:
    wanted = (True, return_index, return_inverse, return_counts)
    if return_index or return_inverse:
        values, *rest = _core.unique_all(ar)
    elif return_counts:
        values, *rest = _core.unique_counts(ar)
        rest *= 3
    else:
        values, rest = _core.unique_values(ar), []
    if equal_nan and values.size > 1 and _core.isnan(values[-2]):
        # The rows count each NaN as a value of its own.
        if values.dtype.kind == "c":
            return NotImplemented
        first = values.size - int(_core.count_nonzero(_core.isnan(values)))
        nans, values = values.size - first, values[: first + 1]
        if rest:
            index, inverse, counts = rest
            rest = [index[: first + 1], _core.minimum(inverse, first), counts[: first + 1]]
            rest[2][first] = nans
    results = tuple(x for x, is_wanted in zip((values, *rest), wanted, strict=False) if is_wanted)
    return results if len(results) > 1 else values


@translates("isin")
def _isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False
) -> Any:
    x, tests = tensors((element, test_elements))
    # In float64, large integers would be confused.
    if _core.result_type(x, tests).kind == "f" and {x.dtype.kind, tests.dtype.kind} <= {"i", "u"}:
        return NotImplemented
    if tests.size == 0:
        return _core.full(x.shape, bool(invert), device=x.device)
    ordered = _core.sort(_core.reshape(tests, -1))
    nearest = _core.take(ordered, _core.minimum(_core.searchsorted(ordered, x), tests.size - 1))
    return _core._copy(nearest != x if invert else nearest == x)


translates("union1d")(lambda ar1, ar2: _unique(_core.concat(tensors((ar1, ar2)), axis=None)))


@translates("setdiff1d")
def _setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    x, others = tensors((ar1, ar2))
    values = _core.reshape(x, -1) if assume_unique else _unique(x)
    is_kept = _isin(values, others, invert=True)
    return is_kept if is_kept is NotImplemented else values[is_kept]


@translates("intersect1d")
def _intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Tensor:
    both = _core.sort(_core.concat([_core.unique_values(x) for x in tensors((ar1, ar2))]))
    return both[:-1][both[1:] == both[:-1]]
