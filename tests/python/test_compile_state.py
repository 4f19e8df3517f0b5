"""Whatever a compiled function reads or changes beside its arrays, no replay is stale."""

import array
import collections
import datetime
import enum
import functools
import importlib.util
import itertools
import operator
import os
import queue
import sys
import time
import types
import weakref

import numpy as np
import pytest
from test_compile import assert_alike, counted, floats

import tilery as ty


def assert_follows(function, change, is_replayed=True):
    compiled, x = ty.compile(function, strict=is_replayed), floats(3, dtype="d")
    results = set()
    for _ in range(3):
        for _ in range(2):
            assert_alike(compiled(x), function(x))
        results.add(str(function(x)))
        change()
    assert len(results) == 3


def test_the_world_outside_is_read_in_each_call(tmp_path, monkeypatch):
    path, numbers = tmp_path / "gain", itertools.count(2)

    def change():
        monkeypatch.setenv("GAIN", text := str(next(numbers)))
        path.write_text(text)

    def imports_late(x):
        from os import getenv

        return x * float(getenv("GAIN"))

    def opens(x):
        with open(path) as file:
            return x * float(file.read())

    change()
    for function in (
        *(lambda x: x * float(os.environ["GAIN"]), imports_late, opens),
        *(lambda x: x * np.loadtxt(path), lambda x: x * float(path.read_text())),
    ):
        assert_follows(function, change, False)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x + time.perf_counter_ns(), "the clock"),
        (lambda x: x + datetime.datetime.now().microsecond, "the clock"),
        (lambda x: x + np.random.default_rng().random(), "random numbers"),
        (lambda x: x + int.from_bytes(os.urandom(4), "big"), "random numbers"),
    ],
)
def test_what_differs_by_itself_is_never_replayed(function, cause):
    compiled = ty.compile(function)
    assert len({compiled(np.zeros(1))[0] for _ in range(3)}) == 3
    with pytest.raises(RuntimeError, match=cause):
        ty.compile(function, strict=True)(np.zeros(1))


def test_an_object_with_hidden_state_is_never_replayed():
    gains, jobs, numbers = array.array("d", [1]), queue.SimpleQueue(), itertools.count()
    assert_follows(lambda x: x * gains[-1], lambda: gains.append(gains[-1] + 1), False)
    assert_follows(lambda x: x * jobs.qsize(), lambda: jobs.put(1), False)
    size, last = jobs.qsize, np.frompyfunc(lambda _: gains[-1], 1, 1)
    assert_follows(lambda x: x * size(), lambda: jobs.put(1), False)
    assert_follows(lambda x: x * last(0), lambda: gains.append(gains[-1] + 1), False)
    take = numbers.__next__
    compiled = [ty.compile(lambda x: x + next(numbers)), ty.compile(lambda x: x + take())]
    assert [each(np.zeros(1))[0] for each in compiled * 3] == list(range(6))
    with pytest.raises(RuntimeError, match="array.array, whose state"):
        ty.compile(lambda x: x * gains[0], strict=True)(floats(1))


class Box:
    def __init__(self, gain):
        self.gain = gain

    def __str__(self):
        return str(self.gain[0])


def ways_to(gain):
    box, table, bound = Box(gain), {"gain": gain}, {"gain": gain}.get
    reference, proxy = weakref.ref(box), types.MappingProxyType(table)
    choice, keys = enum.Enum("Choice", {"ONE": [gain]}), {box: None}
    chain, module = collections.ChainMap(table), types.ModuleType("settings")
    module.gain = gain

    @functools.singledispatch
    def dispatched(x):
        return x * gain

    def with_attribute(x):
        return x * with_attribute.gain

    def matches(x):
        match box:
            case Box(gain=found):
                return x * found

    with_attribute.gain = gain
    getter, defaults = operator.attrgetter("gain"), collections.defaultdict(lambda: gain)
    meta = type("Meta", (type,), {"gain": gain})("Settings", (), {})
    return [
        *(lambda x: x * reference().gain * (box is not None), lambda x: x * proxy["gain"]),
        *(lambda x: x * choice.ONE.value[0], lambda x: x * next(iter(keys)).gain),
        *(lambda x: x * bound("gain"), lambda x: x * chain["gain"]),
        *(lambda x: x * getattr(module, "ga" + "in"[:2]), lambda x: x * vars(box)["gain"]),
        *(lambda x: dispatched(x), with_attribute, matches, lambda x: x * getter(box)),
        *(lambda x: x * meta.gain, lambda x: x * defaults.default_factory()),
        lambda x: x * float("{.gain}".format(box)[1:3]),  # noqa: UP032
        lambda x: x * float(str(box)),
    ]


@pytest.mark.parametrize("way", range(16))
def test_an_array_is_read_afresh_by_any_way(way):
    gain = np.ones(3)
    assert_follows(ways_to(gain)[way], lambda: gain.__iadd__(1))


def test_an_installed_librarys_data_are_read_afresh(tmp_path, monkeypatch):
    path = tmp_path / "site-packages" / "optics.py"
    path.parent.mkdir()
    path.write_text(
        "import numpy as np\nTABLE, GAIN, OPTIONS = np.ones(3), 1.0, {'order': 1}\n"
        "def _inner(x): return x * TABLE * OPTIONS['order']\n"
        "def correct(x): return _inner(x) * GAIN\n"
        "def scaler(w): return lambda x: x * w\n"
    )
    spec = importlib.util.spec_from_file_location("optics", path)
    monkeypatch.setitem(sys.modules, "optics", optics := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(optics)
    correct, scale = optics.correct, optics.scaler(optics.TABLE)
    for function in (lambda x: x * optics.TABLE, lambda x: correct(x), lambda x: scale(x)):
        assert_follows(function, lambda: optics.TABLE.__iadd__(1))
    for change in (
        lambda: setattr(optics, "GAIN", optics.GAIN + 1),
        lambda: optics.OPTIONS.update(order=optics.OPTIONS["order"] + 1),
    ):
        assert_follows(lambda x: optics.correct(x), change)


def test_equal_values_that_compute_otherwise_are_told_apart():
    compiled, x = ty.compile(lambda x, table: x * table[-1], strict=True), np.ones(2, int)
    for last in (1, 1.0, True, 0.0, -0.0, 0j, complex(-0.0, 0)):
        table = [0] * 300 + [last]
        assert repr(compiled(x, table)) == repr(x * last)


def test_an_order_and_an_identity_belong_to_the_signature():
    table = collections.OrderedDict(a=1, b=2, c=3)
    assert_follows(
        lambda x: x * next(iter(table.values())), lambda: table.move_to_end(next(iter(table)))
    )
    compiled, a, b = ty.compile(lambda x, p, q: x + (p is q), strict=True), Box(1), Box(1)
    assert [compiled(np.zeros(1), a, each)[0] for each in (b, a, b)] == [0, 1, 0]


def test_a_new_method_or_global_is_seen(monkeypatch):
    class Child(Box):
        pass

    child, gains = Child(1), itertools.count(2)
    monkeypatch.setattr(Box, "get", lambda self: self.gain, raising=False)

    def override():
        gain = next(gains)
        Child.get = lambda _: gain

    assert_follows(lambda x: x * child.get(), override)
    compiled = ty.compile(lambda x: abs(x), strict=True)
    assert compiled(-np.ones(1)) == 1
    monkeypatch.setitem(globals(), "abs", np.positive)
    assert compiled(-np.ones(1)) == -1


class Tracker:
    def __init__(self):
        self.calls, self.seen, self.history = 0, set(), {"sum": [], "rate": []}

    def count(self, x, rate):
        self.calls += 1
        self.history["sum"].append(x.sum())
        self.history["rate"].append(rate)

    def remember(self, x, name):
        self.seen.add(name)
        return x + len(self.seen)


def test_an_objects_tallies_and_logs_grow_in_each_replay():
    (compiled, captures), own, plain = counted(Tracker.count), Tracker(), Tracker()
    for rate in (0.5, 0.25, 2.0):
        compiled(own, x := floats(3), rate)
        plain.count(x, rate)
    assert_alike(own, plain)
    assert len(captures) == 1


def test_a_change_to_a_set_is_made_once():
    compiled, own = ty.compile(Tracker.remember), Tracker()
    assert [compiled(own, np.zeros(1), name)[0] for name in "aaba"] == [1, 1, 2, 2]


def test_a_function_that_outgrows_each_signature_is_seldom_captured():
    seen = []

    @ty.compile
    def function(x):
        seen.append(len(seen))
        return x + len(seen)

    before = ty.stats()["fallbacks"]
    assert [function(np.zeros(1))[0] for _ in range(60)] == list(range(1, 61))
    assert ty.stats()["fallbacks"] - before > 30
