"""What `grad`, `vjp`, `jvp`, `vmap` and users' rules take, give and refuse."""

import dataclasses
import gc
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special
from derivative_checks import check_batches, check_derivatives, close, normal

import tilery as ty

X = normal(5)


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: ty.linalg.vector_norm(x) ** 2, [0, 0], [0, 0]),
        (lambda x: ty.maximum(ty.sqrt(x[0] * x[0] + x[1] * x[1]), 1e-10), [0, 0], [0, 0]),
        (lambda x: ty.sum(ty.cumulative_prod(x)), [0, 2, 3], [9, 0, 0]),
        (lambda x: ty.sum(ty.max(x, axis=0)), np.ones((4, 3)), np.full((4, 3), 0.25)),
        (lambda x: ty.sigmoid(x[0]), [0], [0.25]),
        (lambda x: ty.sum(ty.where(x > 0, x * ty.log(x), 0)), [-1, 0, 1], [0, 0, 1]),
        (ty.prod, [0, 2, 3], [6, 0, 0]),
        (ty.prod, [0, *range(1, 12)], [39916800] + [0] * 11),
        (lambda x: ty.sum(x**1.5 + x**0 + x**3), [0, 1], [0, 4.5]),
        (lambda x: x[0] ** x[1], [0, 2], [0, 0]),
        (ty.logsumexp, [-np.inf, 1e4, 1e4], [0, 0.5, 0.5]),
        (lambda x: ty.hypot(x[0], x[1]) + ty.abs(x[0]), [0, 0], [0, 0]),
        (ty.std, [1e200, -1e200], [0.5, -0.5]),
        (ty.var, [1e200, -1e200], [1e200, -1e200]),
        (ty.std, [2, 2], [0, 0]),
        (ty.sum, [], []),
        (lambda x: np.interp(x[0], [0, 1, 2], [0, 3, 6]), [1], [3]),
        (lambda x: np.interp(-x[0], [0, 1], [0, 1], left=x[0]), [5], [1]),
        (lambda x: np.fmod(x[0], 5) + np.modf(x[1])[0], [0, 0], [1, 1]),
        (lambda x: np.logaddexp2(x[0], x[1]), [1, 1], [0.5, 0.5]),
        (lambda x: scipy.special.xlogy(x[0], x[1]), [0, np.e], [1, 0]),
        (
            lambda x: (np.arcsin(x + 0j) - np.arccos(x + 0j)).imag.sum(),
            [1.25, -1.25],
            [8 / 3, -8 / 3],
        ),
        (lambda x: np.sinc(x[0]), [1e-9], [-(np.pi**2) / 3e9]),
        (lambda x: ty.sum(ty.quantile(ty.arange(3.0), x)), [0, 0.5, 1], [2, 2, 2]),
        (lambda x: np.pad(x, 2, constant_values=x[0]).sum(), [1, 2], [5, 1]),
        (lambda x: np.partition(x, 1)[1], [3, 1, 2], [0, 0, 1]),
        (lambda x: np.cov(x[:2], aweights=x[2:]), [0, 2, 1, 3], [-2, 2, 0, 0]),
        (lambda x: ty.asarray(x, copy=True).sum(), [1], [1]),
        (lambda x: x[0] * (int(x[0]) + math.ceil(x[0]) + round(x[0])), [2.25], [7]),
    ],
)
def test_points_that_are_hard(f, x, expected):
    x = np.array(x, float)
    close(ty.grad(f)(x), expected)
    close(
        ty.jvp(f, (x,), (x * 0 + 1 if np.isfinite(x).all() else np.ones(3),))[1], np.sum(expected)
    )


def test_second_derivatives_at_ties_and_zeros():
    def hessian(f, x):
        return ty.vmap(lambda t: ty.jvp(ty.grad(f), (x,), (t,))[1])(np.eye(len(x)))

    close(hessian(ty.logsumexp, np.zeros(2)), [[0.25, -0.25], [-0.25, 0.25]])
    close(hessian(ty.prod, np.array([0.0, 0, 3])), [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


@dataclasses.dataclass
class Model:
    weights: np.ndarray
    parts: dict
    name: str = "model"


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_gradients_are_like_their_arguments(dtype):
    def loss(model, scale, power):
        return np.sum(model.weights**power) * scale + model.parts["bias"], {
            "seen": model.weights + 1
        }

    model = Model(np.array([1, 2], dtype), {"bias": 0.5})
    (value, other), (found, by_scale) = ty.value_and_grad(loss, (0, 1), has_aux=True)(
        model, 3.0, power=2
    )
    assert value == 15.5 and value.dtype == dtype
    assert type(found.weights) is np.ndarray and found.weights.dtype == dtype
    assert (list(found.weights), found.parts, found.name, by_scale) == (
        [6, 12],
        {"bias": 1},
        "model",
        5,
    )
    close(other["seen"], [2, 3])


def test_complex_gradients_point_uphill():
    z = normal(3, dtype=complex)
    close(ty.grad(lambda z: np.sum(np.abs(z) ** 2))(z), 2 * z)
    close(ty.grad(lambda z: np.sum(z * 1j).real)(z), [-1j] * 3)


def test_nested_derivatives_keep_their_variables_apart():
    assert float(ty.grad(ty.grad(ty.grad(ty.sin)))(0.0)) == -1
    assert float(ty.grad(lambda x: x * ty.grad(lambda y: x + y)(1.0))(1.0)) == 1
    assert float(ty.grad(lambda x: x * ty.grad(lambda y: x * y)(x))(3.0)) == 6


def test_a_transform_of_arrays_may_close_over_what_varies():
    close(ty.grad(lambda w: ty.vmap(lambda x: x * w)(X).sum())(2.0), X.sum())
    close(ty.grad(lambda w: ty.grad(lambda x: np.sum(x * x * w))(X)[0])(2.0), 2 * X[0])


def rows_in_turn(x, reads=False):
    for i in range(1, len(x)):
        if not reads or x[i - 1, 0] > -9:
            x[i] += np.sin(x[i - 1])
    return x.sum()


@pytest.mark.parametrize(
    "call",
    [
        ty.grad(rows_in_turn),
        lambda x: ty.grad(rows_in_turn)(x, reads=True),
        lambda x: ty.jvp(rows_in_turn, (x,), (x,)),
        lambda x: ty.vmap(rows_in_turn)(x[None]),
    ],
)
def test_an_array_that_is_written_often_is_not_kept_each_time(call):
    x = np.ones((300, 100))
    gc.collect()
    gc.disable()
    try:
        before = ty.stats()["bytes_in_use"]
        ty.reset_peak_bytes()
        call(x)
        assert ty.stats()["peak_bytes"] - before < 40 * x.nbytes
        assert ty.stats()["bytes_in_use"] == before
    finally:
        gc.enable()


def test_numpy_code_with_writes_and_branches():
    def f(x):
        total = np.zeros(3)
        while np.abs(x).max() > 0.01:
            x /= 2
        for i in np.argsort(x)[:3].tolist():
            total[i % 3] += x[i] if x[i] > 0 else -x[i]
        return total.sum()

    x = np.array([0.08, -0.02, 0.04, 0.01])
    close(ty.grad(f)(x), [0, -0.125, 0.125, 0.125])
    close(x, [0.08, -0.02, 0.04, 0.01])


def test_values_can_be_seen_but_not_taken_out(capsys):
    def f(x):
        ty.eval(x * 2)
        print(x * 2)
        return float(ty.stop_gradient(x[0])) * ty.sum(x)

    close(ty.grad(f)(np.array([3.0, 4])), [3, 3])
    assert "6" in capsys.readouterr().out
    for lose in float, lambda x: x.item(), scipy.special.dawsn:
        with pytest.raises(TypeError, match="gradient would be lost"):
            ty.grad(lambda x, lose=lose: x * lose(x))(ty.asarray(1.0))


def test_a_pullback_keeps_the_values_that_it_was_made_with():
    for size in 5, 100_001:
        x = np.full(size, 3.0)
        value, pullback = ty.vjp(lambda x: np.sum(x * x), x)
        x[:] = 0
        for weight in 1.0, 2.0:
            [found] = pullback(weight)
            assert type(found) is np.ndarray and np.all(found == 6 * weight)


def test_gradients_are_compiled_and_fused():
    offset = np.ones(5)
    inner = ty.compile(lambda x: np.sin(x + offset))
    step = ty.compile(ty.value_and_grad(lambda x, scale: scale * np.sum(inner(x)), (0, 1)))
    for scale in 1.0, 2.0:
        offset += 1
        value, (by_x, by_scale) = step(X, scale)
        close(by_x, scale * np.cos(X + offset))
        close([value, by_scale], np.sin(X + offset).sum() * np.array([scale, 1]))
    x = ty.asarray(normal(999))
    before = ty.stats()["launches"]
    ty.eval(ty.grad(lambda x: ty.sum((x[1:] - x[:-1]) ** 2 + ty.tanh(x[1:])))(x))
    assert ty.stats()["launches"] == before + 1


def test_errors_that_depend_on_values_are_raised():
    indices = np.array([[0, 1], [1, 7]])
    with pytest.raises(IndexError, match="7"):
        ty.grad(lambda x, i: x[i].sum())(X, indices)
    with pytest.raises(IndexError, match="7"):
        ty.vmap(lambda i, x: x[i], (0, None))(indices, X)


def doubled(x):
    def work(tile, given, result):
        result[...] = 2 * given

    return ty.tile_map(work, [x], [ty.TileOutput(x.dtype)])[0]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ty.grad(ty.sin)(X), ValueError, r"shape \(\), not \(5,\)"),
        (lambda: ty.grad(ty.sum)(X + 0j), TypeError, "real float, not complex128"),
        (lambda: ty.grad(ty.sum)(np.arange(3)), TypeError, "int64 has no derivative"),
        (lambda: ty.grad(lambda x: (x, x))(1.0), TypeError, "has_aux"),
        (lambda: ty.grad(ty.sum, has_aux=True)(X), TypeError, "pair"),
        (lambda: ty.grad(ty.sum, 1)(X), TypeError, "argnums has 1"),
        (lambda: ty.grad(lambda x: 1.0)(object()), TypeError, "no array"),
        (lambda: ty.jvp(ty.sin, (X,), (X[1:],)), ValueError, r"tangent 0 has shape \(4,\)"),
        (lambda: ty.jvp(ty.sin, X, X), TypeError, "tuple"),
        (lambda: ty.vjp(ty.sin, X)[1]((X, X)), TypeError, "cotangent is a tuple of 2"),
        (lambda: ty.vmap(ty.add)(X, X[1:]), ValueError, "the batch's 5 items"),
        (lambda: ty.vmap(ty.add)(X, 1.0), ValueError, "None in in_axes"),
        (lambda: ty.vmap(ty.add, (0,))(X, X), TypeError, "in_axes is a tuple of 1"),
        (lambda: ty.vmap(ty.sin, "rows")(X), TypeError, "integer"),
        (lambda: ty.vmap(ty.sin, 0, None)(X), ValueError, "depends on the item"),
        (lambda: ty.vmap(ty.sin, 0, 1)(X), IndexError, "out_axes has 1"),
        (lambda: ty.grad(lambda x: np.frexp(x)[0])(1.0), TypeError, "numpy.frexp: .* lost"),
        (lambda: ty.vmap(lambda x: x if x > 0 else -x)(X), TypeError, "no values"),
        (lambda: ty.grad(lambda x: ty.sum(doubled(x)))(X), TypeError, "tile_map has no derivative"),
        (lambda: ty.grad(ty.custom_jvp(ty.sin))(1.0), TypeError, "defjvp"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_what_has_no_rule_may_be_used_where_none_is_needed():
    close(ty.grad(lambda x: ty.sum(x * (doubled(x) > 0)))(X), X > 0)
    close(ty.grad(lambda x: (ty.sum(x), doubled(x)), has_aux=True)(X)[1], 2 * X)
    close(ty.vmap(doubled)(normal(3, 5)), 2 * normal(3, 5))


def test_vmap_takes_axes_that_nest():
    a, b = normal(3, 4), normal(4, 2)
    found = ty.vmap(
        lambda p, s: {"sum": p["a"].sum() * s + p["b"], "same": s}, ({"a": 1, "b": 0}, None), -1
    )({"a": a, "b": b}, 2.0)
    close(found["sum"], (2 * a.sum(0)[:, None] + b).T)
    close(found["same"], [2] * 4)
    close(ty.vmap(ty.vmap(np.dot, (None, 1)), (0, None))(a, b), a @ b)
    close(ty.vmap(lambda x, y: (x, 2 * y), (0, None), (0, None))(a, b)[1], 2 * b)
    assert ty.vmap(ty.sort)(np.zeros((0, 3))).shape == (0, 3)


@ty.custom_jvp
def root_of(a, b):
    """Of x^3 + a x = b."""
    return ty.loop(30, lambda x: x - (x**3 + a * x - b) / (3 * x * x + a), b * 0 + a * 0)


@root_of.defjvp
def _(primals, tangents):
    x = root_of(*primals)
    return x, (tangents[1] - x * tangents[0]) / (3 * x * x + primals[0])


@ty.custom_vjp
def cubed(x, scale=2):
    return doubled(x) * x * x * scale / 2


cubed.defvjp(
    lambda x, scale: (cubed(x, scale), 3 * scale * x * x), lambda slope, g: (slope * g, None)
)


@pytest.mark.parametrize("f", [root_of, lambda a, b: cubed(a) * b])
def test_a_rule_serves_both_modes_and_batches(f):
    check_derivatives(f, X**2 + 1, X)
    check_derivatives(ty.vmap(f, (0, None)), normal(2, 5) ** 2 + 1, X, order=1)
    check_batches(ty.grad(lambda a, b: ty.sum(f(a, b))), X**2 + 1, X)


def test_a_rule_replaces_the_derivative_but_not_that_of_what_is_closed_over():
    def f(x, y):
        clipped = ty.custom_vjp(lambda limit, x: x * y, nondiff_argnums=(0,))
        clipped.defvjp(lambda limit, x: (x, None), lambda limit, _, g: (ty.clip(g, -limit, limit),))
        return 10 * clipped(0.5, x)

    close([float(x) for x in ty.grad(f, (0, 1))(2.0, 3.0)], [0.5, 20])


def test_rules_hold_in_a_reducer_and_in_another_thread():
    steep = ty.custom_jvp(lambda x: x + 1)
    steep.defjvp(lambda p, t: (steep(*p), 5 * t[0]))

    def f(x):
        return x * ty.stop_gradient(x) + steep(x)

    total = ty.Reducer(identity=(0,), lift=lambda x, _: (f(x),), merge=lambda a, b: (a[0] + b[0],))
    close(ty.reduce(X, total)[0], np.sum(X * X + X + 1))
    close(ty.grad(lambda x: ty.reduce(x, total)[0])(X), X + 5)
    with ThreadPoolExecutor(1) as pool:
        close(ty.grad(lambda x: pool.submit(f, x).result().sum())(X), X + 5)


def test_a_function_with_a_rule_may_call_another_library():
    dawson = ty.custom_jvp(lambda x: scipy.special.dawsn(x))
    dawson.defjvp(lambda p, t: (dawson(*p), (1 - 2 * p[0] * dawson(*p)) * t[0]))
    found = ty.grad(lambda x: np.sum(dawson(x)))(X)
    assert type(found) is np.ndarray
    close(found, 1 - 2 * X * scipy.special.dawsn(X))


def test_high_derivatives_hold_where_a_factor_passes_through_zero():
    def forward(f):
        return lambda x: ty.jvp(f, (x,), (1.0,))[1]

    for d in ty.grad, forward:
        assert d(d(d(lambda x: x * x * x + np.sin(x * x) * x)))(0.0) == 12
        assert d(d(d(d(lambda x: np.exp(x * x)))))(0.0) == 12


def with_rule(rule):
    f = ty.custom_jvp(lambda x: x)
    f.defjvp(lambda primals, tangents: (primals[0], rule(*primals, *tangents)))
    return f


NOT_LINEAR = """
    t * t; abs(t); np.cos(x); t + 1; t + x; np.clip(t, -1, 1); x / t; np.sort(t); t.max() * x
    np.where(x > 0, t, 1); np.where(x > 0, 1.0, 0); np.where(t > 0, t, 0); np.floor(t); t.cumprod()
    t * np.linalg.norm(t); t @ t * x; np.append(t[1:], 1); ty.loop(3, lambda s: s * t, t)
    ty.loop(3, lambda s: s + t, x); ty.cond(x[0] > 0, np.sort, np.flip, t)
    ty.while_loop(lambda s: abs(s).max() > 1e-3, lambda s: s / 2, t)
"""
LINEAR = """
    t / x - t.mean(); t + 0 * x; np.zeros(3) + t[::-1]; 0 * x; np.where(x > 1, t, 0); t.cumsum()
    np.linalg.solve(np.diag(x), t); np.fft.fft(t).real; t[np.argsort(-x)]; np.pad(t, 1)[:3]
    x @ t * x; np.nan_to_num(t * x); ty.jvp(np.tanh, (x,), (t,))[1]; ty.fma(t, x, t)
    ty.loop(3, lambda s: (np.roll(s[0], 1) * s[1] + t, s[1] + 1), (0 * x, x))[0]
    ty.cond(x[0] > 0, np.cumsum, np.zeros_like, t)
    ty.jvp(ty.grad(lambda y: y.prod()), (x,), (t,))[1]
"""


def rules(text):
    return [code.strip() for line in text.strip().splitlines() for code in line.split(";")]


@pytest.mark.parametrize("around", [lambda f: f, ty.compile])
@pytest.mark.parametrize("code", rules(NOT_LINEAR))
def test_a_rule_that_is_not_linear_is_refused(code, around):
    f = with_rule(eval(f"lambda x, t: {code}"))
    with pytest.raises(TypeError, match="not linear in its tangents"):
        around(ty.grad(lambda x: f(x).sum()))(np.arange(1.0, 4))


@pytest.mark.parametrize("around", [lambda f: f, ty.compile])
@pytest.mark.parametrize("code", rules(LINEAR))
def test_a_rule_that_is_linear_is_transposed(code, around):
    f, x, weights = with_rule(eval(f"lambda x, t: {code}")), np.arange(1.0, 4), np.array([1, 5, -2])
    wanted = [ty.jvp(f, (x,), (t,))[1] @ weights for t in np.eye(3)]
    np.testing.assert_allclose(around(ty.grad(lambda x: f(x) @ weights))(x), wanted, atol=1e-14)


def test_a_backward_that_is_not_linear_serves_only_reverse_mode():
    clipped = ty.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (x, None), lambda _, g: (np.clip(g, -1, 1),))
    assert ty.grad(lambda x: 5 * clipped(x))(2.0) == 1
    with pytest.raises(TypeError, match="not linear in its cotangents"):
        ty.jvp(clipped, (2.0,), (1.0,))


def test_a_rule_may_close_over_what_is_differentiated():
    def cube(a):
        factor = a * a
        scaled = ty.custom_jvp(lambda x: factor * x)
        scaled.defjvp(lambda primals, tangents: (scaled(*primals), factor * tangents[0]))
        return scaled(a)

    assert ty.grad(cube)(2.0) == ty.jvp(cube, (2.0,), (1.0,))[1] == 12
    assert ty.compile(ty.grad(cube))(np.array(3.0)) == 27
    with pytest.raises(TypeError, match="no second derivative"):
        ty.grad(ty.grad(cube))(3.0)


def test_a_closure_gives_no_false_mixed_derivative():
    def product(x, factor):
        scaled = ty.custom_jvp(lambda x: factor**2 * x)
        scaled.defjvp(lambda primals, tangents: (scaled(*primals), factor**2 * tangents[0]))
        return scaled(x)

    by_factor = ty.grad(product, 1)
    assert ty.grad(by_factor, 1)(2.0, 3.0) == 4
    assert ty.grad(ty.grad(product, 0), 1)(2.0, 3.0) == 6
    with pytest.raises(TypeError, match="no second derivative"):
        ty.grad(by_factor, 0)(2.0, 3.0)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_a_slope_keeps_its_digits_where_the_function_rounds_to_one(dtype, device):
    x = np.array([0, 1e-9, 0.5, 1.5, 5, 9, 19, 40]) * [[1], [-1]] + (dtype[0] == "c") * np.array(
        0.3j
    )
    x = (x if dtype[0] == "c" else x.real).astype(dtype)
    wide = x.astype("complex128")
    cases = [(ty.tanh, x, np.cosh(wide) ** -2), (ty.sigmoid, x, np.cosh(wide / 2) ** -2 / 4)]
    for f, at, wanted in cases + [(ty.tan, 1j * x, cases[0][2])] * (dtype[0] == "c"):
        at = ty.asarray(at, device=device)
        slope = ty.jvp(f, (at,), (ty.ones_like(at),))[1].to_device("cpu")
        np.testing.assert_allclose(slope, wanted, rtol=20 * np.finfo(dtype).eps)
    assert math.isclose(ty.grad(ty.grad(ty.tanh))(1e-12), -2e-12)


def test_vmap_takes_seeds(device):
    def draws(seed):
        normal = ty.random.normal(seed, 5, device=device)
        return normal + ty.random.permutation(seed, 5, device=device)

    seeds = [0, 7, 2**63 - 1]
    batch = ty.vmap(draws)(ty.asarray(seeds, device=device))
    assert batch.tolist() == [draws(seed).tolist() for seed in seeds]
    with pytest.raises(ValueError, match="seed is -3"):
        ty.vmap(draws)(ty.asarray([1, -3], device=device)).tolist()


@pytest.mark.parametrize(
    "code",
    rules("""
    np.r_[x[0], 1, x[1, 1], 2:5, [x[2, 0], 3]]; np.r_[x, x]; np.c_[x, x[:, 0]]; np.c_[x[0], 1:5]
    np.ldexp(x, [0, 3, -2, 1]); np.add.reduceat(x, [0, 2, 1, 1], axis=1)
    np.maximum.reduceat(x, [1])
    """),
)
def test_numpys_joins_powers_and_runs_have_gradients(code):
    f, x = eval(f"lambda x: {code}"), np.random.default_rng(0).normal(size=(3, 4))
    value, slope = ty.jvp(f, (x,), (x[::-1],))
    np.testing.assert_allclose(value, f(x), strict=True)
    np.testing.assert_allclose(slope, (f(x + 1e-7 * x[::-1]) - f(x)) / 1e-7, atol=1e-6)
    assert np.isclose(np.vdot(ty.grad(lambda x: f(x).sum())(x), x[::-1]), slope.sum())
