"""The reductions that skip NaN against NumPy, and the softmax family against SciPy."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import special

import tilery as ty

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SKIPPING = ["nansum", "nanprod", "nanmean", "nanvar", "nanstd", "nanmin", "nanmax"]
POSITIONS = ["nanargmin", "nanargmax"]
SOFTMAX = ["softmax", "log_softmax", "logsumexp"]
inf, nan = np.inf, np.nan


def run(name, device, a, **options):
    return np.asarray(getattr(ty, name)(ty.asarray(a, device=device), **options).to_device("cpu"))


def assert_like(ours, expected, rtol=1e-12):
    np.testing.assert_allclose(ours, expected, rtol=rtol, strict=True)


def holed(shape, dtype="float64"):
    random = np.random.default_rng(0)
    a = np.exp(random.normal(size=shape) / 100)
    if np.dtype(dtype).kind == "c":
        a = a + 1j * np.where(random.random(shape) < 0.1, nan, random.random(shape))
    return np.where(random.random(shape) < 0.3, nan, a).astype(dtype)


@pytest.mark.parametrize("name", SKIPPING + POSITIONS)
@pytest.mark.parametrize("shape, axis", [((37, 131), 0), ((37, 131), -1), ((40003,), None)])
def test_reductions(device, name, shape, axis):
    a = holed(shape)
    options = {"axis": axis, "keepdims": axis == 0}
    assert_like(run(name, device, a, **options), getattr(np, name)(a, **options), 1e-11)


@pytest.mark.parametrize("name", SKIPPING)
def test_rows_of_nan_and_infinities(device, name):
    a = np.array(
        [[nan, nan, nan], [nan, 2, nan], [inf, nan, 1], [-inf, inf, nan], [nan, -inf, nan]]
    )
    assert_like(run(name, device, a, axis=1), getattr(np, name)(a, axis=1))


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int16", "bool"])
@pytest.mark.parametrize("name", ["nansum", "nanmean", "nanvar"])
def test_dtypes(device, name, dtype):
    a = holed(50, dtype) if dtype[0] in "fc" else (np.arange(50) % 7).astype(dtype)
    assert_like(run(name, device, a), getattr(np, name)(a), 1e-4)


def test_halves_accumulate_in_float32(device):
    a = holed(200000, "float16") * np.float16(20)
    for name in ("nanmean", "nanstd", "nanmax"):
        assert_like(run(name, device, a), np.float16(getattr(np, name)(a.astype(float))), 1e-3)


def test_options(device):
    a = np.array([[nan, 2, 5], [nan, nan, 3]])
    assert_like(run("nanvar", device, a, axis=1, correction=1), np.array([4.5, nan]))
    assert_like(run("nanprod", device, a, dtype=ty.int32), np.int32(30))
    assert run("nanargmax", device, np.array([3, 9, 9], "int8")) == 1


def test_no_elements(device):
    a = np.zeros((2, 0))
    for name in SKIPPING[:5]:
        assert_like(run(name, device, a, axis=1), getattr(np, name)(a, axis=1))
    assert run("nanargmin", device, a, axis=0).shape == (0,)
    assert run("softmax", device, a, axis=1).shape == (2, 0)
    assert_like(run("logsumexp", device, a, axis=1), np.full(2, -inf))


def test_positions_are_never_those_of_nan(device):
    a = np.array([[nan, inf, inf], [nan, nan, -inf]])
    assert run("nanargmin", device, a, axis=1).tolist() == [1, 2]
    assert run("nanargmax", device, a, axis=1).tolist() == [1, 2]
    with pytest.raises(ValueError, match="nanargmax: 1 of 3 slices hold only NaN"):
        run("nanargmax", device, a, axis=0)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_nan_to_num(device, dtype):
    a = np.array([nan, inf, -inf, -0.0, 1.5], dtype)
    if dtype == "complex64":
        a.imag = a.real[::-1]
    for options in ({}, {"nan": -1, "posinf": 7, "neginf": -8}):
        assert (
            run("nan_to_num", device, a, **options).tobytes()
            == np.nan_to_num(a, **options).tobytes()
        )
    assert_like(run("nan_to_num", device, np.arange(3)), np.arange(3))


@pytest.mark.parametrize("name", SOFTMAX)
@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
def test_softmax_family(device, name, axis):
    a = np.random.default_rng(1).normal(size=(3, 19, 45)) * 3 + 1000
    assert_like(run(name, device, a, axis=axis), getattr(special, name)(a, axis=axis))


@pytest.mark.parametrize("name", SOFTMAX)
def test_softmax_family_at_the_edges(device, name):
    values = [-inf, -1e308, -3, 5, 1e308, inf, nan]
    a = np.array(
        [[x, y] for x in values for y in values if not (inf in (x, y) and 1e308 in (x, y))]
    )
    assert_like(run(name, device, a, axis=1), getattr(special, name)(a, axis=1))


def test_a_dominant_element_leaves_an_accurate_rest(device):
    a = np.array([0.0, -50])
    assert_like(run("logsumexp", device, a, keepdims=True), np.exp([-50.0]))
    assert_like(run("log_softmax", device, a), np.array([-np.exp(-50), -50]))


def test_softmax_family_dtypes(device):
    a = np.zeros(100000, "float16")
    assert_like(run("logsumexp", device, a), np.float16(np.log(1e5)), 0)
    assert_like(run("softmax", device, a), np.full_like(a, 1e-5), 0)
    assert_like(run("softmax", device, np.array([0, 200], "uint8")), special.softmax([0.0, 200]))


def test_rows_are_read_by_one_kernel(device):
    x = ty.asarray(holed((500, 400)), device=device)
    for name in SKIPPING + SOFTMAX:
        assert "1 kernel," in ty.explain(getattr(ty, name)(x, axis=1))


def test_errors():
    with pytest.raises(ValueError, match=r"nanmin: a reduced axis of shape \(0,\) is empty"):
        ty.nanmin(ty.zeros(0))
    for name in ["nanmax", "nanargmin", *SOFTMAX]:
        with pytest.raises(TypeError, match=f"{name}: not defined for complex128"):
            getattr(ty, name)(ty.asarray([1j]))
    for name in SKIPPING + POSITIONS + SOFTMAX:
        with pytest.raises((IndexError, ValueError), match=f"{name}: axis 2"):
            getattr(ty, name)(ty.ones(3), axis=2)


def test_command():
    expression = "x = [1, nan, 3]; nanmean(x) + sum(softmax(nan_to_num(x, nan=2), axis=0))"
    command = [sys.executable, "-m", "tilery", "eval", expression]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert float(printed) == pytest.approx(3)


@pytest.mark.parametrize("length", [28, 31, 33, 127, 1000, 1028, 4099, 9001, 70_001])
def test_a_row_that_is_kept_between_walks(device, length):
    values = np.random.default_rng(length).standard_normal((1030 if length < 2000 else 67, length))
    x = ty.asarray(values, device=device)

    def program(xp, x):
        weights = xp.exp(xp.roll(x, 5, axis=1) - xp.max(x, axis=1, keepdims=True))
        is_large = xp.tanh(x) > 0.5
        share = weights / xp.sum(xp.where(is_large, weights, 1.0), axis=1, keepdims=True)
        return xp.where(is_large, share, xp.max(share, axis=1, keepdims=True))

    ours = np.asarray(program(ty, x).to_device("cpu"))
    np.testing.assert_allclose(ours, program(np, values), rtol=1e-12)
