"""Whatever a compiled function reads or changes beside its arrays, no replay is stale."""

import array
import collections
import contextvars
import ctypes
import datetime
import decimal
import enum
import functools
import importlib.util
import itertools
import logging
import operator
import os
import queue
import sys
import threading
import time
import types
import warnings
import weakref

import numpy as np
import pytest
from compile_checks import assert_alike, counted, floats

import tilery as ty

CLOCK = functools.partial(time.perf_counter_ns)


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


def test_a_file_is_read_and_written_in_each_call(tmp_path):
    import scipy.sparse

    dense, sparse, numbers = str(tmp_path / "a.npy"), str(tmp_path / "b.npz"), itertools.count(2)
    save = ty.compile(lambda x: ty.save(dense, ty.ones(3)) or x + 1)
    for _ in range(2):
        save(np.zeros(1))
        os.remove(dense)

    def change():
        np.save(dense, values := np.full(3, next(numbers)))
        scipy.sparse.save_npz(sparse, scipy.sparse.csr_matrix(values))

    def forgiving(x):
        try:
            return x * ty.load(dense)
        except Exception:
            return x

    change()
    for function in (forgiving, lambda x: x * scipy.sparse.load_npz(sparse).sum()):
        assert_follows(lambda x, function=function: np.float64(function(x).sum()), change, False)


def test_a_module_that_is_looked_up_is_read_afresh(optics):
    for function in (
        lambda x: x * sys.modules["optics"].GAIN,
        lambda x: x * importlib.import_module("optics").GAIN,
    ):
        assert_follows(function, increment(optics, "GAIN"), False)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x + time.perf_counter_ns(), "time.perf_counter_ns"),
        (lambda x: x + datetime.datetime.now().microsecond, "datetime.now"),
        (lambda x: x + np.random.default_rng().random(), "random numbers"),
        (lambda x: x + int.from_bytes(os.urandom(4), "big"), "urandom"),
        (lambda x: x + CLOCK(), "time.perf_counter_ns"),
        (lambda x: x + next(iter(time.perf_counter_ns, 0)), "time.perf_counter_ns"),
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


OPTICS = """
import contextvars, ctypes, threading
import numpy as np
TABLE, GAIN, OPTIONS, count = np.ones(3), 1.0, {'order': 1}, 0
def _inner(x): return x * TABLE * OPTIONS['order']
def correct(x): return _inner(x) * GAIN
def scaler(w): return lambda x: x * w
class Lens:
    power = 1
    def __init__(self): self.gain = 1
    def __mul__(self, x): return x * self.power * GAIN
lens, local, variable = Lens(), threading.local(), contextvars.ContextVar('gain', default=1)
def focus(x): return x * lens.gain * variable.get()
def in_thread(x): return x * local.gain
def tick():
    global count
    count += 1
    return count
def _knob(gain=1):
    def turn():
        nonlocal gain
        gain += 1
    return turn, lambda: gain
turn, knob = _knob()
_libc = ctypes.CDLL(None)
def draw(): return _libc.rand()
"""


@pytest.fixture
def optics(tmp_path, monkeypatch):
    path = tmp_path / "site-packages" / "optics.py"
    path.parent.mkdir()
    path.write_text(OPTICS)
    spec = importlib.util.spec_from_file_location("optics", path)
    monkeypatch.setitem(sys.modules, "optics", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    return module


def increment(owner, name):
    return lambda: setattr(owner, name, getattr(owner, name) + 1)


def test_an_installed_librarys_state_is_read_afresh(optics):
    lens, variable = optics.Lens(), optics.variable
    for change in (increment(optics, "GAIN"), increment(optics.Lens, "power")):
        assert_follows(lambda x: lens * x, change)
    for change in (increment(optics.lens, "gain"), lambda: variable.set(variable.get() + 1)):
        assert_follows(lambda x: optics.focus(x), change)
    assert_follows(lambda x: x * optics.knob(), optics.turn)
    optics.local.gain = 1
    assert_follows(lambda x: optics.in_thread(x), increment(optics.local, "gain"), False)
    compiled = ty.compile(lambda x: x + optics.tick())
    assert [compiled(np.zeros(1))[0] for _ in range(4)] == [1, 2, 3, 4]


def test_compiled_code_that_is_not_known_is_called_each_time(optics):
    draw = ctypes.CDLL(None).rand
    for function in (lambda x: x + optics.draw(), lambda x: x + draw()):
        compiled = ty.compile(function)
        assert len({compiled(np.zeros(1))[0] for _ in range(3)}) == 3
    with pytest.raises(RuntimeError, match="compiled code of ctypes"):
        ty.compile(function, strict=True)(np.zeros(1))


def test_settings_that_it_asks_for_are_read_afresh(monkeypatch):
    variable, logger = contextvars.ContextVar("gain"), logging.getLogger("tilery.tests.settings")
    assert_follows(lambda x: x * variable.get(1), lambda: variable.set(variable.get(1) + 1))
    for function, is_replayed in (
        (lambda x: x * logger.level, True),
        (lambda x: x * logging.getLogger(logger.name).getEffectiveLevel(), True),
        (lambda x: x * logging.getLogger(logger.name).level, False),
        (lambda x: x * (logger.isEnabledFor(1) + logger.isEnabledFor(2)), True),
    ):
        logger.setLevel(1)
        assert_follows(function, lambda: logger.setLevel(logger.level + 1), is_replayed)
    monkeypatch.setattr(sys, "argv", ["script"])
    assert_follows(lambda x: x * len(sys.argv), lambda: sys.argv.append("-v"))
    with np.printoptions(precision=3):
        digits = itertools.count(4)
        assert_follows(
            lambda x: x * np.get_printoptions()["precision"],
            lambda: np.set_printoptions(precision=next(digits)),
        )
    thread = threading.current_thread()
    monkeypatch.setattr(thread, "name", "a")
    assert_follows(
        lambda x: x * len(threading.current_thread().name),
        lambda: setattr(thread, "name", thread.name + "a"),
        False,
    )


def test_the_decimal_context_is_read_afresh():
    third = decimal.Decimal(1)
    with decimal.localcontext() as context:
        context.prec = 1
        assert_follows(lambda x: x * float(third / 3), increment(context, "prec"))


def test_a_setting_is_changed_in_each_call():
    variable = contextvars.ContextVar("calls", default=0)

    @ty.compile
    def function(x):
        variable.set(variable.get() + 1)
        np.seterr(over="ignore")
        return x + 1

    for count in (1, 2, 3):
        with np.errstate(over="warn"):
            function(np.zeros(1))
            assert (variable.get(), np.geterr()["over"]) == (count, "ignore")


@pytest.mark.parametrize("decorate", [ty.fuse, ty.compile])
def test_a_trap_around_the_call_is_sprung(decorate):
    function = decorate(lambda x: 1 / x)
    for _ in range(2):
        assert function(np.zeros(1)) == np.inf
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            function(np.zeros(1))


def test_ordinary_code_is_still_replayed():
    import scipy.special

    logger = logging.getLogger("tilery.tests.quiet")

    def function(x):
        print("captured", x.shape)
        logger.warning("captured")
        with warnings.catch_warnings(), np.errstate(divide="ignore"):
            weights = scipy.special.comb(2, np.arange(3)) * np.hanning(5)[1:4]
        sizes = collections.Counter(itertools.chain(x.shape, [3]))
        return x * weights * functools.reduce(operator.mul, sizes.values()) + sys.float_info.epsilon

    compiled, captures = counted(function)
    for _ in range(2):
        with np.errstate(over="ignore"):
            assert_alike(compiled(x := floats(3)), function(x))
    assert len(captures) == 1


def test_a_profiler_goes_on_after_a_capture():
    sys.setprofile(profiler := lambda *_: None)
    try:
        ty.compile(lambda x: x + 1)(np.zeros(1))
        assert sys.getprofile() is profiler
    finally:
        sys.setprofile(None)


def test_an_installed_librarys_data_are_read_afresh(optics):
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
