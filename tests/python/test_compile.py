"""A compiled function does what the plain one does, and runs its body once for each signature."""

import collections
import concurrent.futures
import copy
import dataclasses
import gc
import math
import pickle
import random
import time
import weakref

import numpy as np
import pytest
import test_writes_random as writes
from compile_checks import assert_alike, check, counted, floats, rng
from numpy.testing import assert_allclose, assert_array_equal

import tilery as ty
from tilery._compile import outside

TABLE = np.arange(3.0)
SCALE = 2.0


def test_a_new_float_or_length_compiles_no_kernel():
    compiled, captures = counted(lambda x, a: np.tanh(a * x).sum(axis=1) - a / 2)
    compiled(floats(5001, 7), 0.5)
    before = ty.stats()["compiles"]
    for length, a in [(5001, 0.25), (5001, -3.0), (5002, 1.0), (7919, 2.0), (5001, 0.0)]:
        x = floats(length, 7)
        assert_alike(compiled(x, a), np.tanh(a * x).sum(axis=1) - a / 2)
    assert (ty.stats()["compiles"], len(captures)) == (before, 3)


@pytest.mark.parametrize("size", [0, 1, 2, 15, 17, 4097, 8193, 70001])
def test_the_bits_are_those_of_a_fused_function(size):
    def function(x, y, a):
        return np.exp(x * a) + y, (x * y).sum()

    x, y = floats(size + 1)[1:], floats(size)
    got, wanted = ty.compile(function)(x, y, 0.3), ty.fuse(function)(x, y, 0.3)
    assert_array_equal(got[0], wanted[0], strict=True)
    assert_allclose(got[1], wanted[1], atol=1e-3)


def test_what_belongs_to_the_signature():
    compiled, captures = counted(lambda x, n, how="a": x * n if how == "a" else x + n)
    x = floats(4, 4)
    calls = [(x, 2), (x, 3), (x, True), (x, 2, "b"), (x.T, 2), (x[:3], 2), (x.astype("d"), 2)]
    for args in calls * 2:
        assert_alike(compiled(*args), args[0] + 2 if len(args) > 2 else args[0] * args[1])
    assert len(captures) == len(calls)
    assert_alike(compiled(x, n=2, how="b"), x + 2)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "int16", "bool"])
def test_a_float_promotes_as_it_does_in_numpy(dtype):
    def function(x, a, b):
        y = x.copy() * a
        y += 1 - a * b
        y[0] = -a
        return (
            *(y, a / (x + 2), x * (2j * a), np.multiply(x, a), np.where(x != 0, a, x)),
            *(x * np.sqrt(b), np.float32(2) * a, a + b**2, np.array([[1, a], [0, b]])),
            *(np.full(3, a), np.full_like(y, b), np.clip(y.real, a, b), isinstance(a, float)),
        )

    x = np.arange(5).astype(dtype)
    check(function, (x, 0.5, 2.0), (x, 0.25, 4.0))


def test_numpys_floats_are_run_time_values_with_their_width():
    x = floats(3, dtype="e")
    check(lambda x, a: x * a, (x, np.float32(2)), (x, np.float32(3)))


def test_a_float_that_a_function_needs_at_once_joins_the_signature():
    def function(x, end):
        return x + np.linspace(0, end, 5) + np.quantile(x, end)

    compiled = ty.compile(function, strict=True)
    for end in (0.5, 0.25, 0.5):
        assert_alike(compiled(x := floats(5, dtype="d"), end), function(x, end))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: x if x.sum() > 0 else -x,
        lambda x, a: x[x > 0],
        lambda x, a: np.zeros(x.argmax()),
        lambda x, a: x * float(x[0]),
        lambda x, a: x * math.sin(x[0] * a),
        lambda x, a: np.unique(x),
    ],
)
def test_reading_a_value_names_the_line_and_the_remedy(function):
    line = function.__code__.co_firstlineno
    with pytest.raises(TypeError, match=rf"test_compile.py, line {line} .*ty.where.*ty.fuse"):
        ty.compile(function)(floats(4), 0.5)


def test_a_read_is_refused_even_if_its_error_is_caught():
    def function(x):
        try:
            return x * float(x[0])
        except TypeError:
            return x

    with pytest.raises(TypeError, match="needs the values"):
        ty.compile(function)(floats(3))


def test_arrays_that_it_names_are_read_afresh(monkeypatch):
    weights = floats(3, 3)

    def helper(x):
        return x * np.exp(TABLE)

    def function(x, bias=floats(3)):  # noqa: B008
        return helper(x) @ (2 * weights.T) + bias * SCALE

    compiled, captures = counted(function)
    x = floats(3)
    for _ in range(2):
        assert_alike(compiled(x), function(x))
        weights[0] += 1
        assert_alike(compiled(x), function(x))
        weights = floats(3, 3)
        monkeypatch.setitem(globals(), "TABLE", TABLE + 1)
        function.__defaults__[0][1] += 1
    assert len(captures) == 1
    for scale in (3.0, 4.0, 5.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        assert_alike(compiled(x), function(x))
    assert len(captures) == 2


def test_a_named_array_that_decides_a_shape_joins_the_signature():
    mask = np.array([True, False, True])
    compiled = ty.compile(lambda x: x[mask] * 2, strict=True)
    for _ in range(3):
        assert_alike(compiled(x := floats(3)), x[mask] * 2)
        mask[:] = ~mask


class Layer:
    gain = np.ones(3)

    def forward(self, x):
        return x * self.gain + TABLE


class Optimiser(Layer):
    def __init__(self):
        self.weights, self.moment, self.rate, self.losses = floats(3), None, 0.5, []

    def forward(self, x):
        return super().forward(x) * 2

    def step(self, gradient):
        if self.moment is None:
            self.moment = np.zeros_like(gradient)
        self.moment = 0.9 * self.moment + gradient
        self.weights -= self.rate * self.moment
        self.losses.append(self.forward(self.weights).sum())
        return self.weights


def test_an_objects_state_changes_as_it_would(monkeypatch):
    compiled, captures = counted(Optimiser.step)
    own = Optimiser()
    plain = copy.deepcopy(own)
    for number in range(8):
        gradient = floats(3)
        assert compiled(own, gradient) is own.weights
        plain.step(gradient)
        assert_alike(own, plain)
        own.rate = plain.rate = 0.5 / (number + 2)
        monkeypatch.setattr(Layer, "gain", Layer.gain + 1)
    assert len(captures) == 2


def test_a_method_may_fill_a_matrix_and_store_a_result():
    def predict(state, step):
        motion = np.eye(2)
        motion[0, 1] = step
        state.position = motion @ state.position

    check(predict, *[(State(floats(2), 0.0), step) for step in (0.5, 0.25, 2.0)], captures=2)


def test_a_count_that_it_uses_is_never_stale():
    steps = 0

    @ty.compile
    def function(x):
        nonlocal steps
        steps += 1
        return x * steps

    assert [function(np.ones(1))[0] for _ in range(3)] == [1, 2, 3]


def test_a_count_of_captures_is_one():
    count, counts = 0, {"calls": 0}

    @ty.compile
    def function(x):
        nonlocal count
        count += 1
        counts["calls"] += 1
        return x + TABLE

    for _ in range(3):
        function(floats(3))
    assert (count, counts) == (1, {"calls": 1})


@dataclasses.dataclass
class State:
    position: np.ndarray
    time: float


Pair = collections.namedtuple("Pair", "first second")


def test_containers_go_in_and_out():
    def function(state, parts):
        state.position = state.position + parts["speed"][0] * state.time
        state.time += 0.5
        parts["new"] = parts.pop("speed")[1].sum()
        return {"pair": Pair(State(-state.position, 1.0), None), "list": [state.position, 2]}

    def arguments(time):
        return State(floats(3), time), {"speed": (floats(3), floats(2)), "name": "a"}

    check(function, arguments(1.0), arguments(2.0))
    calls = [(Pair(floats(3), 1), State(floats(3), time)) for time in (1.0, 2.0)]
    check(lambda pair, state: dataclasses.replace(state, position=-pair.first), *calls)


def test_results_are_new_in_each_call():
    compiled = ty.compile(lambda x: ([x + 1], np.zeros(2), np.arange(3), x[:0] + 1))
    first = compiled(np.ones(2))
    first[0].append(1)
    first[1][0] = first[2][0] = 7
    assert_alike(compiled(np.ones(2)), ([np.full(2, 2.0)], np.zeros(2), np.arange(3), np.ones(0)))


def test_a_large_result_may_be_made_writable_again():
    result = ty.compile(lambda x: x + 1)(floats(100_000))
    result.flags.writeable = False
    result.flags.writeable = True
    assert result.flags.writeable


def test_overlap_is_part_of_the_signature():
    def function(x, y):
        x += 1
        x *= y
        return y + 0

    compiled = ty.compile(function, strict=True)
    for first, second in [(0, 8), (0, 0), (0, 1), (4, 0), (8, 0), (0, 4), (0, 8)]:
        own, plain = np.arange(16.0), np.arange(16.0)
        got = compiled(own[first:][:8], own[second:][:8])
        assert_array_equal(got, function(plain[first:][:8], plain[second:][:8]))
        assert_array_equal(own, plain)


def test_writes_in_place_take_no_copy():
    def function(weights, moment, gradient, log):
        moment *= 0.9
        moment += gradient
        weights -= moment
        log[5] = 1

    compiled = ty.compile(function)
    arguments = [floats(100_003) for _ in range(4)]
    compiled(*arguments)
    before = ty.stats()
    compiled(*arguments)
    assert ty.stats()["launches"] - before["launches"] == 2
    check(function, arguments)


@pytest.mark.parametrize("batch", range(6 * writes.MORE))
def test_random_writes_and_views(batch, monkeypatch):
    def places(rng, x):
        return (rng.sample(range(len(x)), rng.randint(1, len(x))),)

    def program(seed, xp, *arguments):
        chooser, pool = random.Random(seed), list(arguments)
        for _ in range(chooser.randint(3, 24)):
            writes.step(chooser, np, pool)
        return chooser.sample(pool, min(len(pool), chooser.randint(0, 6)))

    monkeypatch.setattr(writes, "some_lookup", places)
    # A capture cannot tell that this generator has a seed.
    harmless = outside._HARMLESS_PACKAGES | {"_random", "random"}
    monkeypatch.setattr(outside, "_HARMLESS_PACKAGES", harmless)
    compiled, before = ty.compile(program), ty.stats()["fallbacks"]
    for seed in range(14 * batch, 14 * batch + 14):
        for _ in range(2):
            (owners, own), (plain_owners, plain) = (writes.some_arguments(seed) for _ in range(2))
            results, expected = compiled(seed, np, *own), program(seed, np, *plain)
            for got, wanted in zip([*owners, *results], [*plain_owners, *expected], strict=True):
                assert type(got) is type(wanted), seed
                assert_array_equal(got, wanted, strict=True, err_msg=f"seed {seed}")
            sharing = writes.sharing([*plain_owners, *expected])
            assert writes.sharing([*owners, *results]) == sharing, seed
    assert ty.stats()["fallbacks"] - before <= 4


def test_out_may_overlap_the_arguments():
    compiled = ty.compile(lambda x: (x[::-1] * 2, x + 1), strict=True)
    for _ in range(2):
        x, other = np.arange(5000.0), np.empty(5000)
        out = x, other
        assert compiled(x, out=out) is out
        assert_array_equal(out, [np.arange(5000.0)[::-1] * 2, np.arange(5000.0) + 1])


def test_a_subscript_may_be_computed():
    def function(x, rows):
        x[np.argmax(x[:, 0])] = 0
        x[rows, 1] += 1
        return x[np.argmin(x[:, 1]), 1:], x[rows]

    check(function, *[(floats(6, 3), rng.permutation(6)[:2]) for _ in range(3)])


PICKS = [
    *("x[i]", "x[:, i]", "x[..., i - 3, None]", "x[i, :, j]", "x[i][j]", "x.T[i][::-2].T[j]"),
    *("x[:, i][1:, 1]", "x[::-1, i].real", "x[i].imag[j]", "x[i].reshape(-1)", "x[i, j, 0, ...]"),
    *("x[:, i].reshape(-1)", "x[:, 0, i].ravel()", "x.T[i].T.ravel()", "x[i, j, 0]"),
]


@pytest.mark.parametrize("is_argument", [True, False])
@pytest.mark.parametrize("pick", PICKS)
def test_a_view_by_a_computed_integer_is_returned_and_stored_as_one(pick, is_argument):
    picked = eval(f"lambda x, i, j: {pick}")

    def function(x, keys, box):
        x = x if is_argument else x + 1
        box["part"] = picked(x, keys.argmax(), keys.argmin())
        return x, picked(x, keys.argmin(), keys.argmax())

    def used(function, x, keys):
        x, part = function(x, keys, box := {"part": None})
        part += 10
        box["part"] *= 2
        x += 100
        return x, part, box

    compiled, captures = counted(function)
    for keys in ([0, 2, 1], [2, 1, 0], [1, 0, 2]):
        x, keys = floats(3, 4, 5) + 1j * floats(3, 4, 5), np.array(keys)
        assert_alike(used(compiled, x.copy(), keys), used(function, x.copy(), keys))
    assert len(captures) == 1


def test_a_view_of_a_tensor_by_a_computed_integer_is_one(device):
    compiled = ty.compile(lambda x: x[x[:, 0].argmax()], strict=True)
    x = ty.asarray([[1.0, 2], [3, 4]], device=device)
    for _ in range(2):
        compiled(x)[0] = 0
    assert x.tolist() == [[0, 2], [0, 4]]


@pytest.mark.parametrize("seed", range(12))
def test_a_computed_integer_gives_a_view(seed):
    def function(x, keys):
        chooser, pool = np.random.default_rng(seed), [x, x + 1]
        for _ in range(12):
            a, b = (pool[at] for at in chooser.integers(len(pool), size=2))
            key, choice = keys[int(chooser.integers(3))], chooser.integers(6)
            if choice < 2 and a.ndim > 1:
                pool.append(a[key] if choice else a[..., key][::-1])
            elif choice == 2:
                a += b.sum() / 8
            elif choice == 3:
                a[key] *= 2
            elif choice == 4:
                a[1] = seed
            elif choice == 5 and a.ndim > 1:
                a[key] = a[keys[0]]
        return [each + 0 for each in pool]

    check(function, *[(floats(3, 3, 3), rng.integers(-3, 3, 3)) for _ in range(4)])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i, a: (np.diag([1, a, x[0]]), np.max([x[0], x[1]]), np.mean([x, -x], axis=0)),
        lambda x, i, a: (np.exp([a, 1]), x[:3] + [x[0], a, 2], np.dot([a, 1], x[:2])),  # noqa: RUF005
        lambda x, i, a: (np.bincount(i, minlength=4), np.bincount(i, x, 5)),
        lambda x, i, a: (np.histogram(x, 4, (-1, 1)), np.histogram(x, [0, 1, 3])[0]),
        lambda x, i, a: np.histogram2d(x, -x, 3, [(-1, 1), (0, 2)])[0],
        lambda x, i, a: (np.ravel_multi_index((i, i), (4, 4)), a.real),
    ],
)
def test_functions_whose_shapes_are_known_read_no_value(function):
    check(function, *[(floats(9), rng.integers(0, 4, 9), a) for a in (0.5, 0.25)])


def test_more_bins_than_the_least_are_counted():
    compiled = ty.compile(lambda i: np.bincount(i, minlength=3))
    for i in np.array([[0, 2], [4, 1], [1, 1]]):
        assert_alike(compiled(i), np.bincount(i, minlength=3))
    with pytest.raises(ValueError, match="negative"):
        compiled(-i)
    with pytest.raises(ValueError, match="minlength 2 bins, and none for 3"):
        ty.loop(2, lambda x: ty.bincount(x, minlength=2), ty.asarray([0, 3])).tolist()


def test_a_table_that_it_makes_may_be_looked_up():
    compiled, before = ty.compile(lambda i: np.linspace(0, 1, 5)[i]), ty.stats()["fallbacks"]
    assert [compiled(np.array([i])).item() for i in (1, 2)] == [0.25, 0.5]
    assert ty.stats()["fallbacks"] == before


@pytest.mark.parametrize("decorate", [ty.compile, ty.fuse])
def test_an_error_of_values_comes_with_the_writes_before_it_and_none_after(decorate):
    @decorate
    def function(a, places, log):
        log[0] += 1
        picked = a[places]
        log[1] += 1
        inverse = np.linalg.inv(picked)
        log[2] += inverse.size
        return inverse

    a, log, places = np.eye(2) * np.arange(100.0)[:, None, None], np.zeros(3), np.arange(1, 100)
    assert_allclose(function(a, places, log), np.linalg.inv(a[1:]))
    with pytest.raises(IndexError, match="100"):
        function(a, places + 1, log)
    with pytest.raises(np.linalg.LinAlgError):
        function(a, places - 1, log)
    assert log.tolist() == [3, 2, 396]


@pytest.mark.parametrize("decorate", [ty.compile, ty.fuse])
def test_a_handler_gets_its_error(decorate):
    @decorate
    def function(a):
        try:
            return np.linalg.inv(a)
        except np.linalg.LinAlgError:
            return -a

    a = np.eye(2) * np.arange(1, 100.0)[:, None, None]
    assert_allclose(function(a), np.linalg.inv(a))
    a[7] = 0
    assert_array_equal(function(a), -a)


def test_its_own_error_comes_after_its_writes():
    @ty.compile
    def function(x):
        x += 1
        raise KeyError

    x = np.zeros(2)
    for _ in range(2):
        with pytest.raises(KeyError):
            function(x)
    assert x.tolist() == [2, 2]
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        function(x)


def test_another_library_runs_in_each_call():
    def function(x):
        return np.polyfit(np.arange(4.0), 2 * x, 1)

    compiled, before = ty.compile(function), ty.stats()["fallbacks"]
    for _ in range(2):
        assert_alike(compiled(x := floats(4, dtype="d")), function(x))
    assert ty.stats()["fallbacks"] > before
    with pytest.raises(RuntimeError, match="polyfit"):
        ty.compile(function, strict=True)(x)
    with pytest.raises(np.exceptions.AxisError):
        ty.compile(lambda x: x.sum(axis=3))(x)


def test_random_numbers_are_drawn_in_each_call():
    generator = np.random.default_rng(0)
    for function in (lambda x: x + np.random.rand(3), lambda x: x + generator.random(3)):
        compiled = ty.compile(function)
        assert len({compiled(np.zeros(3))[0] for _ in range(3)}) == 3
        with pytest.raises(RuntimeError, match="random numbers"):
            ty.compile(function, strict=True)(np.zeros(3))


def test_tensors_keep_their_meaning(device):
    def function(x, y, a):
        x[1:] += a * y[:-1]
        y *= 2
        return x[::2], (x * y).sum()

    compiled, captures = counted(function)
    plain = np.arange(20.0)
    own = ty.asarray(plain, device=device)
    for a in (0.5, 0.25, 2.0):
        pending, old = own + 0, plain.copy()
        view, total = compiled(own[:10], own[10:], a)
        wanted_view, wanted_total = function(plain[:10], plain[10:], a)
        view[0] = wanted_view[0] = a
        assert (own.tolist(), pending.tolist()) == (plain.tolist(), old.tolist())
        assert float(total) == wanted_total
    assert len(captures) == 1


def test_decorated_functions_nest():
    inner = ty.compile(lambda x: x * TABLE)
    middle = ty.fuse(lambda x: inner(x) + 1)
    outer = ty.compile(lambda x: middle(x) * inner(x), strict=True)
    for _ in range(2):
        x = floats(3)
        assert_alike(middle(x), x * TABLE + 1)
        assert_alike(outer(x), (x * TABLE + 1) * (x * TABLE))


def test_a_function_may_be_an_argument():
    compiled, captures = counted(lambda f, x: f(f(x)))
    for _ in range(3):
        w, x = floats(3), floats(3)
        assert_alike(compiled(lambda y: y * w, x), x * w * w)  # noqa: B023
    assert len(captures) == 1


def test_the_cache_is_bounded_and_holds_no_argument():
    compiled, captures = counted(lambda x, n: x + n)
    x = floats(3)
    for n in [*range(200), 199, 0]:
        compiled(x, n)
    assert len(captures) == 201
    argument, function = weakref.ref(x), weakref.ref(compiled)
    del x
    gc.collect()
    assert argument() is None
    del compiled
    gc.collect()
    assert function() is None


def test_a_collection_during_a_capture_is_no_part_of_it():
    def note_time(phase, _):
        times.append(time.perf_counter())

    @ty.compile(strict=True)
    def doubled(x):
        len([[] for _ in range(20_000)])
        return x * 2

    times = []
    gc.callbacks.append(note_time)
    try:
        assert_array_equal(doubled(np.ones(3)), 2)
    finally:
        gc.callbacks.remove(note_time)
    assert times


def test_threads_share_one():
    compiled = ty.compile(lambda x, a: np.cumsum(x * a) + TABLE[1], strict=True)

    def work(number):
        x = np.ones(100 + number % 7)
        return all(compiled(x, a)[-1] == a * len(x) + TABLE[1] for a in map(float, range(50)))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(28)))


@ty.compile
def doubled(x):
    """Twice."""
    return 2 * x


def test_it_is_a_function_like_the_plain_one():
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice.")
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    with ty.streaming(memory_limit=1 << 24):
        assert doubled(np.ones(3)).tolist() == [2, 2, 2]


@pytest.mark.parametrize("dtype", [">f4", "longlong", "bfloat16"])
def test_unusual_arrays(dtype):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16

    def function(x):
        x += x
        return x * x

    x = np.arange(4).astype(dtype)
    assert doubled(x).tolist() == [0, 2, 4, 6]
    assert ty.compile(function)(x).tolist() == [0, 4, 16, 36]
    assert x.tolist() == [0, 2, 4, 6]


def test_jax_arrays_stay_values():
    jnp = pytest.importorskip("jax.numpy")

    def function(x, a):
        x += a
        return x, x[::2]

    compiled, captures = counted(function)
    x = jnp.arange(4.0)
    for a in (1.0, 2.0):
        assert [y.tolist() for y in compiled(x, a)] == [y.tolist() for y in function(x, a)]
    assert (x.tolist(), len(captures), type(compiled(x, 1.0)[0])) == ([0, 1, 2, 3], 1, type(x))


def test_cupy_arrays_use_the_callers_stream():
    cupy = pytest.importorskip("cupy")

    def function(x, a):
        x[1:] += a
        return (x * x).T, x[1]

    compiled, captures = counted(function)
    with cupy.cuda.Stream(non_blocking=True):
        own = cupy.arange(3e6).reshape(3, -1)
        plain = own.copy()
        for a in (1.0, 2.0):
            for got, wanted in zip(compiled(own, a), function(plain, a), strict=True):
                cupy.testing.assert_array_equal(got, wanted)
    assert len(captures) == 1
