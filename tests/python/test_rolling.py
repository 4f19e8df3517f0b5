"""Plain loops of equal steps become loops of the graph, and assignments under masks fuse."""

import numpy as np
import pytest
from samples import sample

import tilery as ty

DECORATORS = pytest.mark.parametrize("decorator", [ty.fuse, ty.compile])


def run(decorator, function, device, *arrays):
    """Checks the results and the arguments beside NumPy's. Gives what the call has cost."""
    tensors = [ty.asarray(array, device=device) for array in arrays]
    ty.eval(*tensors)
    before = ty.stats()
    results = decorator(function)(*tensors)
    ty.eval(*results, *tensors)
    grown = {name: count - before[name] for name, count in ty.stats().items()}
    copies = [array.copy() for array in arrays]
    for got, expected in zip((*results, *tensors), (*function(*copies), *copies), strict=True):
        np.testing.assert_array_equal(np.asarray(got.to_device("cpu")), expected, strict=True)
    return grown | {"kernels": grown["compiles"] + grown["disk_hits"]}


def square_norm(z):
    return z.real**2 + z.imag**2


def by_where(steps):
    def function(cx, cy):
        x, y, count = np.zeros_like(cx), np.zeros_like(cx), np.zeros_like(cx, np.int32)
        for _ in range(steps):
            inside = x * x + y * y <= 4
            x, y = np.where(inside, x * x - y * y + cx, x), np.where(inside, 2 * x * y + cy, y)
            count += inside
        return count, x

    return function


def by_masks(steps):
    def function(cx, cy):
        x, y, last = cx.copy(), cy.copy(), np.zeros_like(cx, np.int32)
        active = np.ones_like(cx, bool)
        for i in range(steps):
            x[active], y[active] = (
                x[active] ** 2 - np.square(y[active]) + cx[active],
                2 * x[active] * y[active] + cy[active],
            )
            active[x * x + y * y > 4] = False
            last[active] = i
        return last, y

    return function


def by_shrinking_masks(steps):
    def function(cx, cy):
        x, count, active = cx * 1, np.zeros_like(cx, np.uint8), cy > -1
        for _ in range(steps):
            x[active] = np.minimum(x[active] * x[active], 5) + cy[active]
            count[active] += 1
            active[active] = abs(x[active]) < 2
        return count, active

    return function


def with_time(steps):
    def function(x, v):
        for i in range(steps):
            time = i * 0.01
            v = v - (x + time) * 0.01 + 0.9**i
            x = np.clip(x + v / 64, -9, 9)
        return x, v

    return function


@DECORATORS
@pytest.mark.parametrize("program", [by_where, by_masks, by_shrinking_masks, with_time])
def test_elementwise_steps_stay_in_registers(device, decorator, program):
    a, b = sample((2, 67, 131), "float32")
    for steps in 1, 2, 5, 14, 40:
        run(decorator, program(steps), device, a, b)
    costs = [run(decorator, program(steps), device, a, b) for steps in (100, 101, 1000)]
    if decorator is ty.compile:
        assert [cost["launches"] for cost in costs] == [1, 1, 1]
        assert costs[1]["kernels"] == 0
    assert costs[2]["launches"] <= 100 and costs[2]["kernels"] <= 4


def heat(u, w):
    u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4 + w[1:-1, 1:-1]
    return u, w


def wave(before, now):
    return now, (np.roll(now, 1, 0) + np.roll(now, -1, 1)) / 2 - before / 4


def borders(u, w):
    u = np.pad(u, 1)[2:, :-2] / 2 + w.max()
    u[0], u[-1] = u[-1] * 1, u[0] * 1
    return u, w


def inner_loop(u, w):
    for _ in range(14):
        u = np.roll(u, 1) / 2 + w
    return u, np.sort(w, axis=0)[::-1] * 1


@DECORATORS
@pytest.mark.parametrize("step", [heat, wave, borders, inner_loop])
def test_steps_with_neighbours_share_one_plan(device, decorator, step):
    def program(steps):
        def function(u, w):
            for i in range(steps):
                u, w = step(u, w)
                if step is wave:
                    w = w + i
            return u, w

        return function

    u, w = sample((2, 190, 201))
    for steps in 13, 14, 15, 16, 17, 50:
        run(decorator, program(steps), device, u, w)
    if decorator is ty.compile:
        cost = run(decorator, program(300), device, u, w)
        assert cost["plans"] + cost["plan_hits"] < 60 and cost["peak_bytes"] < 7 * u.nbytes


def test_explain_shows_the_loop():
    x = ty.asarray(sample((5000,)))
    for _ in range(60):
        x = x * x / 2 - 1
    text = ty.explain(x)
    assert "= loop(" in text and "1 kernel," in text and text.count("= divide") <= 3


@DECORATORS
@pytest.mark.parametrize("shift", [0, 1])
def test_steps_that_only_look_equal(device, decorator, shift):
    def moved(x):
        return np.roll(x, 1) if shift else x

    def with_log(x, y):
        log = []
        for i in range(70):
            x = moved(x) * 0.5 + y
            log += [x] * (i in (0, 30, 31, 68))
        return *log, x

    def with_an_odd_step(x, y):
        for i in range(90):
            x = moved(x) / 2 + (y if i != 40 else x)
        return (x,)

    def with_turns(x, y):
        for i in range(90):
            x = moved(x) / 2 + (y, y[::-1], y * 1)[i % 3]
        return (x,)

    def with_rows(x, y):
        for i in range(70):
            x = moved(x) / 2 + y[i]
        return (x,)

    def with_history(x, y):
        past = [x, y, x + y]
        for _ in range(80):
            past.append(moved(past[-1]) / 2 - past[-3] / 4)
        return past[-1], past[-2], past[-5]

    def with_two_passes(x, y):
        past = [x]
        for _ in range(70):
            past.append(moved(past[-1]) / 2 + 1)
        for earlier in past[1:]:
            y = moved(y) / 2 - earlier
        return (y,)

    def with_signs(x, y):
        for i in range(70):
            x = np.copysign(moved(x) / 2 + y, -0.0 if i % 7 == 0 else 0.0)
        return (x,)

    for function in (
        *(with_log, with_an_odd_step, with_turns, with_rows),
        *(with_history, with_two_passes, with_signs),
    ):
        run(decorator, function, device, *sample((2, 5003)))


def test_floats_of_a_compiled_loop_stay_run_time_values(device):
    def function(x, a, b):
        for i in range(90):
            x = x * (a if i < 50 else b) + i * a
        return x

    x, compiled = sample((300,)), ty.compile(function)
    for a, b in (0.5, 0.5), (0.25, -1.0):
        result = compiled(ty.asarray(x, device=device), a, b)
        np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), function(x, a, b))


def test_a_plain_loop_in_a_body_is_rolled(device):
    def body(x):
        for i in range(100):
            x = x / 2 + i * y
        return np.roll(x, 1)

    x, y = array, _ = sample((2, 5000))
    expected = body(body(x))
    x, y = ty.asarray(array, device=device), ty.asarray(y, device=device) * 1
    result = ty.loop(2, body, x)
    assert ty.explain(result).count("= loop(") == 2
    np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), expected)


def under_equal_masks(x, y):
    x[x > 0] = np.sqrt(x[x > 0]) * y[x > 0]
    y[~(y < 1)] -= 1
    return ()


def under_rows(x, y):
    mask = x[:, 0] > 0
    x[mask] += y[mask] * y[0] + x[:, :1][mask]
    y[mask] = x[:, 1:2][mask]
    return ()


def with_parts_and_casts(x, y):
    z, mask, whole = x + 1j * y, x > y, np.zeros_like(x, np.int16)
    x[mask] = square_norm(z[mask])
    whole[mask] = np.where(y[mask] > 0, y[mask].astype(np.float32) * 9, np.clip(x[mask], 1, 2))
    return (whole,)


def after_writes(x, y):
    mask = x > 0
    picked, same = x[mask], mask.copy()
    x += 1
    mask[...] = False
    picked *= 2
    y[same] = picked
    return ()


@DECORATORS
@pytest.mark.parametrize(
    "function", [under_equal_masks, under_rows, with_parts_and_casts, after_writes]
)
def test_assignment_under_a_mask_needs_no_count(device, decorator, function):
    costs = {n: run(decorator, function, device, *sample((2, n, 3))) for n in (1, 5, 2003, 2000)}
    assert costs[2000]["launches"] <= 5
    if device == "cpu":  # A GPU needs more kernels for a remainder.
        assert costs[2003]["launches"] <= 5


def test_a_selection_is_counted_when_its_length_matters(device):
    def function(x, y):
        mask = x > 1
        picked = np.abs(x[mask] * y[mask]) + 1
        z = (x + 1j * y)[mask]
        part = z.real
        z += 1
        z[0] = 5
        part[1] = 7
        y[mask[::-1]] = picked
        x[mask] = x[mask][::-1] + np.cumsum(np.ones_like(picked))
        for _ in range(300):
            picked = picked / 2 + 1
        return picked, z, part, x[mask].max(), x[mask] + x[mask][:, None]

    run(ty.fuse, function, device, *sample((2, 70, 80)))
    x = ty.asarray(sample((5000,)), device=device)
    with pytest.raises(ValueError, match=rf"\({int((x > 0).sum())},\)"):
        x[x > 0] + x[x > 1]
    with pytest.raises(TypeError, match=r"line \d+ .*x\[x > 0\]"):
        ty.compile(lambda x: x[x > 0])(x)


@DECORATORS
def test_masks_in_torch(device, decorator):
    torch = pytest.importorskip("torch")

    def function(c):
        z, count = torch.zeros_like(c), torch.zeros_like(c, dtype=torch.int32)
        for i in range(30):
            inside = z.abs() < 2
            z[inside] = torch.square(z[inside]).neg() + c[inside]
            count[inside] = i
        return count

    c = torch.tensor(sample((70, 90), "complex128"), device=device)
    assert torch.equal(decorator(function)(c), function(c))
