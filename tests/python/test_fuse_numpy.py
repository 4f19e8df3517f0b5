"""`np.asarray`, `np.zeros` and their kin inside a fused function."""

import ctypes
import functools
import hashlib
import importlib
import numbers
import pickle
import sys
import threading
import types

import cloudpickle
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate, linalg, ndimage, optimize, signal, sparse, spatial, stats

import tilery as ty


def sample(rows):
    return np.random.default_rng(0).random((rows, 6))


def filled(y, x):
    y[...] = y * 0 + x[: len(y), :1].reshape((-1,) + (1,) * (y.ndim - 1))
    return y


def validated(x):
    x = np.asanyarray(x, dtype=float)
    return x if x.ndim == 2 else x[None]


def by_a_local_name(x):
    zeros = np.zeros
    return filled(zeros(x.shape), x)


FUSED = [
    lambda x: np.asarray(x),
    lambda x: np.asarray(x.T),
    lambda x: np.asarray(x.T, np.float32),
    lambda x: np.asarray(x.T, order="C"),
    lambda x: np.asarray(a=x, copy=True),
    lambda x: np.asarray(x.sum()),
    lambda x: np.array(x.T),
    lambda x: np.array(x[::2], order="F"),
    lambda x: np.array(x[0], copy=None, ndmin=3),
    lambda x: np.array(x * 9, dtype="int8"),
    lambda x: np.array([x, -x]),
    lambda x: np.array((x > 0.5, x.astype("float32"))),
    lambda x: np.array([x[0].astype("float32"), [1, 2, 3, 4, 5, 6]]),
    lambda x: np.array([x[0] * 9, np.ones(6)], int),
    lambda x: np.array([x[i % 3, 0] * i for i in range(2500)]),
    lambda x: np.ascontiguousarray(x),
    lambda x: np.ascontiguousarray(x[:, ::2]),
    lambda x: np.ascontiguousarray(x[0, 0]),
    lambda x: np.asfortranarray(x),
    lambda x: np.asfortranarray(x.T),
    lambda x: np.require(x, np.float32, ["F", "W"]),
    lambda x: np.require(x, requirements="C"),
    lambda x: np.float32(x) + np.int64(x[0, 0] * 9),
    lambda x: validated(x[0]),
    lambda x: sum(map(np.asarray, (x, x))),
    by_a_local_name,
    lambda x: filled(np.zeros(x.shape), x),
    lambda x: filled(np.zeros(shape=(len(x), 9), dtype=np.float32, order="F"), x),
    lambda x: filled(np.ones(len(x), complex), x),
    lambda x: filled(np.ndarray([len(x), 2], x.dtype), x),
    lambda x: filled(np.full((len(x), 7), 3), x),
    lambda x: filled(np.eye(len(x), 8, k=1), x),
    lambda x: np.full((len(x), 6), x[0], np.float32),
    lambda x: np.full(len(x), x.max()),
    lambda x: np.zeros(()),
]


@pytest.mark.parametrize("rows", [3, 1000])
@pytest.mark.parametrize("function", FUSED)
def test_conversions_and_creation_give_numpys_array_as_a_tensor(function, rows):
    def program(x):
        y = function(x)
        layout = [stride for stride, extent in zip(y.strides, y.shape, strict=True) if extent > 1]
        facts = y is x, layout
        y += 1
        return y, facts, type(y)

    x, other, before = sample(rows), sample(rows), ty.stats()["fallbacks"]
    (got, facts, kind), (expected, expected_facts, _) = ty.fuse(program)(x), program(other)
    assert (kind, ty.stats()["fallbacks"], facts) == (ty.Tensor, before, expected_facts)
    assert_allclose(got, expected, rtol=1e-6, strict=True)
    assert_array_equal(x, other)


@pytest.mark.parametrize("rows", [3, 1000])
@pytest.mark.parametrize("strict", [False, True])
def test_an_array_of_a_few_scalars_ends_no_fusion(strict, rows):
    def program(x):
        small = np.array([[x.sum(), 1], (2.5, x[0, 0])])
        y = x[:, :2] @ small
        return y, type(y), type(small)

    before = ty.stats()["fallbacks"]
    got, *kinds = ty.fuse(program, strict=strict)(sample(rows))
    assert kinds == [ty.Tensor, ty.Tensor if strict else np.ndarray]
    assert ty.stats()["fallbacks"] == before
    assert_allclose(got, program(sample(rows))[0], strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.zeros((-1, 2)),
        lambda x: np.zeros(2.5),
        lambda x: np.ones(3, "no type"),
        lambda x: np.zeros(3, order="K"),
        lambda x: np.full(3, x),
        lambda x: np.full(3, 300, np.int8),
        lambda x: np.array([x, x[0]]),
        lambda x: np.asarray(x, np.float32, copy=False),
        lambda x: np.asarray(x, order="X"),
    ],
)
def test_bad_arguments_get_numpys_error(function):
    with pytest.raises((TypeError, ValueError, OverflowError)) as plain:
        function(sample(3))
    with pytest.raises(plain.type):
        ty.fuse(function)(sample(3))


@pytest.mark.parametrize("dtype", [object, "U3", ">f8", np.longdouble, "i4,f4"])
def test_dtypes_that_tilery_lacks_are_numpys(dtype):
    def function(x):
        return np.zeros(5000, dtype), np.array(x, dtype)

    for got, expected in zip(ty.fuse(function)(sample(3)), function(sample(3)), strict=True):
        assert_array_equal(got, expected, strict=True)


def test_a_function_of_no_arrays_is_fused_and_returns_arrays():
    def table(n):
        grid = np.linspace(0, 1, n) + np.arange(n)
        y = np.empty((2, n))
        y[0], y[1] = grid * 2, 1
        return y, type(y), type(np.zeros(1))

    got, kind, _ = ty.fuse(table)(10_000)
    assert (type(got), kind, ty.fuse(table)(5)[1:]) == (np.ndarray, ty.Tensor, (np.ndarray,) * 2)
    assert_array_equal(got, table(10_000)[0])
    assert type(ty.fuse(lambda: ty.ones(3))()) is ty.Tensor


def test_a_nested_fused_function_joins_the_call():
    inner = ty.fuse(lambda x, weights: np.array([x, x]) * weights)

    def outer(x):
        y = inner(x, np.arange(6))
        return y.sum(0), type(y)

    got, kind = ty.fuse(outer)(sample(1000))
    assert kind is ty.Tensor
    assert_allclose(got, 2 * sample(1000) * np.arange(6))


def test_only_a_call_gets_a_substitute():
    def lookups(x):
        zeros = np.zeros
        return (
            zeros(1).size,
            zeros,
            np.asarray,
            np.ndarray,
            np.float32,
            np.random,
            vars(np)["array"],
        )

    assert ty.fuse(lookups)(sample(3)) == lookups(None)
    assert type(np) is types.ModuleType


def test_a_function_that_has_run_pickles_by_value():
    weights = np.arange(6.0)
    fused = ty.fuse(lambda x: np.asarray(x) * weights)
    expected = fused(sample(3))
    assert_array_equal(pickle.loads(cloudpickle.dumps(fused))(sample(3)), expected)


def test_other_threads_see_numpy_as_it_is():
    seen = []

    def look(x):
        copies = pickle.loads(cloudpickle.dumps(np)), pickle.loads(pickle.dumps(np.zeros))
        seen.extend(
            [type(np.zeros(10_000)), type(np.asarray(x)), isinstance(x, np.ndarray), *copies]
        )

    @ty.fuse
    def function(x):
        thread = threading.Thread(target=look, args=[x])
        thread.start()
        thread.join()

    function(sample(3))
    assert seen == [np.ndarray, np.ndarray, False, np, np.zeros]


def test_calls_in_two_threads_may_end_in_any_order():
    barrier, kinds = threading.Barrier(2, timeout=10), []

    @ty.fuse
    def function(x, waits):
        for _ in range(waits):
            barrier.wait()
        kinds.append(type(np.asarray(x)))

    thread = threading.Thread(target=function, args=[sample(3), 2])
    thread.start()
    function(sample(3), 1)
    barrier.wait()
    thread.join()
    assert (kinds, type(np)) == ([ty.Tensor] * 2, types.ModuleType)


@numba.njit
def double(a):
    a *= 2
    return a


@numba.njit
def clear(a):
    for i in range(len(a)):
        a[i] = 0


@numba.njit
def rescaled(a):
    for _ in range(2):
        a = a / a.max()
    return a


def doubled_further_down(a):
    return (lambda b: double(b))(a)


def doubler():
    return double


class Solver:
    def __init__(self, kernel):
        self.kernel = kernel

    def run(self, a):
        return self.kernel(a)


def fills_by_ctypes(x):
    y = np.ones(x.shape)
    ctypes.memset(y.ctypes.data, 0, 16)
    return y + x


def filters_into(x):
    y = np.empty(x.shape)
    ndimage.gaussian_filter(np.asarray(x), 1, output=y)
    return y * x


def doubles_in_a_loop(x):
    y = np.asarray(x)
    for _ in range(2):
        double(y)
        y = np.array(y + x)
    return y


def imports_late(x):
    y = np.zeros(x.shape)
    from scipy.ndimage import sobel

    sobel(x, output=y)
    return y


def labels_into(x):
    y = np.zeros_like(x, dtype=np.int32)
    ndimage.label(x > 0.5, output=y)
    return y


def resizes(x):
    y = np.ones(x.shape)
    y.resize(7000, refcheck=False)
    return y


def shuffles(x):
    np.random.seed(0)
    np.random.shuffle(x)
    generator = np.random.default_rng(0)
    generator.shuffle(x[0])
    generator.shuffle(np.asarray(x))
    return x


KERNELS = {"double": double}
SOLVER = Solver(double)

COMPILED = [
    lambda x: double(np.asarray(x)) + x,
    lambda x: double(np.ones(x.shape)),
    lambda x: double(validated(x)),
    lambda x: double(np.spacing(x)),
    lambda x: doubled_further_down(np.array([x, x])[0]),
    lambda x: doubler()(np.asarray(x)),
    lambda x: KERNELS["double"](np.asarray(x)),
    lambda x: SOLVER.run(np.asarray(x)),
    lambda x: Solver(double).run(np.asarray(x)),
    (lambda kernel: lambda x: kernel(np.asarray(x)))(double),
    functools.partial(lambda kernel, x: kernel(np.asarray(x)), double),
    fills_by_ctypes,
    filters_into,
    doubles_in_a_loop,
    imports_late,
    lambda x: np.random.default_rng(0).random(out=np.empty(x.shape)),
    lambda x: np.frombuffer(hashlib.sha1(x[::2].copy()).digest(), "uint8"),
    lambda x: np.frombuffer(x * 2, "uint32"),
    lambda x: (clear(x[:, 1]), x)[1],
    lambda x: double(np.hstack([x, x])) + double(x.T).sum(),
    lambda x: rescaled(np.gradient(x)[0]),
    lambda x: sparse.coo_array((x[0], (np.arange(6), np.arange(6)))).tocsr() @ np.ones(6),
    labels_into,
    resizes,
    shuffles,
    lambda x: ndimage.label(x > 0.5)[0] + ndimage.median_filter(x, 3),
    lambda x: signal.sosfilt(signal.butter(2, 0.2, output="sos"), x, 0),
    lambda x: linalg.expm(x[:6]) + linalg.solve_triangular(x[:6], x[6:12]),
    lambda x: optimize.least_squares(lambda p, x: np.asarray(x @ p - 1), np.ones(6), args=[x]).x,
    lambda x: interpolate.CubicSpline(np.arange(len(x)), x)(np.array([x[0, 0], 2])),
    lambda x: stats.rankdata(x, axis=0) + stats.norm.cdf(x),
    lambda x: sparse.csr_array(np.asarray(x)) @ np.ones(6),
    lambda x: spatial.KDTree(x).query(x[:9], 2)[0],
]


@pytest.mark.parametrize("function", COMPILED)
def test_compiled_code_gets_arrays_that_are_aliases(function):
    x, other = sample(1000), sample(1000)
    assert_allclose(ty.fuse(function)(x), function(other), rtol=1e-6, strict=True)
    assert_array_equal(x, other)


def test_compiled_code_that_has_run_ends_no_later_fusion():
    def function(x):
        smooth = ndimage.uniform_filter(x)
        y = np.zeros(x.shape)
        y += smooth
        return y, type(y)

    got, kind = ty.fuse(function)(sample(1000))
    assert kind is ty.Tensor
    assert_array_equal(got, ndimage.uniform_filter(sample(1000)))


def test_numba_is_a_handover():
    for _ in range(2):
        with pytest.raises(RuntimeError, match="double"):
            ty.fuse(strict=True)(lambda x: double(x))(sample(3))
        ty.fuse(lambda x: double(x))(sample(3))


def test_a_tensor_is_a_buffer_only_in_a_fused_call():
    x = sample(3)
    x.flags.writeable = False
    assert ty.fuse(lambda x: (memoryview(x).readonly, memoryview(x + 1).readonly))(x) == (
        True,
        False,
    )
    with pytest.raises(TypeError):
        memoryview(ty.ones(3))


def test_pytorch_does_not_take_a_tensor_for_bytes():
    torch = pytest.importorskip("torch")
    assert_array_equal(ty.fuse(lambda x: torch.asarray(x * 2))(sample(3)), sample(3) * 2)


def test_a_generator_refuses_to_shuffle_a_tensors_rows():
    with pytest.raises(TypeError, match="shuffle"):
        ty.fuse(lambda x: np.random.default_rng(0).shuffle(x))(ty.asarray(sample(9)))


CACHE = {}


@functools.lru_cache
def window(n):
    return np.ones(n)


def from_a_dict(n):
    if n not in CACHE:
        CACHE[n] = np.ones(n)
    return CACHE[n]


class Lazy:
    @functools.cached_property
    def ones(self):
        return np.ones(10_000)

    def reset(self):
        self.zeros = np.zeros(10_000)


def test_what_is_kept_for_later_is_an_array(tmp_path, monkeypatch):
    (tmp_path / "a_table.py").write_text("import numpy as np\nTABLE = np.ones(10_000)\n")
    monkeypatch.syspath_prepend(tmp_path)
    lazy = Lazy()
    makers = [
        lambda: window(10_000),
        lambda: from_a_dict(10_000),
        lambda: lazy.ones,
        lambda: lazy.reset() or lazy.zeros,
        lambda: importlib.import_module("a_table").TABLE,
    ]
    for make in makers:
        assert ty.fuse(lambda x, make: type(make()))(sample(3), make) is np.ndarray
    del sys.modules["a_table"]


def kinds_of(value):
    match value:
        case np.ndarray():
            matched = "array"
        case _:
            matched = "other"
    classes = np.ndarray, np.generic, np.floating, float, int, numbers.Real, (list, tuple)
    return matched, np.isscalar(value), [isinstance(value, kind) for kind in classes]


def test_isinstance_takes_a_tensor_for_what_it_stands_for():
    def function(x):
        values = x, x.sum(), np.asarray(x.sum()), x.astype("float32")[0, 0], x.argmax()
        return [kinds_of(value) for value in values]

    assert ty.fuse(function)(sample(3)) == function(sample(3))
    both = ty.fuse(lambda x: (isinstance(x, ty.Tensor), x.__class__))(sample(3))
    assert (both, isinstance(ty.ones(3), np.ndarray)) == ((True, ty.Tensor), False)


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_numpy_is_left_alone_with_other_libraries_arguments(library):
    def function(x):
        return type(np.zeros(10_000)), isinstance(x, np.ndarray)

    assert ty.fuse(function)(pytest.importorskip(library).ones(3)) == (np.ndarray, False)


@pytest.mark.parametrize("decorate", [ty.fuse, ty.compile])
@pytest.mark.parametrize("dtype", ["int8", "int64"])
@pytest.mark.parametrize("key", [0, slice(None)])
def test_a_float_that_no_integer_holds_is_not_stored(key, dtype, decorate):
    @decorate
    def store(counts, x):
        counts[key] = x.max()

    counts, limit = np.zeros(3, dtype), np.iinfo(dtype).min
    store(counts, np.full(5000, limit - 0.5))
    for value, error in (np.nan, ValueError), (np.inf, OverflowError), (-limit, OverflowError):
        with pytest.raises(error):
            store(counts, np.full(5000, value, float))
    assert counts[0] == limit


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ldexp_rounds_once(dtype):
    limits, powers = np.finfo(dtype), np.arange(-2200, 2200)[:, None]
    x = np.array([0, 1.5, 1 + limits.eps, limits.max, -limits.smallest_subnormal, np.inf], dtype)
    with np.errstate(all="ignore"):
        wanted = np.ldexp(x, powers)
    np.testing.assert_array_equal(ty.fuse(np.ldexp, strict=True)(x, powers), wanted, strict=True)
