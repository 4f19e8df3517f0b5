"""Writing by data: assignment, the scatter family and bincount, against NumPy."""

import math

import numpy as np
import pytest

import tilery as ty

RNG = np.random.default_rng(8)
FAMILY = [(ty.scatter_add, np.add), (ty.scatter_min, np.minimum), (ty.scatter_max, np.maximum)]


def host(tensor):
    return np.asarray(tensor.to_device("cpu"))


def same(tensor, expected):
    np.testing.assert_array_equal(host(tensor), expected, strict=True)


def whole_numbers(shape, dtype):
    """Their sums are exact in any order."""
    values = RNG.integers(-9, 10, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * RNG.integers(-9, 10, shape)
    return values > 5 if dtype == "bool" else values.astype(dtype)


def at(ufunc, a, key, values):
    result = a.copy()
    ufunc.at(result, key, values)
    return result


@pytest.fixture
def threads():
    before = ty.thread_count()
    yield ty.set_thread_count
    ty.set_thread_count(before)


@pytest.mark.parametrize(
    "dtype",
    ["bool", "int8", "uint16", "int32", "uint32", "int64", "uint64"]
    + ["float16", "float32", "float64", "complex64", "complex128"],
)
def test_every_dtype_combines_as_in_numpy(device, dtype):
    a, values = whole_numbers((23, 2), dtype), whole_numbers((70, 2), dtype)
    picks = RNG.integers(-20, 20, 70)
    x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
    for ours, ufunc in FAMILY[: 1 if a.dtype.kind == "c" else 3]:
        same(ours(x, picks, v), at(ufunc, a, picks, values))


@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [
        ((1,), 0, 17),
        ((5,), 0, 100_003),
        ((2_000_003,), 0, 90_001),
        ((70_001,), 0, 4_099),
        ((3_000, 70), 0, 2_000),
        ((301, 257), 1, 300),
        ((3, 900, 2, 5), 1, 273),
        ((3, 9_000, 20), 1, 2_000),
        ((1_001, 3), 0, 70_001),
        ((999, 7), 1, 5),
    ],
)
def test_layouts_and_thread_counts(device, threads, shape, axis, count):
    picks = RNG.integers(-shape[axis], shape[axis], count)
    picks[::5] = picks[0]
    key = (slice(None),) * axis + (picks,)
    threads(3)
    for dtype in ("float32", "int64"):
        a = whole_numbers(shape, dtype)
        values = whole_numbers(a[key].shape, dtype)
        x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
        for ours, ufunc in FAMILY:
            same(ours(x, key, v), at(ufunc, a, key, values))
        a[key] = values
        x[key] = v
        same(x, a)
    noise = ty.asarray(RNG.standard_normal(values.shape, np.float32), device=device)
    blank = ty.zeros(shape, dtype=ty.float32, device=device)
    bits = host(ty.scatter_add(blank, key, noise))
    threads(1)
    same(ty.scatter_add(blank, key, noise), bits)


@pytest.mark.parametrize("run", [1, 2, 3, 4, 7, 16, 33])
def test_sums_of_any_length_end_anywhere(device, run):
    # A GPU sorts for long runs, and for a large target that is mostly left alone.
    for places in (300, 140_000) if device == "cuda" and run < 16 else (300,):
        a = whole_numbers((places, run), "float64")
        for count in (1, 2, 31, 32, 33, 255, 257, 1024, 1025, 4097, 33_000):
            picks = RNG.permutation(np.minimum(RNG.zipf(1.3, count), 300) - 1)
            values = whole_numbers((count, run), "float64")
            x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
            same(ty.scatter_add(x, picks, v), at(np.add, a, picks, values))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("spread", [0, 10, 25, 60, 120, 2200])
def test_each_sum_keeps_its_digits_beside_any_other(device, dtype, spread):
    """The places' sizes are `spread` powers of two apart, at either end of the dtype's range."""
    info, places, count = np.finfo(dtype), 211, 3001
    lowest, highest = info.minexp - info.nmant, info.maxexp - 8
    picks = RNG.integers(0, places - 1, count)
    picks[0] = places - 1
    powers = RNG.integers(0, min(spread, highest - lowest) + 1, places)[picks]
    for exponents in lowest + powers, highest - powers:
        values = np.ldexp(RNG.uniform(-2, 2, count), exponents - RNG.integers(0, 9, count))
        values = values.astype(dtype)
        blank = ty.asarray(np.zeros(places, dtype), device=device)
        sums = host(ty.scatter_add(blank, picks, ty.asarray(values, device=device)))
        assert sums[-1] == values[0]
        for place, found in enumerate(sums.tolist()):
            terms = values[picks == place].tolist()
            assert abs(found - math.fsum(terms)) <= 3 * float(info.eps) * sum(map(abs, terms))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_zeros_and_infinities_add_as_in_numpy(device, dtype):
    for given in [0.0, -0.0, 1, -1], [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan]:
        for starts in [1], [0.0, -0.0, -1, np.inf]:
            a, values = (RNG.choice(some, 999).astype(dtype) for some in (starts, given))
            picks = RNG.integers(0, 999, 999)
            x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
            with np.errstate(invalid="ignore"):
                expected = at(np.add, a, picks, values)
            sums = ty.scatter_add(x, picks, v)
            same(sums, expected)
            same(ty.signbit(sums[sums == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex64"])
def test_the_last_of_millions_of_assignments_wins(device, dtype):
    if device == "cpu":
        pytest.skip("the CPU has no such path")
    picks = RNG.integers(-(5 * 10**6), 5 * 10**6, 3_000_001)
    a, values = np.ones(5 * 10**6, dtype), whole_numbers(len(picks), dtype)
    x = ty.asarray(a, device=device)
    a[picks] = values
    x[picks] = ty.asarray(values, device=device)
    same(x, a)


@pytest.mark.parametrize("bins", [1, 2**24])
def test_float32_sums_do_not_stall(device, bins):
    count = 10**6
    start = ty.full(bins, 2.0**24, dtype=ty.float32, device=device)
    total = ty.scatter_add(start, ty.zeros(count, dtype=ty.int64, device=device), 1.0)
    assert total[0].item() == 2**24 + count


@pytest.mark.parametrize("bins", [3, 50_001, 1_000_003])
def test_float64_errors_do_not_grow_with_the_count(device, bins):
    count = 10**5
    picks = ty.ones(count, dtype=ty.int64, device=device)
    tenths = ty.full(count, 0.1, device=device)
    # In turn they would be 2e-12 off.
    assert ty.bincount(picks, tenths, bins)[1].item() == pytest.approx(count / 10, rel=4e-15)
    start = ty.full((2, bins), 1j, device=device)
    total = ty.scatter_add(start, (slice(None), picks), tenths * (1 + 1j))
    assert total[1, :2].tolist() == pytest.approx([1j, 10_000 + 10_001j], rel=4e-15)


@pytest.mark.parametrize("copies", [1, 3])
def test_crowded_sums_keep_special_values(device, copies):
    values = np.tile([-0.0, 1.0, 1e308, 1.0], (999, copies))
    values[50, 1::2] = [-np.inf, np.nan] * copies
    start = ty.full((1, 4 * copies), -0.0, device=device)
    total = host(ty.scatter_add(start, [0] * 999, ty.asarray(values, device=device)))[0]
    np.testing.assert_array_equal(total, [0, -np.inf, np.inf, np.nan] * copies)
    assert np.signbit(total[0])


@pytest.mark.parametrize("start", [-1.5e308, -np.inf])
def test_a_sum_may_overflow_where_the_total_does_not(device, start):
    x, values = ty.full(5000, start, device=device), ty.full(10_000, 1e308, device=device)
    total = host(ty.scatter_add(x, np.arange(10_000) % 5000, values))
    np.testing.assert_allclose(total, start + 1e308 + 1e308)


@pytest.mark.parametrize("used", [2, 40_000])
def test_sums_with_a_slice_between_the_indices(device, used):
    a, values = np.zeros((used + 38, 3, 2)), whole_numbers((3 * used + 2_000, 3), "float64")
    key = (RNG.integers(0, used, len(values)), slice(None), RNG.integers(0, 2, len(values)))
    x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
    same(ty.scatter_add(x, key, v), at(np.add, a, key, values))


@pytest.mark.parametrize("places", [5, 3_001, 70_001])
def test_indices_are_read_in_any_layout(device, places):
    table = RNG.integers(-places, places, (3_000, 4))
    table[::2] = table[0]
    stored = ty.asarray(table, device=device)
    for key in np.s_[:, 1], np.s_[::-3, 2], np.s_[:, ::2], np.s_[:, :3]:
        picks = table[key]
        a, values = whole_numbers((places, 3), "float32"), whole_numbers((*picks.shape, 3), "f4")
        x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
        for ours, ufunc in FAMILY:
            same(ours(x, stored[key], v), at(ufunc, a, picks, values))
        a[picks], x[stored[key]] = values, v
        same(x, a)


def test_nan_wins(device):
    a, values = np.array([np.nan, 1, 1, 1]), np.array([5, np.nan, 7, -np.inf, 3])
    picks = [0, 1, 1, 2, 2]
    x, v = ty.asarray(a, device=device), ty.asarray(values, device=device)
    for ours, ufunc in FAMILY:
        with np.errstate(invalid="ignore"):
            same(ours(x, picks, v), at(ufunc, a, picks, values))


def test_along_an_axis(device):
    a = whole_numbers((4, 5, 3), "float64")
    x = ty.asarray(a, device=device)
    for axis, shape in ((0, (6, 5, 3)), (1, (4, 2, 1)), (-1, (1, 5, 4))):
        along = RNG.integers(-3, 3, shape)
        values = whole_numbers(np.take_along_axis(a, along, axis).shape, "float64")
        key = list(np.indices(a.shape, sparse=True))
        key[axis] = along
        v = ty.asarray(values, device=device)
        for ours, ufunc in FAMILY:
            same(ours(x, along, v, axis=axis), at(ufunc, a, tuple(key), values))
        expected = a.copy()
        np.put_along_axis(expected, along, values, axis)
        same(ty.scatter(x, along, v, axis=axis), expected)
    same(ty.scatter_add(x, (1, slice(None, None, -2)), 3), at(np.add, a, np.s_[1, ::-2], 3))
    same(x, a)


def test_a_sole_holder_is_written_in_place(device, either_way):
    a = np.arange(2**20, dtype=np.float32).reshape(1024, 1024)
    x = ty.asarray(a, device=device)[::-1].T
    a = a[::-1].T
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    for y, xp in ((x, ty), (a, np)):
        y[[3, 5, 3], [-1, 2, -1]] += 1
        y[xp.argmax(y[:2], axis=1)] = y[7]
        y[9, y[9] > 5000] = -1
    assert ty.stats()["peak_bytes"] - before < a.nbytes / 4
    same(x, a)


def test_other_holders_keep_their_values(device):
    x = ty.asarray([1, 2, 3, 0], device=device)
    copy, pending = x.copy(), x + 1
    x[x] = x
    assert (x.tolist(), copy.tolist(), pending.tolist()) == (
        [0, 1, 2, 3],
        [1, 2, 3, 0],
        [2, 3, 4, 1],
    )


def test_a_mask_with_one_value_fuses(device):
    y = ty.asarray([[1, -2], [-3, 4]], device=device) * 2
    before = ty.stats()["launches"]
    y[y < 0] = 0
    y[y[:, 0] > 0] = y[1] + 1
    assert ty.stats()["launches"] == before
    assert y.tolist() == [[1, 9], [0, 8]]


def test_a_failed_assignment_changes_nothing(device):
    x = ty.asarray([1, 2, 3], dtype=ty.int8, device=device)
    with pytest.raises(IndexError, match=r"assign: 3 is out of range for axis 0 of shape \(3,\)"):
        x[[0, 3]] = 7
    with pytest.raises(ValueError, match=r"shape \(3,\) does not broadcast to \(2,\)"):
        x[x > 1] = x
    with pytest.raises(OverflowError, match="300"):
        x[x > 1] = 300
    assert x.tolist() == [1, 2, 3]


@pytest.mark.usefixtures("all_fused")
def test_indices_that_change_after_their_check_cannot_stray():
    picks = np.array([0, 1, 2])
    x = ty.asarray([1.0, 2.0, 3.0])
    written, read = ty.scatter_add(x, ty.borrow(picks), 1), x[ty.borrow(picks)]
    picks[1:] = 2**62, -(2**63)
    assert (written.tolist(), read.tolist()) == ([2, 2, 3], [1, 3, 3])


def test_bincount(device):
    for count, bins, dtype in ((0, 1, "int64"), (200_001, 7, "uint8"), (999, 9_000, "int64")):
        a, weights = RNG.integers(0, bins, count).astype(dtype), whole_numbers(count, "float32")
        x, w = ty.asarray(a, device=device), ty.asarray(weights, device=device)
        same(ty.bincount(x), np.bincount(a))
        same(ty.bincount(x, w, minlength=10), np.bincount(a, weights, 10).astype(float))
    assert ty.bincount(ty.asarray([True, True], device=device)).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: ty.scatter_add(x, [3], 1), IndexError, "scatter_add: 3 is out of range"),
        (lambda x: ty.scatter(x, [-4], 1, axis=0), IndexError, "scatter: -4 is out of range"),
        (lambda x: ty.scatter_min(x, [0, 1], x), ValueError, "scatter_min: shape"),
        (lambda x: ty.scatter_max(x * 1j, [0], 1), TypeError, "complex128 has no order"),
        (lambda x: ty.bincount(x - 2), ValueError, "bincount: -1 is negative"),
        (lambda x: ty.bincount(x / 2), TypeError, "bincount: x must be"),
        (lambda x: ty.bincount(x[None]), ValueError, "no vector"),
        (lambda x: ty.bincount(x, x[1:]), ValueError, "weights of shape"),
        (lambda x: ty.bincount(x, minlength=-1), ValueError, "minlength -1"),
        (lambda x: ty.bincount(ty.astype(-x, ty.uint64)), OverflowError, "18446744073709551615"),
    ],
)
def test_errors_come_at_the_call(device, call, error, words):
    with pytest.raises(error, match=words):
        call(ty.asarray([1, 2, 3], device=device))
