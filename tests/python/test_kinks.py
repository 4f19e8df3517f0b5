"""A formula may be smooth where a magnitude or a root in it is not."""

import random

import numpy as np
import pytest
from derivative_checks import check_derivatives, close, hosted, normal

import tilery as ty

# Each with the Hessian of half its square.
ROOTS = {
    "abs": (np.abs, np.eye(2)),
    "complex abs": (lambda x: np.abs(x[0] + 1j * x[1]), np.eye(2)),
    "hypot": (lambda x: np.hypot(x[0], 2 * x[1]), np.diag([1, 4])),
    "nested": (lambda x: np.hypot(3 * np.abs(x[0]), np.hypot(x[1], x[1])), np.diag([9, 2])),
    "sqrt": (lambda x: np.sqrt(np.sum(x * x))[None], np.eye(2)),
    "guarded sqrt": (lambda x: np.sqrt(np.maximum(np.abs(np.sum(x**2)), 0)), np.eye(2)),
    "power": (lambda x: np.sum(x**2) ** 0.5, np.eye(2)),
    "norm": (lambda x: np.linalg.norm(x, keepdims=True), np.eye(2)),
    "mapped norm": (lambda x: ty.vmap(np.linalg.norm)(np.stack([x, x])), 2 * np.eye(2)),
    "std": (np.std, np.array([[1, -1], [-1, 1]]) / 4),
}


def huber(r):
    near = np.minimum(r, 1)
    return near * near / 2 + r - near


def smoothstep(r):
    t = np.clip(r / 2, 0, 1)
    return t * t * (3 - 2 * t)


# Functions without a slope at 0, each with its second derivative there.
EVEN = {
    "square": (lambda r: r**2, 2),
    "multiples": (lambda r: -r * 4 / -8 * r * 2, 2),
    "cube": (lambda r: r**3, 0),
    "cos": (np.cos, -1),
    "matern": (lambda r: (1 + 5**0.5 * r + 5 / 3 * r**2) * np.exp(-(5**0.5) * r), -5 / 3),
    "wendland": (lambda r: np.maximum(1 - r, 0) ** 4 * (4 * r + 1), -20),
    "huber": (huber, 1),
    "smoothstep": (smoothstep, 1.5),
    "log cosh": (lambda r: r + np.log1p(np.exp(-2 * r)), 1),
    "in a loop": (lambda r: ty.loop(40, lambda y: y * np.cos(r), np.ones_like(r)), -40),
    "in a branch": (lambda r: ty.cond(r.sum() < 1, np.cosh, np.sin, r), 1),
}


def hessians(f, x, device="cpu"):
    """By each order of the two modes."""
    x, units = (
        ty.asarray(x, device=device),
        ty.asarray(np.eye(x.size, dtype=x.dtype), device=device),
    )

    def forward(g):
        return lambda y: ty.vmap(lambda t: ty.jvp(g, (y,), (t,))[1])(units)

    def reverse(g):
        return lambda y: ty.vmap(ty.vjp(g, y)[1])(units)[0]

    return hosted(
        [outer(inner(f))(x) for outer in (forward, reverse) for inner in (forward, ty.grad)]
    )


def check_at_zero(root, even, device="cpu"):
    def f(x):
        return np.sum(EVEN[even][0](ROOTS[root][0](x)))

    for found in hessians(f, np.zeros(2), device):
        close(found, EVEN[even][1] * ROOTS[root][1])


@pytest.mark.parametrize("root", ROOTS)
def test_each_root_has_an_even_function_that_is_smooth(root, device):
    check_at_zero(root, "matern", device)


@pytest.mark.parametrize("even", EVEN)
def test_each_even_function_of_a_norm_is_smooth(even, device):
    check_at_zero("norm", even, device)


STEPS = [
    lambda a, b: a * b,
    lambda a, b: a - b / 2,
    lambda a, b: np.sin(a) + b,
    lambda a, b: np.exp(a / 4) * b,
    lambda a, b: a / (2 + np.cos(b)),
    lambda a, b: (2 + np.tanh(a)) ** 1.5,
    lambda a, b: np.logaddexp(a, b),
    lambda a, b: np.real(np.exp(1j * a) * b),
    lambda a, b: np.where([True, False], a, b) ** 3,
    lambda a, b: np.maximum(a, b + 0.1234) * b,
]


@pytest.mark.parametrize("seed", range(2))
def test_the_even_part_of_a_random_formula(seed):
    rng = random.Random(seed)
    root = ROOTS[rng.choice(list(ROOTS))][0]
    plan = [(rng.choice(STEPS), rng.randrange(2), rng.randrange(count)) for count in range(3, 8)]

    def formula(r, x):
        values = [x + 0.5, x.sum() * x, r + 0 * x]
        for step, side, other in plan:
            values.append(
                step(values[-1], values[other]) if side else step(values[other], values[-1])
            )
        return values[-1]

    def f(x):
        r = root(x).ravel()[0]
        return np.sum(formula(r, x) + formula(-r, x))

    direction, nodes = normal(2, seed=seed), np.linspace(-0.01, 0.01, 9)
    fitted = np.polyfit(nodes, [float(f(ty.asarray(h * direction))) for h in nodes], 8)
    for found in hessians(f, np.zeros(2)):
        np.testing.assert_allclose(direction @ found @ direction, 2 * fitted[-3], 1e-6, 1e-6)


def test_a_root_is_mended_though_its_argument_is_not_known_to_be_a_square():
    gradient = ty.grad(lambda x: np.cos(np.sqrt(x @ x)))
    close(ty.jvp(gradient, (np.zeros(2),), (np.ones(2),)), [[0, 0], [-1, -1]])


def test_the_root_of_a_sum_of_squares_is_a_norm():
    close(ty.grad(lambda x: np.sqrt(np.mean(x**2, 1)).sum())(np.array([[0.0], [2]])), [[0], [1]])


def softplus(z):
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def test_logistic_regression_has_its_hessian_at_the_start(device):
    data, labels = normal(7, 3), normal(7) > 0

    def loss(w):
        z = ty.asarray(data, device=device) @ w
        return np.sum(softplus(z) - z * ty.asarray(labels, device=device))

    for found in hessians(loss, np.zeros(3), device):
        close(found, data.T @ data / 4)


def test_kinks_that_cancel_stay_cancelled():
    """This is the sigmoid, whose second derivative is 0 at 0."""
    close(hessians(lambda z: np.exp(-softplus(-z)).sum(), np.zeros(1)), 0)


def test_the_softplus_of_a_matrix_has_its_hessian_at_zero(device):
    def f(x):
        return ty.linalg.matrix_function(x * ty.eye(2, device=device), softplus).sum()

    close(hessians(f, np.zeros(2), device), [np.eye(2) / 4] * 4)


def test_a_kernel_matrix_has_its_derivatives_on_and_off_the_diagonal(device):
    def kernel(x, y):
        r = np.linalg.norm(x[:, None] - y, axis=-1)
        return (1 + r + r * r / 3) * np.exp(-r)

    check_derivatives(kernel, normal(4, 3), normal(4, 3), device=device)


def test_the_hessian_at_a_kink_has_derivatives_by_parameters():
    def curvature(length):
        return ty.grad(ty.grad(lambda x: length * np.cos(np.abs(x) / length)))(0.0)

    def matern(x, length, variance):
        r = np.linalg.norm(x) / length
        return variance * (1 + r) / np.exp(r)

    def offset(x, c):
        return (1 + np.abs(x)) * np.exp(c - np.abs(x))

    close(ty.grad(ty.grad(ty.grad(offset)), 1)(0.0, 1.0), -np.e)
    close(ty.value_and_grad(curvature)(2.0), [-1 / 2, 1 / 4])
    # The second derivative is -variance / length**2.
    close(ty.grad(ty.grad(ty.grad(matern)), (1, 2))(0.0, 2.0, 3.0), [3 / 4, -1 / 4])


def test_a_kink_in_a_derivative_rule_is_no_part_of_the_formula():
    """The rule of tanh takes a magnitude."""

    def f(x):
        r = np.tanh(np.abs(x) * (1 + x))
        return (np.exp(r) + np.exp(-r)) / 2

    close(ty.grad(ty.grad(ty.grad(f)))(0.0), 6)


def test_a_gaussian_has_its_fourth_derivative():
    fourth = ty.grad(ty.grad(ty.grad(ty.grad(lambda x: np.exp(-((np.abs(x) / 2) ** 2))))))
    close(fourth(0.0), 12 / 16)


@pytest.mark.parametrize("root", [np.sqrt, lambda s: s**0.5])
def test_an_even_function_of_a_square_root_has_its_first_derivative(root, device):
    zero = ty.zeros((), dtype=np.float64, device=device)
    for even, slope in (
        (lambda r: r**2, 1),
        (lambda r: (2 * r) * (3 * r), 6),
        (np.cos, -0.5),
        (lambda r: r * np.tanh(3 * r), 3),
        (lambda r: ty.loop(100, lambda y: y + 2 * r * r / 2, np.zeros_like(r)), 100),
    ):

        def f(s, even=even):
            return even(root(s))

        close(hosted([ty.grad(f)(zero), ty.jvp(f, (zero,), (zero + 1,))[1]]), slope)
    close(ty.grad(ty.grad(lambda w, s: (w * root(s)) ** 2), 1)(3.0, 0.0), 6)


def test_a_kink_in_each_step_of_a_loop():
    def f(x):
        return ty.loop(70, lambda y: y * np.cos(np.abs(x)), np.ones(2)).sum()

    close(hessians(f, np.zeros(2)), [-70 * np.eye(2)] * 4)


def log_sum(v, m):
    return m + np.log(np.exp(v - m).sum())


@pytest.mark.parametrize(
    "f",
    [
        log_sum,
        lambda v, m: np.mean((v - m) ** 2) - np.mean(v - m) ** 2,
        lambda v, m: m * np.linalg.norm(v / m),
        lambda v, m: np.linalg.solve((np.diag(v) + 1) / m, v / m).sum(),
    ],
)
def test_a_tie_that_later_steps_undo_changes_nothing(f):
    x = np.full(2, 1.5)
    found = hessians(lambda v: f(v, np.maximum(v[0], v[1])), x)
    close(found, hessians(lambda v: f(v, 2.0), x))


@pytest.mark.parametrize(
    "nothing",
    [
        lambda x: np.abs(2 * x) - 2 * np.abs(x),
        lambda x: np.maximum(2 * x, 0) / 2 + np.minimum(0, x) - x,
        lambda x: (r := np.abs(x))[None] - r,
        lambda x: (r := np.abs(x)) - (np.abs(x + 1) + r) + np.abs(x + 1),
        lambda x: (r := np.abs(x) * np.ones(3)) - r.mean(),
        lambda x: (r := np.abs(x)) - ty.cond(x[0] < 1, lambda: r, lambda: x),
        lambda x: (r := np.abs(x)) - ty.loop(2, lambda y: y * 1, r),
    ],
)
def test_a_kink_that_cancels_by_another_way_adds_nothing(nothing):
    close(hessians(lambda x: np.mean((x + nothing(x)) ** 2), np.zeros(1)), 2)


def test_a_complex_formula_is_moved_and_ends_real():
    close(
        hessians(lambda x: np.exp(1j * np.abs(x))[::-1].real.sum(), np.zeros(2)), [-np.eye(2)] * 4
    )


def test_a_term_that_overflows_away_from_its_kink_spoils_nothing():
    third = ty.grad(ty.grad(ty.grad(lambda x: np.cos(np.abs(x) * 1e20) * 1e-30)))
    np.testing.assert_allclose(third(np.float32(1e-20)), 1e30 * np.sin(1), 1e-5)


def test_what_cannot_be_mended_is_not_silently_zero():
    assert np.isinf(ty.grad(lambda s: (200 * np.sqrt(s)) ** 2)(np.float16(0)))
    assert np.isnan(ty.grad(ty.grad(lambda x: np.sqrt((x * x) ** 2)))(0.0))


def test_unrelated_kinks_do_not_mix():
    zeros = np.zeros(2)
    close(hessians(lambda x: np.abs(x[0]) * np.abs(x[1]), zeros), 0)
    close(hessians(lambda x: np.sum(np.abs(x) * np.abs(x)[::-1]), zeros), 0)
    close(hessians(lambda x: np.sum(np.abs(0 * x) * np.abs(x)), zeros), 0)
    close(ty.grad(lambda p, q: np.sqrt(p) * np.sqrt(q), (0, 1))(0.0, 0.0), [0, 0])


def test_a_root_that_is_written_twice_or_moved_is_one_root():
    centre = normal(2)

    def twice(x):
        return np.linalg.norm(x - centre) * np.linalg.norm(x - centre)

    def stacked(x):
        r = np.stack([np.linalg.norm(x - centre), 2 * np.abs(x - centre)[0], x[0] - centre[0]])
        return np.sum((1 + r[[1, 0]]) * np.exp(-r)[[1, 0]])

    close(hessians(twice, centre), [2 * np.eye(2)] * 4)
    close(ty.compile(lambda x: ty.jvp(ty.grad(twice), (x,), (0 * x + 1,))[1])(centre + 0), 2)
    close(hessians(stacked, centre), [np.diag([-5, -1])] * 4)


def test_deeply_nested_branches_are_walked_once():
    def nested(x, depth=0):
        if depth == 40:
            return np.cos(np.sqrt(x))
        return ty.cond(x < -1 - depth, lambda: x * depth, lambda: nested(x, depth + 1))

    close(ty.grad(nested)(ty.zeros((), dtype=np.float64)), -0.5)


def test_kinks_that_remain_keep_their_derivatives_of_zero():
    x = np.array([0.0, 0, 2])
    close(hessians(lambda x: np.log(np.abs(x).sum()), x), [np.diag([0, 0, -0.25])] * 4)
    close(hessians(lambda x: np.sum(np.exp(np.abs(x))), x), [np.diag([0, 0, np.exp(2)])] * 4)
    steep = ty.grad(lambda x: np.sum(np.abs(x) ** 1.5))
    close(ty.jvp(steep, (x,), (np.ones(3),))[0], [0, 0, 1.5 * 2**0.5])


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
