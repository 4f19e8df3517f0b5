"""A compiled function may read its floats, and count its own steps."""

import copy
import functools
import math
from math import exp

import numpy as np
import pytest
from compile_checks import assert_alike, check, counted, floats

import tilery as ty


def with_each(*numbers):
    return [(floats(5), number) for number in numbers]


@pytest.mark.parametrize("kind", [float, np.float32, np.float64])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: x * math.sin(2 * math.pi * a) + exp(-a) / math.hypot(a, 1),
        lambda x, a: x * float(a) + round(a, 1),
        lambda x, a: x * math.sqrt(np.cos(a) + 2),
        lambda x, a: (a, 1 - a, a > 0.5, math.log(a), np.tanh(a)),
        lambda x, a: np.where(a > 0.5, x, -x) if math.isfinite(a) else x,
        lambda x, a: ty.loop(3, lambda y: y * math.cos(a), ty.asarray(x)).sum() > 100,
    ],
)
def test_what_is_computed_from_a_float_needs_no_capture(function, kind):
    compiled, captures = counted(function)
    for x, a in with_each(*map(kind, (0.25, 0.75, 3.0))):
        assert_alike(compiled(x, a), ty.fuse(function)(x, a))
    assert len(captures) == 1


@pytest.mark.parametrize("kind", [float, np.float64])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: x * max(a, 0.3),
        lambda x, a: x * a if -a < -0.3 else x - a,
        lambda x, a: x[: int(2 * a + 1)] * a,
        lambda x, a: x[round(a) :] + x[math.floor(a + 0.5)],
        lambda x, a: np.ones(int(np.ceil(2 * a))) * x[0],
        lambda x, a: x * ((float(a) > 0.3) + (float(a) > 0.4)),
    ],
)
def test_an_answer_about_a_float_joins_the_signature(function, kind):
    check(function, *with_each(*map(kind, (0.1, 0.6, 0.2, 0.7, 0.25, 0.9))), captures=2)


def test_a_loop_may_run_until_a_time():
    def function(x, step):
        time = 0.0
        while time < 1:
            x, time = x + step * math.cos(time), time + step
        return x, time

    check(function, *with_each(0.26, 0.3, 0.011, 0.28), captures=2)


@pytest.mark.parametrize(
    ("function", "bad", "error"),
    [
        (lambda x, a: x * (1 / a), 0.0, ZeroDivisionError),
        (lambda x, a: x * a**2, 1e200, OverflowError),
        (lambda x, a: x * math.sqrt(a), -1.0, ValueError),
        (lambda x, a: x * int(a), math.inf, OverflowError),
    ],
)
def test_a_float_raises_pythons_errors(function, bad, error):
    def guarded(x, a):
        try:
            return function(x, a)
        except error:
            return -x

    compiled, x = ty.compile(function), floats(3)
    for _ in range(2):
        assert_alike(compiled(x, 2.0), function(x, 2.0))
        with pytest.raises(error):
            compiled(x, bad)
    check(guarded, *with_each(bad, 2.0, bad, 2.5), captures=2)


def test_a_root_may_turn_complex():
    check(lambda x, a: x * a**0.5, *with_each(4.0, -4.0, 9.0), captures=2)


def test_any_other_read_of_a_float_is_right():
    def function(x, a):
        return x * {0.5: 2}.get(a, 3), f"{a:.2f}", repr(a * 2), a.is_integer(), a.hex()

    compiled = ty.compile(function, strict=True)
    for x, a in with_each(0.5, 1.0, 0.5):
        assert_alike(compiled(x, a), function(x, a))


def test_a_float_is_one_to_whoever_asks():
    def function(x, a):
        match a * 2:
            case float():
                x = x * a
        return x, type(a) is float, a.__class__ is float, hasattr(a, "dtype"), getattr(a, "ndim", 7)

    check(function, *with_each(0.5, 2.0))
    check(lambda x, a: (type(a) is float, isinstance(a, type)), *with_each(0.5, 2.0), captures=2)


def test_a_cache_gets_plain_numbers():
    @functools.cache
    def window(width):
        return np.exp(-np.arange(5.0) / width)

    compiled = ty.compile(lambda x, width: x * window(width), strict=True)
    for x, width in with_each(0.5, 2.0, 0.5):
        assert_alike(compiled(x, width), x * window.__wrapped__(width))
        assert_alike(window(width), window.__wrapped__(width))


class Adam:
    def __init__(self):
        self.steps, self.time, self.decay = 0, 0.0, 0.9
        self.weights, self.moment, self.mean = floats(4), np.zeros(4, "f"), np.zeros(4, "f")
        self.ring, self.state = np.zeros((3, 4)), {"count": 1}

    def step(self, gradient, rate):
        self.steps += 1
        self.time += rate
        self.moment = self.decay * self.moment + gradient
        self.weights -= rate / math.sqrt(1 - self.decay**self.steps) * self.moment
        self.mean += (gradient - self.mean) / self.steps
        self.mean /= self.steps
        self.ring[self.steps % 3][1:] = gradient[1:]
        self.state["count"] *= 3
        return self.steps, isinstance(self.steps, int), self.steps % 3 == 0


def test_a_count_of_steps_is_a_run_time_value():
    compiled, captures = counted(Adam.step)
    own = Adam()
    plain = copy.deepcopy(own)
    for number in range(60):
        gradient, rate = floats(4), 0.1 / (number + 1)
        assert_alike(compiled(own, gradient, rate), plain.step(gradient, rate))
        assert_alike(own, plain)
    assert len(captures) == 4  # The first, and one for each place in the ring.


@pytest.mark.parametrize(
    "use",
    [
        lambda x, n: x.astype("int8") * n + np.float32(2) * n,
        lambda x, n: np.add(x, n) + np.sqrt(n) + x**n,
        lambda x, n: np.full(n, n) + np.arange(n),
        lambda x, n: ([0] * n, {n: 1}, f"{n:3}", str(n), n.bit_length(), divmod(7, n), float(n)),
        lambda x, n: (type(n) is int, n in (2, 3), max(n, 2), -n, x == n, n / x),
    ],
)
def test_a_count_is_an_integer_to_all_that_uses_it(use):
    def function(x, state):
        state[0] += 1
        return use(x, state[0])

    compiled, own, plain = ty.compile(function), [0], [0]
    for _ in range(4):
        x = floats(3) ** 2
        assert_alike((compiled(x, own), own), (function(x, plain), plain))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("key", [0, slice(None), [0]])
def test_a_float_must_fit_the_integers_that_store_it(key, dtype):
    @ty.compile
    def store(counts, value):
        counts[key] = value

    store(counts := np.zeros(3, dtype), 7.5)
    for value, error in (np.nan, ValueError), (np.inf, OverflowError), (300.0, OverflowError):
        with pytest.raises(error):
            store(counts, value)
    assert counts[0] == 7
