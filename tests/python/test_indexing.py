"""Reading by data: take, index arrays, masks, nonzero and repeat, against NumPy."""

import subprocess
import sys

import numpy as np
import pytest

import tilery as ty

RNG = np.random.default_rng(7)
CUBE = np.arange(4 * 5 * 6, dtype=np.int32).reshape(4, 5, 6)
WIDTHS = ["bool", "int8", "float16", "float32", "uint64", "complex64", "complex128"]
ALL = slice(None)
KEYS = [
    [2, -1, 2],
    ([[0], [3]], [1, -2, 1]),
    (ALL, [4, 0], [[1], [5], [-6]]),
    ([1, 3], ALL, [0, 5]),
    (1, slice(None, None, -2), [0, 5, 0]),
    (ALL, [1, 2], ..., [3, 4]),
    (None, slice(1, 3), None, [1, 2], 0),
    (..., np.array([5, 0], np.uint8)),
    (np.array(2), ALL, np.array([1], np.uint64)),
    CUBE % 3 == 0,
    CUBE == 77,
    CUBE[..., 0] % 4 == 0,
    (ALL, CUBE[0] % 7 < 3),
    ([True, False, True, False], ALL, [[1], [2]]),
    (0, ALL, CUBE[0, 0] > 3),
    True,
    (ALL, np.False_),
    (np.array(True), ALL, [1, 2]),
    [],
    ([], [9]),
    CUBE < 0,
    (slice(0), [1, 2]),
]


def same(tensor, expected):
    np.testing.assert_array_equal(np.asarray(tensor.to_device("cpu")), expected, strict=True)


def sample(shape, dtype):
    values = RNG.integers(0, 100, shape) * (1 + 2j if np.dtype(dtype).kind == "c" else 1)
    return (values % 2 if dtype == "bool" else values).astype(dtype)


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_subscripts_read_and_write_what_numpy_does(device, key):
    x = ty.asarray(CUBE, device=device)
    same(x[key], CUBE[key])
    shape = CUBE[key].shape
    for value in (-sample(shape, "int32"), -sample(shape[-1:], "int32"), np.int32(-7)):
        expected, changed = CUBE.copy(), ty.asarray(CUBE, device=device)
        expected[key] = value
        changed[key] = ty.asarray(value, device=device)
        same(changed, expected)
        expected = CUBE.copy()
        np.add.at(expected, key, np.broadcast_to(value, shape).copy())
        same(ty.scatter_add(x, key, ty.asarray(value, device=device)), expected)
    same(x, CUBE)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_every_width_is_moved(device, dtype):
    a, picks = sample((37, 3), dtype), RNG.integers(-37, 37, 101)
    mask = RNG.random(a.shape) < 0.5
    x = ty.asarray(a, device=device)
    same(ty.take(x, picks, axis=0), a[picks])
    same(x[mask], a[mask])
    same(ty.repeat(x, [40, 0, 2], axis=1), np.repeat(a, [40, 0, 2], 1))
    a[picks] = values = sample((101, 3), dtype)
    x[picks] = ty.asarray(values, device=device)
    same(x, a)


def test_gathers_fuse_with_what_surrounds_them(device):
    a, picks = sample((53, 19), "float32"), RNG.integers(-19, 19, 67)
    x, i = ty.asarray(a, device=device), ty.asarray(picks, device=device)
    expressions = [
        lambda xp, x, i: xp.pad(x[i] + 1, ((2, 3), (1, 0))),
        lambda xp, x, i: xp.pad(x[:, i], 4, "reflect"),
        lambda xp, x, i: xp.concat([x[3, i], x[i, 2], x[0]]),
        lambda xp, x, i: xp.sum(x[i], axis=0),
        lambda xp, x, i: xp.max(x[:, i], axis=1),
        lambda xp, x, i: xp.sum(x[i, i] * x[0, i]),
        lambda xp, x, i: x[::-1, ::-1][i[:, None], i[::-3]].T,
        lambda xp, x, i: xp.roll((x * 2)[i], 3, axis=1)[::2],
        lambda xp, x, i: (x + 1j)[i[i]].imag,
        lambda xp, x, i: xp.broadcast_to(x[0], (99, 19))[i, i],
        lambda xp, x, i: xp.ones_like(x)[i] + i[:, None] % 2 * xp.zeros_like(x)[i],
    ]
    for expression in expressions:
        same(expression(ty, x, i), expression(np, a, picks))
    total = ty.sum(x[i] * 2, axis=1)
    before = ty.stats()["launches"]
    ty.eval(total)
    assert ty.stats()["launches"] == before + 1


def test_take(device):
    x = ty.asarray(CUBE, device=device)
    picks = np.array([[3, -4], [0, 0]], np.int8)
    for axis in (None, 0, -1):
        same(ty.take(x, picks, axis=axis), np.take(CUBE, picks, axis))
    same(ty.take(x, 2, axis=1), CUBE[:, 2])
    same(ty.take(x[:0], [], axis=0), CUBE[:0])
    for axis, shape in ((0, (7, 5, 6)), (1, (4, 2, 1)), (-1, (1, 1, 3)), (1, (4, 0, 6))):
        along = RNG.integers(-4, 4, shape)
        same(ty.take_along_axis(x, along, axis=axis), np.take_along_axis(CUBE, along, axis))
    same(ty.take_along_axis(x[0, :1], picks), np.take_along_axis(CUBE[0, :1], picks, -1))


@pytest.mark.parametrize("size", [0, 1, 63, 64, 129, 8191, 8192, 8193, 300_001])
def test_masks_of_any_size_and_density(device, size):
    a = np.arange(size, dtype=np.float32)
    x = ty.asarray(a, device=device)
    for density in (0, 0.01, 0.5, 0.99, 1):
        mask = RNG.random(size) < density
        same(ty.nonzero(ty.asarray(mask, device=device))[0], np.flatnonzero(mask))
        same(x[mask], a[mask])


def test_nonzero_gives_a_vector_for_each_axis(device):
    a = np.where(CUBE % 5 == 0, np.nan, -0.0).T
    found = ty.nonzero(ty.asarray(a.T, device=device).T)
    for ours, theirs in zip(found, np.nonzero(a), strict=True):
        same(ours, theirs)
    assert [x.shape for x in ty.nonzero(ty.zeros((3, 0), device=device))] == [(0,), (0,)]


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 3), (0, 0, 4)])
def test_an_empty_mask_fits_any_axis(device, shape):
    a, mask = np.ones((2, 3, 4)), np.zeros(shape, bool)
    x = ty.asarray(a, device=device)
    same(x[mask], a[mask])
    x[mask] = 5
    same(x, a)


def test_any_byte_of_a_borrowed_mask_but_zero_is_set():
    raw = RNG.choice(np.array([0, 1, 2, 128, 255], np.uint8), 1000)
    same(ty.nonzero(ty.borrow(raw.view(bool)))[0], np.flatnonzero(raw))


def test_repeat_takes_a_count_for_each_element(device):
    x = ty.asarray(CUBE, device=device)
    for counts, axis in (([0, 3, 0, 0, 1], 1), ([2], 0), ([0] * 6, -1), (CUBE.ravel() % 3, None)):
        on_device = ty.asarray(counts, dtype=ty.uint8, device=device)
        same(ty.repeat(x, on_device, axis=axis), np.repeat(CUBE, counts, axis))
    same(ty.repeat(x, [1, 0, 2, 1], axis=0), np.repeat(CUBE, [1, 0, 2, 1], 0))
    for shape, most in (((3, 50_001), 4), ((900, 7), 60)):
        a, counts = sample(shape, "int16"), RNG.integers(0, most, shape[1])
        same(ty.repeat(ty.asarray(a, device=device), counts, axis=1), np.repeat(a, counts, 1))
    same(ty.repeat(x[:0], [], axis=0), CUBE[:0])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x[0, None, :, [6]], IndexError, r"6 is out .* axis 2 of shape \(4, 5, 6\)"),
        (lambda x: x[x[0, 0] - 5], IndexError, "index: -5 is out of range for axis 0"),
        (lambda x: x[np.array([2**64 - 1], np.uint64)], IndexError, "18446744073709551615 is out"),
        (lambda x: x[np.array(2**63, np.uint64)], IndexError, "9223372036854775808 is out"),
        (lambda x: x[:0][[0]], IndexError, r"0 is out of range for axis 0 of shape \(0, 5, 6\)"),
        (lambda x: x[[0, 1], [0, 1, 2]], IndexError, r"shapes \(2,\) and \(3,\) do not broadcast"),
        (lambda x: x[:, [True]], IndexError, r"mask of shape \(1,\) does not match"),
        (lambda x: x[0, x > 0], IndexError, "4 indices are too many"),
        (lambda x: x[[1.0]], IndexError, "not float64"),
        (lambda x: x[np.float32(1)], IndexError, "not float32"),
        (lambda x: x["a"], IndexError, "not str"),
        (lambda x: ty.take(x, [120]), IndexError, "take: 120 is out of range"),
        (lambda x: ty.take(x, [True]), TypeError, "take: indices must be .* not bool"),
        (lambda x: ty.take_along_axis(x, x), IndexError, "take_along_axis: 6 is out"),
        (lambda x: ty.take_along_axis(x, x[:2]), ValueError, r"\(2, 5, 6\) do not match"),
        (lambda x: ty.nonzero(x[0, 0, 0]), ValueError, r"nonzero: .* shape \(\)"),
        (lambda x: ty.repeat(x, [1, 2], axis=0), ValueError, r"counts of shape \(2,\)"),
        (lambda x: ty.repeat(x, [1, -2, 3, 4], axis=0), ValueError, "-2 is negative"),
        (lambda x: ty.repeat(x, [2**62] * 4, axis=0), OverflowError, "repeat: the sum"),
    ],
)
def test_errors_come_at_the_call(device, call, error, words):
    with pytest.raises(error, match=words):
        call(ty.asarray(CUBE, device=device))


def test_a_narrow_dtype_needs_no_check(device):
    table = ty.arange(256, device=device) * 3
    image = ty.asarray(np.array([0, 255], np.uint8), device=device)
    before = ty.stats()["launches"]
    mapped = table[image]
    assert ty.stats()["launches"] == before
    assert mapped.tolist() == [0, 765]
    with pytest.raises(IndexError, match="255"):
        table[:255][image]


def test_streams_on_the_cpu(tmp_path):
    a, picks = sample((700, 500), "float32"), RNG.integers(-500, 500, 900)
    np.save(tmp_path / "x.npy", a)
    x = ty.load(tmp_path / "x.npy", mmap=True)
    with ty.streaming("1M", scratch_folder=tmp_path):
        ty.save(tmp_path / "y.npy", ty.pad(x[picks], 1) + 1)
        sums = ty.sum((x * 2)[:, picks] + x[:, :1], axis=0)
        ty.eval(sums)
        with pytest.raises(MemoryError, match="scatter_add works on whole tensors"):
            ty.eval(ty.scatter_add(x, picks, 1))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.pad(a[picks], 1) + 1)
    same(sums, np.sum((a * 2)[:, picks] + a[:, :1], axis=0))


def test_the_command(device):
    steps = """x = reshape(arange(12), (3, 4)); x[x > 9] = 0; x[[0, 0], [1, 2]] += 20;
        y = scatter_add(x, ([2, 2], 0), 1); y = scatter_max(y, [[3]], 5, axis=1);
        concat([y[:, [True, False, False, True]][2], take(y, nonzero(y > 20)[1]), y[0, []],
            take_along_axis(y, [[3]])[0], repeat([7, 8], [0, 2]), bincount([1, 1], minlength=3)])"""
    command = [sys.executable, "-m", "tilery", "eval", " ".join(steps.split()), "--device", device]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed.strip("[]\n").split() == [*map(str, (10, 5, 21, 22, 5, 8, 8, 0, 2, 0))]
