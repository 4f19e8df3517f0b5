"""`loop`, `while_loop` and `cond`, beside the plain Python that they stand for."""

import collections
import dataclasses

import numpy as np
import pytest
from samples import sample

import tilery as ty

SIZES = [0, 1, 2, 17, 70, 1031]


def host(x):
    return np.asarray(x.to_device("cpu"))


def on(device, *arrays):
    tensors = [ty.asarray(array, device=device) for array in arrays]
    ty.eval(*tensors)
    return tensors


def plain_loop(n, body, state):
    for _ in range(n):
        state = body(state)
    return state


def plain_while(condition, body, state):
    while condition(state):
        state = body(state)
    return state


def counted(name, function, *arguments):
    """The results, evaluated, and how far that counter of `ty.stats()` has grown."""
    before = ty.stats()
    results = function(*arguments)
    ty.eval(*(results if isinstance(results, tuple) else [results]))
    grown = {key: count - before[key] for key, count in ty.stats().items()}
    return results, grown["compiles"] + grown["disk_hits"] if name == "kernels" else grown[name]


def assert_same(tensors, arrays):
    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_array_equal(host(tensor), array, strict=True)
        assert array.dtype.kind != "f" or (np.signbit(host(tensor)) == np.signbit(array)).all()


def escape_step(xp, cx, cy):
    def step(state):
        x, y, count = state
        inside = x * x + y * y <= 4
        new = xp.where(inside, x * x - y * y + cx, x), xp.where(inside, 2 * x * y + cy, y)
        return *new, count + inside

    return step


@pytest.mark.parametrize("counter", ["int32", "float32"])
def test_an_elementwise_loop_is_one_kernel_with_the_bits_of_its_steps(device, counter):
    for size in SIZES:
        c = sample((2, size), "float32")
        state = c[1] * 3, c[0], -np.zeros(size, counter)
        tensors, step = on(device, *state), escape_step(ty, *on(device, *c))
        for n in -1, 0, 1, 2, 41:
            result, launches = counted("launches", ty.loop, n, step, tuple(tensors))
            assert_same(result, plain_loop(n, escape_step(np, *c), state))
            assert launches == (size > 0)


def smooth(u):
    u[1:-1] = (u[:-2] + u[2:]) / 2 + 1
    return u


def roll_and_pin(u):
    u = u / 2 + ty.roll(u, 1) / 4 if isinstance(u, ty.Tensor) else u / 2 + np.roll(u, 1) / 4
    u[0] = u[-1]
    return u


def swap_ends(u):
    u[:2], u[-2:] = u[-2:] + 1, u[:2] * 1
    return u


def centre(u):
    return u - u.max() / 4


def sort_and_scan(u):
    return np.cumsum(np.sort(-u)) % 7


@pytest.mark.parametrize("body", [smooth, roll_and_pin, swap_ends, centre, sort_and_scan])
def test_a_loop_with_neighbours_runs_its_plan_for_any_count(device, body):
    for size in 5, 67, 40_001:
        u = np.round(8 * sample((size,)))
        (x,) = on(device, u)
        ty.eval(ty.loop(3, body, x))
        for n in 0, 1, 2, 7, 8, 9, 21:
            result, kernels = counted("kernels", ty.loop, n, body, x)
            assert_same([result, x], [plain_loop(n, body, u.copy()), u])
            assert kernels == 0


def test_a_count_may_be_a_tensor(device):
    u = sample((300,))
    x, counts = on(device, u, np.array([-2, 3, 11], np.int8))
    for i, n in enumerate([0, 3, 11]):
        for body in smooth, lambda v: v * v / 9:
            assert_same([ty.loop(counts[i] + 0, body, x)], [plain_loop(n, body, u.copy())])


def test_states_may_trade_places_stay_or_be_replaced(device):
    a, b, c, fixed = sample((4, 500))

    def body_with(fixed):
        def body(state):
            before, now, after, same, replaced, twin = state
            after[1:-1] = now[2:] + now[:-2] - before[1:-1] + replaced[1:-1] * twin[2:] / 8
            return now, after, before, same, fixed, before

        return body

    state = a, b, c, a, b, c
    tensors, body = on(device, *state), body_with(*on(device, fixed))
    for n in range(5):
        copies = lambda state: tuple(x.copy() for x in body_with(fixed)(state))  # noqa: E731
        assert_same(ty.loop(n, body, tensors), plain_loop(n, copies, [x.copy() for x in state]))


def test_a_step_writes_its_state_in_place_and_two_buffers_alternate(device):
    (x,) = on(device, sample((1000, 200)))
    for body, arrays in (swap_ends, 1), (smooth, 2):
        ty.reset_peak_bytes()
        _, peak = counted("peak_bytes", ty.loop, 50, body, x)
        assert peak < (arrays + 0.1) * 8 * x.size


Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True)
class Particles:
    place: object
    extras: dict
    name: str = "dust"


def test_a_state_may_be_nested_and_hold_numbers(device):
    def body(state):
        particles, [steps, time], total = state
        speed, (_, nothing) = particles.extras["speed"], particles.extras["pair"]
        extras = {"pair": Pair(time > 1, nothing), "speed": speed + steps}
        place = particles.place + speed * time
        return Particles(place, extras), [steps + 1, time + 0.25], total + place

    def start(x):
        return Particles(x, {"speed": x * 2, "pair": Pair(False, None)}), [0, 0], 0

    x = sample((9,), "float32")
    particles, numbers, total = ty.loop(7, body, start(*on(device, x)))
    expected = plain_loop(7, body, start(x))
    assert_same([particles.place, total], [expected[0].place, expected[2]])
    assert [number.item() for number in numbers] == expected[1] == [7, 1.75]
    assert particles.name == "dust" and type(particles.extras["pair"]) is Pair
    assert particles.extras["pair"].first.item() is True


def kalman_step(xp, motion, sensor, measurements):
    def step(state):
        t, x, p = state
        x, p = motion @ x, motion @ p @ motion.T + 0.01 * xp.eye(4, **where_of(p))
        seen = sensor @ p
        gain = xp.linalg.solve(seen @ sensor.T + xp.eye(2, **where_of(p)), seen).mT
        return t + 1, x + gain @ (measurements[t] - sensor @ x), p - gain @ seen

    return step


def where_of(x):
    return {"device": x.device, "dtype": x.dtype}


def test_small_matrices_stay_in_registers(device):
    motion, sensor = np.eye(4) + np.eye(4, k=2) / 10, np.eye(2, 4)
    for batch in 1, 101:
        fixed = motion, sensor, sample((30, batch, 2, 1))
        state = sample((batch, 4, 1)), np.tile(np.eye(4), (batch, 1, 1))
        step, start = kalman_step(ty, *on(device, *fixed)), (0, *on(device, *state))
        result, launches = counted("launches", ty.loop, 30, step, start)
        plain = plain_loop(30, kalman_step(np, *fixed), (0, *state))
        for got, expected in zip(result, plain, strict=True):
            np.testing.assert_allclose(host(got), expected, rtol=1e-11, atol=1e-12)
        assert launches <= 8


def test_items_may_be_sliced_joined_written_and_summed(device):
    def body_in(xp):
        def body(y):
            z = xp.stack([y[:, 1], y[:, 2] - y[:, 0], xp.max(y, axis=1)], axis=1)
            z[:, ::2] = z[:, ::-2] / 2
            return z / (1 + xp.sum(abs(z), axis=1, keepdims=True))

        return body

    y = sample((333, 3))
    result, launches = counted("launches", ty.loop, 25, body_in(ty), *on(device, y))
    np.testing.assert_allclose(host(result), plain_loop(25, body_in(np), y), rtol=1e-12)
    assert launches == 1


def collatz(xp):
    def step(state):
        x, length, k = state
        active = x != 1
        following = xp.where(x % 2 == 0, x // 2, 3 * x + 1)
        return xp.where(active, following, x), length + active, k + 1

    return step


@pytest.mark.parametrize(
    "condition",
    [
        lambda state: (state[0] != 1).any(),
        lambda state: (state[2] < 30) & (state[0] != 1).any(),
        lambda state: ~(state[0] == 1).all(),
        lambda state: state[0].max() > 1,
        lambda state: state[2] < 9,
    ],
)
def test_while_loop_takes_the_steps_of_a_plain_one(device, condition):
    for size in 1, 30, 1031:
        state = np.arange(1, size + 1), np.zeros(size, np.int16), np.int64(0)
        result = ty.while_loop(condition, collatz(ty), tuple(on(device, *state)))
        assert_same(result, plain_while(condition, collatz(np), state))


def test_while_any_of_masked_steps_stays_in_registers(device):
    def body(state):
        x, active, last = state
        change = (x * x - target) / (2 * x)
        return ty.where(active, x - change, x), active & (abs(change) > 1e-9), change

    (target,) = on(device, np.geomspace(1, 1e9, 500))
    state = tuple(on(device, np.ones(500), np.ones(500, bool), np.zeros(500)))
    result, launches = counted("launches", ty.while_loop, lambda s: s[1].any(), body, state)
    assert_same(result, map(host, plain_while(lambda s: s[1].any(), body, state)))
    assert launches <= 4


def test_while_any_of_unmasked_steps_keeps_all_elements_stepping(device):
    x = np.linspace(1, 1000, 200)
    result = ty.while_loop(lambda x: (x > 1).any(), lambda x: x / 2, *on(device, x))
    assert_same([result], [x / 1024])


@pytest.mark.parametrize("f", [lambda a, b: (a + b, a), lambda a, b: (np.sort(a), smooth(a))])
def test_cond_gives_the_results_of_one_function(device, f):
    def g(a, b):
        return a * b, 0

    a = sample((300,))
    (x,) = on(device, a)
    for limit in -100, 100:
        expected = f(a.copy(), 2.0) if limit < 0 else (a * 2, np.zeros(300))
        assert_same(ty.cond(x.sum() > limit, f, g, x, 2.0), expected)
    assert_same([x], [a])
    assert ty.cond(True, lambda: "first", lambda: 1 / 0) == "first"


@pytest.mark.parametrize("inner", [lambda u: u * u / 5 + 1, smooth])
def test_control_flow_nests(device, inner):
    def program(loop, while_loop, cond, u):
        def body(state):
            i, u = state
            u = loop(i, inner, u)
            u = cond(i % 2 == 0, lambda v: v / 2, lambda v: inner(v) - i, u)
            _, u = while_loop(lambda s: s[0] < i, lambda s: (s[0] + 2, s[1] * 0.75), (0, u))
            return i + 1, u

        return loop(5, body, (0, u))[1]

    u = sample((200,)) / 4
    expected = program(plain_loop, plain_while, lambda p, f, g, v: (f if p else g)(v), u.copy())
    assert_same([program(ty.loop, ty.while_loop, ty.cond, *on(device, u))], [expected])


def test_a_loop_prints_its_body():
    text = ty.explain(ty.loop(9, lambda u: ty.roll(u, 1) - ty.mean(u), ty.zeros(999)))
    assert "= loop(" in text and "\n  return %" in text and "repeat up to stage" in text


def test_a_costly_invariant_is_computed_once(device):
    # A GPU computes fewer in the time of a launch.
    (x,) = on(device, sample((500_000,)))
    result = ty.loop(10, lambda u: ty.roll(u, 1) + ty.sin(ty.exp(x)), x)
    stages = ty.explain(result).partition("stage 1")[2]
    assert "sin" in stages and "sin" not in stages.partition("repeat")[2]


def test_errors_come_only_from_what_has_run(device):
    table, places = on(device, np.arange(5.0), np.array([0, 1]))
    for finish in lambda x: x, ty.cumulative_sum:

        def body(state, finish=finish):
            return state[0] + 1, finish(state[1] + table[state[0]])

        assert host(ty.loop(4, body, (places, table[:2]))[1])[0] == 6
        with pytest.raises(IndexError, match="5 is out of range"):
            ty.loop(9, body, (places, table[:2]))
        with pytest.raises(IndexError, match="5 is out of range"):
            ty.while_loop(lambda state: state[1][0] >= 0, body, (places, table[:2]))
    assert ty.while_loop(lambda i: table[i] < 4, lambda i: i + 1, places[0]).item() == 4
    with pytest.raises(IndexError, match="5 is out of range"):
        ty.while_loop(lambda i: table[i] < 5, lambda i: i + 1, places[0])

    (singular,) = on(device, np.ones((3, 2, 2)))
    assert_same([ty.loop(0, ty.linalg.inv, singular)], [np.ones((3, 2, 2))])
    for f in ty.linalg.inv, lambda a: ty.linalg.inv(singular):
        assert host(ty.cond(table[0] > 0, f, lambda a: a * 2, singular)).sum() == 24
        with pytest.raises(ValueError, match="singular"):
            ty.cond(table[1] > 0, f, lambda a: a * 2, singular)


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda s: {"x": s["x"][1:]}, ValueError, r"\['x'\] has shape \(4,\) in the state, but"),
        (lambda s: {"x": s["x"] * 1j}, TypeError, r"\['x'\] is float64 in the state, but complex"),
        (lambda s: {"y": s["x"]}, TypeError, r"a dict of \['x'\] in the state, but a dict of"),
        (lambda s: None, TypeError, "but None in what the body gives"),
        (lambda s: s if s["x"][0] > 0 else s, TypeError, "has no values"),
        (lambda s: {"x": s["x"] + s["x"][s["x"] > 0].size}, TypeError, "has no values"),
    ],
)
def test_a_wrong_body_is_refused(body, error, message):
    with pytest.raises(error, match=message):
        ty.loop(3, body, {"x": ty.ones(4)})


def test_wrong_counts_and_conditions_are_refused():
    x = ty.ones(4)
    with pytest.raises(TypeError, match="n must be an integer, not float64"):
        ty.loop(2.0, abs, x)
    with pytest.raises(ValueError, match=r"n must have shape \(\), not \(1,\)"):
        ty.loop(ty.asarray([2]), abs, x)
    with pytest.raises(ValueError, match="the state has no tensor"):
        ty.loop(2, lambda s: s, ())
    with pytest.raises(ValueError, match=r"the condition must have shape \(\).*any\(\)"):
        ty.while_loop(lambda x: x > 0, abs, x)
    with pytest.raises(TypeError, match="p must be a bool, not float64"):
        ty.cond(x[0], abs, abs, x)
    with pytest.raises(ValueError, match=r"\(4,\) in what f gives, but \(3,\) in what g gives"):
        ty.cond(x[0] > 0, abs, lambda x: x[1:], x)


@pytest.mark.parametrize("size", [4, 10_000])
def test_a_body_may_not_write_to_what_it_closes_over(size):
    outside = ty.zeros(size)

    def assigns(x):
        outside[0] = x[0]

    def counts(x):
        outside[:] += 1

    for write in assigns, counts:
        with pytest.raises(TypeError, match="make it part of the state"):
            ty.loop(3, lambda x, write=write: write(x) or x, ty.ones(3))
    assert not outside.any()


def test_fused_functions_of_numpy_arrays():
    @ty.fuse(strict=True)
    def relax(u, source):
        def body(v):
            new = np.zeros_like(v)
            new[1:-1] = (v[2:] + v[:-2]) / 2 + np.square(source[1:-1])
            return new

        u[:] = ty.loop(12, body, u)
        return ty.cond(np.max(u) > 0, np.negative, np.positive, u)

    for size in 10, 50_000:
        u, source = sample((2, size))
        expected = u.copy()
        for _ in range(12):
            expected = np.pad((expected[2:] + expected[:-2]) / 2 + source[1:-1] ** 2, 1)
        np.testing.assert_array_equal(relax(u, source), -expected, strict=True)
        np.testing.assert_array_equal(u, expected)


def test_fused_functions_of_torch_tensors(device):
    torch = pytest.importorskip("torch")

    def program(while_loop, x):
        def body(state):
            y, t = state
            return torch.roll(y, 1).mul_(0.5) + t * x.abs().clamp(max=1), t + 0.5

        return while_loop(lambda state: state[1] < 4, body, (x, 0.0))[0]

    x = torch.linspace(-2, 2, 300, device=device)
    result = ty.fuse(lambda x: program(ty.while_loop, x), strict=True)(x)
    torch.testing.assert_close(result, program(plain_while, x))


def test_control_flow_is_streamed_from_files(tmp_path):
    u = np.round(8 * sample((600, 500)))
    np.save(tmp_path / "u.npy", u)
    np.save(tmp_path / "n.npy", np.array(3))

    def program(loop, while_loop, cond, x, n):
        x = loop(n, lambda v: centre(smooth(v)), x)
        x = loop(5, lambda v: v / 2 + 1, x)
        x = while_loop(lambda v: v.max() > 0, lambda v: np.sort(v, axis=1) - 1, x)
        return cond(x.min() < 0, lambda v: v - v.min(), abs, x)

    with ty.streaming(memory_limit=2**20):
        x, n = (ty.load(tmp_path / name, mmap=True) for name in ("u.npy", "n.npy"))
        ty.save(tmp_path / "out.npy", program(ty.loop, ty.while_loop, ty.cond, x, n))
    expected = program(plain_loop, plain_while, lambda p, f, g, v: (f if p else g)(v), u, 3)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)
