"""Norms of vectors and matrices, and condition numbers."""

import numpy as np
import pytest
from test_linalg import normal, run

import tilery as ty
from tilery import linalg

ORDERS = [2, 1, 0, np.inf, -np.inf, 3, 0.5, -1]
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def same(actual, expected, rtol=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=rtol, strict=True)


@pytest.mark.parametrize("order", ORDERS)
def test_vector_norm(device, order):
    x = normal((3, 5, 37), np.complex128)
    for options in ({}, {"axis": (0, -1), "keepdims": True}):
        expected = np.linalg.vector_norm(x, ord=order, **options)
        same(run(linalg.vector_norm, device, x, ord=order, **options), expected)
    nothing = run(linalg.vector_norm, device, np.ones((2, 0)), axis=1, ord=order)
    same(nothing, np.full(2, np.inf if order < 0 else 0.0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", [2, 3, -2])
def test_no_overflow_or_underflow_at_any_scale(device, dtype, order):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp - 4)
    digits = np.array([3, -4, 12], dtype)
    x = np.ldexp(digits, exponents[:, None])
    expected = np.ldexp(np.linalg.vector_norm(digits, ord=order), exponents)
    result = run(linalg.vector_norm, device, x, axis=1, ord=order)
    np.testing.assert_allclose(result, expected, 8 * limits.eps, limits.smallest_subnormal)


@pytest.mark.parametrize("order", [2, 3, -2])
def test_zeros_infinities_and_nan(device, order):
    x = np.array([[0, 0, 0], [0, 1, 0], [np.inf, 1, 1], [np.inf] * 3, [np.nan, 1, np.inf]])
    with np.errstate(divide="ignore"):
        expected = np.linalg.vector_norm(x, axis=1, ord=order)
    same(run(linalg.vector_norm, device, x, axis=1, ord=order), expected)


def test_the_euclidean_norm_is_one_pass():
    x = ty.asarray(normal((1000,)))
    before = ty.stats()["launches"]
    ty.eval(ty.sum(x * x))
    one_pass = ty.stats()["launches"] - before
    ty.eval(linalg.vector_norm(x))
    assert ty.stats()["launches"] - before == 2 * one_pass


def test_integers_and_halves(device):
    same(run(linalg.vector_norm, device, np.array([-128, 96], np.int8)), np.float64(160))
    same(run(linalg.vector_norm, device, np.array([300, 400], np.float16)), np.float16(500))


@pytest.mark.parametrize("order", MATRIX_ORDERS)
def test_matrix_norm_and_cond(device, order):
    a = normal((2, 4, 5))
    expected = np.linalg.matrix_norm(a, ord=order, keepdims=True)
    same(run(linalg.matrix_norm, device, a, ord=order, keepdims=True), expected)
    options = {"ord": order, "axis": (2, 0), "keepdims": True}
    same(run(linalg.norm, device, a, **options), np.linalg.norm(a, **options))
    a = np.stack([a[0, :, :4], np.zeros((4, 4))])
    same(run(linalg.cond, device, a, p=order), np.array([np.linalg.cond(a[0], order), np.inf]))


def test_norm_of_vectors(device):
    a = normal((2, 4, 5))
    same(run(linalg.norm, device, a), np.linalg.norm(a))
    same(run(linalg.norm, device, a, ord=1, axis=1), np.linalg.norm(a, 1, 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: linalg.vector_norm(a, axis=2), IndexError, "vector_norm: "),
        (lambda a: linalg.vector_norm(a, ord=np.nan), ValueError, "the order is NaN"),
        (lambda a: linalg.matrix_norm(a, ord=3), ValueError, "matrix_norm: .* not 3"),
        (lambda a: linalg.matrix_norm(a, ord="max"), ValueError, "fro or nuc, not 'max'"),
        (lambda a: linalg.matrix_norm(a[0]), ValueError, "a matrix needs two axes"),
        (lambda a: linalg.norm(a, "fro", 0), ValueError, "needs two axes, not 1"),
        (lambda a: linalg.cond(a, 1), ValueError, "cond: .* not a square"),
        (lambda a: linalg.cond(a[:0]), ValueError, "cond: .* are empty"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ty.ones((2, 3)))
