"""Systems, determinants and factorizations, by each route: one thread, batched, and one by one."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg

import tilery as ty
from tilery import linalg

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
SQUARES = [(700, 3, 3), (2, 3, 8, 8), (5, 9, 9), (2, 67, 67)]
# Past the sizes of test_small_factorizations.py.
RECTANGLES = [(5, 45, 33), (5, 33, 45), (1, 70, 34), (2, 34, 70)]


def normal(shape, dtype=np.float64, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def wide(a):
    return a.astype(np.promote_types(a.dtype, np.float64))


def adjoint(a):
    return a.conj().mT


def definite(shape, dtype=np.float64):
    a = normal(shape, dtype)
    return a @ adjoint(a) + shape[-1] * np.eye(shape[-1], dtype=dtype)


def run(function, device, *arrays, **options):
    results = function(*(ty.asarray(a, device=device) for a in arrays), **options)
    if isinstance(results, tuple):
        return [np.asarray(x.to_device("cpu")) for x in results]
    return np.asarray(results.to_device("cpu"))


def close(actual, expected, dtype, factor=300):
    assert actual.shape == np.shape(expected)
    scale = np.abs(expected).max(initial=0) or 1
    np.testing.assert_allclose(actual, expected, rtol=0, atol=factor * np.finfo(dtype).eps * scale)


def assert_orthonormal(q):
    product = adjoint(wide(q)) @ q
    close(product, np.broadcast_to(np.eye(q.shape[-1]), product.shape), q.dtype)


def assert_solves(a, x, b):
    assert x.dtype == a.dtype
    norms = np.linalg.matrix_norm(a) * np.linalg.matrix_norm(x)
    assert np.all(np.linalg.matrix_norm(wide(a) @ x - b) <= 10 * np.finfo(a.dtype).eps * norms)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SQUARES)
def test_square_matrices(device, shape, dtype):
    a, b = normal(shape, dtype) / 4, normal((*shape[:-1], 2), dtype, 1)
    assert_solves(a, run(linalg.solve, device, a, b), b)
    assert_solves(a, run(linalg.inv, device, a), np.eye(shape[-1]))
    close(run(linalg.det, device, a), np.linalg.det(wide(a)), dtype, 3000)
    sign, logarithm = run(linalg.slogdet, device, a)
    assert (sign.dtype, logarithm.dtype) == (dtype, a.real.dtype)
    expected = np.linalg.slogdet(wide(a))
    close(sign, expected.sign, dtype, 10_000)
    close(logarithm, expected.logabsdet, dtype, 3000)

    a = definite(shape, dtype)
    lower = np.linalg.cholesky(wide(a))
    unread = np.triu(np.full(shape, np.nan, dtype), 1)
    close(run(linalg.cholesky, device, a + unread), lower, dtype)
    close(run(linalg.cholesky, device, a + unread.mT, upper=True), adjoint(lower), dtype)


def test_every_size_around_the_tiny_ones(device):
    for n in range(1, 11):
        a = normal((4, n, n))
        assert_solves(a, run(linalg.inv, device, a), np.eye(n))
        close(run(linalg.det, device, a), np.linalg.det(a), a.dtype)


def test_a_batch_longer_than_a_vendors(device):
    a = np.resize(definite((11, 6, 6), np.complex128), (66_001, 6, 6))
    close(run(linalg.cholesky, device, a)[-9:], np.linalg.cholesky(a[-9:]), a.dtype)
    close(run(linalg.inv, device, a)[-9:], np.linalg.inv(a[-9:]), a.dtype)


@pytest.mark.parametrize("n", [3, 12])
@pytest.mark.parametrize(
    ("batch", "sides"),
    [((), ()), ((4,), ()), ((), (2, 3, 5)), ((2, 1), (3, 4)), ((1, 1), (3, 1)), ((), (1100,))],
)
def test_solve_broadcasts(device, n, batch, sides):
    a = definite((*batch, n, n)) + np.triu(normal((n, n)))
    b = normal((*sides[:-1], n, *sides[-1:]))
    close(run(linalg.solve, device, a, b), np.linalg.solve(a, b), a.dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", RECTANGLES)
def test_qr_and_svd(device, shape, dtype):
    a, k = normal(shape, dtype), min(shape[1:])
    for mode in ("reduced", "complete"):
        q, r = run(linalg.qr, device, a, mode=mode)
        assert_orthonormal(q)
        close(r, np.linalg.qr(wide(a), mode).R, dtype)
        close(wide(q) @ r, a, dtype)
        assert not np.tril(r, -1).any()
    expected = np.linalg.svdvals(wide(a))
    close(run(linalg.svdvals, device, a), expected, dtype)
    for full in (False, True):
        u, s, vh = run(linalg.svd, device, a, full_matrices=full)
        assert (u.shape[2], vh.shape[1]) == (shape[1:] if full else (k, k))
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))
        close(s, expected, dtype)
        close(wide(u[..., :k] * s[:, None]) @ vh[:, :k], a, dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((3, 1, 1), np.float64),
        ((3, 2, 2), np.float64),
        ((50, 5, 5), np.complex64),
        ((2, 41, 41), np.float32),
        ((1, 41, 41), np.complex128),
        ((1, 150, 150), np.float64),
    ],
)
def test_hessenberg(device, shape, dtype):
    a = normal(shape, dtype)
    a[0, 1:, 0] = 0
    h, q = run(linalg.hessenberg, device, a, calc_q=True)
    assert not np.tril(h, -2).any()
    assert_orthonormal(q)
    close(wide(q) @ h @ adjoint(q), a, dtype)
    close(run(linalg.hessenberg, device, a[-1]), scipy.linalg.hessenberg(wide(a[-1])), dtype, 1e5)


FUNCTIONS = {
    "inv": linalg.inv,
    "solve": lambda a: linalg.solve(a, ty.ones_like(a)),
    "det": linalg.det,
    "slogdet": linalg.slogdet,
    "cholesky": linalg.cholesky,
    "qr": linalg.qr,
    "svd": linalg.svd,
    "svdvals": linalg.svdvals,
    "hessenberg": lambda a: linalg.hessenberg(a, calc_q=True),
    "pinv": linalg.pinv,
}


def run_all(name, device, a):
    results = run(FUNCTIONS[name], device, a)
    return results if isinstance(results, list) else [results]


@pytest.mark.parametrize("n", [3, 33])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_matrix_that_is_not_finite_spoils_itself_alone(device, name, n):
    a = definite((5, n, n))
    spoilt = a.copy()
    spoilt[1, 2, 0], spoilt[3, 1, 1] = np.nan, np.inf
    for ours, sound in zip(run_all(name, device, spoilt), run_all(name, device, a), strict=True):
        np.testing.assert_array_equal(ours[::2], sound[::2])
        # Zeros and ones that belong to the form of a factor may stay.
        assert np.isnan(ours[1::2][~np.isin(sound[1::2], (0, 1))]).all()
        assert np.isnan(ours[1::2]).any()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_one_plan_serves_ordinary_scaled_and_spoilt_batches(device, name):
    a = definite((3, 34, 34))
    expected = run_all(name, device, a)
    for factor in (1e-200, 1, np.nan, 1e200, 1):
        other = a * np.array([factor, 1, 1])[:, None, None]
        for ours, sound in zip(run_all(name, device, other), expected, strict=True):
            np.testing.assert_array_equal(ours[1:], sound[1:])
            assert np.isnan(ours[0]).any() == np.isnan(factor)


@pytest.mark.parametrize("n", [3, 33])
@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "qr", "svdvals"])
def test_views_expressions_and_borrowed_memory(device, name, n):
    a = definite((2, n, n))
    room = np.zeros((2, n, 2 * n))
    room[::-1, :, ::2] = a.mT
    inputs = [
        ty.asarray(room, device=device)[::-1, :, ::2].mT,
        ty.asarray(a / 2, device=device) * 2,
    ]
    if device == "cpu":
        inputs.append(ty.borrow(room[::-1, :, ::2].mT))
    expected = run_all(name, device, a)
    for x in inputs:
        for ours, theirs in zip(run_all(name, device, x), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_array_equal(x.to_device("cpu"), a)


@pytest.mark.parametrize("shape", [(2, 2, 3, 3), (2, 2, 12, 12), (2, 1, 70, 70)])
def test_singular_and_indefinite_matrices(device, shape):
    a = definite(shape)
    a[1, 0, 1, :] = a[1, 0, :, 1] = 0
    place = rf"matrix \[1, 0\] of a batch of shape \(2, {shape[1]}\)"
    for function, operands, fault in [
        (linalg.inv, [a], "is singular"),
        (linalg.solve, [a, a[0, 0, 0]], "is singular"),
        (linalg.cholesky, [a], "is not positive definite"),
    ]:
        with pytest.raises(ValueError, match=f"{function.__name__}: {place} {fault}"):
            function(*(ty.asarray(x, device=device) for x in operands))
        result = run(function, device, *operands, check=False)
        assert np.isnan(result[1, 0]).all()
        assert np.isfinite(result[0]).all()
    assert run(linalg.det, device, a)[1, 0] == 0
    assert [x[1, 0] for x in run(linalg.slogdet, device, a)] == [0, -np.inf]


@pytest.mark.parametrize("n", [4, 12])
def test_determinants_overflow_only_if_the_result_does(device, n):
    a = np.diag(np.repeat([2.0**1000, -(2.0**-1000)], n // 2))
    assert run(linalg.det, device, a) == 1
    assert run(linalg.det, device, a * 1j) == 1
    assert run(linalg.det, device, np.eye(n) * 1e200) == np.inf
    close(run(linalg.slogdet, device, np.eye(n) * 1e-200)[1], n * np.log(1e-200), np.float64)


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (2, 3, 0), (0, 3), (0, 2, 3)])
def test_empty(device, shape):
    a = np.ones(shape, np.float32)
    calls = [("qr", {"mode": "complete"}), ("qr", {}), ("svd", {}), ("svdvals", {}), ("pinv", {})]
    calls += [("svd", {"full_matrices": False}), ("matrix_norm", {})]
    if shape[-1] == shape[-2]:
        calls += [(name, {}) for name in ("inv", "det", "slogdet", "cholesky")]
        assert run(linalg.hessenberg, device, a).shape == run(linalg.solve, device, a, a).shape
    for name, options in calls:
        ours = run(getattr(linalg, name), device, a, **options)
        theirs = getattr(np.linalg, name)(a, **options)
        pairs = zip(ours, theirs, strict=True) if isinstance(ours, list) else [(ours, theirs)]
        for x, y in pairs:
            np.testing.assert_array_equal(x, y, strict=True)
    assert not run(linalg.matrix_rank, device, a).any()


def test_integers_and_halves_are_promoted(device):
    a = np.array([[2, 1], [1, 1]])
    for given, dtype in [(np.int8, np.float64), (np.float16, np.float32)]:
        expected = np.array([[1, -1], [-1, 2]], dtype)
        np.testing.assert_array_equal(
            run(linalg.inv, device, a.astype(given)), expected, strict=True
        )
    assert run(linalg.solve, device, a.astype(np.float64), a.astype(np.complex64)).dtype == complex


def test_matrix_power(device):
    fibonacci = np.array([[[1, 1], [1, 0]]])
    for n in (0, 1, 2, 7, 50):
        result = run(lambda x, n=n: linalg.matrix_power(x, n), device, fibonacci)
        np.testing.assert_array_equal(result, np.linalg.matrix_power(fibonacci, n), strict=True)
    a = definite((2, 9, 9))
    close(
        run(lambda x: linalg.matrix_power(x, -3), device, a), np.linalg.matrix_power(a, -3), float
    )
    assert run(lambda x: linalg.matrix_power(x, -(2**63)), device, -np.eye(1)) == 1


@pytest.mark.parametrize(
    ("m", "n", "dtype"), [(7, 5, np.float64), (5, 7, np.float64), (90, 6, np.complex128)]
)
def test_rank_pseudoinverse_and_least_squares(device, m, n, dtype):
    a, b = normal((2, m, 4), dtype) @ normal((4, n), dtype, 1), normal((m, 2), dtype, 2)
    assert run(linalg.matrix_rank, device, a).tolist() == [4, 4]
    close(run(linalg.pinv, device, a, rtol=1e-9), np.linalg.pinv(a, rtol=1e-9), dtype)
    for sides in (b, b[:, 0]):
        x, residuals, rank, s = run(linalg.lstsq, device, a, sides, rcond=1e-9)
        expected = np.linalg.lstsq(a[1], sides, rcond=1e-9)
        close(x[1], expected[0], dtype)
        close(residuals[1], (np.abs(a[1] @ expected[0] - sides) ** 2).sum(0), dtype)
        close(s[1], expected[3], dtype)
        assert rank.tolist() == [4, 4]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("m", "n", "sides"), [(33, 17, 17), (70, 60, 2), (130, 40, 3)])
def test_larger_least_squares(device, m, n, sides, dtype):
    a = normal((3, m, 9), dtype) @ normal((9, n), dtype, 1)
    b = normal((3, m, sides), dtype, 2)
    a[0, 1, 1] = np.nan
    x, residuals, rank, s = run(linalg.lstsq, device, a, b, rcond=1e-4)
    expected = np.linalg.lstsq(wide(a[2]), wide(b[2]), rcond=1e-4)
    close(x[2], expected[0], dtype)
    close(residuals[2], (np.abs(a[2] @ expected[0] - b[2]) ** 2).sum(0), dtype)
    close(s[2], expected[3], dtype)
    assert rank.tolist() == [0, 9, 9]
    assert np.isnan(x[0]).all()


@pytest.mark.parametrize(("m", "n"), [(3, 3), (40, 40), (9, 2), (90, 40)])
def test_a_right_side_that_is_not_finite_spoils_itself_alone(device, m, n):
    a, b = normal((m, n)), normal((m, 2), seed=1)
    b[1, 0] = np.nan
    x, _, rank, _ = run(linalg.lstsq, device, a, b)
    assert np.isnan(x[:, 0]).all()
    assert rank == n
    close(x[:, 1], np.linalg.lstsq(a, b[:, 1])[0], a.dtype, 1e4)


@pytest.mark.parametrize("n", [3, 20])
@pytest.mark.parametrize(("rcond", "kept"), [(-1, 1), (0, 2), (1, 0)])
def test_tolerances_at_the_ends(device, n, rcond, kept):
    a = np.diag([1, 2.0**-60] + [0] * (n - 2))
    x, _, rank, _ = run(linalg.lstsq, device, a, a.sum(1), rcond=rcond)
    assert rank == kept
    close(x, np.arange(n) < kept, a.dtype)


def test_small_problems_do_not_depend_on_the_thread_count():
    a = ty.asarray(normal((63, 63)))
    before, results = ty.thread_count(), []
    try:
        for threads in (1, 3):
            ty.set_thread_count(threads)
            results.append(np.asarray(ty.stack([linalg.svd(a).U, linalg.inv(a), a @ a])))
    finally:
        ty.set_thread_count(before)
    np.testing.assert_array_equal(*results)


def test_a_rearranged_result_is_not_copied(device):
    a = normal((2, 3, 20, 20))
    x = ty.asarray(a, device=device)
    product = x @ x
    turned, corner = ty.reshape(product.mT, (2, 3, 4, 5, 20)), product[0, 0]
    assert "kernel" not in ty.explain(turned)
    assert "kernel" in ty.explain(corner)
    ty.eval(product)
    launches = ty.stats()["launches"]
    ty.eval(turned)
    assert ty.stats()["launches"] == launches
    kept = turned.copy()
    product[0] = 0
    close(np.asarray(kept.to_device("cpu")), (a @ a).mT.reshape(turned.shape), a.dtype)


def test_each_matrix_may_have_its_own_tolerance(device):
    a = ty.asarray(np.tile(np.diag([1, 1e-2, 1e-4]), (3, 1, 1)), device=device)
    rtol = ty.asarray([1e-1, 1e-3, 1e-5], device=device)
    assert linalg.matrix_rank(a, rtol=rtol).tolist() == [1, 2, 3]
    assert linalg.pinv(a, rtol=rtol)[:, 1, 1].tolist() == pytest.approx([0, 100, 100])


def test_cross(device):
    a, b = np.arange(30).reshape(2, 3, 5) ** 2, np.arange(3, dtype=np.int8).reshape(3, 1)
    np.testing.assert_array_equal(run(linalg.cross, device, a, b, axis=-2), np.cross(a, b, axis=-2))
    a, b = normal((70, 3)), normal((70, 3), seed=1)
    np.testing.assert_array_equal(run(linalg.cross, device, a, b), np.cross(a, b))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: linalg.inv(a), ValueError, r"inv: .* \(2, 3\) are not a square"),
        (lambda a: linalg.qr(a[0]), ValueError, r"qr: a matrix needs two axes.*\(3,\)"),
        (lambda a: linalg.qr(a, mode="r"), ValueError, "reduced or complete, not 'r'"),
        (lambda a: linalg.solve(a[:, :2], a.mT), ValueError, r"2 rows, not of shape \(3, 2\)"),
        (lambda a: linalg.lstsq(a, a[0, 0]), ValueError, r"lstsq: .* not of shape \(\)"),
        (lambda a: linalg.inv(a[:, :2]), ValueError, "inv: the matrix is singular"),
        (lambda a: linalg.cross(a, a, axis=0), ValueError, "cross: axis 0 must have 3"),
        (lambda a: linalg.cross(a, a, axis=2), IndexError, "cross: "),
        (lambda a: linalg.pinv(a, rtol=1j), TypeError, "pinv: rtol must be real"),
        (lambda a: linalg.vector_norm(a, ord="fro"), TypeError, "vector_norm: .*'ord'.* not str"),
        (
            lambda a: linalg.matrix_norm(a, ord=None),
            TypeError,
            "matrix_norm: .*'ord'.* not NoneType",
        ),
        (lambda a: linalg.matrix_power(a[:, :2], 0.5), TypeError, "float"),
        (lambda a: linalg.svd(ty.ones((50_000, 2))), ValueError, r"2\^31 .* \(50000, 50000\)"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ty.ones((2, 3)))


def test_the_command():
    steps = (
        "a = asarray([[4.0, 0], [0, 9]]); v = linalg.solve(a, [8, 9]); "
        "stack([linalg.det(a), linalg.trace(linalg.cholesky(a)), svd(a).S[0], abs(qr(a).R[0, 0]), "
        "v[0], matrix_norm(a, ord='nuc'), norm(v, inf), slogdet(-a).sign, lstsq(a, [8, 9])[0][1], "
        "hessenberg(a, calc_q=True)[1][0, 0], cond(a) * 4, cross([1, 0, 0], [0, 2.0, 0])[2]])"
    )
    command = [sys.executable, "-m", "tilery", "eval", steps]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    values = [float(word) for word in printed.strip("[]\n").split()]
    assert values == [36, 5, 9, 4, 2, 13, 2, 1, 1, 1, 9, 2]


def test_openblas_reads_nothing_past_a_complex_operand():
    program = """if True:
        import numpy as np, tilery as ty
        for dtype in "FD":
            for m in range(33, 41):
                a = ty.astype(ty.random.normal(m, (m, 35)) + 1j, np.dtype(dtype))
                u, s, vh = ty.linalg.svd(a, full_matrices=False)
                assert np.allclose((u * s) @ vh, a, atol=1e-3)
                a = ty.asarray(np.ones((300, m + 300), dtype)).T
                assert np.all(a @ ty.asarray(np.ones((300, 2), dtype))[:, 1] == 300)
    """
    guarded = os.environ | {"TILERY_GUARD_PAGES": "end"}
    assert subprocess.run([sys.executable, "-c", program], env=guarded).returncode == 0
