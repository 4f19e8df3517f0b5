"""A magnitude or a root has a kink at 0, which its square has not."""

import numpy as np
import pytest
from derivative_checks import close, normal

import tilery as ty

X = normal(5)


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (np.abs, 2 * np.eye(2)),
        (lambda x: np.abs(x[0] + 1j * x[1]), 2 * np.eye(2)),
        (lambda x: np.hypot(x[0], x[1]), 2 * np.eye(2)),
        (lambda x: np.sqrt(np.sum(x * x))[None], 2 * np.eye(2)),
        (lambda x: np.linalg.norm(x, keepdims=True), 2 * np.eye(2)),
        (np.std, [[0.5, -0.5], [-0.5, 0.5]]),
    ],
)
def test_the_square_of_a_root_is_smooth_at_zero(root, expected):
    for square in (
        lambda r: r**2,
        lambda r: r * r,
        lambda r: -r * 4 / -8 * r * 2,
        lambda r: (r / 2) ** 2 * 4,
    ):
        gradient = ty.grad(lambda x, square=square: np.sum(square(root(x))))
        close(gradient(np.zeros(2)), [0, 0])
        close(gradient(X[:2]), expected @ X[:2])
        close([ty.jvp(gradient, (np.zeros(2),), (t,))[1] for t in np.eye(2)], expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("root", [np.abs, np.linalg.norm, lambda x: np.std(np.r_[x, -x])])
def test_a_square_is_smooth_however_it_is_spelled(root, dtype):
    zero, one = np.zeros(1, dtype), np.ones(1, dtype)
    for f, curvature in (
        (lambda x: root(2 * x) * np.exp(x) * root(2 * x), 8),
        (lambda x: root(x) * root(x + 1), 0),
        (lambda x: (root(x) / np.float64(2)) ** 2, 0.5),
        (lambda x: (root(x) * np.ones(3, dtype) / 2)[:, None] ** 2, 1.5),
        (lambda x: np.imag(1j * root(x) * root(x)), 2),
    ):
        close(ty.jvp(ty.grad(lambda x, f=f: f(x).sum()), (zero,), (one,))[1], [curvature])
    close(ty.grad(lambda x: (root(2 * x) * root(4 * x)).sum())(one), [16])


def test_a_scaled_root_is_squared_within_range():
    x = np.float32([3e30, 4e30])
    found = ty.grad(lambda x: (np.linalg.norm(x) / 1e30) ** 2)(x)
    np.testing.assert_allclose(found, [6e-30, 8e-30], 1e-6)
    close(ty.grad(lambda x: (np.linalg.norm(x) / 1e-20) ** 2)(0 * x), [0, 0])


def test_deeply_nested_roots_are_squared():
    def nested(x):
        for _ in range(40):
            x = np.hypot(0.6 * x, 0.8 * x)
        return x**2

    close(ty.grad(nested)(3.0), 6)
