"""The derivatives of `linalg`, at usual matrices and where values repeat."""

import numpy as np
import pytest
from derivative_checks import check_batches, check_derivatives, hosted, normal

import tilery as ty
from tilery import linalg

REAL, COMPLEX = np.float64, np.complex128


def adjoint(x):
    return x.conj().mT


def definite(a):
    return a @ adjoint(a) + ty.eye(a.shape[-1], device=a.device)


def projectors(x):
    """Of each column, whatever its phase."""
    return x[..., :, None, :] * x.conj()[..., None, :, :]


def svd_without_phases(a, full_matrices=False):
    u, s, vh = linalg.svd(a, full_matrices=full_matrices)
    k = s.shape[-1]
    return s, u[..., :, None, :k] * vh.mT[..., None, :, :k], projectors(u), projectors(vh.mT)


# name: the function, and the shapes of its arguments for the real and for the complex test
CASES = {
    "solve": (linalg.solve, [(2, 3, 3), (3,)], [(9, 9), (2, 9, 2)]),
    "solve for many sides": (linalg.solve, [(2, 2), (2, 9)], None),
    "inv": (linalg.inv, [(9, 9)], [(2, 2, 2)]),
    "det": (linalg.det, [(2, 4, 4)], [(2, 9, 9)]),
    "det of 3": (linalg.det, [(3, 3)], None),
    "slogdet": (linalg.slogdet, [(9, 9)], [(2, 2, 2)]),
    "cholesky": (lambda a: linalg.cholesky(definite(a) + a / 9), [(2, 3, 3)], None),
    "upper cholesky": (lambda a: linalg.cholesky(definite(a) + a / 9, upper=True), None, [(9, 9)]),
    "qr": (linalg.qr, [(2, 3, 2)], [(9, 11)]),
    "complete qr": (lambda a: linalg.qr(a, mode="complete"), [(11, 9)], [(12, 9)]),
    "hessenberg": (lambda a: linalg.hessenberg(a, True), [(2, 4, 4)], [(3, 3)]),
    "eigh": (linalg.eigh, [(2, 3, 3)], [(9, 9)]),
    "upper eigh": (lambda a: linalg.eigh(a, "U", "jacobi"), [(9, 9)], [(2, 2)]),
    "eigvalsh": (linalg.eigvalsh, [(9, 9)], [(2, 2, 2)]),
    "eigh with b": (lambda a, b: linalg.eigh(a, definite(b)), [(2, 2, 2), (2, 2)], [(9, 9)] * 2),
    "svd": (linalg.svd, [(2, 3, 2)], None),
    "reduced svd": (svd_without_phases, [(9, 9)], [(9, 11)]),
    "full svd": (lambda a: svd_without_phases(a, True), [(9, 10)], [(10, 9)]),
    "svdvals": (linalg.svdvals, [(2, 2, 3)], [(10, 9)]),
    "pinv": (linalg.pinv, [(2, 3, 2)], [(9, 11)]),
    "truncated pinv": (lambda a: linalg.pinv(a, rtol=0.5), [(9, 10)], [(11, 9)]),
    "lstsq": (lambda a, b: linalg.lstsq(a, b)[:2], [(30, 9), (30,)], [(9, 11), (9, 2)]),
    "values of lstsq": (lambda a: linalg.lstsq(a, a[:, 0])[3], [(10, 9)], None),
    "norm": (lambda x: linalg.norm(x, axis=1, keepdims=True), [(2, 5)], [(3, 2)]),
    "p-norm": (lambda x: linalg.vector_norm(x, ord=3.5), None, [(5,)]),
    "negative p-norm": (lambda x: linalg.vector_norm(x, axis=0, ord=-1.5), [(5, 2)], None),
    "nuclear norm": (lambda a: linalg.matrix_norm(a, ord="nuc"), [(9, 10)], None),
    "cond": (lambda a: (linalg.cond(a), linalg.cond(a, 1)), [(9, 9)], None),
    "polar": (linalg.polar, [(2, 3, 3)], [(11, 9)]),
    "left polar": (lambda a: linalg.polar(a, "left"), [(9, 11)], [(2, 2)]),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, t)
        for name, case in CASES.items()
        for t in (REAL, COMPLEX)
        if case[1 + (t is COMPLEX)]
    ],
)
def test_rules_agree_with_differences(name, dtype, device):
    f, shapes = CASES[name][0], CASES[name][1 + (dtype is COMPLEX)]
    arrays = [normal(*shape, seed=i, dtype=dtype) for i, shape in enumerate(shapes)]
    # Second derivatives take long to compile, and most only differentiate a rule's own steps.
    common = ("solve", "inv", "cholesky", "qr", "eigh", "eigvalsh", "svd", "pinv", "norm")
    order = 2 if name in ("det", "polar") or (dtype is REAL and name in common) else 1
    check_derivatives(f, *arrays, device=device, order=order, tolerance=1e-5)


@pytest.mark.parametrize("name", ["solve", "det", "qr", "hessenberg", "eigh", "svdvals", "lstsq"])
def test_batches_agree_with_a_loop(name, device):
    f, _, shapes = CASES[name]
    arrays = [normal(*shape, seed=i) for i, shape in enumerate(shapes)]
    check_batches(f, *arrays, device=device)


def gradient(f, a, device):
    return hosted([ty.grad(f)(ty.asarray(np.asarray(a) * 1.0, device=device))])[0]


def turned(values, seed=0):
    q = np.linalg.qr(normal(len(values), len(values), seed=seed))[0]
    return q * values @ q.T, q


def symmetric(a):
    return (a + a.mT) / 2


@pytest.mark.parametrize("n", [1, 2, 4, 9])
@pytest.mark.parametrize("lost", [1, 2])
def test_det_has_its_cofactors_at_singular_matrices(n, lost, device):
    a = np.round(normal(n, n) * 3)
    a[:lost] = 0 if n <= 2 else a[-1]
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in range(n)] for i in range(n)]
    expected = np.linalg.det(np.array(minors)) * (-1.0) ** np.add.outer(range(n), range(n))
    found = gradient(linalg.det, a, device)
    np.testing.assert_allclose(found, expected, 0, 1e-13 * np.linalg.norm(a, 2) ** (n - 1))
    check_derivatives(ty.grad(linalg.det), a / 3, device=device, order=1, tolerance=1e-5)


def test_the_vector_of_a_simple_value_has_a_gradient_beside_a_pair(device):
    found = gradient(lambda a: linalg.eigh(symmetric(a))[1][1, -1], np.diag([4, 1, 1]), device)
    np.testing.assert_allclose(found, [[0, 1 / 6, 0], [1 / 6, 0, 0], [0, 0, 0]], 0, 1e-16)


@pytest.mark.parametrize("method", ["auto", "jacobi"])
@pytest.mark.parametrize("n", [3, 12])
def test_repeated_eigenvalues_give_the_true_gradient_or_nan(n, method, device):
    a, q = turned(np.r_[np.ones(n - 1), 4])

    def of(loss, at=a):
        return gradient(lambda x: loss(*linalg.eigh(symmetric(x), method=method)), at, device)

    top = q[:, -1]
    np.testing.assert_allclose(of(lambda w, v: np.log(w).sum()), np.linalg.inv(a), 0, 1e-14)
    np.testing.assert_allclose(of(lambda w, v: w[-1]), np.outer(top, top), 0, 1e-14)
    scaled = (
        np.outer(top, top) * top[0] ** 2
        + symmetric(np.outer(np.eye(n)[0] - top * top[0], top)) * top[0] * 8 / 3
    )
    np.testing.assert_allclose(of(lambda w, v: (v * w)[0, -1] * v[0, -1]), scaled, 0, 1e-14)
    # At rest, each cotangent is nothing but rounding.
    np.testing.assert_allclose(of(lambda w, v: ((w - 1) ** 2).sum(), q @ q.T), 0, 0, 1e-13)
    for at in a, np.diag(np.r_[np.ones(n - 1), 4]):
        assert np.isnan(of(lambda w, v: w[0], at)).all()
        assert np.isnan(of(lambda w, v: v[0, 0], at)).all()


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize(("f", "scale"), [(np.log, 1), (np.positive, 0)])
def test_vectors_whose_cotangent_is_zero_by_accident_give_nan(f, scale, reads, device):
    def by_hand(a):
        w, v = linalg.eigh(a)
        assert not reads or w[0] >= 0
        return (v * f(w) @ v.T)[1, 0]

    assert np.isnan(gradient(by_hand, np.eye(3) * scale, device)[1, 0])


def test_a_cluster_spoils_only_its_own_matrix(device):
    a = np.stack([np.eye(3), np.diag([1, 2, 3])])
    found = gradient(lambda x: linalg.eigvalsh(x)[:, 0].sum(), a, device)
    assert np.isnan(found[0, 0, 0])
    np.testing.assert_array_equal(found[1], np.diag([1, 0, 0]))


def test_jacobi_tells_tiny_values_apart(device):
    a = np.diag([1e-30, 2e-30, 1])
    found = gradient(lambda x: linalg.eigvalsh(x, method="jacobi")[0], a, device)
    np.testing.assert_array_equal(found, np.diag([1, 0, 0]))


@pytest.mark.parametrize(
    ("f", "values"), [(linalg.eigvalsh, [1, 1, 2, 5, 5, 5]), (linalg.svdvals, [3, 3, 2, 1, 0, 0])]
)
def test_repeated_values_have_one_sided_tangents(f, values, device):
    a, change = turned(values)[0], normal(6, 6)
    x, t = (ty.asarray(each, device=device) for each in (a, change))
    tangent, here, there = hosted([ty.jvp(f, (x,), (t,))[1], f(x), f(x + 1e-7 * t)])
    np.testing.assert_allclose(tangent, (there - here) / 1e-7, 0, 1e-5)


@pytest.mark.parametrize("n", [3, 4, 7, 20])
def test_repeated_extremes_share_their_gradient(n, device):
    for other, loss in (1, np.max), (400, np.min), (1, lambda w: 5 * (w.max() - 3.9) ** 2):
        a, q = turned(np.r_[np.full(n - 1, 4), other])
        found = gradient(lambda x, f=loss: f(linalg.eigvalsh(symmetric(x))), a, device)
        np.testing.assert_allclose(found, q[:, :-1] @ q[:, :-1].T / (n - 1), 0, 1e-13)


def test_tiny_values_keep_their_own_gradients(device):
    w = np.array([1e-20, 2e-20, 1])
    found = gradient(lambda x: np.log(linalg.eigvalsh(x)).sum(), np.diag(w), device)
    np.testing.assert_allclose(found, np.diag(1 / w))
    found = gradient(lambda x: linalg.eigvalsh(x).min(), np.diag(w), device)
    np.testing.assert_array_equal(found, np.diag([1, 0, 0]))


def test_repeated_singular_values_give_the_true_gradient_or_nan(device):
    a = np.diag([3.0, 1, 1, 0])[:, [2, 0, 3, 1]]
    tall = np.r_[a, np.zeros((1, 4))]
    np.testing.assert_allclose(gradient(lambda x: (linalg.svdvals(x) ** 2).sum(), a, device), 2 * a)
    np.testing.assert_allclose(gradient(lambda x: linalg.norm(x, "nuc"), a, device), np.sign(a))
    for loss in (lambda u, s, vh: s[1], lambda u, s, vh: s[-1], lambda u, s, vh: u[0, 3]):
        assert np.isnan(gradient(lambda x, f=loss: f(*linalg.svd(x)), tall, device)).all()

    def null_vector(x):
        return projectors(linalg.svd(x).Vh.mT[:, -1:])

    check_derivatives(null_vector, tall, device=device, order=1)


def test_the_phase_of_a_singular_vector_has_no_gradient(device):
    a = normal(2, 2, dtype=COMPLEX)
    assert np.isnan(gradient(lambda x: linalg.svd(x).U[0, 0].real, a, device)).all()


@pytest.mark.parametrize("order", [2, 3, 1.5])
def test_norms_have_gradients_at_zero_and_at_any_scale(order, device):
    def norm(x):
        return linalg.vector_norm(x, ord=order)

    np.testing.assert_array_equal(gradient(lambda x: norm(x) ** 2, np.zeros(3), device), 0)
    x = np.array([3.0, 0, -4])
    expected = np.sign(x) * (abs(x) / np.linalg.norm(x, order)) ** (order - 1)
    for scale in 1e-300, 1e300:
        np.testing.assert_allclose(gradient(norm, x * scale, device), expected, 1e-14)


def logarithm(w, v):
    return ((v * np.log(w)) @ v.T)[1, 0]


@pytest.mark.parametrize("around", [lambda f: f, ty.compile])
def test_an_accidental_zero_from_elsewhere_gives_nan(around, device):
    def in_two_steps(a):
        parts, pullback = ty.vjp(lambda a: tuple(linalg.eigh(a)), a)
        cotangents = ty.grad(logarithm, (0, 1))(*parts)
        return pullback(cotangents)[0]

    def by_a_loop(a):
        w, v = linalg.eigh(a)
        return logarithm(ty.loop(3, lambda w: np.roll(w, 1), w), v)

    def by_other_values(a):
        return logarithm(linalg.eigvalsh(a), linalg.eigh(a)[1])

    def in_a_loop(a):
        return logarithm(*ty.loop(1, lambda _: tuple(linalg.eigh(a)), (a[0], a)))

    def by_quotients(a):
        v = linalg.eigh(a)[1]
        return logarithm((v * (a @ v)).sum(axis=0), v)

    losses = by_a_loop, by_other_values, in_a_loop, by_quotients
    for gradient in (in_two_steps, *map(ty.grad, losses)):
        assert np.isnan(hosted(around(gradient)(ty.eye(3, device=device)))).any()


@pytest.mark.parametrize(
    "energy",
    [
        lambda a: (ty.log(linalg.eigvalsh(a)) ** 2).sum(),
        lambda a: ((linalg.svdvals(a) - 1) ** 2).sum(),
        lambda a: linalg.eigvalsh(a).var(),
    ],
)
def test_a_gradient_of_zero_hides_no_second_derivative(energy, device):
    rest, shear = (ty.asarray(x, device=device) for x in (np.eye(2), 1 - np.eye(2)))
    gradient, change = ty.jvp(ty.grad(energy), (rest,), (shear,))
    assert ty.all(gradient == 0) and ty.isnan(change[1, 0])


def test_a_simple_value_has_a_second_derivative_beside_repeated_ones(device):
    def gradient(a):
        return ty.grad(lambda a: linalg.eigvalsh(a)[-1] ** 2)(a)

    a, step = (ty.asarray(x, device=device) for x in (np.diag([1.0, 1, 3]), 1 - np.eye(3)))
    expected = (gradient(a + 1e-6 * step) - gradient(a - 1e-6 * step)) / 2e-6
    assert ty.max(abs(ty.jvp(gradient, (a,), (step,))[1] - expected)) < 1e-7


def test_a_dropped_value_of_zero_counts_in_second_derivatives(device):
    check_derivatives(lambda a: linalg.pinv(a, rtol=1e-3), np.diag([2.0, 1, 0]), device=device)


def test_least_squares_has_second_derivatives_at_repeated_values(device):
    for solve in (lambda a, b: np.linalg.lstsq(a, b)[0], lambda a, b: np.linalg.pinv(a) @ b):
        check_derivatives(solve, np.eye(3), normal(3), device=device)
