"""What plain loops cost, by `ty.stats()`: nobody should have to place `eval`."""

from dataclasses import dataclass

import numpy as np
import pytest
from samples import sample

import tilery as ty

MIB = 2**20
#: The most memory that only pending results may hold.
PENDING_BUDGET = 64 * MIB


@dataclass
class Cost:
    #: Compiled, or read from the disk cache.
    kernels: int
    plans: int
    launches: int
    #: Beyond what was in use before.
    peak_bytes: int


def measured(function, *arguments):
    """The result, evaluated, and what it cost."""
    ty.reset_peak_bytes()
    before = ty.stats()
    result = function(*arguments)
    ty.eval(result)
    grown = {name: count - before[name] for name, count in ty.stats().items()}
    kernels = grown["compiles"] + grown["disk_hits"]
    return result, Cost(kernels, grown["plans"], grown["launches"], grown["peak_bytes"])


def stored(array, device):
    tensor = ty.asarray(array, device=device)
    ty.eval(tensor)
    return tensor


def assert_close(tensor, expected):
    np.testing.assert_allclose(np.asarray(tensor.to_device("cpu")), expected, 1e-9, 1e-9)


def laplacian(xp, u):
    return sum(xp.roll(u, shift, axis=axis) for shift in (1, -1) for axis in (0, 1)) - 4 * u


def around(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def centring(xp, steps, x):
    for _ in range(steps):
        x = x - 0.1 * xp.mean(x)
    return x


def gray_scott(xp, steps, x):
    u, v = 0.9 + x / 50, 0.2 + x.T / 50
    for _ in range(steps):
        reaction = u * v * v
        u = u + 0.16 * laplacian(xp, u) - reaction + 0.035 * (1 - u)
        v = v + 0.08 * laplacian(xp, v) + reaction - 0.1 * v
    return u + v


def masked_iteration(xp, steps, x):
    c = 0.1 * (x + 1j * x.T) + xp.where(x > 1, 3, 0)
    z, count = xp.zeros_like(c), xp.zeros_like(x, dtype=xp.int32)
    for _ in range(steps):
        inside = xp.abs(z) <= 2
        z = xp.where(inside, z * z + c, z)
        count = count + inside
    return count


def conjugate_gradients(xp, steps, b):
    x, r, p, norm = xp.zeros_like(b), b, b, xp.sum(b * b)
    for _ in range(steps):
        product = 4.1 * p - around(xp.pad(p, 1))
        alpha = norm / xp.sum(p * product)
        x, r = x + alpha * p, r - alpha * product
        norm, before = xp.sum(r * r), norm
        p = r + norm / before * p
    return x


def sinkhorn(xp, steps, cost):
    kernel, v = xp.exp(-xp.abs(cost) / 0.1), xp.ones_like(cost[0])
    for _ in range(steps):
        u = 1 / (kernel @ v)
        v = 1 / (kernel.T @ u)
    return v


def halving(xp, steps, like):
    x = xp.zeros_like(like)
    for _ in range(steps):
        x = x * 0.5 + 1
    return x


def halving_with_reads(xp, steps, like):
    x = xp.zeros_like(like)
    for step in range(steps):
        x = x * 0.5 + 1
        assert float(xp.max(x)) == 2 - 0.5**step
    return x


def jacobi(xp, steps, source):
    u = xp.zeros_like(source)
    for _ in range(steps):
        new = 0.25 * (around(xp.pad(u, 1)) + source)
        assert float(xp.max(xp.abs(new - u))) > 0
        u = new
    return u


def heat_by_slices(xp, steps, x):
    u = x * 2
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * around(u)
    return u


# Each with the most kernels that a step may launch, and the most arrays that it may hold at once.
LOOPS = [
    (centring, 3, 3),
    (gray_scott, 3, 8),
    (masked_iteration, 1, 10),
    (conjugate_gradients, 10, 10),
    (sinkhorn, 6, 3),
    (halving, 1, 3),
    (halving_with_reads, 3, 3),
    (jacobi, 3, 5),
    (heat_by_slices, 3, 3),
]


@pytest.mark.parametrize(("loop", "launches", "arrays"), LOOPS)
def test_only_launches_grow_with_the_steps(device, loop, launches, arrays):
    array = sample((192, 192))
    x, costs = stored(array, device), []
    for steps in 20, 30, 100, 101, 400:
        result, cost = measured(loop, ty, steps, x)
        assert_close(result, loop(np, steps, array))
        assert cost.launches <= launches * steps + 8
        assert cost.peak_bytes < (arrays + 0.5) * array.nbytes
        costs.append(cost)
    assert sum(cost.kernels for cost in costs) <= 4 * launches + 8
    assert max(cost.plans for cost in costs) <= 16
    # What is left over at the end may differ with the count.
    assert costs[-1].kernels <= 4 and costs[-1].plans <= 6


def test_a_hundred_thousand_steps_hold_a_few_states(device):
    like = ty.zeros(100_000, device=device)
    result, cost = measured(halving, ty, 100_000, like)
    assert_close(result, 2)
    assert cost.peak_bytes <= 4 * MIB
    assert cost.kernels <= 6 and cost.plans <= 10


def test_a_large_state_that_starts_from_zeros_is_kept_between_reads(device):
    like = ty.zeros(9_000_000, dtype=ty.float64, device=device)
    measured(halving_with_reads, ty, 20, like)
    _, cost = measured(halving_with_reads, ty, 60, like)
    # Steps that were redone at each read would make ever longer kernels.
    assert cost.kernels <= 2 and cost.plans <= 2
    assert cost.launches <= 3 * 60 + 8
    assert cost.peak_bytes <= 2 * 8 * like.size + MIB


@pytest.mark.parametrize("read", [False, True])
def test_a_value_that_many_products_use_is_computed_once(device, read):
    array = sample((300, 200))

    def rows(d, prepare):
        d = d - ty.mean(d, axis=0)
        prepare(d)
        products = []
        for i in range(d.shape[1]):
            products.append(d[:, i] @ d[:, i:])
            if read:
                float(products[-1][0])
        return products

    _, by_hand = measured(rows, stored(array, device), ty.eval)
    products, plain = measured(rows, stored(array, device), lambda d: None)
    for i, product in enumerate(products):
        assert_close(product, 299 * np.cov(array.T)[i, i:])
    assert plain.launches <= by_hand.launches + 8


@pytest.mark.parametrize("read", [False, True])
def test_a_costly_factor_of_every_step_is_stored(device, read):
    kernel = ty.exp(-ty.abs(stored(sample((200, 200)), device)) / 0.1)
    v = ty.ones(200, dtype=ty.float64, device=device)
    assert "exp" in ty.explain(kernel @ v)
    for _ in range(50):
        v = 1 / (kernel.T @ (1 / (kernel @ v)))
        if read:
            float(v[0])
    ty.eval(v)
    assert "exp" not in ty.explain(kernel @ v)


def row_by_row(xp, x):
    for i in range(1, x.shape[0]):
        previous = x[i - 1]
        x[i] = xp.sin(previous) + 1
    return x


def row_swaps(xp, x):
    for i in range(x.shape[0]):
        j = 7 * i % x.shape[0]
        row = x[i].copy()
        x[i] = x[j]
        x[j] = row
    return x


def borders(xp, x):
    for _ in range(50):
        x[0] = x[1] + x[-1]
        x[:, -1] += x[:, 0] / 2
    return x


def one_row_under_a_pending_sum(xp, x):
    total = xp.sum(x[0])
    x[0] = 0
    x[1] = total
    return x


@pytest.mark.parametrize("writes", [row_by_row, row_swaps, borders, one_row_under_a_pending_sum])
def test_an_assignment_costs_its_slice(device, writes):
    array = sample((2000, 100))
    result, cost = measured(writes, ty, stored(array, device))
    assert_close(result, writes(np, array))
    assert cost.peak_bytes <= array.nbytes / 10
    assert cost.kernels <= 12 and cost.plans <= 12
    assert cost.launches <= 4 * len(array)


def test_pending_results_hold_a_bounded_amount(device):
    block = np.arange(MIB // 8, dtype=np.float64)
    means, cost = measured(
        lambda: [ty.mean(ty.asarray(block + i, device=device)) for i in range(300)]
    )
    assert [float(mean) for mean in means] == [block.mean() + i for i in range(300)]
    assert cost.peak_bytes <= PENDING_BUDGET + 8 * MIB
    assert cost.kernels <= 8 and cost.plans <= 8


def test_a_pending_history_does_not_hold_every_state(device):
    def history(x):
        totals = []
        for _ in range(300):
            x = ty.roll(x, 1) + 1
            totals.append(ty.sum(x))
        return totals

    size = MIB // 8
    totals, cost = measured(history, stored(np.zeros(size), device))
    assert [float(total) for total in totals] == [size * (i + 1) for i in range(300)]
    assert cost.peak_bytes <= PENDING_BUDGET + 8 * MIB
    assert cost.kernels <= 12 and cost.plans <= 12


def smoothed(u):
    return (u[:-2] + u[1:-1] + u[2:]) / 3


@pytest.mark.parametrize("step, steps", [(smoothed, 5), (lambda u: u * u * 0.25 + 0.5, 50)])
def test_reading_a_part_of_a_short_loop_stores_no_state(device, step, steps):
    u, expected = ty.arange(2.0**27, device=device) / 2**27, np.arange(100.0) / 2**27
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    for _ in range(steps):
        u, expected = step(u), step(expected)
    assert u[:10].tolist() == expected[:10].tolist()
    assert ty.stats()["peak_bytes"] - before < 2**20


def test_reading_a_part_of_a_costly_value_does_not_compute_the_rest(device):
    x = ty.asarray(np.linspace(0, 1, 5000), device=device)
    sums = ty.sum(ty.exp(-((x[:, None] - x) ** 2)), axis=1)
    before = ty.stats()["bytes_in_use"]
    assert sums[:3].tolist()[0] == pytest.approx(np.exp(-(np.linspace(0, 1, 5000) ** 2)).sum())
    assert ty.stats()["bytes_in_use"] - before < 5000


def test_a_loop_over_vast_foreign_memory_waits_to_be_streamed(tmp_path):
    u = ty.borrow(np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=2**28))
    before = ty.stats()["launches"]
    for _ in range(30):
        u = u[1:] + u[:-1] + 1
    assert ty.stats()["launches"] == before


def test_a_loop_reads_no_file_for_a_log_that_nobody_reads(tmp_path):
    path = tmp_path / "reference.npy"
    np.save(path, np.zeros(1000))
    reference = ty.load(path, mmap=True)
    np.save(path, np.ones(3))
    u, log = ty.asarray(np.arange(1000.0)), []
    for _ in range(100):
        u = ty.roll(u, 1) + 1
        log.append(ty.sum(u - reference))
    assert u.tolist() == (np.roll(np.arange(1000.0), 100) + 100).tolist()


def test_a_point_that_is_read_in_each_step_keeps_the_state(device):
    u = ty.asarray(np.arange(90_000).reshape(300, 300), device=device)
    points = ty.zeros(100, dtype=ty.int64, device=device)
    before = ty.stats()["launches"]
    for step in range(100):
        u = ty.maximum(ty.roll(u, 1, axis=0), ty.roll(u, -1, axis=1)) + 1
        points[step] = u[5, 5]
    assert ty.stats()["launches"] - before < 350
    expected = np.arange(90_000).reshape(300, 300)
    for step in range(100):
        expected = np.maximum(np.roll(expected, 1, axis=0), np.roll(expected, -1, axis=1)) + 1
        assert points[step].item() == expected[5, 5]
