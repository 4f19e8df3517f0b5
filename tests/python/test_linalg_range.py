"""Matrices at the ends of the range, by each route, against NumPy on the unscaled ones.

Entries are small whole numbers times powers of two, so that even subnormal ones are exact.
"""

import numpy as np
import pytest
import scipy.linalg
from test_linalg import DTYPES, adjoint, run

from tilery import linalg

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
# In one thread, together in a batch, and one by one.
each_square = pytest.mark.parametrize("n", [3, 12, 130])
each_rectangle = pytest.mark.parametrize(("m", "n"), [(4, 3), (40, 34), (35, 130)])


def quarters(shape, dtype, seed=0):
    """Four matrices of small quarters, with 16 on the diagonal."""
    parts = np.random.default_rng(seed).integers(-3, 4, (2, 4, *shape))
    a = parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0] * 1.0
    return np.where(np.eye(*shape), 16 + a - a.real, a / 4)


def ends(dtype):
    """The exponents that take a quarter to the least number, and 16 to the largest power."""
    info = np.finfo(dtype)
    return info.minexp - info.nmant + 2, info.maxexp - 5


def exponents(dtype):
    """For each of the four matrices."""
    low, high = ends(dtype)
    return np.array([low, 0, high, low + 12])[:, None, None]


def times_two_to(a, powers, dtype):
    parts = [np.ldexp(np.asarray(part, np.longdouble), powers) for part in (a.real, a.imag)]
    with np.errstate(over="ignore"):
        result = parts[0].astype(dtype)
        if result.dtype.kind == "c":
            result.imag = parts[1]
    return result


def assert_scaled(actual, expected, powers, factor=1000):
    """To rounding, which for a subnormal is a whole step. What is too large is infinite."""
    info = np.finfo(actual.dtype)
    tolerance = factor * info.eps * np.abs(expected).max()
    tolerance = np.ldexp(np.longdouble(tolerance), powers) + info.smallest_subnormal
    assert actual.shape == expected.shape
    for part in (np.real, np.imag):
        exact = np.ldexp(part(expected).astype(np.longdouble), powers)
        overflows = np.isinf(part(actual)) & (np.abs(exact) + tolerance > info.max)
        assert np.all(overflows | (np.abs(part(actual) - exact) <= tolerance))


@each_dtype
@each_square
@pytest.mark.parametrize("scaled", ["matrices", "rows", "columns", "sides"])
def test_elimination(device, scaled, n, dtype):
    a, b = quarters((n, n), dtype), quarters((n, 2), dtype, 1)
    a[2], a[3] = np.tril(a[2]), np.triu(np.tril(a[3], 1), -1)
    low, high = ends(dtype)
    lines = np.resize([low, high, 0, high, low // 2], (4, n, 1))
    none = np.zeros((4, n, 1), int)
    rows = {"matrices": exponents(dtype) + none, "rows": lines}.get(scaled, none)
    columns = (lines if scaled == "columns" else none).mT
    sides = np.array([low, high]) * (scaled == "sides")
    given = times_two_to(a, rows + columns, dtype)

    x = run(linalg.solve, device, given, times_two_to(b, rows + sides, dtype))
    assert_scaled(x, np.linalg.solve(a, b), sides - columns.mT)
    assert_scaled(run(linalg.inv, device, given), np.linalg.inv(a), -(rows + columns).mT)
    total = (rows + columns.mT).sum((1, 2))
    sign, logarithm = np.linalg.slogdet(a)
    ours = run(linalg.slogdet, device, given)
    assert_scaled(ours[0], sign, 0)
    np.testing.assert_allclose(ours[1], logarithm + total * np.log(2), 100 * np.finfo(dtype).eps)


@each_dtype
@pytest.mark.parametrize("n", [2, 12])
def test_a_determinant_of_huge_and_tiny_rows(device, n, dtype):
    a, high = quarters((n, n), dtype), ends(dtype)[1]
    given = times_two_to(a, np.resize([high, -high - 8], (n, 1)), dtype)
    assert_scaled(run(linalg.det, device, given), np.linalg.det(a), -4 * n)


@pytest.mark.parametrize("n", [2, 12])
def test_sums_that_pass_the_largest_number(device, n):
    a = np.kron(np.eye(n // 2), [[1e308, 1e308], [-1e308, 1e308]])
    sign, logarithm = run(linalg.slogdet, device, a)
    assert sign == 1
    assert logarithm == pytest.approx(n * np.log(2**0.5 * 1e308), rel=1e-14)
    np.testing.assert_allclose(run(linalg.solve, device, a, a[:, 0]), np.eye(n)[0], atol=1e-15)


@pytest.mark.parametrize("n", [3, 12])
def test_entries_far_apart_are_kept(device, n):
    values, ones = np.resize([2.0**1000, 2.0**-1000, 1], n), np.ones(n)
    for a, b in [(ones, values), (values, ones), (values, values), (ones / 2**20, values)]:
        np.testing.assert_array_equal(run(linalg.solve, device, np.diag(a), b), b / a)
    np.testing.assert_array_equal(
        run(linalg.cholesky, device, np.diag(values)), np.diag(values**0.5)
    )
    assert run(linalg.slogdet, device, np.diag(values))[1] == 0


@each_dtype
@pytest.mark.parametrize("n", [3, 12])
def test_a_scaled_matrix_changes_no_bit_of_another(device, n, dtype):
    a = quarters((n, n), dtype) * np.arange(1, n + 1) + 5
    plain, mixed = a.astype(dtype), times_two_to(a, np.minimum(exponents(dtype), 0), dtype)
    for function in (linalg.inv, linalg.det, linalg.pinv):
        np.testing.assert_array_equal(*(run(function, device, x)[1] for x in (plain, mixed)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nor_of_its_logarithm_or_of_a_solution_that_underflows(device, dtype):
    n, info = 24, np.finfo(dtype)
    a = np.stack([np.eye(n) + np.eye(n, k=1) * 1.3 * 2.0 ** (info.minexp // 16)] * 2).astype(dtype)
    b = np.zeros((2, n, 1), dtype)
    b[:, -1] = 1.7 * 2.0 ** (info.minexp // 8)
    dense = np.random.default_rng(0).standard_normal((200, n, n)).astype(dtype) * dtype(2**26)

    def results():
        return run(linalg.solve, device, a, b)[1:], run(linalg.slogdet, device, dense)[1][1:]

    plain = results()
    a[0] *= info.tiny
    dense[0] *= info.tiny
    for actual, expected in zip(results(), plain, strict=True):
        np.testing.assert_array_equal(actual, expected)


@each_dtype
@each_square
def test_cholesky(device, n, dtype):
    a = np.tril(quarters((n, n), dtype), -1) * (n < 20)
    a = a + adjoint(a) + 16 * np.eye(n) + 0.25
    low, high = ends(dtype)
    halves = np.resize([-(-low // 2), high // 2, 0, -(-low // 2), -(-low // 2)], (4, n, 1))
    lower = run(linalg.cholesky, device, times_two_to(a, halves + halves.mT, dtype))
    assert_scaled(lower, np.linalg.cholesky(a), halves)


@pytest.mark.parametrize("n", [3, 12])
@pytest.mark.parametrize("pivot", [1e-60, 1e-300])
def test_an_indefinite_matrix_that_overflows_is_refused(device, n, pivot):
    a = np.eye(n)
    a[0, 0], a[-1, 0] = pivot, 1e300
    with pytest.raises(ValueError, match="not positive definite"):
        run(linalg.cholesky, device, a)


@each_dtype
@each_rectangle
def test_qr_and_svd(device, m, n, dtype):
    a, powers = quarters((m, n), dtype), exponents(dtype)
    given = times_two_to(a, powers, dtype)
    q, r = run(linalg.qr, device, given)
    assert_scaled(q, np.linalg.qr(a).Q, 0)
    assert_scaled(r, np.linalg.qr(a).R, powers)
    u, s, vh = run(linalg.svd, device, given, full_matrices=False)
    values = np.linalg.svdvals(a)
    assert_scaled(s, values, powers[..., 0])
    assert_scaled((u * values[:, None] @ vh).astype(dtype), a, 0)


@each_dtype
@pytest.mark.parametrize(("m", "n"), [(4, 3), (40, 34), (90, 5)])
def test_what_rests_on_singular_values(device, m, n, dtype):
    # The largest value overflows where the entries are huge.
    a, b, powers = quarters((m, n), dtype) + 15, quarters((m, 1), dtype, 1), exponents(dtype)
    given = times_two_to(a, powers, dtype)
    assert run(linalg.matrix_rank, device, given).tolist() == [n] * 4
    assert_scaled(run(linalg.pinv, device, given), np.linalg.pinv(a), -powers)
    assert_scaled(run(linalg.cond, device, given), np.linalg.cond(a), 0)
    assert_scaled(run(linalg.cond, device, given[:, :n], p=1), np.linalg.cond(a[:, :n], 1), 0)
    x, residuals, rank, s = run(linalg.lstsq, device, given, times_two_to(b, powers, dtype))
    expected = np.linalg.pinv(a) @ b
    assert_scaled(x, expected, 0)
    assert_scaled(residuals, (np.abs(a @ expected - b) ** 2).sum(1), 2 * powers[..., 0])
    assert_scaled(s, np.linalg.svdvals(a), powers[..., 0])
    assert rank.tolist() == [n] * 4


@each_dtype
def test_hessenberg(device, dtype):
    a, powers = quarters((5, 5), dtype), exponents(dtype)
    h, q = run(linalg.hessenberg, device, times_two_to(a, powers, dtype), calc_q=True)
    expected = [scipy.linalg.hessenberg(matrix, calc_q=True) for matrix in a]
    assert_scaled(h, np.array([pair[0] for pair in expected]), powers, 1e4)
    assert_scaled(q, np.array([pair[1] for pair in expected]), 0, 1e4)


@each_dtype
@pytest.mark.parametrize("order", ["fro", "nuc", 1, 2, -2, np.inf])
def test_matrix_norms(device, order, dtype):
    a, powers = quarters((3, 3), dtype), np.maximum(exponents(dtype), np.finfo(dtype).minexp)
    ours = run(linalg.matrix_norm, device, times_two_to(a, powers, dtype), ord=order)
    assert_scaled(ours, np.linalg.matrix_norm(a, ord=order), powers[:, 0, 0])
