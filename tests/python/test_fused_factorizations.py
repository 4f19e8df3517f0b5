"""Factorizations of small matrices as parts of other kernels."""

import re

import numpy as np
import pytest
from test_linalg import adjoint, normal

import tilery as ty
from tilery import linalg

pytestmark = pytest.mark.usefixtures("all_fused")

FUNCTIONS = {
    "eigh": linalg.eigh,
    "jacobi": lambda a: linalg.eigh(a, method="jacobi"),
    "svd": linalg.svd,
    "qr": linalg.qr,
    "inv": lambda a: (linalg.inv(a, check=False),),
    "solve": lambda a: (linalg.solve(a, a[..., :2] * 3, check=False),),
    "det": lambda a: (linalg.det(a),),
    "slogdet": linalg.slogdet,
    "cholesky": lambda a: (linalg.cholesky(a, check=False),),
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)


def host(x):
    return np.asarray(x.to_device("cpu"))


def kernels(*results):
    """How many an evaluation launches, which a stored step between them would add to."""
    before = ty.stats()["launches"]
    ty.eval(*results)
    return ty.stats()["launches"] - before


def mixed(count, n, dtype):
    """Definite matrices, with singular, huge, tiny and spoilt ones among them."""
    a = normal((count, n, n), dtype)
    a = a @ adjoint(a) + np.eye(n, dtype=dtype)
    info = np.finfo(dtype)
    a[3::17] *= info.max / 2**10
    a[5::17] *= info.tiny
    a[7::17] = 1
    a[11::17, -1, 0] = np.nan
    return a


@each_function
@pytest.mark.parametrize(("n", "dtype"), [(3, np.float32), (2, np.complex128)])
def test_fusion_changes_no_bit(device, name, n, dtype):
    a = mixed(203, n, dtype)
    order = np.random.default_rng(1).integers(len(a), size=301)
    alone = [host(x) for x in FUNCTIONS[name](ty.asarray(a, device=device))]
    picked = ty.asarray(-a.mT, device=device)[ty.asarray(order, device=device)]
    fused = [-x for x in FUNCTIONS[name](-picked.mT)]
    assert kernels(*fused) == 1
    for ours, expected in zip(fused, alone, strict=True):
        np.testing.assert_array_equal(-host(ours), expected[order], strict=True)


@pytest.mark.parametrize("name", ["eigh", "svd", "inv", "slogdet"])
def test_a_matrix_has_its_bits_in_a_batch_of_any_length(device, name):
    a = mixed(41, 3, np.float32)
    expected = [host(x) for x in FUNCTIONS[name](ty.asarray(a, device=device))]
    for count in range(1, len(a)):
        found = FUNCTIONS[name](ty.asarray(a[-count:], device=device))
        for ours, whole in zip(found, expected, strict=True):
            np.testing.assert_array_equal(host(ours), whole[-count:])


def test_normals_of_neighbourhoods_take_one_kernel(device):
    points = normal((500, 9, 3), np.float32) * np.float32([3, 2, 0.1])
    x = ty.asarray(points, device=device)
    centred = x - ty.mean(x, axis=1, keepdims=True)
    normals = linalg.eigh(centred.mT @ centred).eigenvectors[..., 0]
    assert kernels(normals) == 1
    wide = points - points.mean(1, keepdims=True, dtype=np.float64)
    expected = np.linalg.eigh(wide.mT @ wide).eigenvectors[..., 0]
    np.testing.assert_allclose(abs((host(normals) * expected).sum(1)), 1, atol=1e-5)


def test_vectors_that_nobody_reads_are_not_computed(device):
    a = ty.asarray(normal((100, 4, 4), np.float32), device=device)

    def repeated(*results):
        return sum(map(int, re.findall(r"repeat (\d+) operations", ty.explain(*results))))

    values, singular_values = linalg.eigh(a).eigenvalues * 2, linalg.svd(a).S * 2
    assert 0 < repeated(values) == repeated(linalg.eigvalsh(a)) < repeated(*linalg.eigh(a))
    assert repeated(singular_values) == repeated(linalg.svdvals(a))


@pytest.mark.parametrize("sides", [8, 9, 70])
def test_any_number_of_right_sides(device, sides):
    a, b = normal((2, 5, 3, 3)), normal((5, 3, sides), seed=1)
    x = linalg.solve(ty.asarray(a, device=device), ty.asarray(b, device=device))
    np.testing.assert_allclose(host(x), np.linalg.solve(a, b), rtol=1e-9)
    a[1, 2:4] = 1
    with pytest.raises(
        ValueError, match=r"matrix \[1, 2\] of a batch of shape \(2, 5\) is singular"
    ):
        linalg.solve(ty.asarray(a, device=device), ty.asarray(b, device=device))


@pytest.mark.parametrize("n", [3, 12])
@pytest.mark.parametrize("decorate", [ty.fuse, ty.compile])
@pytest.mark.parametrize(
    ("function", "fault"), [(linalg.inv, "singular"), (linalg.cholesky, "not positive definite")]
)
def test_a_decorated_function_names_the_first_matrix_that_fails(
    device, function, fault, decorate, n
):
    a = np.tile(4 * np.eye(n), (300, 1, 1))
    traces = decorate(lambda x: linalg.trace(function(x)))
    expected = n / 4 if function is linalg.inv else 2 * n
    np.testing.assert_array_equal(host(traces(ty.asarray(a, device=device))), expected)
    a[[271, 150]] = 1
    with pytest.raises(ValueError, match=rf"matrix \[150\] .* is {fault}"):
        traces(ty.asarray(a, device=device))


@pytest.mark.parametrize("shape", [(40, 4, 3), (2, 40, 34)])
def test_what_rests_on_singular_values_can_be_captured(device, shape):
    a, b = normal(shape), normal((*shape[:2], 1), seed=1)

    @ty.compile
    def measures(a, b):
        fit = linalg.lstsq(a, b)[0]
        return (
            linalg.pinv(a),
            fit,
            linalg.matrix_rank(a),
            linalg.cond(a),
            linalg.matrix_norm(a, ord=2),
        )

    pinv = np.linalg.pinv(a)
    expected = pinv, pinv @ b, shape[2], np.linalg.cond(a), np.linalg.matrix_norm(a, ord=2)
    found = measures(ty.asarray(a, device=device), ty.asarray(b, device=device))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(host(ours), theirs, rtol=1e-9, atol=1e-12)
