"""NumPy's histograms. NumPy itself finds the edges, from the extremes alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._fuse.nesting import map_leaves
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


def _bins_of(x: Tensor, line: Tensor) -> Any:
    """From 1 up, with 0 and one more for what lies outside. The last has its upper edge too."""
    edges = on_host(line)
    first, last, bins = edges[0], edges[-1], edges.size - 1
    if edges.dtype.char in "fd" and 0 < bins < 2**22 and np.all(edges[1:] > edges[:-1]):
        step = (last - first) / bins
        if np.array_equal(np.arange(bins, dtype=edges.dtype) * step + first, edges[:-1]):
            # Only the nearest edge is in doubt, and it can be computed as NumPy has.
            guess = _core.round((_core.astype(x, "float64") - first) / step)
            nearest = _core.astype(_core.clip(guess, 0, bins), line.dtype)
            is_past = _core.where(nearest == bins, x > last, x >= nearest * step + first)
            return _core.astype(nearest, "int32") + is_past
    return _core.searchsorted(line, x, side="right") - (x == last)


def _counts(samples: Sequence[Tensor], edges: Sequence[Tensor], weights: Any) -> Tensor:
    """Each axis has a bin more at both ends for what lies outside, which is then cut off."""
    places, *others = (_core.reshape(b, -1) for b in map(_bins_of, samples, edges))
    for bins, line in zip(others, edges[1:], strict=True):
        places = _core.astype(places, "int64") * (line.size + 1) + bins
    x = samples[0]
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
    counts = _counts([a], [edges], weights)
    return _density(counts, [edges]) if density else counts, edges


def _is_open(ranges: Any) -> bool:
    return ranges is None or any(each is None for each in ranges)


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
    across, down = (_extremes(each, _is_open(range)) for each in (x, y))
    _, *lines = np.histogram2d(across, down, _in_numpy(bins), _in_numpy(range))
    counts, edges = _on_grid([x, y], lines, density, weights)
    return counts, *edges


@translates("histogramdd")
def _histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    is_table = isinstance(sample, (Tensor, np.ndarray))
    samples = _core.unstack(sample, axis=1) if is_table else tensors(sample)
    extremes = [_extremes(x, _is_open(range)) for x in samples]
    _, lines = np.histogramdd(extremes, _in_numpy(bins), _in_numpy(range))
    return _on_grid(samples, lines, density, weights)
