"""Small products that share terms fuse into one kernel, with sums nested in many orders."""

import os
import random

import numpy as np
import pytest

import tilery as ty

A = np.array([[1.0, 0], [1, 1], [1, 2]])
P = np.array([[1.0, 2, 3], [4, 5, 7]])
M = np.array([[1.0, 2], [3, 5]])
B, W = np.array([1.0, 0, 2]), np.array([1.0, 2, 3])
SCALE = int(os.environ.get("TILERY_TEST_SCALE", 1))


def check_gradient(loss, x, device):
    """Against complex steps."""
    steps = np.eye(x.size).reshape(-1, *x.shape) * 1e-30j
    expected = np.reshape([loss(x + step, np.asarray).imag * 1e30 for step in steps], x.shape)

    def placed(array):
        return ty.asarray(array, device=device)

    got = np.asarray(ty.grad(loss)(placed(x), placed).to_device("cpu"))
    np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-9 * abs(expected).max())


def symmetrised(x, at):
    v = (at(A).T @ at(W)[:, None]).T @ x.T
    return (((v.T + v).T @ at(A) @ at(W[:2])) ** 2).sum()


def squared(x, at):
    v = x @ at(M)
    return (((v.T @ (v + v)).T @ at(P) @ at(W)) ** 2).sum()


def residual(x, at):
    i = at(P) @ x
    return (at(A) @ (((at(M) @ i.T - i) @ at(P) + at(M) @ (x - at(A) @ i).T) @ at(B)) * at(W)).sum()


@pytest.mark.parametrize("loss", [symmetrised, squared, residual])
def test_a_sum_is_not_nested_in_another_over_its_variable(loss, device):
    check_gradient(loss, A, device)


@pytest.mark.parametrize("shape", [(3, 2), (4, 2), (4, 3), (10, 3)])
def test_the_residual_of_a_small_fit(shape):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=shape), rng.normal(size=shape[0])
    x = np.linalg.lstsq(a, b)[0]
    gradient = ty.grad(lambda a: ty.linalg.lstsq(a, b)[1].sum())(a)
    np.testing.assert_allclose(gradient, 2 * np.outer(a @ x - b, x), atol=1e-12)


def random_loss(seed):
    constants = np.random.default_rng(seed).normal(size=(6, 3, 3))

    def loss(x, at):
        chooser = random.Random(seed)
        given = [at(each[: 2 + i % 2, : 1 + i // 2].copy()) for i, each in enumerate(constants)]
        made = [x]

        def pick(share_of_recent):
            value = chooser.choice(
                made[-3:] if chooser.random() < share_of_recent else made + given
            )
            return value.T if chooser.random() < 0.5 else value

        for _ in range(chooser.randint(12, 24)):
            is_product = chooser.random() < 0.75
            a, b = pick(1), pick(0.2 if is_product else 0.8)
            if is_product and a.shape[1] == b.shape[0]:
                made.append(a @ b)
            elif all(m == n or 1 in (m, n) for m, n in zip(a.shape, b.shape, strict=True)):
                made.append(a + b)
        return ((made[-1] @ at(W[: made[-1].shape[1]])) ** 2).sum()

    return loss


@pytest.mark.parametrize("batch", range(SCALE))
def test_random_programs(batch, device):
    for seed in range(40 * batch, 40 * batch + 40):
        check_gradient(random_loss(seed), A + 0.5, device)
