"""Operations on few elements are done at once, with the bits that a kernel gives."""

import contextlib
import inspect
import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilery as ty

ELEMENTWISE = [
    getattr(ty, name)
    for title, *_, functions in ty._core._table()
    for name, *_ in functions
    if title in ("One operand", "Two operands") or name in ("erfc", "lgamma", "zeta")
]


@contextlib.contextmanager
def all_fused():
    ty._core._enable_small_operations(False)
    try:
        yield
    finally:
        ty._core._enable_small_operations(True)


def sample(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape) * 3
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return (
        values.astype(int).astype(dtype) if np.dtype(dtype).kind in "biu" else values.astype(dtype)
    )


def outcome(function, *operands):
    try:
        result = function(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return type(error), str(error)
    # Which NaN comes out is up to the compiler.
    array = np.asarray(
        ty.where(ty.isnan(result), 1, result) if result.dtype.kind in "fc" else result
    )
    return array.dtype, array.shape, array.tobytes(), ty.isnan(result).tolist()


def assert_same_either_way(function, *operands):
    at_once = outcome(function, *operands)
    with all_fused():
        assert at_once == outcome(function, *operands)


@pytest.mark.parametrize("function", ELEMENTWISE, ids=operator.attrgetter("__name__"))
def test_every_function_has_its_kernels_bits(function):
    arity = len(inspect.signature(function).parameters)
    others = ["float32", "complex128", "int16", "float16", "complex64", "uint64", "bool"]
    for dtype in ("float64", others[ELEMENTWISE.index(function) % len(others)]):
        arrays = [sample(151, dtype, seed) for seed in range(arity)]
        if arrays[0].dtype.kind == "f":
            arrays[0][[0, 1, -3, -2, -1]] = np.inf, 0, np.nan, -np.inf, -0.0
        assert_same_either_way(function, *map(ty.asarray, arrays))


def test_halves_reach_every_function_that_their_code_calls():
    assert_same_either_way(ty.bessel_i0e, ty.asarray(sample(21, "float16")))


@pytest.mark.parametrize("function", [operator.add, operator.lt, operator.truediv, operator.pow])
def test_promotion_and_errors_are_the_same(function):
    tensors = [ty.asarray(sample(3, dtype)) for dtype in ("bool", "int8", "uint64", "float32")]
    numbers = [True, 2, -1, 300, 2**63, 2.0, 1j]
    for a, b in itertools.product(tensors, [*tensors, *numbers]):
        assert_same_either_way(function, a, b)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_every_length_and_layout_is_right_with_no_launch(dtype):
    a = np.round(sample((6, 140), dtype))
    x = ty.asarray(a)
    before = ty.stats()["launches"]
    results = []
    for n in range(1, 140):
        for code in (
            lambda v, n=n: v[0, :n] * v[1, 1 : n + 1] + v[2, n],
            lambda v, n=n: v[:3, :n] - v[3:, n : n + 1] * v[0, :n],
            lambda v, n=n: v.T[:n] + v.T[n:0:-1, ::-1],
        ):
            results.append((code(x), code(a)))
    assert ty.stats()["launches"] == before
    for got, expected in results:
        assert_array_equal(got, expected, strict=True)


def test_a_product_has_its_kernels_bits():
    x = ty.asarray(sample((300, 300), "float64"))
    for n in (1, 2, 5, 31, 32, 33, 129, 299):
        assert_same_either_way(operator.matmul, x[0, :n], x[1, :n])
        assert_same_either_way(ty.dot, x[:n, 3], x[2, n:0:-1])
    assert_same_either_way(operator.matmul, x[:3, :4], x.T[:4, 5:7])
    assert_same_either_way(operator.matmul, x[0, :3], x[1, :4])


@pytest.mark.parametrize("name", ["concat", "stack"])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float64", "complex128"])
def test_small_pieces_are_joined_with_no_launch(name, dtype):
    a = sample((6, 7, 8), dtype)
    x, before = ty.asarray(a), ty.stats()["launches"]
    keys = [np.s_[:2, 1:3, :2], np.s_[::-3, 5:, ::4], np.s_[2:4, :2, 1:3]]
    unlike, scalars = [np.s_[:, :0], np.s_[:, 2:], np.s_[:, ::-5]], [(0, 0, 0), (1, 2, 3)]
    cases = [(keys, axis) for axis in range(-3, 3)]
    cases.append((unlike, 1) if name == "concat" else (scalars, 0))
    for chosen, axis in cases:
        expected = getattr(np, name)([a[key] for key in chosen], axis)
        joined = getattr(ty, name)([x[key] for key in chosen], axis=axis)
        assert_array_equal(joined, expected, strict=True)
    assert ty.stats()["launches"] == before
    with pytest.raises(ValueError, match="differ"):
        getattr(ty, name)([x, x[:, 1:]])
    with pytest.raises(IndexError):
        getattr(ty, name)([x, x], axis=4)


def test_a_loop_over_elements_plans_nothing():
    def sweep(a, order):
        for i in range(1, 30):
            for j in range(1, 30):
                a[i, j] = max(a[i - 1, j], a[i, j - 1]) / 3 + a[i, order[j]]
            a[i, order[:5]] -= a[i - 1][a[i - 1] > 0][:1]

    expected, order = abs(sample((100, 100), "float64")), np.arange(30)[::-1]
    argument = expected.copy()
    sweep(expected, order)
    before = ty.stats()["launches"]
    ty.fuse(sweep)(argument, order)
    assert ty.stats()["launches"] == before
    assert_array_equal(argument, expected)


def test_small_results_of_large_reductions_still_share_a_pass():
    x = ty.asarray(sample(100_000, "float64"))
    before = ty.stats()["launches"]
    middle = (ty.min(x) + ty.max(x)) / 2
    assert ty.stats()["launches"] == before
    assert float(middle) == (np.min(np.asarray(x)) + np.max(np.asarray(x))) / 2


def test_a_pending_tensor_that_is_read_by_elements_is_soon_stored():
    x = ty.arange(100_000) * 2
    before = ty.stats()["launches"]
    assert sum(int(x[i]) for i in range(5000)) == 4999 * 5000
    assert ty.stats()["launches"] - before < 200
