"""Convolution, patches and pooling, against NumPy, SciPy and plain loops over the taps."""

import subprocess
import sys

import numpy as np
import pytest
from samples import assert_close, sample, wide
from scipy import ndimage, signal

import tilery as ty


def on(device, *arrays):
    return [ty.asarray(a, device=device) for a in arrays]


def patches(a, window, stride, dilation):
    """Over the last axes, by one strided slice for each tap."""
    extents = a.shape[a.ndim - len(window) :]
    parts = []
    for tap in np.ndindex(*window):
        axes = zip(tap, window, extents, stride, dilation, strict=True)
        parts.append(a[(..., *(slice(t * d, n - (k - 1 - t) * d, s) for t, k, n, s, d in axes))])
    return np.stack(parts, axis=-1).reshape(*parts[0].shape, *window)


@pytest.mark.parametrize("padding", ["valid", "same", "full"])
@pytest.mark.parametrize(("n", "taps"), [(1, 1), (9, 4), (1003, 5), (301, 70), (1500, 1100)])
def test_one_dimension(device, n, taps, padding):
    a, w = sample((n,)), sample((taps,), seed=1)
    x, kernel = on(device, a, w)
    assert_close(ty.convolve(x, kernel, padding=padding), np.convolve(a, w, padding))
    assert_close(ty.correlate(x, kernel, padding=padding), np.correlate(a, w, padding))
    assert_close(ty.convolve(x, kernel, mode=padding), np.convolve(a, w, padding))


@pytest.mark.parametrize("padding", ["same", "full"])
@pytest.mark.parametrize(
    ("shape", "window"), [((13, 17), (3, 4)), ((5, 6, 7), (2, 3, 2)), ((3, 2), (4, 7))]
)
def test_more_dimensions(device, shape, window, padding):
    a, w = sample(shape, "complex128"), sample(window, "complex128")
    for name in ("convolve", "correlate"):
        expected = getattr(signal, name)(a, w, padding, method="direct")
        assert_close(getattr(ty, name)(*on(device, a, w), padding=padding), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("weight", [np.nan, np.inf])
@pytest.mark.parametrize(("n", "taps"), [(9, 4), (301, 70), (1500, 1100), (4, 9)])
def test_a_weight_that_is_not_finite_skips_the_padding(device, n, taps, weight, dtype):
    a, w = np.sign(sample((n,), dtype)), np.sign(sample((taps,), dtype, 1))
    a[1], a[2] = 0.0, -0.0
    for spoilt in (w, a):
        spoilt[0] = weight
        x, kernel = on(device, a, w)
        for padding in ("full", "same")[: 1 + (n >= taps)]:
            for name in ("convolve", "correlate"):
                ours = getattr(ty, name)(x, kernel, padding=padding).to_device("cpu")
                with np.errstate(invalid="ignore"):
                    np.testing.assert_array_equal(ours, getattr(np, name)(a, w, padding))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("outputs", [1, 9])
def test_weights_that_are_not_finite_in_more_dimensions(device, outputs, dtype):
    a, w = sample((2, 1, 6, 7), dtype), sample((outputs, 1, 3, 4), dtype)
    w[0, 0, 0, 0], w[0, 0, 1, 2], w[0, 0, 2, 0] = np.inf, -np.inf, np.nan
    windows, inside = (
        patches(np.pad(x, [(0, 0), (0, 0), (2, 2), (3, 3)]), (3, 4), (1, 1), (1, 1))
        for x in (a, np.ones(a.shape, bool))
    )
    with np.errstate(invalid="ignore"):
        expected = np.where(inside, windows * w[:, :, None], 0).sum(axis=(-1, -2))
    x, filters = on(device, a, w)
    ours = np.asarray(ty.conv(x, filters, padding="full").to_device("cpu"))
    np.testing.assert_allclose(ours, expected, atol=1e-5)
    ours = np.asarray(ty.convolve(x, ty.flip(filters[0, 0]), padding="full").to_device("cpu"))
    np.testing.assert_allclose(ours, expected[:, :1], atol=1e-5)


def test_padding_with_a_value_meets_every_weight(device):
    a, w = sample((6, 7)), sample((3, 4))
    w[0, 0] = np.inf
    ours = ty.convolve(*on(device, a, w), padding="full", constant_values=0)
    np.testing.assert_allclose(ours.to_device("cpu"), signal.convolve2d(a, w))


@pytest.mark.parametrize(
    "dtype", ["int8", "int64", "float16", "float32", "float64", "complex64", "complex128"]
)
def test_long_filters_of_any_length(device, dtype):
    for n, taps in [(512, 24), (2521, 40), (2562, 319), (5003, 321), (700, 700), (4001, 3333)]:
        a, w = sample((n, 2), dtype), sample((taps,), dtype, 1)
        expected = np.stack([np.convolve(line, wide(w)) for line in wide(a).T], axis=1)
        assert_close(ty.convolve(*on(device, a, w), padding="full", axis=0), expected)


def test_a_long_filter_over_other_borders(device):
    a, w = sample((3, 2600)), sample((101,))
    result = ty.correlate(*on(device, a, w), padding="same", mode="wrap")
    assert_close(result, ndimage.correlate1d(a, w, mode="wrap"))


def test_a_long_filter_does_not_drift(device):
    taps = 200_000
    tenths = ty.full(taps + 600, 0.1, dtype=ty.float32, device=device)
    sums = ty.correlate(tenths, ty.ones(taps, dtype=ty.float32, device=device))
    assert ty.max(ty.abs(sums / (taps / 10) - 1)) < taps**0.5 * 2**-24


@pytest.mark.parametrize("padding", [(0, 0), (70, 3)])
def test_transforms_of_a_long_filter(device, padding):
    def correlate(x, w):
        return ty.correlate(x, w, padding=padding)

    def exact(a, w):
        return signal.correlate(np.pad(a, [(0, 0), padding]), w[None], "valid", "direct")

    a, w = sample((2, 601), "complex128"), sample((3, 30), "complex128")
    x, weights = on(device, a, w)
    assert_close(ty.vmap(correlate, (None, 0))(x, weights), np.stack([exact(a, v) for v in w]))
    assert_close(ty.vmap(correlate, (0, None))(x, weights[0]), exact(a, w[0]))
    given = sample(exact(a, w[0]).shape, "complex128")
    of_x, of_w = ty.vjp(correlate, x, weights[0])[1](*on(device, given))
    for ours, step, change in (of_x, a[::-1], exact(a[::-1], w[0])), (of_w, w[1], exact(a, w[1])):
        product = np.vdot(np.asarray(ours.to_device("cpu")), step)
        assert product.real == pytest.approx(np.vdot(given, change).real)


def test_a_long_filter_with_wide_borders(device):
    a, w = sample((50, 2)), sample((1100,))
    result = ty.correlate(*on(device, a, w), padding=(3000, 10), axis=0)
    assert_close(result, signal.correlate(np.pad(a, [(3000, 10), (0, 0)]), w[:, None], "valid"))


@pytest.mark.parametrize("window", [(3, 3), (5, 4)])
@pytest.mark.parametrize(
    ("mode", "scipy_mode"),
    [("constant", "constant"), ("edge", "nearest"), ("reflect", "mirror"), ("wrap", "wrap")],
)
def test_borders(device, mode, scipy_mode, window):
    a, w = sample((37, 45)), sample(window)
    result = ty.correlate(*on(device, a, w), padding="same", mode=mode, constant_values=2.5)
    assert_close(result, ndimage.correlate(a, w, mode=scipy_mode, cval=2.5))


def test_stride_dilation_and_axes(device):
    a, w = sample((23, 3, 19)), sample((3, 2))
    options = {"stride": (2, 3), "dilation": (3, 2), "padding": [(1, 2), (0, 4)], "axis": (-1, 0)}
    moved = np.pad(a.transpose(1, 2, 0), [(0, 0), (1, 2), (0, 4)])
    expected = patches(moved, w.shape, (2, 3), (3, 2)).transpose(2, 0, 1, 3, 4)
    x, kernel = on(device, a, w)
    assert_close(ty.extract_patches(x, w.shape, **options), expected)
    assert_close(ty.correlate(x, kernel, **options), (expected * w).sum(axis=(-1, -2)))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32"])
def test_dtypes(device, dtype):
    a, w = sample((200,), dtype), sample((30,), dtype)
    result = ty.convolve(*on(device, a, w), padding="full")
    assert result.dtype == getattr(ty, dtype)
    assert_close(result, np.convolve(wide(a), wide(w)))


@pytest.mark.usefixtures("all_fused")
def test_pending_and_strided_operands(device):
    a, w = sample((20, 30), "int8"), sample((3,), "float32")
    x, kernel = on(device, a, w)
    result = ty.correlate(x.T[::-2] // 3, kernel * 2, padding="same", constant_values=0.5) + 1
    assert "1 kernel, 0 temporaries" in ty.explain(result)
    expected = ndimage.correlate1d(a.T[::-2] // 3 * 1.0, w * 2, mode="constant", cval=0.5) + 1
    assert_close(result, expected)


def test_same_padding_with_a_stride(device):
    x = ty.arange(1, 7, device=device)
    assert_close(
        ty.extract_patches(x, 3, stride=2, padding="same"),
        np.array([[1, 2, 3], [3, 4, 5], [5, 6, 0]]),
    )
    assert_close(ty.extract_patches(x, 2, stride=2**62, padding="same"), np.array([[1, 2]]))


def test_empty_tensors(device):
    x = ty.ones((0, 8, 20), device=device)
    kernel = ty.ones((20,), device=device)
    assert np.shape(ty.correlate(x, kernel, padding="same").to_device("cpu")) == (0, 8, 20)
    assert_close(ty.max_pool(x, 2, axis=0, padding="same"), np.empty((0, 8, 20)))
    assert_close(ty.conv(x, ty.ones((8, 8, 3), device=device)), np.empty((0, 8, 18)))
    assert_close(
        ty.conv(ty.moveaxis(x, 0, 1), ty.ones((9, 0, 3), device=device)), np.zeros((8, 9, 18))
    )
    assert_close(ty.inflate(x, 2), np.empty((0, 15, 39)))


@pytest.mark.parametrize(
    ("shape", "weights", "groups", "stride", "dilation", "dtype"),
    [
        ((2, 3, 17), (4, 3, 5), 1, 2, 1, "float64"),
        ((2, 3, 11, 13), (9, 3, 3, 2), 1, 1, 2, "float32"),
        ((3, 8, 9, 9), (16, 4, 3, 3), 2, 2, 1, "complex64"),
        ((2, 6, 9, 9), (6, 1, 3, 3), 6, 1, 1, "float64"),
        ((2, 16, 5, 5), (8, 16, 1, 1), 1, 1, 1, "float16"),
        ((1, 2, 5, 6, 7), (8, 2, 2, 3, 2), 1, 1, 1, "int32"),
        ((20, 9), (10, 9), 1, 1, 1, "float64"),
        # These are cut into pieces: by images, and by groups and rows.
        ((7, 8, 40, 41), (8, 8, 3, 3), 1, 1, 1, "float32"),
        ((1, 8, 131, 130), (16, 4, 3, 3), 2, 1, 1, "float32"),
    ],
)
def test_channels(device, shape, weights, groups, stride, dilation, dtype):
    a, w = sample(shape, dtype), sample(weights, dtype)
    rank = a.ndim - 2
    padded = np.pad(wide(a), [(0, 0)] * 2 + [(1, 2)] * rank)
    windows = patches(padded, weights[2:], [stride] * rank, [dilation] * rank)
    summed = ([1, *range(-rank, 0)], range(1, rank + 2))
    parts = zip(np.split(windows, groups, axis=1), np.split(wide(w), groups), strict=True)
    expected = np.concatenate([np.tensordot(p, f, summed) for p, f in parts], axis=-1)
    x, filters = on(device, a, w)
    result = ty.conv(x, filters, stride=stride, dilation=dilation, padding=(1, 2), groups=groups)
    assert result.dtype == x.dtype
    assert_close(result, np.moveaxis(expected, -1, 1))


def test_patches_are_stored_in_bounded_pieces():
    x, weights = ty.ones((4, 16, 100, 100)), ty.ones((8, 16, 5, 5))
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    assert ty.all(ty.conv(x, weights) == 400)
    all_patches = 4 * 96 * 96 * 400 * 8
    assert ty.stats()["peak_bytes"] - before < all_patches / 5


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_pools(device, dtype):
    a = sample((2, 11, 14), dtype)
    (x,) = on(device, a)
    # Padding is left out, as NaN is from these.
    padded = np.pad(a.astype("d"), [(0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    windows = patches(padded, (3, 2), (3, 2), (1, 1))
    for pool, reduce, like in [
        (ty.max_pool, np.nanmax, ty.max),
        (ty.min_pool, np.nanmin, ty.min),
        (ty.sum_pool, np.nansum, ty.sum),
        (ty.avg_pool, np.nanmean, ty.mean),
    ]:
        result = pool(x, (3, 2), padding=1)
        assert result.dtype == like(x).dtype
        assert_close(result, reduce(windows, axis=(-1, -2)))


def test_pools_as_filters(device):
    a = sample((30, 31, 3))
    (x,) = on(device, a)
    options = {"stride": 1, "padding": "same", "axis": (0, 1)}
    expected = ndimage.maximum_filter(a, (5, 5, 1), mode="mirror")
    assert_close(ty.max_pool(x, 5, mode="reflect", **options), expected)
    expected = ndimage.uniform_filter(a, (3, 3, 1), mode="constant")
    assert_close(ty.avg_pool(x, 3, constant_values=0, **options), expected)


def test_nan_wins_a_pool(device):
    x = ty.asarray([1, np.nan, 3, 4], device=device)
    assert_close(ty.isnan(ty.max_pool(x, 2)), np.array([True, False]))


@pytest.mark.parametrize("dtype", ["bool", "int16", "complex64"])
def test_inflate(device, dtype):
    a = sample((4, 1, 5, 37), dtype)
    expected = np.zeros((10, 1, 5, 73), dtype)
    expected[::3, :, :, ::2] = a
    result = ty.inflate(*on(device, a), (3, 9, 1, 2))
    assert result.dtype == getattr(ty, dtype)
    assert_close(result, wide(expected))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ty.correlate(x[0], x), ValueError, r"correlate: the window \(4, 5\) has more"),
        (lambda x: ty.convolve(x, x.T), ValueError, "convolve: a window that spans 5 does not fit"),
        (lambda x: ty.convolve(x, x[0], axis=(0, 1)), ValueError, "does not match 2 axes"),
        (lambda x: ty.convolve(x, x[0, :0]), ValueError, r"window \(0,\) must be positive"),
        (lambda x: ty.convolve(x, x, mode="full", padding=1), ValueError, "only one of them"),
        (lambda x: ty.max_pool(x, 2, stride=0), ValueError, r"max_pool: the stride \(0,\)"),
        (lambda x: ty.sum_pool(x, 2, dilation=(1, 1)), ValueError, "has 2 entries, for 1 axes"),
        (lambda x: ty.avg_pool(x, 2, padding=-1), ValueError, "avg_pool: the padding"),
        (lambda x: ty.avg_pool(x, 2, padding="most"), ValueError, "not 'most'"),
        (lambda x: ty.min_pool(x, 3, dilation=2**62), OverflowError, "min_pool: .* overflows"),
        (lambda x: ty.min_pool(x * 1j, 2), TypeError, "min_pool: not defined for complex128"),
        (lambda x: ty.conv(x[None], x), ValueError, "conv: shapes"),
        (lambda x: ty.conv(x[None], x[None], groups=2), ValueError, "do not make 2 groups"),
        (lambda x: ty.conv(x, x, groups=0), ValueError, "groups must be positive"),
        (lambda x: ty.inflate(x, (1, 0)), ValueError, "inflate: the stride"),
        (lambda x: ty.inflate(x, 2**62), OverflowError, "inflate: shape"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ty.ones((4, 5)))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("convolve([1, 2, 3], [1, 10], padding='full')", "[ 1 12 23 30]"),
        ("max_pool(inflate([1, 2, 3], 2), 2, padding=(0, 1), constant_values=9)", "[1 2 9]"),
        ("conv([[[1, 2, 3]]], [[[1, 1]]], dilation=2)", "[[[4]]]"),
    ],
)
def test_command(expression, expected):
    text = subprocess.check_output([sys.executable, "-m", "tilery", "eval", expression], text=True)
    assert text.strip() == expected


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("taps", [2, 3, 40])
@pytest.mark.parametrize("padding", ["valid", "same"])
def test_an_average_of_huge_numbers_is_finite(dtype, taps, padding, device):
    a = np.random.default_rng(0).uniform(0.6, 1, (3, 120)).astype(dtype)
    huge = 2.0 ** (np.finfo(dtype).maxexp - 1)
    small, large = (
        np.asarray(ty.avg_pool(x, taps, stride=1, padding=padding).to_device("cpu"))
        for x in on(device, a, a * huge * 1.5)
    )
    np.testing.assert_allclose(large / huge / 1.5, small, rtol=1e-5)
