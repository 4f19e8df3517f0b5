"""Sorting and what is built on it, against NumPy."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilery as ty

INTEGERS = ["bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))]
DTYPES = [*INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
# On both sides of each change of method, with rows left over from whole vectors and blocks.
SHAPES = [
    *((1, 2), (5501, 3), (19, 8), (9, 47), (3, 48), (11, 127), (9, 128), (9, 1024), (2, 1025)),
    *((3, 2049), (1, 4096), (3, 4097), (1, 32767), (2, 40_001)),
]


def awkward(dtype, shape, seed=0):
    """Any bits, ties, neighbours in the last place, and each special value with either sign."""
    random = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    if dtype.kind == "c":
        parts = awkward(f"f{dtype.itemsize // 2}", (*shape, 2), seed)
        return parts.view(dtype)[..., 0]
    bits = np.dtype(f"u{dtype.itemsize}")
    if dtype.kind == "f":
        special = np.array([0, np.inf, np.nan, 1, np.finfo(dtype).max], dtype)
        special = np.concatenate([special, -special])
    else:
        special = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    anything = random.integers(0, np.iinfo(bits).max, shape, bits, endpoint=True)
    chosen = random.choice(special.view(bits), shape)
    near = chosen + random.integers(0, 100, shape, bits)
    return np.choose(random.integers(0, 3, shape), [anything, chosen, near]).view(dtype)


def host(x):
    return np.asarray(x.to_device("cpu"))


def stable_order(a, axis=-1, descending=False):
    if not descending:
        return np.argsort(a, axis, stable=True)
    return a.shape[axis] - 1 - np.flip(stable_order(np.flip(a, axis), axis), axis)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert_array_equal(*(np.frombuffer(a.tobytes(), np.uint8) for a in (actual, expected)))


def check_sorts(x, a, **options):
    order = stable_order(a, **options)
    assert_same_bits(host(ty.argsort(x, **options)), order)
    expected = np.take_along_axis(a, order, options.get("axis", -1))
    assert_same_bits(host(ty.sort(x, **options)), expected)


@pytest.fixture
def three_threads():
    before = ty.thread_count()
    ty.set_thread_count(3)
    yield
    ty.set_thread_count(before)


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_are_stable_and_keep_every_bit(device, dtype):
    for shape in [(9, 47), (2, 4097)] if "complex" in dtype else SHAPES:
        a = awkward(dtype, shape)
        for descending in (False, True):
            check_sorts(ty.asarray(a, device=device), a, descending=descending)


def test_every_short_length(device):
    for length in range(1, 140):
        a = awkward("float32", (17, length), length)
        check_sorts(ty.asarray(a, device=device), a)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "float64"])
def test_threads_share_a_long_row(device, dtype, three_threads):
    a = awkward(dtype, (300_007 if dtype == "float16" else 100_003,))
    ordered = np.sort(a)
    for row in (a, ordered, ordered[::-1], np.full_like(a, 7), np.where(a > 100, a, 0)):
        check_sorts(ty.asarray(row, device=device), row)


@pytest.mark.parametrize("shape", [(3_000_001,), (700, 4100), (3, 6144), (5, 12_289)])
def test_gpu_tiles_learn_their_places_from_earlier_ones(device, shape):
    if device == "cpu":
        pytest.skip("the CPU has no such path")
    for dtype in ("int16", "float32"):
        a = awkward(dtype, shape)
        check_sorts(ty.asarray(a, device=device), a)


@pytest.mark.parametrize("mask", [0, 0xFF, 0xFF00, 0xFF_00FF, 0x7F00_FFFF_0000_0000])
def test_bytes_that_are_the_same_in_a_row(device, mask):
    a = awkward("int64", (3, 7001)) & mask | np.arange(3)[:, None] << 24
    a[:2, 1:] = a[:2, :1]
    check_sorts(ty.asarray(a, device=device), a)


def test_a_gpu_counts_a_vast_row_in_64_bits(device):
    if device == "cpu":
        pytest.skip("the CPU has no such path")
    length = 2**27 + 77
    x = ty.astype(ty.arange(length, device=device) * 7919 % 30_011, ty.int16)
    order = ty.argsort(x)
    assert ty.all(x[order] == ty.sort(x))
    assert ty.all(ty.diff(ty.astype(x[order], ty.int64) * length + order) > 0)


def test_bfloat16_sorts_like_its_values(device):
    x = ty.astype(ty.asarray(awkward("float32", (3, 5000)), device=device), ty.bfloat16)
    a = host(ty.astype(x, ty.float32))
    assert_array_equal(host(ty.argsort(x)), stable_order(a))
    assert_array_equal(host(ty.astype(ty.sort(x, stable=False), ty.float32)), np.sort(a))


def test_any_axis_and_any_kind_of_input(device):
    a = awkward("int32", (5, 33, 4))
    x = ty.asarray(a, device=device)
    for axis in (0, -2, 2):
        check_sorts(x, a, axis=axis)
    check_sorts(x[::2, ::-3], a[::2, ::-3], axis=1)
    check_sorts(ty.broadcast_to(x[:, :1], a.shape), np.broadcast_to(a[:, :1], a.shape), axis=1)
    check_sorts(x ^ 5, a ^ 5)
    check_sorts(ty.from_dlpack(x), a)
    assert_array_equal(host(x), a)
    for shape in [(0,), (0, 3), (3, 0), (3, 1)]:
        check_sorts(ty.zeros(shape, device=device), np.zeros(shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_searchsorted(device, dtype):
    for length, shape in [
        (0, (3,)),
        (1, (9,)),
        (2, ()),
        (5, (0, 2)),
        (1000, (50,)),
        (77, (3, 999)),
    ]:
        a = np.sort(awkward(dtype, (length,)))
        scattered = awkward(dtype, (int(np.prod(shape)),), 1)
        for values in (scattered.reshape(shape), np.sort(scattered), a):
            operands = [ty.asarray(operand, device=device) for operand in (a, values)]
            for side in ("left", "right"):
                expected = np.asarray(np.searchsorted(a, values, side))
                assert_same_bits(host(ty.searchsorted(*operands, side=side)), expected)


def test_searchsorted_promotes_and_takes_a_sorter(device):
    x = ty.asarray([30, 10, 20, 20], dtype=ty.uint8, device=device)
    for value, place in [(20, 1), (20.5, 3), (-1, 0), (256, 4), (float("nan"), 4)]:
        assert int(ty.searchsorted(x, value, sorter=ty.argsort(x))) == place
    values = ty.asarray([-226, 20, 266], dtype=ty.int16, device=device)
    assert ty.searchsorted(ty.sort(x), values, side="right").tolist() == [0, 3, 4]


def test_searchsorted_stays_inside_an_unsorted_vector(device):
    x = ty.asarray(awkward("float32", (1000,)), device=device)
    places = host(ty.searchsorted(x, x))
    assert 0 <= places.min() <= places.max() <= 1000


@pytest.mark.parametrize("dtype", ["bool", "int64", "float32", "complex128"])
@pytest.mark.parametrize("shape", [(0, 2), (1,), (70, 71)])
def test_unique(device, dtype, shape):
    a = awkward(dtype, shape)
    x = ty.asarray(a, device=device)
    with np.errstate(invalid="ignore"):
        expected = np.unique_all(a)
    for result in (ty.unique_all(x), ty.unique_counts(x), ty.unique_inverse(x)):
        for field, actual in result._asdict().items():
            assert_same_bits(host(actual), getattr(expected, field))
    assert_same_bits(host(ty.unique_values(x)), expected.values)


def test_unique_of_no_axes(device):
    result = ty.unique_all(ty.asarray(2.5, device=device))
    assert [field.tolist() for field in result] == [[2.5], [0], 0, [1]]


@pytest.mark.parametrize(
    ("dtype", "axis", "keepdims"),
    [
        ("float64", None, False),
        ("float32", 1, True),
        ("int8", (2, 0), False),
        ("float16", -1, False),
    ],
)
def test_median_and_quantile(device, dtype, axis, keepdims):
    a = np.random.default_rng(0).uniform(-127, 127, (3, 7, 10)).astype(dtype)
    if axis in (1, -1):
        a[1, 2, 3] = np.nan
    x = ty.asarray(a, device=device)
    wide = a.astype("float64")
    options = {"axis": axis, "keepdims": keepdims}
    pairs = [(ty.median(x, **options), np.median(wide, **options))]
    for q in (0.3, [[0, 0.5], [0.999, 1]]):
        pairs.append((ty.quantile(x, q, **options), np.quantile(wide, q, **options)))
    for actual, expected in pairs:
        result = host(actual)
        assert (result.dtype, result.shape) == (np.result_type(a, 0.5), expected.shape)
        assert_allclose(result, expected, rtol=0, atol=256 * np.finfo(result.dtype).eps)


def test_median_and_quantile_at_the_extremes(device):
    most = sys.float_info.max
    rows = [[most, most], [-most, most], [1, np.inf], [np.inf, np.inf], [5e-324, 5e-324]]
    x = ty.asarray(rows, device=device)
    middles = [most, 0, np.inf, np.inf, 5e-324]
    assert ty.median(x, axis=1).tolist() == middles
    assert ty.quantile(x, [0, 0.5], axis=1).tolist() == [[row[0] for row in rows], middles]
    assert complex(ty.median(ty.asarray([3j, 1, 2 + 1j, 5], device=device))) == 1.5 + 0.5j
    empty = ty.zeros((2, 0), device=device)
    assert np.isnan(
        [ty.median(empty, axis=1).tolist(), ty.quantile(empty, 1, axis=1).tolist()]
    ).all()
    assert ty.quantile(empty, [0.5], axis=0).shape == (1, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ty.sort([1, 2], axis=1), IndexError, "sort: axis 1"),
        (lambda: ty.argsort(ty.asarray(1)), IndexError, "argsort: axis -1"),
        (lambda: ty.searchsorted([[1]], 1), ValueError, r"vector, not of shape \(1, 1\)"),
        (lambda: ty.searchsorted([1], 1, side="up"), ValueError, "left or right, not 'up'"),
        (lambda: ty.searchsorted([1], 1, sorter=[0.0]), TypeError, "integers, not float64"),
        (lambda: ty.searchsorted([1], 1, sorter=[0, 0]), ValueError, r"\(1,\), not \(2,\)"),
        (lambda: ty.searchsorted([1], 1, sorter=[7]), IndexError, "searchsorted: sorter.* 7"),
        (lambda: ty.quantile([1], [0.5, 50]), ValueError, "from 0 to 1, not 50"),
        (lambda: ty.quantile([1], ty.nan), ValueError, "from 0 to 1, not nan"),
        (lambda: ty.quantile([1], 1j), TypeError, "q must be real"),
        (lambda: ty.quantile([1j], 1), TypeError, "not defined for complex128"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_command():
    steps = (
        "x = [5, 1, 5, 3]; u = unique_counts(x); "
        "concat([sort(x, descending=True), argsort(x), searchsorted(u.values, x, side='right'), "
        "u.counts, unique_all(x).indices, unique_inverse(x).inverse_indices, unique_values(x), "
        "astype(stack([median(x), quantile(x, 1)]), int64)])"
    )
    text = subprocess.check_output([sys.executable, "-m", "tilery", "eval", steps], text=True)
    assert "".join(text.split()) == "[553113023132112130202113545]"
