"""Derivatives and batches of loops and branches, and of random programs."""

import numpy as np
import pytest
from derivative_checks import check_batches, check_derivatives, hosted, normal

import tilery as ty


def mixing(rate):
    """A step that is not elementwise."""
    return lambda s: (s[0] + rate * ty.sin(ty.roll(s[0], 1)), s[1] * 0.9 + ty.mean(s[0] * rate))


def plain_loop(n, body, state):
    for _ in range(n):
        state = body(state)
    return state


def until_large(x, rate):
    return ty.while_loop(lambda y: ty.sum(y * y) < 400, lambda y: y + ty.flip(y) * rate * rate, x)


def with_varying_steps(x, rate):
    for k in range(300):
        x = x + ty.roll(ty.tanh(x), 1) * rate / (k + 1)
    return x


PROGRAMS = {
    "none": lambda x, rate: ty.loop(0, mixing(rate), (x, rate)),
    "few": lambda x, rate: ty.loop(3, mixing(rate), (x, rate)),
    "some": lambda x, rate: ty.loop(17, mixing(rate), (x, rate)),
    "many": lambda x, rate: ty.loop(67, mixing(rate / 2), (x, rate)),
    "elementwise": lambda x, rate: ty.loop(
        50, lambda s: (s[1], ty.sin(s[0]) + rate * s[1]), (x, x * 0)
    ),
    "nested": lambda x, rate: ty.loop(21, lambda s: ty.loop(19, mixing(rate / 9), s), (x, rate)),
    "while": until_large,
    "plain": with_varying_steps,
    "cond": lambda x, rate: [
        ty.cond(p, lambda y: y**3 * rate, lambda y: ty.roll(y, 1), x)
        for p in (rate > 0.24, rate < 0.24)
    ],
}
ARGUMENTS = normal(5), np.array(0.25)


@pytest.mark.parametrize("name", PROGRAMS)
def test_derivatives(device, name):
    order = 1 if name in ("nested", "plain") else 2
    check_derivatives(PROGRAMS[name], *ARGUMENTS, device=device, order=order)


@pytest.mark.parametrize("name", ["many", "while", "cond"])
def test_batches(device, name):
    check_batches(PROGRAMS[name], *ARGUMENTS, device=device)


def test_a_count_for_each_item(device):
    counts = np.array([3, 0, 40, 7])
    found = ty.vmap(lambda n, x: ty.loop(n, lambda y: y * 1.5, x), (0, None))(
        ty.asarray(counts, device=device), ty.ones(2, device=device)
    )
    np.testing.assert_allclose(hosted([found])[0], np.outer(1.5**counts, [1, 1]))


def test_a_count_that_is_known_only_at_the_call(device):
    @ty.compile
    @ty.grad
    def gradient(x, n):
        return ty.loop(n, lambda y: ty.roll(y, 1) * 1.001, x)[0]

    for n in (-1, 0, 1, 16, 17, 257, 4200):
        found = gradient(ty.ones(7, device=device), ty.asarray(n, device=device))
        np.testing.assert_allclose(
            hosted([found])[0], np.eye(7)[-max(n, 0) % 7] * 1.001 ** max(n, 0)
        )


@pytest.mark.parametrize("repeat", [ty.loop, plain_loop])
def test_a_long_loop_keeps_the_root_of_its_states(device, repeat):
    steps, size = 1111, 40_001
    x = ty.linspace(0, 1, size, device=device)
    ty.eval(x)
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    gradient = ty.grad(
        lambda x: repeat(steps, lambda y: ty.roll(y, 1) ** 2 / (ty.roll(y, 1) + 0), x + 1)[0]
    )
    [found] = hosted([gradient(x)])
    np.testing.assert_allclose(found, np.arange(size) == size - steps, atol=1e-9)
    assert ty.stats()["peak_bytes"] - before < 4 * steps**0.5 * size * 8


def test_a_branch_that_is_not_taken_spreads_no_nan(device):
    def f(x):
        return ty.cond(x > 0, ty.sqrt, lambda y: 2 * y, x)

    x = ty.asarray([-1.0, 4.0], device=device)
    for gradient in ty.vmap(ty.grad(f)), ty.grad(lambda x: ty.sum(ty.vmap(f)(x))):
        np.testing.assert_array_equal(hosted([gradient(x)])[0], [2, 0.25])


def written(a, b):
    a = a * 1
    a[1:, 0] = b[0, :-1]
    return a


STEPS = [
    lambda a, b: ty.tanh(a) * b,
    lambda a, b: a / (1 + b * b),
    lambda a, b: ty.where(a > b, a, ty.sin(b)),
    lambda a, b: a @ b.T / 4,
    lambda a, b: a - ty.mean(b, axis=0),
    lambda a, b: ty.softmax(a, axis=1) + ty.max(b),
    lambda a, b: ty.cumulative_sum(a, axis=0) - ty.flip(b),
    lambda a, b: ty.sort(a, axis=1) * b[2],
    lambda a, b: ty.concat([a[:1], b[1:]])[[3, 0, 0, 1]],
    lambda a, b: ty.fft.irfft(ty.fft.rfft(a) * ty.fft.rfft(b)) / 4,
    lambda a, b: ty.loop(20, lambda s: ty.sin(s.T) * 0.5 + b, a),
    lambda a, b: ty.vmap(ty.grad(lambda u, v: ty.sum(ty.cos(u * v))))(a, b),
    written,
]


@pytest.mark.parametrize("seed", range(10))
def test_random_programs(device, seed):
    rng = np.random.default_rng(seed)
    choices = [(rng.integers(len(STEPS)), *rng.integers(0, 2 + i, 1)) for i in range(5)]

    def program(*values):
        values = list(values)
        for step, other in choices:
            values.append(STEPS[step](values[-1], values[other]))
        return values[-1]

    arrays = normal(4, 4, seed=seed), normal(4, 4, seed=seed + 100)
    check_derivatives(program, *arrays, device=device, order=1 + (seed < 3))
    if seed >= 8:
        check_batches(program, *arrays, device=device)


@pytest.mark.parametrize("signs", [(1, -1, 1), (-1, -1, -1)])
def test_an_item_that_would_fail_in_a_step_that_it_skips_spoils_no_gradient(signs, device):
    def branch(a, w):
        return ty.cond(a[0, 0] > 0, lambda: (ty.linalg.cholesky(a * w) @ w).sum(), (a * w).sum)

    def ragged(a, w):
        return ty.while_loop(
            lambda y: y[0, 0] > 0, lambda y: ty.linalg.cholesky(y * w) - 2, a
        ).sum()

    matrices = np.array([[2.0, 1], [1, 3]]) * np.reshape(signs, (3, 1, 1))
    for f in (branch, ragged):
        check_derivatives(ty.vmap(f, (0, None)), matrices, np.ones((2, 2)), device=device, order=1)
