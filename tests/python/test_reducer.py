"""Reducers that are written in Python."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tilery as ty


def add(a, b):
    return tuple(x + y for x, y in zip(a, b, strict=True))


def merge_comoments(a, b):
    count = a[0] + b[0]
    share = b[0] / ty.maximum(count, 1)
    dx, dy = b[1] - a[1], b[2] - a[2]
    return count, a[1] + dx * share, a[2] + dy * share, a[3] + b[3] + dx * dy * a[0] * share


COVARIANCE = ty.Reducer(
    (0, 0, 0, 0), lambda xy, _: (1, *xy, 0), merge_comoments, lambda s: s[3] / (s[0] - 1)
)
RANGE = ty.Reducer(
    (math.inf, -math.inf),
    lambda value, _: (value, value),
    lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1])),
)


@pytest.mark.parametrize("n", [2, 33, 1000, 70_001])
def test_several_inputs(n, device):
    x, y = np.random.default_rng(n).standard_normal((2, 3, n)) + 1000
    inputs = ty.asarray(x, device=device), ty.asarray(y[0], device=device)
    expected = [np.cov(row, y[0])[0, 1] for row in x]
    assert_allclose(ty.reduce(inputs, COVARIANCE, axis=-1).tolist(), expected, atol=1e-11)


def test_several_results_share_a_pass_inside_fuse():
    x = np.random.default_rng(0).standard_normal((50, 40), np.float32)
    before = ty.stats()["launches"]
    low, high = ty.fuse(lambda x: ty.reduce(x * 2, RANGE, axis=0, keepdims=True))(x)
    assert ty.stats()["launches"] - before == 1
    assert_allclose(low, 2 * x.min(0, keepdims=True), strict=True)
    assert_allclose(high, 2 * x.max(0, keepdims=True), strict=True)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_an_infinite_identity_rounds_no_integer_that_is_only_chosen(device, dtype):
    times = 2**62 + np.arange(1, 1000, dtype=dtype)
    x = ty.asarray(times, device=device)
    low, high = ty.reduce(x, RANGE)
    assert (low.item(), high.item(), low.dtype) == (times[0], times[-1], x.dtype)
    low, high = ty.scan(x, RANGE, exclusive=True)
    assert (low[0].item(), high[0].item()) == (np.iinfo(dtype).max, np.iinfo(dtype).min)
    ty.check_reducer(RANGE, dtype)


def test_an_infinite_identity_that_is_computed_with_stays_infinite(device):
    total = ty.Reducer((-math.inf,), lambda x, _: (x,), lambda a, b: (ty.logaddexp(*a, *b),))
    first = ty.Reducer(
        (math.inf,), lambda x, _: (x,), lambda a, b: (ty.where(ty.isinf(*a), *b, *a),)
    )
    x = ty.asarray([3, 1, 2], device=device)
    assert ty.scan(x, total)[0].tolist() == pytest.approx(np.logaddexp.accumulate([3, 1, 2]))
    assert ty.scan(x, first)[0].tolist() == [3, 3, 3]


def test_no_elements_give_the_finished_identity(device):
    low, high = ty.reduce(ty.zeros((0, 2), device=device), RANGE, axis=0)
    assert (low.tolist(), high.tolist()) == ([math.inf] * 2, [-math.inf] * 2)


@pytest.mark.parametrize(
    ("lift", "merge", "error", "words"),
    [
        (lambda x, _: (x if x > 0 else 0,), add, TypeError, "where"),
        (lambda x, _: (x,), lambda a, b: (max(a[0], b[0]),), TypeError, "where"),
        (lambda x, _: (math.sqrt(x),), add, TypeError, "traced"),
        (lambda x, _: x, add, TypeError, "lift must return a tuple"),
        (lambda x, _: (x, x), add, ValueError, "lift returned 2"),
        (lambda x, _: (x * np.ones(3),), add, ValueError, "another input"),
        (lambda x, _: (1 / 0,), add, ZeroDivisionError, "zero"),
    ],
)
def test_mistakes_are_named(lift, merge, error, words):
    with pytest.raises(error, match=words):
        ty.reduce(ty.ones(3), ty.Reducer((0,), lift, merge))


def test_check_reducer():
    ty.check_reducer(COVARIANCE, (ty.float32, ty.float32))
    with pytest.raises(ValueError, match=r"identity changes a state: merge\(identity, a\) is"):
        ty.check_reducer(ty.Reducer((1,), lambda x, _: (x,), add), ty.int32)


@pytest.mark.parametrize("n", [3, 1000])
def test_merge_may_give_a_constant(n, device):
    reducer = ty.Reducer((0, 5), lambda x, _: (x, 5), lambda a, b: (a[0] + b[0], 5))
    results = ty.reduce(ty.arange(n, device=device), reducer)
    assert [int(field) for field in results] == [n * (n - 1) // 2, 5]


def test_a_numpy_identity_keeps_its_dtype(device):
    reducer = ty.Reducer((np.int64(0), np.int16(0), np.int8(0)), lambda x, _: (x, 1, x), add)
    results = ty.reduce(ty.ones(300, dtype=ty.uint8, device=device), reducer)
    assert [int(field) for field in results] == [300] * 3
    assert [field.dtype for field in results] == [ty.int64, ty.int16, ty.int16]


def test_wrong_kinds_of_object_are_named():
    with pytest.raises(TypeError, match="finish must give tensors or numbers, not NoneType"):
        ty.reduce(ty.ones(3), ty.Reducer((0,), lambda x, _: (x,), add, lambda _: None))
    with pytest.raises(TypeError, match="expected a Reducer, not"):
        ty.reduce(ty.ones(3), sum)


@pytest.mark.parametrize(
    ("lift", "finish"),
    [
        (lambda x, _: (1, x, x * x), lambda s: ty.sqrt(s[2] / s[0] - (s[1] / s[0]) ** 2)),
        (lambda x, _: (1, 1 / x, 0), lambda s: s[0] / s[1]),
        (lambda x, _: (1, x / 10, 0), lambda s: s[1] > 0),
    ],
    ids=["deviation", "harmonic mean", "sign"],
)
def test_check_reducer_forgives_rounding_that_finish_magnifies(lift, finish):
    ty.check_reducer(ty.Reducer((0, 0.0, 0.0), lift, add, finish), ty.float32)


def test_check_reducer_tells_the_infinities_apart():
    first = ty.Reducer(
        (0,), lambda x, _: (ty.copysign(math.inf, x),), lambda a, b: (ty.where(a[0] == 0, *b, *a),)
    )
    with pytest.raises(ValueError, match="not commutative"):
        ty.check_reducer(first)
