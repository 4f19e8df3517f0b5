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
