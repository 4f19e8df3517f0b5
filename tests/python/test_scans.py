import subprocess
import sys

import numpy as np
import pytest

import tilery as ty

RNG = np.random.default_rng(7)
# Around a vector, a run of them, and each device's blocks.
LENGTHS = [*range(70), 127, 129, 255, 257, 2047, 2048, 2049, 4099, 65536, 65537, 200_003]
DTYPES = "bool int8 uint16 int64 uint64 float16 float32 float64 complex64 complex128".split()

# y[i] = a[i] * y[i - 1] + b[i], in wrapping integers, where any wrong order shows.
RECURRENCE = ty.Reducer(
    identity=(1, 0),
    lift=lambda value, index: value,
    merge=lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]),
    finish=lambda state: state[1],
)


def host(x):
    return np.asarray(x.to_device("cpu"))


def same(ours, expected):
    np.testing.assert_array_equal(host(ours), expected, strict=True)


def test_every_length_of_one_axis(device):
    for n in LENGTHS:
        x = RNG.integers(-3, 4, n).astype(np.float32)
        same(ty.cumulative_sum(ty.asarray(x, device=device)), np.cumsum(x))


@pytest.mark.parametrize("inner", [1, 2, 3, 7, 15, 16, 17, 33, 1023, 2051])
def test_a_middle_axis(device, inner):
    for n in [1, 2, 7, 9, 23, 24, 129, 2049, 70_001]:
        if n * inner < 5_000_000:
            x = RNG.integers(-9, 9, (2, n, inner), np.int32)
            ours = ty.cumulative_sum(ty.asarray(x, device=device), axis=1, dtype="int32")
            same(ours, np.cumsum(x, 1, np.int32))


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(device, dtype):
    x = RNG.integers(0, 3, (11, 37))
    x = (x + 1j * x[::-1] if "complex" in dtype else x).astype(dtype)
    same(ty.cumulative_sum(ty.asarray(x, device=device), axis=1), np.cumsum(x, 1))
    same(ty.cumulative_prod(ty.asarray(x[:6], device=device), axis=0), np.cumprod(x[:6], 0))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_factors_that_cancel_their_neighbours_do_not_overflow(device, dtype):
    x = np.tile(np.array([16, 1 / 16], dtype), 32769)
    same(ty.cumulative_prod(ty.asarray(x, device=device)), np.cumprod(x))


def test_a_nan_wins_from_its_place_on(device):
    x = RNG.standard_normal((41, 40)).astype(np.float32)
    x[np.arange(40), np.arange(40)] = np.nan
    t = ty.asarray(x, device=device)
    same(ty.cumulative_max(t, axis=1), np.maximum.accumulate(x, 1))
    same(ty.cumulative_min(t, axis=0), np.minimum.accumulate(x, 0))


@pytest.mark.parametrize("shape", [(0,), (1,), (9,), (3, 0), (0, 3), (4, 5)])
def test_the_identity_comes_first(device, shape):
    x = RNG.integers(1, 4, shape)
    t = ty.asarray(x, device=device)
    expected = np.cumulative_prod(x, axis=-1, include_initial=True)
    same(ty.cumulative_prod(t, axis=-1, include_initial=True), expected)
    same(ty.cumulative_prod(t, axis=-1, exclusive=True), expected[..., :-1])


def test_the_identity_of_extremes(device):
    x = ty.asarray(np.array([3, 1, 5], np.int8), device=device)
    assert ty.cumulative_max(x, exclusive=True).tolist() == [-128, 3, 3]
    assert ty.cumulative_min(x * 1.0, include_initial=True).tolist() == [np.inf, 3, 1, 1]


def test_views_and_pending_inputs(device):
    x = RNG.integers(0, 9, (5, 7))
    t = ty.asarray(x, device=device)
    same(ty.cumulative_sum(t.T[::-1] * 2, axis=0) + 1, np.cumsum(x.T[::-1] * 2, 0) + 1)
    same(ty.cumulative_sum(t.T), np.cumsum(x.T))
    same(ty.cumulative_sum(t[2, 3]), np.cumsum(x[2, 3]))


def test_blocks_of_blocks(device):
    x = RNG.integers(-9, 9, 9_000_011, np.int8)
    same(ty.cumulative_sum(ty.asarray(x, device=device)), np.cumsum(x))


def test_long_sums_do_not_stall(device):
    ones = ty.ones((20_000_000, 2), dtype="float32", device=device)
    assert ty.cumulative_sum(ones[:, 0])[-1].item() == 2e7
    assert ty.cumulative_sum(ones, axis=0)[-1].tolist() == [2e7, 2e7]
    assert ty.cumulative_sum(ty.ones(3000, dtype="float16", device=device))[-1].item() == 3000


@pytest.mark.parametrize("shape", [(1, 1), (37, 1), (70_001, 1), (2100, 3), (2100, 19)])
def test_a_recurrence_keeps_its_order(device, shape):
    a, b = RNG.integers(0, 2**32, (2, *shape), np.uint32) | np.uint32(1)
    expected = b.copy()
    for i in range(1, shape[0]):
        expected[i] += a[i] * expected[i - 1]
    inputs = ty.asarray(a, device=device), ty.asarray(b, device=device)
    same(ty.scan(inputs, RECURRENCE, axis=0), expected)
    before = np.concatenate([np.zeros_like(b[:1]), expected[:-1]])
    same(ty.scan(inputs, RECURRENCE, axis=0, exclusive=True), before)


def test_a_scan_of_ones_own_sees_positions(device):
    last_positive = ty.Reducer(
        identity=(-1,),
        lift=lambda value, index: (ty.where(value > 0, index, -1),),
        merge=lambda a, b: (ty.maximum(a[0], b[0]),),
    )
    x = RNG.standard_normal((3, 50))
    for axis, values in ((1, x), (None, x.ravel())):
        [ours] = ty.scan(ty.asarray(x, device=device), last_positive, axis=axis)
        places = np.where(values > 0, np.arange(values.shape[-1]), -1)
        same(ours, np.maximum.accumulate(places, -1))


def test_bits_do_not_depend_on_threads():
    x = ty.asarray(RNG.standard_normal((3, 100_003), np.float32))
    before = ty.thread_count()
    results = []
    try:
        for count in (1, 3):
            ty.set_thread_count(count)
            results.append([host(ty.cumulative_sum(x, axis=axis)) for axis in (0, 1)])
    finally:
        ty.set_thread_count(before)
    np.testing.assert_array_equal(*results)


def test_errors():
    with pytest.raises(IndexError, match="cumulative_sum.*axis 2"):
        ty.cumulative_sum(ty.ones((2, 2)), axis=2)
    with pytest.raises(TypeError, match="cumulative_max.*complex"):
        ty.cumulative_max(ty.asarray([1j]))
    with pytest.raises(ValueError, match="cannot both"):
        ty.cumulative_sum(ty.ones(2), exclusive=True, include_initial=True)


def test_the_command():
    expression = "diff(cumulative_sum(triu(meshgrid([1, 2, 3], [0, 0])[0], 1), 1), prepend=0)"
    text = subprocess.check_output([sys.executable, "-m", "tilery", "eval", expression], text=True)
    assert text.split() == "[[0 2 3] [0 0 3]]".split()
