"""`matrix_function`, `polar` and the generalised `eigh`."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
import scipy.linalg
from derivative_checks import check_batches, check_derivatives, hosted, normal

import tilery as ty
from tilery import linalg
from tilery.linalg import matrix_function


def symmetric(a):
    return (a + a.conj().mT) / 2


def with_values(values, dtype=np.float64):
    q = np.linalg.qr(normal(len(values), len(values), dtype=dtype))[0]
    return symmetric(q * values @ q.conj().T)


@pytest.mark.parametrize(("n", "dtype"), [(1, float), (2, complex), (3, float), (9, complex)])
def test_values_agree_with_scipy(n, dtype, device):
    a = with_values(np.linspace(0.5, 3, n), dtype)
    x = ty.asarray(np.tril(a) + np.triu(np.full((n, n), np.nan), 1), device=device)
    found = hosted(
        [matrix_function(x, f) for f in (np.sqrt, lambda w: np.exp(2j * w), lambda w: 2)]
    )
    expected = scipy.linalg.sqrtm(a), scipy.linalg.expm(2j * a), 2 * np.eye(n)
    np.testing.assert_allclose(found, expected, 0, 1e-13)


def test_empty_matrices_and_batches(device):
    for shape in (0, 3, 3), (2, 0, 0):
        x = ty.zeros(shape, device=device)
        assert ty.grad(lambda a: matrix_function(a, ty.exp).sum())(x).shape == shape
        assert [each.shape for each in linalg.polar(x)] == [shape, shape]
        assert linalg.eigh(x, x).eigenvectors.shape == shape


def test_the_square_root_and_the_rotation_at_rest(device):
    root = ty.grad(lambda a: matrix_function(symmetric(a), ty.sqrt).sum())(ty.eye(3, device=device))
    turn = ty.grad(lambda a: linalg.polar(a)[0][0, 1])(
        ty.asarray([[0.0, -1], [1, 0]], device=device)
    )
    np.testing.assert_array_equal(hosted([root])[0], 0.5)
    np.testing.assert_array_equal(hosted([turn])[0], 0)


# Each with its form for decimals, and where its points begin.
FUNCTIONS = {
    "log": (np.log, Decimal.ln, 1.0),
    "tiny root": (np.sqrt, Decimal.sqrt, 2.0**-40),
    "exp": (np.exp, Decimal.exp, 3.0),
    "cancelling": (lambda w: np.log(1 + w), lambda w: (1 + w).ln(), 2.0**-30),
}


def divided(f, points):
    """By the definition, with digits to spare. Equal points are parted by next to nothing."""
    with localcontext(prec=120):
        x = [Decimal(float(p)) + i * Decimal("1e-45") for i, p in enumerate(points)]
        values = list(map(f, x))
        for k in range(1, len(x)):
            values = [(values[i + 1] - values[i]) / (x[i + k] - x[i]) for i in range(len(x) - k)]
        return float(values[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_differences_keep_their_digits_at_any_gap(name, dtype, device):
    f, exact, start = FUNCTIONS[name]
    eps = np.finfo(dtype).eps
    gaps = np.r_[0, np.geomspace(eps, 1e-2, 12), np.geomspace(2e-2, 8, 24)]
    w = (start * (1 + gaps[:, None] * [0, 0.4, 1])).astype(dtype)
    a = ty.asarray(w[:, None] * np.eye(3, dtype=dtype), device=device)
    # Along this path, [0, 1] moves by f[w0, w1], and [0, 2] bends by 2 f[w0, w1, w2].
    path = ty.zeros_like(a) + ty.eye(3, k=-1, dtype=a.dtype, device=device)

    def slope(x):
        return ty.jvp(lambda y: matrix_function(y, f), (x,), (path,))[1]

    first, second = hosted(ty.jvp(slope, (a,), (path,)))
    np.testing.assert_allclose(first[:, 0, 1], [divided(exact, p[:2]) for p in w], 60 * eps)
    np.testing.assert_allclose(second[:, 0, 2] / 2, [divided(exact, p) for p in w], 1500 * eps)


@pytest.mark.parametrize(
    ("f", "w", "expected"),
    [
        (lambda w: np.maximum(w, 0), [-1e-20, 3e-20], 0.75),
        (lambda w: np.maximum(w, 0), [-1, 1e-9], 1e-9 / (1 + 1e-9)),
        (lambda w: np.maximum(w, 1), [1 - 2**-30, 1 + 2**-30], 0.5),
        (np.sign, [-1, 3], 0.5),
        (lambda w: np.tanh(w * 1e4), [-1, 3], 0.5),
        (np.reciprocal, [-1, 1], 1),
        (np.log, [1e-100, 1e100], np.log(1e200) / 1e100),
    ],
)
def test_kinks_jumps_and_wide_spectra(f, w, expected, device):
    a = ty.asarray(np.diag(w) * 1.0, device=device)
    found = ty.grad(lambda x: matrix_function(x, f)[1, 0])(a)
    np.testing.assert_allclose(hosted([found])[0], [[0, 0], [expected, 0]], 1e-14)


@pytest.mark.parametrize(("n", "dtype"), [(2, complex), (3, float), (6, complex), (13, float)])
def test_derivatives_at_repeated_values_agree_with_a_block_triangle(n, dtype, device):
    a = with_values(np.r_[1, 1, 1 + 1e-9, np.linspace(1, 2, n)][:n], dtype)
    e, zero = symmetric(normal(n, n, seed=1, dtype=dtype)), np.zeros((n, n))
    blocks = scipy.linalg.expm(np.block([[a, e, zero], [zero, a, e], [zero, zero, a]]))
    x, t = ty.asarray(a, device=device), ty.asarray(e, device=device)

    def pulled(y):
        return ty.vjp(lambda z: matrix_function(symmetric(z), np.exp), y)[1](t)[0]

    second, first = ty.vjp(pulled, x)[1](t)[0], pulled(x)
    expected = blocks[:n, n : 2 * n], 2 * blocks[:n, 2 * n :]
    np.testing.assert_allclose(hosted([first, second]), expected, 0, 1e-12 * n)


@pytest.mark.parametrize("n", [1, 11])
def test_gradients_reach_what_f_captures(n, device):
    def f(a, each, shared):
        return matrix_function(a, lambda w: w * shared + each[:, None] / w)

    # The second f is straight, but its derivative by `each` is not.
    a = np.stack([np.eye(n), with_values(np.geomspace(0.1, 9, n))])
    arrays = a, np.array([0.5, 0.0]), np.array(3.0 if n > 1 else 1 + 2j)
    check_derivatives(f, *arrays, device=device)
    check_batches(lambda each: f(ty.asarray(a, device=device), each, 2), arrays[1], device=device)


def test_f_may_widen_the_batch_and_hold_loops_and_rules(device):
    @ty.custom_jvp
    def root(w):
        return ty.loop(8, lambda x: (x + w / x) / 2, ty.ones_like(w))

    root.defjvp(lambda primals, tangents: (r := root(*primals), tangents[0] / (2 * r)))

    def f(a, times):
        return matrix_function(a, lambda w: np.where(w > 0, root(w), np.zeros_like(w)) * times)

    a, times = with_values([1, 1, 2, 3] * 3), np.array([[1.0], [2.0]])
    found = f(ty.asarray(a, device=device), ty.asarray(times, device=device))
    np.testing.assert_allclose(
        hosted([found])[0], scipy.linalg.sqrtm(a) * times[..., None], 0, 1e-13
    )
    check_derivatives(f, a, times, device=device, order=1)


def test_transforms_nest_around_it(device):
    a = ty.asarray(np.stack([np.eye(9), with_values(np.arange(1, 10))]), device=device)

    def logdet(x):
        return ty.trace(matrix_function(symmetric(x), np.log))

    def twice(x):
        return ty.loop(2, lambda y: matrix_function(symmetric(y), np.sqrt), x)

    found = ty.vmap(ty.grad(logdet))(a), ty.grad(lambda x: ty.vmap(logdet)(x).sum())(a)
    np.testing.assert_allclose(hosted(found), hosted([linalg.inv(a)]) * 2, 0, 1e-13)
    check_derivatives(twice, np.eye(9), device=device)


def test_a_third_derivative_is_refused():
    def f(t):
        return matrix_function(t * ty.eye(2), np.exp)[0, 0]

    assert float(ty.grad(ty.grad(f))(0.0)) == pytest.approx(1)
    with pytest.raises(TypeError, match="matrix_function has only first and second derivatives"):
        ty.grad(ty.grad(ty.grad(f)))(0.0)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda w: w / w.sum(), "must be elementwise, but it applies sum"),
        (lambda w: w[::-1], "must be elementwise, but it applies a view"),
        (np.cumsum, "must be elementwise"),
        (lambda w: w * np.arange(3), r"must treat all eigenvalues alike.*\(3,\)"),
        ("log", "expected a function"),
    ],
)
def test_f_must_be_elementwise(f, message):
    with pytest.raises((ValueError, TypeError), match=message):
        matrix_function(np.eye(3), f)


@pytest.mark.parametrize("f", [lambda a: matrix_function(a, np.log), lambda a: linalg.polar(a).u])
def test_a_small_loss_and_its_gradient_solve_once(f, device):
    a = ty.asarray(np.eye(3) + normal(1000, 3, 3) / 10, device=device)
    losses, pullback = ty.vjp(lambda x: (f(x) ** 2 * x).sum(axis=(1, 2)), a)
    gradient = pullback(ty.ones_like(losses))[0]
    before = ty.stats()["launches"]
    ty.eval(losses, gradient)
    assert ty.stats()["launches"] == before + 1


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 3), float), ((2, 3), complex), ((40, 33), float)]
)
def test_polar_agrees_with_scipy(shape, dtype, side, device):
    a = normal(*shape, dtype=dtype)
    found = hosted(linalg.polar(ty.asarray(a, device=device), side))
    for factor, expected in zip(found, scipy.linalg.polar(a, side), strict=True):
        np.testing.assert_allclose(factor, expected, 0, 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_large_polar_factors_keep_their_digits_at_any_condition(dtype, device):
    n, eps = 33, np.finfo(dtype).eps
    u, v = (
        np.linalg.qr(normal(n, n, seed=seed, dtype=np.result_type(dtype, float)))[0]
        for seed in (1, 2)
    )
    s = np.geomspace(1, 10.0 ** -np.arange(17), n).T
    a = np.r_[u * s[:, None] @ v, [u * 0, u * np.finfo(dtype).max / 4, u * np.nan]].astype(dtype)
    x, weights = ty.asarray(a, device=device), normal(n, n, dtype=dtype)
    (q, p), (alone, _) = hosted(linalg.polar(x)), hosted(linalg.polar(x[:2]))
    assert np.isnan(q[-1]).all()
    np.testing.assert_array_equal(q[:2], alone)
    np.testing.assert_allclose(q[:-1].conj().mT @ q[:-1], [np.eye(n)] * 19, 0, 30 * eps)
    np.testing.assert_allclose(q[:-2] @ p[:-2], a[:-2], 0, 10 * eps)
    np.testing.assert_allclose(q[-2], u, 0, 20 * eps)

    inner = u.conj().T @ weights @ v.conj().T
    expected = u @ ((inner - inner.conj().T) / (s[:5, None] + s[:5, :, None])) @ v
    pullback = ty.vjp(lambda y: linalg.polar(y).u, x[:5])[1]
    found = hosted(pullback(ty.asarray(np.stack([weights] * 5), device=device)))[0]
    assert np.all(abs(found - expected).max((1, 2)) <= 40 * eps / s[:5, -1] ** 2)


@pytest.mark.parametrize("a", [np.eye(3), np.eye(11, 9, dtype=complex)])
def test_polar_has_three_derivatives_at_rest(a, device):
    check_derivatives(linalg.polar, a, device=device, order=2 + (len(a) > 3))


@pytest.mark.parametrize(("n", "dtype"), [(1, float), (3, float), (12, complex)])
def test_the_generalised_problem_agrees_with_scipy(n, dtype, device):
    a, b = symmetric(normal(2, n, n, dtype=dtype)), with_values(np.linspace(1, 9, n), dtype)
    x, y = (ty.asarray(np.triu(each), device=device) for each in (a, b))
    w, v, alone = hosted([*linalg.eigh(x, y, uplo="U"), linalg.eigvalsh(x, y, uplo="U")])
    np.testing.assert_allclose([w, alone], [[scipy.linalg.eigvalsh(m, b) for m in a]] * 2, 0, 1e-13)
    np.testing.assert_allclose(a @ v, b @ v * w[:, None], 0, 1e-13)
    np.testing.assert_allclose(v.conj().mT @ b @ v, [np.eye(n)] * 2, 0, 1e-13)
    pivots = np.take_along_axis(v, abs(v).argmax(1)[:, None], 1)
    np.testing.assert_allclose(pivots, abs(pivots), 0, 1e-15)


def test_the_generalised_problem_refuses_a_bad_b():
    with pytest.raises(ValueError, match=r"eigh: matrix \[1\] .* of b is not positive definite"):
        linalg.eigh(np.eye(2), np.stack([np.eye(2), -np.eye(2)]))
    with pytest.raises(ValueError, match="differ in size"):
        linalg.eigh(np.eye(2), np.eye(3))
