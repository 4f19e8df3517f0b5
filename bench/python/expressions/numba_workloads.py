"""The 16 workloads as loops written by hand, on every thread where that pays."""

import math

import numba
import numpy as np

from .numba_pipelines import F, parallel
from .programs import GELU_CUBIC, GELU_SCALE

#: Each is a thread's task, where the rows share a result.
BANDS = 64
TILE = 32


@parallel
def multiply_add(a, b, c):
    return a * b + c


@parallel
def gelu(x):
    return F(0.5) * x * (F(1) + np.tanh(F(GELU_SCALE) * (x + F(GELU_CUBIC) * x * x * x)))


@parallel
def normalize(x, mean, scale):
    result = np.empty_like(x)
    for i in numba.prange(len(x)):
        for j in range(3):
            result[i, j] = (x[i, j] - mean[j]) / scale[j]
    return result


@parallel
def row_sums(x):
    result = np.empty(len(x), F)
    for i in numba.prange(len(x)):
        total = F(0)
        for j in range(x.shape[1]):
            total += x[i, j]
        result[i] = total
    return result


def total(x):
    return row_sums(x.reshape(-1, 4096)).sum()


@parallel
def column_sums(x):
    sums = np.empty((BANDS, x.shape[1]), F)
    for band in numba.prange(BANDS):
        own = np.zeros(x.shape[1], F)
        for i in range(len(x) * band // BANDS, len(x) * (band + 1) // BANDS):
            for j in range(x.shape[1]):
                own[j] += x[i, j]
        sums[band] = own
    return sums.sum(0)


@parallel
def variance(x):
    mean, sums = column_sums(x) / F(len(x)), np.empty((BANDS, x.shape[1]), F)
    for band in numba.prange(BANDS):
        own = np.zeros(x.shape[1], F)
        for i in range(len(x) * band // BANDS, len(x) * (band + 1) // BANDS):
            for j in range(x.shape[1]):
                own[j] += (x[i, j] - mean[j]) ** 2
        sums[band] = own
    return sums.sum(0) / F(len(x))


@parallel
def softmax(x):
    result = np.empty_like(x)
    for i in numba.prange(len(x)):
        top, weight = x[i, 0], F(0)
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            result[i, j] = math.exp(x[i, j] - top)
            weight += result[i, j]
        for j in range(x.shape[1]):
            result[i, j] /= weight
    return result


@parallel
def add_transposed(a, b):
    result = np.empty_like(a)
    for band in numba.prange(len(a) // TILE):
        for left in range(0, a.shape[1], TILE):
            for i in range(band * TILE, band * TILE + TILE):
                for j in range(left, left + TILE):
                    result[i, j] = a[i, j] + b[j, i]
    return result


@parallel
def laplacian(x):
    result, (rows, columns) = np.empty_like(x), x.shape
    for i in numba.prange(rows):
        up, row, down = x[(i + rows - 1) % rows], x[i], x[(i + 1) % rows]
        for j in range(columns - 2):
            result[i, j + 1] = up[j + 1] + down[j + 1] + row[j] + row[j + 2] - F(4) * row[j + 1]
        for j in 0, columns - 1:
            result[i, j] = up[j] + down[j] + row[j - 1] + row[(j + 1) % columns] - F(4) * row[j]
    return result


@parallel
def nearest(points, centroids):
    result = np.empty(len(points), np.int64)
    for i in numba.prange(len(points)):
        least, best = F(1e30), 0
        for c in range(len(centroids)):
            distance = F(0)
            for k in range(16):
                distance += (points[i, k] - centroids[c, k]) ** 2
            if distance < least:
                least, best = distance, c
        result[i] = best
    return result


@parallel
def complex_abs(a, b):
    result = np.empty(len(a), F)
    for i in numba.prange(len(a)):
        z = a[i] * b[i].conjugate()
        result[i] = math.sqrt(z.real * z.real + z.imag * z.imag)
    return result


@parallel
def row_argmax(x):
    result = np.empty(len(x), np.int64)
    for i in numba.prange(len(x)):
        result[i] = np.argmax(x[i])
    return result


@parallel
def running_sum(x):
    runs = x.reshape(-1, 4096)
    ends, result = np.cumsum(row_sums(runs)), np.empty_like(runs)
    for i in numba.prange(len(runs)):
        before, own = ends[i - 1] if i else F(0), F(0)
        for j in range(runs.shape[1]):
            own += runs[i, j]
            result[i, j] = before + own
    return result.reshape(-1)


LOOPS = {
    "a*b + c": multiply_add,
    "gelu": gelu,
    "(x - m) / s": normalize,
    "sum": total,
    "row sums": row_sums,
    "row sums, narrow": row_sums,
    "column sums": column_sums,
    "column sums, narrow": column_sums,
    "variance": variance,
    "softmax": softmax,
    "a + b.T": add_transposed,
    "laplacian": laplacian,
    "nearest centroid": nearest,
    "complex abs": complex_abs,
    "argmax": row_argmax,
    "cumulative sum": running_sum,
}
