"""Means and variances against two passes in extended precision, on data that defeat one pass."""

import numpy as np
import pytest

import tilery as ty

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

inf, nan = np.inf, np.nan
# Elements of a result, and results. These reach spelled-out loops, single runs, series of runs,
# blocks, strips, and a GPU's padded, widened and shared loops.
LINES = [(2, 5), (3, 30000), (17, 5000), (45, 3), (100, 1001), (777, 130), (4096, 20), (100003, 3)]


def run(name, device, a, **options):
    return np.asarray(getattr(ty, name)(ty.asarray(a, device=device), **options).to_device("cpu"))


def both_ways(name, device, rows, **options):
    """The results for `rows`, lying along memory and across it."""
    across = np.ascontiguousarray(rows.T)
    return run(name, device, rows, axis=1, **options), run(name, device, across, axis=0, **options)


def exact_variance(rows):
    wide = rows.astype(np.result_type(rows, np.longdouble))
    wide = wide - np.take_along_axis(wide, np.isnan(wide).argmin(axis=1, keepdims=True), axis=1)
    for _ in range(2):
        wide = wide - np.nanmean(wide, axis=1, keepdims=True)
    return np.nanmean(abs(wide) ** 2, axis=1)


def hard_rows(length, count, dtype):
    """Yields a name and rows of that kind."""
    random = np.random.default_rng(length)
    info = np.finfo(dtype)
    noise = random.normal(size=(count, length))
    place = np.arange(length)
    yield "centred", noise
    yield "far from 0", noise + 0.01 / info.eps
    yield "last bits", 1.5 + info.eps * (noise > 2)
    yield "an outlier first", np.where(place == 0, length**0.5, noise + (place > length / 2))
    yield "an outlier last", np.where(place == length - 1, 1e4, noise)
    yield "a step", noise + 1e4 * (place > 8)
    yield "a trend", noise + place
    yield "zeros first", noise * (place > length / 3)
    yield "huge", np.tanh(noise) * info.max
    yield "tiny", noise * info.tiny * 1e3
    yield "growing", np.tanh(noise) * float(info.max) ** np.linspace(-1, 1, length)
    yield "shrinking", np.tanh(noise) * float(info.max) ** np.linspace(1, -1, length)


def assert_within(ours, exact, roundings, why):
    info = np.finfo(ours.dtype)
    expected = exact.astype(ours.dtype)
    bounds = {"rtol": roundings * float(info.eps), "atol": float(info.smallest_subnormal)}
    np.testing.assert_allclose(ours, expected, **bounds, err_msg=why)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("length", "count"), LINES)
def test_variance_has_the_digits_and_the_range_of_its_result(device, dtype, length, count):
    for kind, rows in hard_rows(length, count, dtype):
        rows = rows.astype(dtype)
        exact = exact_variance(rows)
        for ours in both_ways("var", device, rows):
            assert_within(ours, exact, 24, kind)
        for ours in both_ways("std", device, rows):
            assert_within(ours, np.sqrt(exact), 12, kind)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_variance_holds_where_runs_begin_and_end(device, dtype):
    for length in [28, 36, 37, 40, 41, 160, 161, 320, 321, 384, 385, 640, 641]:
        for kind, rows in hard_rows(length, 70000 // length, dtype):
            rows = rows.astype(dtype)
            for ours in both_ways("std", device, rows):
                assert_within(ours, np.sqrt(exact_variance(rows)), 12, f"{kind}, {length}")


@pytest.mark.parametrize("length", [1, 2, 3, 9, 28, 45, 700])
def test_an_infinity_spoils_a_variance_from_any_place(device, length):
    places = np.resize(np.eye(length, dtype=bool), (70000 // length, length))
    for name, other in [("var", 1), ("nanvar", 1), ("nanvar", nan)]:
        for ours in both_ways(name, device, np.where(places, -inf, other).astype("f4")):
            assert np.isnan(ours).all()


@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
@pytest.mark.parametrize(("length", "count"), [(5, 14000), (100, 701), (17003, 2)])
def test_so_have_complex_numbers_and_those_among_nan(device, dtype, length, count):
    random = np.random.default_rng(0)
    for kind, rows in hard_rows(length, count, dtype):
        if dtype != "float32":
            rows = rows / 2 + 0.25j * rows[::-1]
        rows = rows.astype(dtype)
        for ours in both_ways("std", device, rows):
            assert_within(ours, np.sqrt(exact_variance(rows)), 12, kind)
        rows[random.random(rows.shape) < random.random((count, 1))] = nan
        rows[0, : length * 3 // 4] = nan
        for ours in both_ways("nanstd", device, rows):
            assert_within(ours, np.sqrt(exact_variance(rows)), 12, kind)


def test_known_variances(device):
    assert run("var", device, np.float32([10000001, 10000003, 10000002]), correction=1) == 1
    ties = np.float32([1e7, 1e7 + 1] * 8 + [1e7 + 1] * 984)
    assert run("var", device, ties) == pytest.approx(0.008 * 0.992, rel=3e-7)
    for dtype, scale in [("f4", 1e20), ("f4", 1e-25), ("f8", 1e200), ("f8", 1e-200)]:
        for name in ("std", "nanstd"):
            ours = run(name, device, np.array([1, 2, 3, 4], dtype) * scale)
            assert ours / scale == pytest.approx(1.25**0.5, rel=3 * float(np.finfo(dtype).eps))
    lopsided = np.complex64([1e30 + 1e-10j, 1e30 + 3e-10j])
    assert run("std", device, lopsided) / 1e-10 == pytest.approx(1)
    holed = np.array([1 + 1j, complex(9, nan), complex(nan, 9), 3 + 5j])
    assert run("nanvar", device, holed) == 5
    halves = ty.astype(ty.asarray([2.0**100, 3 * 2.0**100], device=device), ty.bfloat16)
    assert ty.std(halves).item() == 2.0**100
    assert run("std", device, np.float16([60000, -60000] * 500)) == 60000


@pytest.mark.parametrize(("length", "count"), LINES)
def test_equal_elements_have_no_variance_and_one_infinity_spoils_it(device, length, count):
    values = np.resize(np.float32([0.1, -3.4028235e38, 1e-42, 0, 1e7 / 3]), count)
    rows = np.repeat(values[:, None], length, axis=1)
    rows[0, 0], rows[1, -1] = inf, nan
    for ours in both_ways("std", device, rows):
        np.testing.assert_array_equal(ours, [nan, nan] + [0] * (count - 2))


def test_variance_shares_a_pass_and_spans_several_axes(device):
    a = np.random.default_rng(0).normal(1e4, 1, (70, 45, 51)).astype("f4")
    x = ty.asarray(a, device=device)
    for axis in [0, 2, (0, 2), (0, 1)]:
        ours = [ty.argmax(x[:, ::2], axis=None), ty.max(x, axis=axis), ty.var(x, axis=axis)]
        ours += [ty.mean(x, axis=axis), ty.std(x * 2, axis=axis)]
        ty.eval(*ours)
        wide = a.astype("f8")
        exact = [wide[:, ::2].argmax(), wide.max(axis), wide.var(axis)]
        exact += [wide.mean(axis), 2 * wide.std(axis)]
        for tensor, expected in zip(ours, exact, strict=True):
            np.testing.assert_allclose(tensor.to_device("cpu"), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("length", [64, 65, 260, 768, 1001, 1032])
def test_whole_and_padded_batches_take_each_element_once(device, dtype, length):
    a = np.random.default_rng(length).normal(3, 1, (300, length)).astype(dtype)
    wide = a.astype("f8")
    for ours in both_ways("var", device, a):
        assert_within(ours, wide.var(axis=1), 4, "alone")

    x = ty.astype(ty.asarray(a, device=device), ty.float32)
    kept = ty.exp(x)
    ours = (kept - ty.min(kept, axis=1, keepdims=True)) / ty.std(kept, axis=1, keepdims=True)
    exact = np.exp(wide)
    exact = (exact - exact.min(axis=1, keepdims=True)) / exact.std(axis=1, keepdims=True)
    np.testing.assert_allclose(ours.to_device("cpu"), exact, rtol=1e-5, atol=1e-6)

    with ty.streaming("1M", device=device):
        streamed = np.asarray(ty.var(ty.tile(ty.asarray(a), (2, 1)) * 2, axis=1))
    whole = ty.var(ty.tile(ty.asarray(a, device=device), (2, 1)) * 2, axis=1)
    np.testing.assert_array_equal(streamed, whole.to_device("cpu"))


@pytest.mark.parametrize("axis", [0, 1, None])
def test_streaming_keeps_the_bits_where_runs_are_swept_again(device, axis):
    random = np.random.default_rng(0)
    a = random.normal(size=(700, 3001)).astype("f4")
    a[random.random(a.shape) < 0.001] *= 1e12
    a[random.random(a.shape) < 0.3] = nan
    with ty.streaming("9M" if axis is None else "1M", device=device):
        streamed = np.asarray(ty.nanstd(ty.asarray(a), axis=axis))
    np.testing.assert_array_equal(streamed, run("nanstd", device, a, axis=axis))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize(("length", "count"), [(2, 5), (7, 20000), (1000, 100), (100002, 3)])
def test_a_mean_has_the_range_of_its_result(device, dtype, length, count):
    info = np.finfo(dtype)
    for row in [info.max], [-info.max, info.max / 2], [info.smallest_subnormal * 3], [info.tiny]:
        rows = np.tile(np.resize(np.array(row, dtype), length), (count, 1))
        exact = rows.astype(np.result_type(rows, np.longdouble)).mean(axis=1)
        for name in ("mean", "nanmean"):
            for ours in both_ways(name, device, rows):
                assert_within(ours, exact, 40, f"{name} of {row}")
    assert run("mean", device, np.float32([3e38, -inf, 3e38])) == -inf
    assert np.isnan(run("mean", device, np.float32([inf, -inf, 1])))
