"""NumPy's histograms. NumPy itself finds the edges, from the extremes alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._nesting import map_leaves
from tilery._numpy.operands import first_tensor, on_host, tensor, tensors
from tilery._numpy.routes import translates


def _in_numpy(option: Any) -> Any:
    return map_leaves(lambda x: on_host(x)[()] if type(x) is Tensor else x, option)


def _extremes(x: Tensor, are_needed: bool = True) -> Any:
    if x.dtype.kind not in "iuf":
        raise TypeError(f"a histogram takes real numbers, not {x.dtype}")
    if x.size == 0 or not are_needed:
        return on_host(_core.zeros(0, dtype=x.dtype))
    return on_host(_core.stack([_core.min(x), _core.max(x)]))


def _edges_up_to(x: Tensor, line: Tensor, is_even: bool) -> Any:
    """How many edges are at most `x`. Of evenly spaced ones, only the nearest is in doubt."""
    if not is_even:
        return _core.searchsorted(line, x, side="right")
    first, last, bins = float(line[0]), float(line[-1]), line.size - 1
    guess = (_core.astype(x, "float64") - first) / (last - first) * bins + 0.5
    nearest = _core.clip(_core.astype(guess, "int64"), 0, bins)
    return nearest + (x >= line[nearest])


def _counts(
    samples: Sequence[Tensor], edges: Sequence[Tensor], weights: Any, is_even: bool = False
) -> Tensor:
    """Each axis has a bin more at both ends for what lies outside, which is then cut off."""
    places: Any = 0
    for x, line in zip(samples, edges, strict=True):
        # The last bin includes its upper edge.
        bins = _edges_up_to(x, line, is_even) - (x == line[-1])
        places = places * (line.size + 1) + _core.reshape(bins, -1)
    shape = [line.size + 1 for line in edges]
    if weights is None:
        counts = _core.bincount(places, minlength=math.prod(shape))
    elif (weights := tensor(weights, places)).shape == x.shape and weights.dtype.kind != "b":
        empty = _core.zeros(math.prod(shape), dtype=weights.dtype, device=weights.device)
        counts = _core.scatter_add(empty, places, _core.reshape(weights, -1))
    else:
        raise ValueError(f"weights of {weights.dtype} {weights.shape} do not fit {x.shape} samples")
    return _core.reshape(counts, shape)[(slice(1, -1),) * len(edges)]


def _density(counts: Tensor, edges: Sequence[Tensor]) -> Tensor:
    result = counts
    for widths in _core.meshgrid(*map(_core.diff, edges), indexing="ij"):
        result = result / _core.astype(widths, "float64")
    return result / _core.sum(counts)


@translates("histogram_bin_edges")
def _bin_edges(a: Any, bins: Any = 10, range: Any = None) -> Any:
    if isinstance(bins, str):
        return NotImplemented
    a = tensor(a, first_tensor([bins]))
    extremes = _extremes(a, range is None and np.ndim(bins) == 0)
    edges = np.histogram_bin_edges(extremes, _in_numpy(bins), _in_numpy(range))
    return tensor(bins if np.ndim(bins) else edges, a)


@translates("histogram")
def _histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    a = tensor(a, first_tensor([bins, weights]))
    if (edges := _bin_edges(a, bins, range)) is NotImplemented:
        return NotImplemented
    counts = _counts([a], [edges], weights, np.ndim(bins) == 0)
    return _density(counts, [edges]) if density else counts, edges


def _on_grid(samples: Sequence[Tensor], lines: Any, density: Any, weights: Any) -> Any:
    edges = [tensor(line, samples[0]) for line in lines]
    if any(x.shape != (samples[0].size,) for x in samples):
        raise ValueError("the coordinates of a histogram are vectors of one length")
    weights = None if weights is None else _core.astype(tensor(weights, edges[0]), "float64")
    counts = _core._copy(_core.astype(_counts(samples, edges, weights), "float64"))
    return _density(counts, edges) if density else counts, edges


@translates("histogram2d")
def _histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    x, y = tensors((x, y))
    _, *lines = np.histogram2d(_extremes(x), _extremes(y), _in_numpy(bins), _in_numpy(range))
    counts, edges = _on_grid([x, y], lines, density, weights)
    return counts, *edges


@translates("histogramdd")
def _histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    is_table = isinstance(sample, (Tensor, np.ndarray))
    samples = _core.unstack(sample, axis=1) if is_table else tensors(sample)
    _, lines = np.histogramdd([_extremes(x) for x in samples], _in_numpy(bins), _in_numpy(range))
    return _on_grid(samples, lines, density, weights)
