"""NumPy's functions and members on tensors, beside the same text on arrays.

Each must agree in values, dtype, shape, order in memory, what it shares with the operands and what
it writes to them, and must hand nothing over to NumPy.
"""

import ast
import copy
import math
import operator
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample
from scipy import special

import tilery as ty
from tilery._numpy import routes

pytestmark = pytest.mark.filterwarnings("ignore")

OPERANDS = {
    "m": sample((3, 4)),
    "f": sample((4, 3), seed=1).T,  # column-major
    "c": sample((2, 3, 4)),
    "p": sample((3, 4, 2), seed=2).transpose(2, 0, 1),  # neither order
    "v": sample((4,)),
    "w": np.array([0.5, 1.0, 2.5, 3.0]),
    "s": sample((3, 4), "float32"),
    "h": sample((4,), "float16"),
    "z": sample((3, 4), "complex128"),
    "q": sample((3, 3)) + 3 * np.eye(3),
    "n": np.array([[1, np.nan, -0.0, np.inf], [np.nan, np.nan, 2, -np.inf], [3, np.nan, 0, -2.5]]),
    "i": np.array([[3, -7, 0, 12], [5, 5, -1, 2], [9, 0, -4, 3]]),
    "u": np.array([2, 0, 250, 2], np.uint8),
    "k": np.array([2, 0, 1, 2]),
    "b": sample((3, 4), seed=3) > 0,
}

CASES = {
    "ufuncs": """
        np.fabs(i), np.fabs(m), np.rint(u), np.rint(m), np.floor(i), np.ceil(m), np.trunc(b),
        np.fix(m), np.reciprocal(i | 1), np.reciprocal(z), np.float_power(u, 2), np.conjugate(b),
        np.fmax(n, v), np.fmin(v, n), np.fmax(u, 3), np.fmod(n, -0.75), np.fmod(i, -4),
        np.fmod(i, k), np.fmod(u, 3), np.divmod(m, 0.3), divmod(i, 4), divmod(7, w), np.modf(n),
        np.deg2rad(i), np.rad2deg(s), np.radians(h), np.degrees(u),
        np.heaviside(n, 0.5), np.cbrt(n), np.cbrt(i**3), np.logaddexp2(n, n[::-1]),
        np.float64(2) * s, np.float32(2) * s, 2 ** m, np.sqrt(m.max()),
        special.ndtr(n * 9), special.logit(w / 3), special.log_expit(n), special.entr(n),
        special.xlogy(i, n), special.xlog1py(i, w), special.zeta(w + 1, 2), special.gammaln(u),
        special.expit(h), special.erf(s),
    """,
    "keywords of ufuncs": """
        np.multiply(z, z, z), np.add(m[1:], 1, out=m[:-1]), np.add(v, 1, out=m),
        np.add(m, i, out=s), np.exp(m, out=f, where=b), np.add(m, 1.5, out=i, casting="unsafe"),
        np.add(u, u, dtype=np.int32), np.divide(i, 3, dtype="f4"), np.less(m, 0, dtype=bool),
        np.add(m, 1, order="F"), np.add(f, 1, order="C"), np.add(m, m, casting="no"),
        np.divmod(m, 0.3, out=(f, m)), np.sqrt(w, out=np.zeros((2, 4), np.float32)),
        np.negative(m, out=np.ones((3, 4)), where=b),
        np.matmul(q, m, out=f), np.vecdot(m, m, axis=0),
    """,
    "methods of ufuncs": """
        np.add.reduce(m), np.add.reduce(u), np.multiply.reduce(m, 1, keepdims=True),
        np.maximum.reduce(m, None), np.minimum.reduce(m, (0, 1), initial=-9, where=b),
        np.fmax.reduce(n), np.logaddexp.reduce(m, 1),
        np.logical_or.reduce(b), np.bitwise_and.reduce(b, 1), np.logical_xor.reduce(i),
        np.add.reduce(s, out=v), np.add.reduce(u, dtype=np.uint8),
        np.add.accumulate(m), np.multiply.accumulate(u), np.maximum.accumulate(n, 1),
        np.logical_and.accumulate(i, 1), np.minimum.accumulate(m, out=m),
        np.add.outer(v, k), np.subtract.outer(m, w), np.less.outer(s[0], 0.1),
        np.multiply.outer(s, 2), np.add.at(v, k, w), np.subtract.at(u, k, 1),
        np.maximum.at(m, ([0, 0], [1, 1]), [5, 4]),
    """,
    "reductions": """
        np.sum(m), m.sum(0), np.sum(a=i, axis=1, keepdims=True), b.sum(), np.prod(u, dtype=float),
        np.sum(m, 0, None, v), np.sum(s, axis=1, out=f[:, 0]), m.max(0, w),
        np.sum(m, where=b, initial=2), m.prod(1, where=b[0]), np.nansum(n, 0, where=b, initial=1),
        np.max(m, 1, where=b, initial=-1), np.amin(i, initial=-99), np.max(m[:0], 0, initial=3),
        np.min(m), np.nanmin(n, 1), np.nanmax(n, 0, initial=2), np.nanprod(n[2]),
        np.any(i, 0, where=b), np.all(b, where=i > 0), b.any(), np.count_nonzero(i, 1),
        np.mean(i), np.mean(m, 1, where=b), s.mean(dtype=np.float64), np.nanmean(n, 0, where=b),
        np.var(m, ddof=1), np.std(z, 1, where=b), np.var(s, 0, np.float64), np.std(m, correction=1),
        np.nanvar(n[2]), np.nanstd(n[:, :3], 1, where=b[:, :3]), np.ptp(u), np.ptp(m, 1),
        np.argmax(m), m.argmin(1, keepdims=True), np.argmin(m, 0, k), np.nanargmin(n, 1),
        np.nanargmax(n), np.trace(c), q.trace(1), np.linalg.trace(c),
        np.cumsum(m), f.cumsum(1), np.cumprod(u), np.cumsum(m, 0, out=m), np.nancumsum(n, 1),
        np.cumulative_sum(v, include_initial=True), np.cumulative_prod(m, axis=1), np.nancumprod(n),
        np.nanmedian(m, 0, keepdims=np._NoValue), np.sum(m, initial=np._NoValue),
    """,
    "views": """
        np.reshape(m, (4, 3)), f.reshape(12), np.reshape(f, 12, order="F"),
        f.reshape(2, 6, order="A"), np.ravel(m), f.ravel(), f.ravel("K"), p.ravel("K"),
        v[::2].ravel(), m[::-1].ravel("K"), f.ravel("A"), m.ravel("F"),
        np.broadcast_to(f[:, None], (3, 2, 4)).ravel("K"), m.flatten(), f.flatten("K"),
        p.flatten(order="F"), np.transpose(c), c.transpose(1, 0, 2), c.transpose((2, 0, 1)),
        np.permute_dims(c, (0, 2, 1)), np.swapaxes(c, 0, -1), np.moveaxis(c, 0, 2),
        np.matrix_transpose(c), np.linalg.matrix_transpose(c), np.rollaxis(c, 2),
        np.rollaxis(c, 0, 3), np.rollaxis(c, 1, -1), np.flip(c), np.flip(c, 1), np.fliplr(m),
        np.flipud(v), [np.rot90(c, turns, (2, 1)) for turns in range(-1, 4)],
        np.expand_dims(m, 1), np.expand_dims(m, (0, -1)), np.squeeze(m[:1]), c[:1, :1].squeeze(1),
        np.atleast_1d(m[0, 0], v), np.atleast_2d(v), np.atleast_3d(v), np.atleast_3d(m, c),
        np.broadcast_to(v, (2, 4)), np.broadcast_arrays(m, v)[0],
        np.diagonal(c), c.diagonal(1, 1, 2), np.linalg.diagonal(c), np.diag(m, 1),
        np.lib.stride_tricks.sliding_window_view(m, 2, 1), np.real(z), np.imag(z), np.unstack(v),
        np.split(m, 2, 1), np.split(v, [1, 3, 9]), np.array_split(m, 3, axis=1), np.split(m, k[:1]),
        np.hsplit(m, 2), np.hsplit(v, [1]), np.vsplit(m, 3), np.dsplit(c, 2),
        np.einsum("ii->i", q), np.einsum("ji", m), np.einsum("...ij->j...i", c),
        np.einsum("ii->i", q).fill(1), m.view(), z.view(float), m.view(np.int64), s.view("u1"),
        m.view(complex), m.conj(), z.conjugate(), b.conj(),
    """,
    "copies": """
        f.copy(), np.copy(f), p.copy("K"), m.copy(order="F"), f.copy("A"), copy.copy(p),
        copy.deepcopy([f]), m[0, 0].copy(), np.copy(m[0, 0]), m[0, 0, ...].copy(),
        m[0, 0, ...].astype("f4"), f.astype("f4"), f.astype(int, order="C"),
        m.astype(float, copy=False), np.astype(m, "f4"), f.astype(float, order="C", copy=False),
        i.astype(float, casting="safe"), m.astype("f4", "F"), np.zeros_like(p),
        np.ones_like(f, int, "C"), np.zeros_like(m, shape=5), np.ones_like(m[0, 0]),
        np.empty_like(f).strides, np.zeros_like(v, order="F", shape=(2, 3)),
        np.zeros((2, 3), like=m), np.ones(2, int, like=m), np.empty(2, like=m).shape,
        np.full(2, 0.5, like=m), np.arange(1, 7, 2, like=m), np.eye(2, 3, 1, like=m),
        np.full_like(i, 2.7), np.full_like(f, v), np.full_like(s, m.max()),
        np.linspace(w[0], w[1], 7), np.linspace(s[0, 0], 1, 5, False), np.linspace(0, v, 3, axis=1),
        np.linspace(k[0], 20, 4, retstep=True, dtype=int), np.diag(v), np.diag(k, -2),
        np.diagflat(m[:2, :2], 1), np.vander(k), np.vander(s[0], 3, True),
        np.tril(m), np.triu(c, 1), np.tril(v, -1),
    """,
    "joins": """
        np.concatenate([m, i]), np.concat((m, s), axis=None), np.concatenate([f, f], 1),
        np.concatenate([m, m], dtype="f4"), np.concatenate([v[:2], w[:2]], out=m[0]),
        np.stack([m, i], -1), np.stack([f, f]), np.stack([v[0], 0.5]), np.stack([u, u], dtype=int),
        np.hstack([v, 1, k]), np.hstack([m, f]), np.vstack([v, m]), np.dstack([m, i]),
        np.dstack([v, w]), np.column_stack([v, m.T]), np.append(m, 1),
        np.append(m, [[1, 2, 3, 4]], 0), np.block([[q, m], [v[:3], v]]), np.block([v, 1]),
        np.block([[[m]], [[m]]]), np.roll(f, 1), np.roll(f, (1, 2), (0, 1)), np.roll(m, (1, 2), 1),
        np.roll(m, 1, (0, 1)), np.tile(v, 2), np.tile(m, reps=(2, 1, 1)), np.repeat(m, 2),
        m.repeat(k, 1), np.resize(v, (3, 3)), np.pad(m, 1), np.pad(f, ((1, 0), (0, 2)), "edge"),
        np.pad(v, (3, 9), "symmetric"), np.pad(m, (1, 2), constant_values=((1, 2), (3, 4))),
        np.pad(m, 2, mode="symmetric"), np.delete(m, 1, 1), np.delete(m, k),
        np.delete(f, slice(2), axis=0), np.delete(v, b[0]), np.insert(v, 1, 9),
        np.insert(m, 1, v[:3], 1), np.insert(i, k, w), np.insert(m, [1], v, 0),
        np.meshgrid(v, k[:3]), np.meshgrid(v, w, u, indexing="ij", sparse=True),
    """,
    "places": """
        np.take(m, k), m.take(k, 1), np.take(v, i, mode="wrap"), np.take(m, i, 0, mode="clip"),
        np.take(v, 1), np.take(v, k, out=w),
        np.take_along_axis(m, k[None], 1), np.take_along_axis(m, k, None),
        np.nonzero(i), b.nonzero(), np.where(b), np.flatnonzero(i), np.argwhere(b),
        np.where(i, m, 0), np.where(b, 1, 0.5), np.where(b[0, 0], 1, 2),
        np.compress(b[0], m, 1), m.compress([0, 1], 0), np.extract(b, m),
        np.choose(k, [v, w, u]), (k + 2).choose([1, 2, 3], mode="wrap"),
        np.unravel_index(k + 3, (2, 4)), np.select([m > 1, b], [m, s]),
        np.select([b, i > 2], [1, 2], -1), np.select([b], [s], 0.5),
        np.copyto(m, v), np.copyto(s, 2, where=b), np.copyto(i, f, "unsafe"),
        (lambda a: (np.copyto(a, m, where=b), a))(np.zeros((3, 4))),
        np.put(m, k, [7, 8]), f.put([-1, 20], 5, "clip"), np.put(i, 3, 2.5),
        np.putmask(m, b, [1, 2, 3, 4, 5]), np.putmask(f, b, 0), np.place(i, b, [70, 80]),
        np.put_along_axis(m, k[None, :2], 9, 1), np.fill_diagonal(q, 0), np.fill_diagonal(m, v),
        np.fill_diagonal(c[:, :2, :2], [1, 2]), m[1].fill(2), i.fill(m[0, 0] + 3),
        np.ravel_multi_index((k, k[::-1]), (3, 5)), np.ravel_multi_index(i, (2, 3, 4), "wrap"),
        np.ix_(k, b[0], [1, 0]),
    """,
    "order": """
        np.sort(f), np.sort(m, None), np.argsort(i, 0, kind="stable"), m.argsort(),
        np.lexsort((i[0], k)), m.sort(), f[1:].sort(0), np.searchsorted(w, m),
        w.searchsorted(1, "right"), np.searchsorted(v, m, sorter=np.argsort(v)),
        np.digitize(m, w), np.digitize(w, w[::-1], True), np.digitize(n, [0, 1]),
        np.unique(i), np.unique(i, True, True, True), np.unique(k, return_counts=True),
        np.unique(n), np.unique(n, True, True, True), np.unique(n, return_counts=True),
        np.sort(np.unique_values(k)), np.unique_counts(k), np.unique_inverse(i), np.unique_all(i),
        np.isin(i, k), np.isin(n, n[0], invert=True), np.isin(k, []),
        np.union1d(i, k), np.intersect1d(i, k), np.setdiff1d(i, k),
    """,
    "statistics": """
        np.average(m), np.average(i, 1, w), np.average(s, weights=b + 1, returned=True),
        np.average(c, (2, 1), m.T + 9, keepdims=True), np.average(m, 0, returned=True),
        np.median(m, 0), np.median(i), np.nanmedian(n, 0), np.nanmedian(i, keepdims=True),
        np.quantile(s, 0.3), np.quantile(i.astype("f4"), [0.1, 0.5], 1),
        np.quantile(i, w / 3, method="linear"), np.percentile(m, 30, axis=0),
        np.percentile(u, [25, 75]), np.percentile(i, 50, keepdims=True),
        np.nanquantile(n[:, :3], 0.3, 0), np.nanpercentile(c, [0, 30, 100], (2, 0), keepdims=True),
        np.nanquantile(i, w / 3), np.nanpercentile(s, 40), np.nanmedian(c, (0, 2)),
        np.cov(m), np.cov(s, rowvar=False), np.cov(v, k, bias=True), np.cov(v), np.cov(z, ddof=2),
        np.corrcoef(m), np.corrcoef(v, w), np.corrcoef(i, rowvar=False),
        np.histogram(m), np.histogram(i, 19), np.histogram(s, 4, (-1, 1), weights=s),
        np.histogram(n, w), np.histogram(m, [-1, 0, 2], density=True),
        np.histogram(k, 2, weights=u), np.histogram_bin_edges(m, 3), np.bincount(k),
        np.bincount(k, w, minlength=5),
        np.cov(m, aweights=w), np.cov(z, fweights=k, aweights=w, ddof=2),
        np.histogram2d(v, k), np.histogram2d(v, w, (2, [0, 1, 3]), density=True, weights=k),
        np.histogramdd(m.T, 2), np.histogramdd([v, w], 3, [(-1, 1), (0, 2.5)]),
    """,
    "numbers": """
        np.clip(i, -2.5, 2.5), m.clip(max=0), np.clip(m, v, None), np.clip(m, 0, 1, out=m),
        np.round(m), np.round(m, 2), s.round(1), np.around(i * 7, -1), np.round(z), m.round(1, f),
        np.angle(z), np.angle(m, deg=True), np.sinc(i), np.sinc(s), np.i0(v),
        np.nan_to_num(n), np.nan_to_num(n, copy=False, nan=2, posinf=3),
        np.isposinf(n), np.isneginf(n), np.isreal(z), np.iscomplex(z), np.iscomplex(m),
        np.isclose(n, n), np.isclose(n, n + 1e-9, equal_nan=True), np.isclose(i, 5),
        np.isclose(1, m, 0.5), np.allclose(m, m + 1e-9), np.allclose(m, s, atol=0, rtol=0),
        np.array_equiv(v, [v, v]), np.array_equal(m, m), np.array_equal(m, v), np.array_equal(n, n),
        np.array_equal(n, n, True),
    """,
    "calculus": """
        np.diff(m), np.diff(b, 2, 0), np.diff(s, prepend=0), np.diff(m, 0), np.ediff1d(i),
        np.gradient(m), np.gradient(u), np.gradient(s, 0.5, axis=1),
        np.gradient(f, 2, 3, edge_order=2), np.gradient(m, w, axis=1),
        np.gradient(m.T, w, [1, 2, 3], edge_order=2), np.trapezoid(m), np.trapezoid(m.T, w, axis=0),
        np.trapezoid(i, m), np.trapezoid(s, dx=0.1), np.interp(m * 2, w, v),
        np.interp(n, w, k, -1, 9), np.interp(w, w, n[0]), np.interp(2, w, v),
        np.unwrap(m * 9), np.unwrap(s * 9, axis=0, period=4), np.polyval(v, m),
        np.polyval([1, 2], s),
    """,
    "products": """
        np.dot(m, v), m.dot(f.T), np.dot(v, w), np.dot(q, m, out=m.copy()),
        np.inner(m, f), np.inner(v, 2), np.inner(v, w), np.vdot(z, m), np.outer(m, v),
        np.kron(m, q), np.kron(k, c), np.tensordot(c, m), np.tensordot(m, f),
        np.tensordot(m, q, (0, 1)), np.cross(q, v[:3]), np.cross(m, f, axis=0),
        np.cross(m, q[0], axisa=0, axisc=0), np.linalg.cross(q, q.T), np.linalg.outer(v, w),
        np.linalg.matmul(q, m), np.linalg.vecdot(z, m), np.linalg.tensordot(m, f.T, axes=1),
        np.linalg.multi_dot([v, m.T, q, m]), np.einsum("ij,j", m, v, optimize=True),
        np.einsum("ii", q), np.einsum("ij->j", s, dtype="f8"), np.einsum(m, [0, 1], v, [1], [0]),
        np.einsum(c, [..., 0], v, [0]), np.einsum("ij->j", m, out=v),
        np.matvec(m, v), np.vecmat(z[:, 0], m),
        [np.convolve(x, y, mode) for x, y in [(v, k[:3]), (k[:2], v)] for mode in MODES],
        [np.correlate(x, y, mode) for x, y in [(v, z[:, 0]), (z[0, :2], z[1])] for mode in MODES],
    """,
    "linalg": """
        np.linalg.inv(q), np.linalg.det(q), np.linalg.slogdet(q), np.linalg.solve(q, i),
        np.linalg.cholesky(q @ q.T), np.linalg.eigh(q)[0], np.linalg.eigvalsh(q, UPLO="u"),
        np.linalg.qr(m), np.linalg.qr(m.T, "r"), np.linalg.svd(m)[1], np.linalg.svdvals(s),
        np.linalg.pinv(m), np.linalg.pinv(s[[0, 0, 1]]), np.linalg.pinv(i, 0.5),
        np.linalg.pinv(z[:, :3], None, True), np.linalg.lstsq(m.T, v), np.linalg.lstsq(s, q),
        np.linalg.lstsq(m[[0, 0]].T, f.T), np.linalg.matrix_rank(s[[0, 0, 1]]),
        np.linalg.matrix_rank(c, 1.5), np.linalg.cond(q, 1),
        [np.linalg.matrix_power(i[:, :3], power) for power in (-1, 0, 1, 3)],
        np.linalg.norm(i), np.linalg.norm(m, 1, 0), np.linalg.vector_norm(c),
        np.linalg.matrix_norm(c),
    """,
    "transforms": """
        np.fft.fft(f), np.fft.ifft(z, 6, 0), np.fft.rfft(s, norm="ortho"), np.fft.irfft(z),
        np.fft.hfft(z), np.fft.ihfft(m), np.fft.fftshift(f), np.fft.ifftshift(m, axes=0),
        np.fft.fft2(c), np.fft.ifft2(c, axes=None), np.fft.rfft2(c), np.fft.irfft2(z),
        np.fft.fftn(c), np.fft.ifftn(c, axes=(0,)), np.fft.rfftn(c), np.fft.irfftn(z),
    """,
    "questions": """
        np.ndim(c), np.shape(c), np.size(c), np.size(c, 1), np.iscomplexobj(z), np.isrealobj(z),
        np.result_type(s, 1j, u), np.result_type(u, "i1"), np.can_cast(s, float), np.common_type(s),
        np.shares_memory(m, m.T), np.shares_memory(m[0], m[1]), np.shares_memory(v[::2], v[1::2]),
        np.may_share_memory(v[::2], v[1::2]), np.may_share_memory(m, f),
        np.shares_memory(m[0, 0], m), np.triu_indices_from(q, 1), np.diag_indices_from(q),
    """,
    "members": """
        m.itemsize, s.nbytes, m.item(5), f.item(1, 2), f.item((-1, 0)), v[:1].item(),
        [(x.flags.c_contiguous, x.flags["F"], x.flags.forc) for x in (m, f, p, v, m[:1], m[:0])],
        m.flags.writeable, np.broadcast_to(v, (2, 4)).flags["W"],
        (m.setflags(write=False), m.flags.writeable), f.tobytes(), f.tobytes("F"), f.tobytes("A"),
        p.tobytes("K"), m[0, 0].tobytes(), f.flat[5], f.flat[-1], f.flat[::5], m.flat[2:4],
        m.flat[k], len(c.flat), list(f.flat), f.flat == 0,
        operator.setitem(q.flat, slice(None, None, 4), q.flat[::4] + 1),
        operator.setitem(f.flat, 5, 9), operator.setitem(f.flat, k, [7, 8]),
        setattr(m, "flat", [1, 2, 3, 4, 5]), hash(w[1]), {1: "found"}[k[2]], round(w[2]),
        round(v[0], 2), round(i[0, 3], -1), math.trunc(v[0]), w[1].is_integer(), w[2].is_integer(),
        w[2].as_integer_ratio(),
    """,
}
NAMES = {"np": np, "special": special, "copy": copy, "math": math, "operator": operator}
NAMES["MODES"] = ("valid", "same", "full")


def expressions_in(text):
    return [ast.unparse(item) for item in ast.parse(f"[{text}]", mode="eval").body.elts]


def functions_in(text):
    return re.findall(r"np\.([\w.]+)\(", text)


EXPRESSIONS = expressions_in("".join(CASES.values()))


def laid_out_like(array, device):
    axes = np.argsort(array.strides)[::-1].tolist()
    rows = ty.asarray(array.transpose(axes).copy(), device=device)
    return ty.permute_dims(rows, np.argsort(axes).tolist())


def values_of(x):
    return np.array(x.to_device("cpu")) if isinstance(x, ty.Tensor) else x


def order_of(x):
    axes = [axis for axis, extent in enumerate(x.shape) if extent > 1 and x.size]
    return sorted(axes, key=lambda axis: abs(x.strides[axis]))


def assert_same_values(actual, expected):
    if np.asarray(expected).dtype.kind in "biu":
        assert_array_equal(values_of(actual), expected, strict=True)
    else:
        tolerance = 30 * np.finfo(expected.dtype).eps if expected.itemsize > 2 else 2e-3
        assert_allclose(values_of(actual), expected, tolerance, tolerance, strict=True)


def assert_same(actual, expected, ours, theirs):
    if isinstance(expected, (tuple, list)):
        assert isinstance(actual, tuple if isinstance(expected, tuple) else list)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, ours, theirs)
    elif not isinstance(expected, (np.ndarray, np.generic)):
        assert actual == expected and isinstance(actual, (type(expected), ty.Tensor))
    else:
        assert_same_values(actual, expected)
        if isinstance(actual, ty.Tensor):
            assert actual.flags.writeable == expected.flags.writeable
            assert order_of(actual) == order_of(expected)
            for name, array in theirs.items():
                assert np.shares_memory(actual, ours[name]) == np.shares_memory(expected, array)


def both_kinds(text, device, operands=OPERANDS):
    """Fresh tensors and arrays for the operands that the text names."""
    theirs = {name: x.copy("K") for name, x in operands.items() if re.search(rf"\b{name}\b", text)}
    return {name: laid_out_like(x, device) for name, x in theirs.items()}, theirs


def check(text, device, operands=OPERANDS, hands_over=False):
    ours, theirs = both_kinds(text, device, operands)
    if None in map(routes.in_numpy, functions_in(text)):
        pytest.skip("this version of NumPy lacks the function")
    expected = eval(text, NAMES | theirs)
    before = ty.stats()["fallbacks"]
    actual = eval(text, NAMES | ours)
    assert ty.stats()["fallbacks"] - before == hands_over
    assert_same(actual, expected, ours, theirs)
    for name, array in theirs.items():
        assert_same_values(ours[name], array)


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_it_does_what_numpy_does(text, device):
    check(text, device)


ON_HOST = """
    operator.iadd(np.ones(4), v), (lambda a: (np.add.at(a, k, v), a))(np.zeros(3)),
    np.take(np.arange(3.0), k, out=v), np.dot(s, 2.0), np.atleast_2d(v, np.ones(2)),
"""


@pytest.mark.parametrize("text", expressions_in(ON_HOST))
def test_arrays_of_numpy_mix_with_tensors(text):
    check(text, "cpu")


def test_a_partition_parts_the_elements(device):
    x = laid_out_like(OPERANDS["m"], device)
    picked = np.take_along_axis(x, np.argpartition(x, 1), 1)
    for parted in (np.partition(x, 1), picked, (x.partition(1), x)[1]):
        assert_same_values(parted[:, :2], np.sort(OPERANDS["m"])[:, :2])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_histogram_is_exact_at_its_edges(dtype, device):
    edges = np.linspace(0.1, 0.7, 1001, dtype=dtype)
    x = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, 0)])
    check("np.histogram(x, 1000)", device, {"x": np.clip(x, edges[0], edges[-1])})
    x[[5, 6, 7]] = np.nan, np.inf, -np.inf
    check("np.histogram(x, 1000, (0.1, 0.7))", device, {"x": x})


def test_each_row_that_numpy_has_is_routed_and_checked():
    paths = [path for path, _ in routes.namesakes()]
    assert {"linalg.pinv", "linalg.cross", "quantile", "meshgrid", "fft.rfft"} <= set(paths)
    checked = set(map(routes.in_numpy, functions_in(" ".join(EXPRESSIONS))))
    # NumPy gives no class a say in these, and test_translations.py sweeps the ufuncs.
    unreachable = {"broadcast_shapes", "fft.fftfreq", "fft.rfftfreq"}
    for path in set(paths) - unreachable:
        function = routes.in_numpy(path)
        assert function in routes.TRANSLATIONS, path
        assert function in checked or isinstance(function, np.ufunc), path


COMPOSED = """
    np.gradient(x, axis=1), np.trapezoid(x), np.average(x, 1, x[0] + 1), np.fmod(x, x[::-1] + 1),
    np.round(x, -1), np.isclose(x, x[0]), np.pad(x, 2, "symmetric"), np.histogram(x, 7), np.cov(x),
    np.unique(x), np.nanmedian(x, 1), np.add(x, 1, out=x, where=x > 2), np.putmask(x, x > 3, x[0]),
"""


@pytest.mark.parametrize("text", expressions_in(COMPOSED))
@pytest.mark.parametrize("dtype, shape", [("u1", (3, 5)), ("f4", (2, 3)), ("f8", (9, 1203))])
def test_dtypes_and_sizes(text, dtype, shape, device):
    values = np.random.default_rng(0).integers(0, 9, shape).astype(dtype)
    check(text, device, {"x": values})


REFUSED = """
    np.sum(m, axis=2), m.sum(0, axis=0), m.sum(extra=1), m.reshape(5), np.add(m, 1, out=i),
    np.add(m, 1, out=v), np.add(m[None], 1, out=m), np.exp(m, out=np.broadcast_to(v, (3, 4))),
    np.add(m, i, casting="no"), np.sum(m, 0, out=m), np.max(m, where=b), np.sum(m, where=i),
    np.copyto(i, 0.5), np.split(m, 2), np.hstack([m, v]), np.stack([v, k[:2]]), np.block([[m], m]),
    np.gradient(m[:1]), np.gradient(m, 1, 2, 3), np.average(v, weights=v * 0), np.histogram(n),
    np.digitize(v, v), np.nanquantile(v, 2), np.choose(k, [1, 2]), np.put(v, 4, 1),
    np.select([i], [m]), np.rot90(m, axes=(0, -2)), np.linalg.lstsq(m, v), m.flat[12], m.item(12),
    m.fill([1, 2, 3, 4]), m.ravel("X"), f.view("f4"), hash(v), round(v[:1]),
"""


@pytest.mark.parametrize("text", expressions_in(REFUSED))
def test_it_refuses_what_numpy_refuses(text):
    ours, theirs = both_kinds(text, "cpu")
    with pytest.raises((TypeError, ValueError, IndexError, ZeroDivisionError)) as expected:
        eval(text, NAMES | theirs)
    with pytest.raises(expected.type):
        eval(text, NAMES | ours)
    for name, x in ours.items():
        assert_same_values(x, OPERANDS[name])


HANDED_OVER = """
    np.partition(m, 1), m.argpartition(2), m.partition(1, 0), i.byteswap(), i.byteswap(True),
    np.quantile(m, 0.3, method="lower"), np.quantile(m, 0.3, 0, v, method="higher"),
    np.fill_diagonal(m.T, 9, wrap=True), np.sum(b, 0, None, b[0]), np.add.reduceat(v, [0, 2]),
    np.round([1.5], out=v[:1]),
"""


@pytest.mark.parametrize("text", expressions_in(HANDED_OVER))
def test_numpy_runs_the_rest(text):
    check(text, "cpu", hands_over=True)


@pytest.mark.parametrize("update", "set add subtract multiply divide power min max".split())
def test_jaxs_updates_leave_the_tensor_as_it_is(update, device):
    array = pytest.importorskip("jax.numpy").asarray(abs(OPERANDS["s"]))
    x = ty.asarray(np.array(array), device=device)
    keys = [(1, slice(1, 3)), np.array([2, 0]), OPERANDS["b"]]
    for key in keys + [np.array([1, 1])] * (update not in ("multiply", "divide", "power")):
        ours, theirs = (getattr(each.at[key], update)(0.5) for each in (x, array))
        assert_same_values(ours, np.array(theirs))
        assert_same_values(x.at[key].get(), np.array(array[key]))
    with pytest.raises(ValueError, match="each place at most once"):
        x.at[np.array([1, 1])].multiply(2)


def test_hashes_and_copies_are_pytorchs_for_its_arguments():
    def code(x):
        copy.copy(x).add_({x: 1}[x])
        return copy.deepcopy(x).mul_(2) + x

    torch = pytest.importorskip("torch")
    assert ty.fuse(code)(torch.ones(2)).tolist() == code(torch.ones(2)).tolist() == [6, 6]


def test_the_namespace_has_what_xarray_asks_for(device):
    x, xp = laid_out_like(OPERANDS["n"][:, :3], device), ty.zeros(()).__array_namespace__()
    for name in ("nanmean", "nanvar", "nanstd", "mean", "var", "std"):
        options = {"dtype": "float32"} if name.startswith("nan") else {}
        options |= {} if name.endswith("mean") else {"ddof": 1}
        expected = getattr(np, name)(OPERANDS["n"][:, :3], axis=1, **options)
        assert_same_values(getattr(xp, name)(x, axis=1, **options), expected)
    assert_same_values(xp.quantile(x[:, 2], 0.75, method="linear"), np.float64(1))
    assert xp.lib.stride_tricks.sliding_window_view(x, 2, 0).device == device
    assert xp.result_type(xp.float32, np.float64(1)) is xp.float64
    assert isinstance(x.dtype, np.dtype) and np.isdtype(x.dtype, "real floating")
    for call, error, message in [
        (lambda: xp.var(x, ddof=1, correction=1), TypeError, "given twice"),
        (lambda: xp.nanmean(x, dtype=int), TypeError, "dtype must be floating"),
        (lambda: xp.quantile(x, 0.5, method="lower"), ValueError, "must be linear"),
        (lambda: xp.hstack, AttributeError, "no attribute 'hstack'"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_einops_takes_tensors(device):
    einops = pytest.importorskip("einops")
    for code in [
        lambda x: einops.rearrange([x, x], "n a b (c d) -> d (n b) a c", c=2),
        lambda x: einops.reduce(x, "a b (c 2) -> c a", "mean"),
        lambda x: einops.repeat(x, "a b c -> a (3 b) c"),
        lambda x: einops.pack([x, x[..., 0]], "a b *")[0],
        lambda x: einops.einsum(x, x, "a b c, a d c -> b d"),
    ]:
        assert_same_values(code(laid_out_like(OPERANDS["c"], device)), code(OPERANDS["c"]))
