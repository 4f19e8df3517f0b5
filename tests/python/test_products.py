"""Products and running products against extended precision, and the identities of sums."""

import numpy as np
import pytest

import tilery as ty

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

inf, nan = np.inf, np.nan
LINES = [(2, 5), (8, 10000), (16, 3), (100, 700), (1000, 70), (70000, 2)]


def run(name, device, a, **options):
    return np.asarray(getattr(ty, name)(ty.asarray(a, device=device), **options).to_device("cpu"))


def both_ways(name, device, rows):
    return run(name, device, rows, axis=1), run(name, device, rows.T.copy(), axis=0).T


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("length", "count"), LINES)
def test_products_have_the_range_of_their_result(device, dtype, length, count):
    random = np.random.default_rng(length)
    info = np.finfo(dtype)
    # The running product wanders out of the range at both ends, and comes back.
    powers = np.clip(
        random.integers(-info.maxexp, info.maxexp, (count, length // 2)), 20 - info.maxexp, None
    )
    powers = np.concatenate([powers.clip(None, info.maxexp - 20)] * 2, axis=1)
    powers[:, length // 2 :] *= -1
    order = np.arange(length).reshape(2, -1).T.ravel()
    powers = powers[:, order[np.argsort(np.arange(length) + random.normal(0, 2, length))]]
    turn = 1j if "complex" in dtype else 1e-3
    near_one = np.exp(turn * random.normal(size=powers.shape)) * random.choice([-1, 1], length)
    rows = (near_one * 2.0**powers).astype(dtype)
    exact = np.cumprod(rows.astype(np.result_type(rows, np.longdouble)), axis=1)
    bound = 4 * length**0.5 * info.eps * abs(exact) + 2 * info.smallest_subnormal
    for name in ("prod", "nanprod"):
        for ours in both_ways(name, device, rows):
            assert np.all(abs(ours - exact[:, -1]) <= bound[:, -1])
    for ours in both_ways("cumulative_prod", device, rows):
        fits = abs(exact) < info.max * 0.99
        assert np.all(abs(ours - exact)[fits] <= bound[fits])
        assert np.all(np.isinf(ours[abs(exact) / 2 > info.max]))


def test_known_products(device):
    assert run("prod", device, np.float32([2, 0.5] * 500)) == 1
    assert run("prod", device, np.float32([1e6, 1e-6] * 8)) == pytest.approx(1, rel=1e-6)
    assert run("prod", device, np.arange(58, dtype="f4")) == 0
    assert not run("cumulative_prod", device, np.arange(400.0)).any()
    assert run("prod", device, np.float32([2.0**-149, 2.0**100, 2.0**49])) == 1
    assert run("prod", device, np.float32([2.0**-100, 3 * 2.0**-49])) == 3 * 2.0**-149
    assert run("prod", device, np.float16([2**15, 2**-15] * 500)) == 1
    lopsided = np.complex64([1e30 + 1e-30j])
    assert run("cumulative_prod", device, lopsided) == lopsided


@pytest.mark.parametrize("length", [3, 40, 5000])
@pytest.mark.parametrize("rest", [1e30, 1e-30])
def test_zeros_infinities_and_nan_decide_a_product(device, length, rest):
    cases = [(-0.0, 1, -0.0), (0, -1, -0.0), (inf, -1, -inf), (0, inf, nan), (nan, 0, nan)]
    rows = np.full((len(cases), length), rest, "f4")
    rows[:, [0, -1]] = [case[:2] for case in cases]
    expected = np.float32([case[2] for case in cases])
    running = [ours[:, -1] for ours in both_ways("cumulative_prod", device, rows)]
    for ours in [*both_ways("prod", device, rows), *running]:
        np.testing.assert_array_equal(ours, expected)
        assert np.signbit(ours[:3]).all()


def test_exponents_add_up_past_32_bits(device):
    factors = ty.broadcast_to(ty.asarray(np.float32([[2.0**120], [2.0**-120]])), (2, 20_000_000))
    factors = factors.to_device(device)
    assert ty.prod(factors, axis=1).tolist() == [inf, 0]
    assert ty.prod(factors).item() == 1


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
@pytest.mark.parametrize(("length", "count"), LINES)
def test_negative_zeros_add_up_as_in_numpy(device, dtype, length, count):
    rows = -np.zeros((count, length), dtype)
    for name in ("sum", "mean", "cumulative_sum"):
        for ours in both_ways(name, device, rows):
            expected = getattr(np, name)(rows, axis=1)
            assert np.array_equal(np.signbit(ours.real), np.signbit(expected.real))
    initial = run("cumulative_sum", device, rows[0], include_initial=True)
    assert np.signbit(initial.real).tolist() == [False] + [True] * length


@pytest.mark.parametrize(("length", "count"), LINES)
def test_terms_that_cancel_do_not_overflow_a_running_sum(device, length, count):
    rows = np.tile(np.float32([3e38, -3e38]), (count, length // 2))
    for ours in both_ways("cumulative_sum", device, rows):
        np.testing.assert_array_equal(ours, np.cumsum(rows, axis=1))
