"""@ty.fuse on NumPy arrays."""

import collections
import dataclasses
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import tilery as ty

X = np.random.default_rng(0).standard_normal((5, 7))


@ty.fuse
def scaled(x, *, by=2):
    """Scales."""
    return x * by


def launches_of(call):
    before = ty.stats()["launches"]
    result = call()
    return result, ty.stats()["launches"] - before


@pytest.mark.usefixtures("all_fused")
def test_a_function_is_one_kernel_and_returns_a_writable_array():
    def softmax(x):
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    result, launches = launches_of(lambda: ty.fuse(softmax)(X))
    assert (type(result), launches, result.flags.writeable) == (np.ndarray, 1, True)
    assert_allclose(result, softmax(X), rtol=1e-14)


def test_nothing_is_copied():
    stack = np.tile(np.eye(3), (10_000, 1, 1))
    for function, result_bytes in ((lambda x: x + 1, 720_000), (ty.linalg.eigh, 960_000)):
        gc.collect()
        ty.reset_peak_bytes()
        before = ty.stats()["bytes_in_use"]
        ty.fuse(function)(stack)
        assert ty.stats()["peak_bytes"] - before < 1.1 * result_bytes
        assert ty.stats()["bytes_in_use"] == before


def test_arguments_and_results_keep_their_nesting():
    Range = collections.namedtuple("Range", "low high")

    @ty.fuse
    def summary(named, pair, label):
        x = named["x"] + pair[1]
        return {"range": Range(ty.min(x), ty.max(x)), "rest": [label, None, 3]}

    result, launches = launches_of(lambda: summary({"x": X}, (0, X), label="text"))
    assert result == {"range": (2 * X.min(), 2 * X.max()), "rest": ["text", None, 3]}
    assert (type(result["range"]), launches) == (Range, 1)


def test_results_share_memory_as_they_would_undecorated():
    constant = ty.asarray(X)

    def aliases(x):
        twice = x * 2
        return x, x[0], twice, twice, constant

    results = ty.fuse(aliases)(X)
    assert results[0] is X and np.shares_memory(results[1], X)
    assert np.shares_memory(results[2], results[3]) and not np.shares_memory(results[2], X)
    assert not np.shares_memory(results[4], np.asarray(constant))
    assert_array_equal(results[3], X * 2)


def test_assigning_to_an_argument_changes_the_callers_array():
    @ty.fuse
    def zero_first(x):
        x[0] = 0
        x += 1
        return x

    values = np.array([5, 6])
    assert (zero_first(values).tolist(), values.tolist()) == ([1, 7], [1, 7])


def test_arguments_are_let_go_after_the_call():
    values = X.copy()
    alive = weakref.ref(values)
    result = scaled(values)
    del values
    assert alive() is None
    assert_array_equal(result, 2 * X)


@pytest.mark.usefixtures("all_fused")
def test_fused_functions_fuse_with_each_other():
    result, launches = launches_of(lambda: ty.fuse(lambda x: scaled(scaled(x), by=x))(X))
    assert launches == 1
    assert_array_equal(result, 2 * X * X)


def test_keeps_its_name_and_pickles():
    assert (scaled.__name__, scaled.__doc__) == ("scaled", "Scales.")
    assert pickle.loads(pickle.dumps(scaled)) is scaled


def test_out_may_be_strided_narrower_or_the_input():
    target = np.zeros((7, 10), np.float32)
    view = target[::-1, ::2].T
    assert scaled(X, out=view) is view
    assert_array_equal(view, (2 * X).astype(np.float32))
    assert not target[:, 1::2].any()

    a, b = np.arange(1000), np.ones(1000, int)
    ty.fuse(lambda a, b: (b + 1, a[::-1]))(a, b, out=(a, b))
    assert (a.tolist(), b.tolist()) == ([2] * 1000, list(range(999, -1, -1)))


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        (np.zeros(7), ValueError, "shape"),
        (np.zeros((5, 7), int), TypeError, "int64"),
        (np.broadcast_to(0.0, (5, 7)), ValueError, "read-only"),
        (np.zeros((5, 7), ">f8"), ValueError, "byte order"),
        ((np.zeros((5, 7)),) * 2, ValueError, "1 results do not fit 2"),
        (ty.zeros((1, 7)), ValueError, "shape"),
        (0, ValueError, "memory"),
    ],
)
def test_an_unfit_out_is_refused_untouched(out, error, words):
    with pytest.raises(error, match=words):
        scaled(X, out=out)
    assert not np.any(out)


def test_out_takes_what_numpy_had_to_compute():
    outs = np.zeros(35), np.zeros(())
    ty.fuse(lambda x: (np.spacing(x.ravel()), np.polyfit(*x[:2], 0)[0]))(X, out=outs)
    assert (outs[0].tolist(), outs[1]) == (np.spacing(X.ravel()).tolist(), np.polyfit(*X[:2], 0)[0])


def test_results_in_a_dataclass_are_evaluated():
    Pair = dataclasses.make_dataclass("Pair", ["twice", "label"], frozen=True)
    result = ty.fuse(lambda x: Pair(x * 2, "text"))(X)
    assert (type(result.twice), result.label) == (np.ndarray, "text")
    assert_array_equal(result.twice, 2 * X)


def test_lists_and_dicts_without_arrays_are_the_callers_own():
    @ty.fuse
    def noting(x, log, *, counts):
        log.append(x.shape)
        counts["calls"] += 1
        return x

    log, counts = [], {"calls": 0}
    noting(X, log, counts=counts)
    assert (log, counts) == ([(5, 7)], {"calls": 1})


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_what_would_lose_its_meaning_is_refused():
    assert ty.fuse(lambda x: None)(X) is None
    with pytest.raises(TypeError, match="matrix has arithmetic"):
        scaled(np.matrix(X))
    with pytest.raises(TypeError, match="same_kind"):
        ty.fuse(lambda x: np.add(x, 0.5, out=x))(np.arange(3))


NUMPY_CODE = [
    lambda x: np.where(x > 0, np.arctan2(x, 2), np.abs(x) ** np.float32(0.5)),
    lambda x: X[0] - x + np.sqrt(2.0),
    lambda x: np.sum(x, 0, np.float32) + x.mean(0, np.float32) + np.amax(x, axis=0),
    lambda x: x.var(ddof=1) + np.std(x, 1, keepdims=True) + x.argmin(1)[:, None],
    lambda x: x.reshape(7, 5).transpose(1, 0).ravel().astype(np.float32).copy(),
    lambda x: x.reshape(7, 5, order="F") + x.T.ravel("F")[:5],
    lambda x: np.roll(x, (1, 2), (0, 1)) + np.flip(x, 1) + np.swapaxes(x.T, 0, -1),
    lambda x: np.concatenate([np.pad(x, ((1, 0), (0, 0)), "reflect"), np.ones_like(x)]),
    lambda x: np.stack([np.diagonal(x, 1), np.repeat(x[0, :1], 5), np.tile(x[1, :1], 5)], 1),
    lambda x: np.clip((x * 9).astype(int), -2.5, 2.5) + x.clip(max=0).round(),
    lambda x: np.lib.stride_tricks.sliding_window_view(x, 3, 1).prod(-1),
    lambda x: np.linalg.eigvalsh(x[:, :5], UPLO="U"),
    lambda x: np.multiply(x, 2, out=np.zeros_like(x)),
    lambda x: x @ x.T + x.dot(X.T) + np.einsum("ij,kj", x, x) + np.outer(x[:, 0], x[:, 1]),
    lambda x: np.tensordot(x, x, (0, 0)) + x.trace(1) + np.vecdot(x, x)[0],
    lambda x: x.cumsum(1) + np.cumprod(x, 0) + np.triu(x, 1) + np.cumulative_sum(x, axis=0),
    lambda x: np.sort(x, 0) + x.argsort() + np.sort(x, None)[:7] + np.median(x, 0),
    lambda x: x[x > 0][:3] + x[[0, 2, 1], 1] + x.take([1, 9, 2]) + np.nonzero(x > 0)[1][:3],
    lambda x: np.take_along_axis(x, np.argsort(x, 0), 0) + x[:1].repeat([5], 0),
    lambda x: np.bincount(np.searchsorted(np.sort(x[0]), x[1], "right"), minlength=9),
    lambda x: np.convolve(x[0], x[1, :4], "same") + np.correlate(x[0], x[1, :4], "same"),
    lambda x: np.convolve(x[0], [np.nan, 1, 2]),
    lambda x: np.correlate(x[0], [np.inf, 1, 2], "same"),
    lambda x: np.diff(x, 2, 0) + np.count_nonzero(x > 0, 0) + np.nan_to_num(x[0] * np.nan, nan=2),
    lambda x: np.nansum(x, 0) + np.nanstd(x, 0, ddof=1) + np.nanmean(x) + np.nanargmax(x, 0),
    lambda x: np.fft.irfft(np.fft.rfft(x), 7) + np.fft.fftshift(np.fft.fft2(x, norm="ortho")),
    lambda x: np.linalg.solve(a := x[:, :5] + 9 * np.eye(5), x) + np.linalg.inv(a)[:, :1],
    lambda x: np.linalg.qr(x).R + np.linalg.svd(x, compute_uv=False)[0] + np.linalg.norm(x, axis=0),
    lambda x: np.fft.fft2(np.stack([x, -x]), axes=None),
    lambda x: np.linalg.solve(np.eye(5, dtype="int8"), x.astype("float32")),
    lambda x: special.erfc(x) + special.gammaln(x * x + 1) + special.i0e(x),
]
UNFUSED_NUMPY_CODE = [
    lambda x: special.gammaln((x * x * 9 + 1).astype("uint8")),
    lambda x: special.erfc(x * 1j) + np.nanmax(x * 1j),
    lambda x: (
        x[0, 0].cumsum(0) + x.take([True]) + np.nan_to_num(x, nan=X) + np.fft.fftn(x, axes=())
    ),
    lambda x: np.percentile(x + 1, 30, axis=0),
    lambda x: np.convolve(x[0, :2], x[1]) + np.tril(x[0]).sum(),
    lambda x: np.pad(x, 2, "symmetric") + np.round(x, 2).sum(initial=1),
    lambda x: np.add.reduce(x) + np.cbrt(x) + np.where(x > 0)[0].sum(),
    lambda x: np.reciprocal((x * 3).astype(int) | 1),
    lambda x: (y := x * 2, np.clip(y, 0, 1, out=y), np.exp(y, out=y, where=x > 0))[0],
    lambda x: (y := x * 2, np.add.at(y, [0, 0], 1), np.cumsum(y, 0, out=y))[0],
]


@pytest.mark.parametrize(
    "function, error",
    [
        (lambda x: np.linalg.inv(x[:2, :2] * 0), np.linalg.LinAlgError),
        (lambda x: np.linalg.det(x[:2, :2].astype("float16")), TypeError),
        (lambda x: np.cumulative_sum(x), ValueError),
        (lambda x: x.cumsum(2), np.exceptions.AxisError),
        (lambda x: np.sort(x, kind="bubble"), ValueError),
        (lambda x: np.take_along_axis(x, x, 0), IndexError),
    ],
)
def test_numpys_errors_are_its_own(function, error):
    for run in (function, ty.fuse(function)):
        with pytest.raises(error):
            run(X)


@pytest.mark.parametrize("function", NUMPY_CODE + UNFUSED_NUMPY_CODE)
def test_code_written_for_numpy_keeps_its_meaning(function):
    assert_allclose(ty.fuse(function)(X), function(X), rtol=1e-6, atol=1e-6, strict=True)
    if function in NUMPY_CODE:
        assert isinstance(function(ty.asarray(X)), ty.Tensor)
