"""What a fused function does to its arguments' containers is what the plain function does."""

import asyncio
import collections
import copy
import dataclasses
import functools
import threading
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilery as ty

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class State:
    m: np.ndarray
    v: np.ndarray
    steps: int = 0


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    m: np.ndarray
    notes: list


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Slotted:
    __slots__ = ("m", "unset")

    def __init__(self, m):
        self.m = m


def described(value, seen):
    """Its types, its values, and which of its parts are one object."""
    if isinstance(value, (int, str, type(None))):
        return value
    if isinstance(value, np.generic):
        return type(value), value.item()
    if id(value) in seen:
        return "as number", seen[id(value)]
    if not isinstance(value, tuple):
        seen[id(value)] = len(seen)
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    if isinstance(value, (tuple, list, collections.deque)):
        items = enumerate(value)
    elif isinstance(value, dict):
        items = value.items()
    else:
        names = getattr(value, "__slots__", None) or vars(value)
        items = [(name, getattr(value, name, None)) for name in names]
    return type(value), [(key, described(item, seen)) for key, item in items]


def cyclic(a, b):
    ring = [a, {"b": b}]
    ring[1]["ring"] = (ring, a)
    return (ring,)


def rebinds_a_key(state, g):
    state["m"] = state["m"] * 2 + g
    state["new"] = g.sum()
    del state["old"]


def moves_a_key(state, g):
    state["m"] = state.pop("m") + g
    return state


def descends(params, g):
    for i in range(len(params)):
        params[i] -= g
    params.reverse()
    params.append(params[0] * 2)
    return params[-1], params[0]


def steps(state, g):
    state.m = state.m + g
    state.v *= 2
    state.steps += 1
    return state


def sets_an_attribute(owner, g):
    owner.m = owner.m + g
    return owner.m


def notes(frozen, g):
    frozen.m[0] = g[1]
    frozen.notes.append({"deep": (g + 1, frozen)})
    return dataclasses.replace(frozen, m=g * 2)


def follows_the_ring(ring):
    again, a = ring[1]["ring"]
    again[0] = a + ring[1]["b"]
    return again is ring, ring


def one_array_twice(a, pair):
    a += 1
    return a is pair.first, pair.first * 2, pair


def one_list_twice(one, other):
    one[0] = one[0] + 1
    return other[0] * 2, one is other


def deep_in_objects(owner, g):
    owner.child.log.append(Slotted(g * 2))
    return Plain(inner=Plain(value=g + 1), owner=owner)


def swaps(pair):
    pair[0], pair[1] = pair[1], pair[0]


PROGRAMS = [
    (rebinds_a_key, lambda a, b: ({"old": 1, "m": a, "kept": b}, b)),
    (rebinds_a_key, lambda a, b: (collections.defaultdict(list, old=b, m=a), b)),
    (moves_a_key, lambda a, b: (collections.OrderedDict(m=a, other=1), b)),
    (descends, lambda a, b: ([a, a + 1], b)),
    (descends, lambda a, b: (collections.deque([a, a + 1], maxlen=2), b)),
    (steps, lambda a, b: (State(a, a + 1), b)),
    (steps, lambda a, b: (types.SimpleNamespace(m=a, v=a, steps=3), b)),
    (sets_an_attribute, lambda a, b: (Plain(m=a), b)),
    (sets_an_attribute, lambda a, b: (Slotted(a), b)),
    (notes, lambda a, b: (Frozen(a, []), b)),
    (follows_the_ring, cyclic),
    (one_array_twice, lambda a, b: (a, Pair(a, b))),
    (one_list_twice, lambda a, b: ([a],) * 2),
    (deep_in_objects, lambda a, b: (Plain(child=Plain(log=[])), b)),
    (lambda owner, g: setattr(owner, "kept", g), lambda a, b: (Plain(), b)),
    (lambda owner, table: setattr(owner, "kept", table), lambda a, b: (Plain(), {"b": b})),
    (lambda log, g: log.append(g + 1), lambda a, b: (list(range(300)), b)),
    (lambda g: [g, y := g * 2, y, {"y": y}], lambda a, b: (b,)),
    (lambda g: {"g": g, "y": (y := g * 2), "again": y}, lambda a, b: (b,)),
    (swaps, lambda a, b: ([a, b],)),
    (lambda log, g: log.append(g.max()), lambda a, b: (["first"], b)),
    (
        lambda table: (table["x"] * 2, table["names"]),
        lambda a, b: ({"x": a, "names": a.astype(str)},),
    ),
]


@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize("raises", [False, True])
@pytest.mark.parametrize(("function", "arguments"), PROGRAMS)
def test_results_and_arguments_are_the_plain_functions(function, arguments, raises, size):
    def program(*args):
        result = function(*args)
        if raises:
            raise KeyError
        return result

    def outcome(run):
        arrays = np.arange(size) * 1.0, np.arange(size) % 7.0
        args, result = arguments(*arrays), None
        try:
            result = run(*args)
        except KeyError:
            assert raises
        return described([arrays, args, result], {})

    assert outcome(ty.fuse(program)) == outcome(program)


def test_arrays_in_containers_are_fused():
    state, g = State(np.ones(10_000), np.ones(10_000)), np.ones(10_000)
    before = ty.stats()
    total = ty.fuse(lambda s, g: (s.m * g["g"][0] + s.v).sum())(state, g={"g": [g]})
    assert (total, ty.stats()["launches"] - before["launches"]) == (20_000, 1)


def test_what_is_stored_in_a_container_is_not_copied():
    @ty.fuse
    def step(owner, state, g):
        owner.m, state["m"] = g * 2, g * 3
        return (g * 4,)

    g = np.ones(100_000)
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    step(Plain(), {"m": g}, g)
    assert ty.stats()["peak_bytes"] - before < 3.1 * g.nbytes


@pytest.mark.parametrize("wrapped", [lambda y: (y, 1), lambda y: [y], lambda y: {"y": y}])
def test_a_stored_result_is_not_copied(wrapped):
    def function(x):
        y = x * 2
        ty.eval(y)
        return wrapped(y)

    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    ty.fuse(function)(np.ones(100_000))
    assert ty.stats()["peak_bytes"] - before < 900_000


def test_a_refused_argument_leaves_its_container_as_it_was():
    table = {"x": (x := np.ones(3)), "masked": np.ma.ones(3)}
    with pytest.raises(TypeError, match="MaskedArray"):
        ty.fuse(lambda table: table.clear())(table)
    assert table["x"] is x


def test_numpys_arrays_keep_their_meaning_inside_a_call_with_pytorchs():
    inner, values = ty.fuse(lambda a: a.var()), np.arange(4.0)
    x = pytest.importorskip("torch").ones(3)
    assert ty.fuse(lambda x: inner(values))(x) == values.var()


def test_other_threads_see_arrays_in_a_container():
    params, kinds = {"w": np.ones(3)}, []

    def look():
        kinds.append(type(params["w"]))

    @ty.fuse
    def step(own, thread):
        thread.start()
        thread.join()
        return type(own["w"])

    assert (step(params, threading.Thread(target=look)), kinds) == (ty.Tensor, [np.ndarray])


def test_the_users_own_tensors_stay_tensors():
    owner = Plain(w=ty.ones(3))
    table = {"w": owner.w, "x": np.ones(3)}
    result = ty.fuse(lambda owner, t: setattr(owner, "y", t["w"] + t["x"]) or [t["w"]])(
        owner, table
    )
    assert [type(v) for v in (owner.w, table["w"])] == [ty.Tensor] * 2
    assert [type(v) for v in (owner.y, result[0])] == [np.ndarray] * 2


def test_out_takes_the_results_and_containers_their_changes():
    @ty.fuse
    def step(state):
        state["m"] = state["m"] + 1
        return {"twice": (y := state["m"] * 2), "again": [y], "label": "text"}

    kept, outs = np.ones(3), (np.zeros(3), np.zeros(3))
    state = {"m": np.ones(3), "kept": kept}
    assert step(state, out=outs) is outs
    assert (type(state["m"]), state["kept"] is kept) == (np.ndarray, True)
    assert_array_equal([state["m"], *outs], [[2] * 3, [4] * 3, [4] * 3])


def test_a_function_with_a_parameter_named_out_gets_it():
    @ty.fuse
    def accumulate(x, out):
        out += x
        return out.sum()

    total = np.ones(3)
    assert (accumulate(np.ones(3), out=total), total.tolist()) == (6, [2, 2, 2])


class Momentum:
    def __init__(self, w):
        self.w, self.m = w, np.zeros_like(w)

    def step(self, g):
        self.m = 0.5 * self.m + g
        self.w -= self.m

    __call__ = step

    def damp(self, w):
        w *= 0.5
        return self.total() + w.sum()

    def total(self):
        return self.w.sum()

    fused_step, fused_damp = ty.fuse(step), ty.fuse(damp)

    @ty.fuse
    @classmethod
    def named(cls, x):
        return cls.__name__, -x


@pytest.mark.parametrize(
    "stepper",
    [
        lambda owner: owner.fused_step,
        lambda owner: ty.fuse(owner.step),
        lambda owner: ty.fuse(functools.partial(Momentum.step, owner)),
        ty.fuse,
    ],
)
def test_a_method_changes_its_object(stepper):
    fused, plain, g = Momentum(np.ones(5000)), Momentum(np.ones(5000)), np.arange(5000.0)
    step = stepper(fused)
    for _ in range(3):
        step(g)
        plain.step(g)
    assert described(fused, {}) == described(plain, {})


def test_a_class_method_is_fused():
    assert described(Momentum.named(np.ones(1)), {}) == described(("Momentum", -np.ones(1)), {})


def test_generators_and_coroutines_work_on_the_callers_arrays():
    @ty.fuse
    def halves(x):
        while True:
            x /= 2
            yield x.sum()

    @ty.fuse
    async def doubled(x):
        x *= 2

    x = np.full(2, 8.0)
    sums = halves(x)
    first = next(sums)
    asyncio.run(doubled(x))
    assert (first, next(sums), x.tolist()) == (8, 8, [4, 4])
    with pytest.raises(TypeError, match="halves.*generator"):
        ty.fuse(strict=True)(halves)


GRID = np.zeros(10_000)
TABLES = {"grid": [GRID]}


def total_of_grid():
    return GRID.sum()


def writes_the_argument(u):
    u += 1
    return GRID.sum(), total_of_grid()


def writes_the_global(u):
    before = u * 2
    TABLES["grid"][0][:] = 5
    return before.sum(), u.sum()


def writes_a_default(u, grid=GRID):
    u[:] = 3
    grid *= 2
    return u.sum(), grid.sum()


@pytest.mark.parametrize("part", [..., slice(100, None), slice(None, None, -1)])
@pytest.mark.parametrize("function", [writes_the_argument, writes_the_global, writes_a_default])
def test_an_argument_that_is_also_a_global_is_one_array(function, part):
    outcomes = []
    for run in (function, ty.fuse(function)):
        GRID[:] = 1
        outcomes.append((run(GRID[part]), GRID.tolist()))
    assert outcomes[0] == outcomes[1]


def test_an_argument_that_is_also_an_attribute_or_in_a_closure_is_one_array():
    owner = Momentum(np.ones(10_000))
    assert owner.fused_damp(owner.w) == 10_000
    state = {"m": np.ones(10_000)}

    @ty.fuse
    def step(own):
        own["m"] = own["m"] + 1
        return state["m"].sum()

    assert (step(state), type(state["m"])) == (20_000, np.ndarray)


@pytest.fixture
def weather():
    xr = pytest.importorskip("xarray")
    values = np.random.default_rng(0).random((60, 100))
    coords = {"x": np.arange(60), "height": ("y", np.arange(100.0))}
    return xr.Dataset({"t": (("x", "y"), values), "p": ("x", values[:, 0] + 1)}, coords, {"k": 1})


def adds_a_variable(ds):
    ds["ratio"] = ds.t / ds.p
    ds["t"] += 1
    ds.attrs["k"] += 1
    return ds


def writes_an_array(ds):
    ds.t[0] = 5
    ds.p.values[1] = 7
    return ds.t.variable * 2


@pytest.mark.parametrize(
    "function",
    [
        lambda ds: (ds.t - ds.t.mean("x")) / ds.t.std("x") * ds.p,
        lambda ds: np.exp(ds).sum(),
        lambda ds: ds.t.where(ds.t > 0.5, 0).sel(x=slice(3, 9)).transpose().max("y"),
        lambda ds: ds.t.max(),
        adds_a_variable,
        writes_an_array,
    ],
)
def test_xarrays_objects_are_arguments_and_results(function, weather):
    xr, other = pytest.importorskip("xarray"), copy.deepcopy(weather)
    for got, expected in ((ty.fuse(function)(weather), function(other)), (weather, other)):
        xr.testing.assert_allclose(got, expected)
        arrays = got.values() if isinstance(got, xr.Dataset) else [got]
        assert {type(array.data) for array in arrays} == {np.ndarray}
        assert got.attrs == expected.attrs


def test_xarrays_data_is_fused(weather):
    def anomaly(t, variable):
        assert (type(t.data), type(t.height.data)) == (ty.Tensor, np.ndarray)
        return t * variable - 1

    result = ty.fuse(anomaly, strict=True)(weather.t, weather.p.variable)
    assert_allclose(result, weather.t * weather.p - 1)
