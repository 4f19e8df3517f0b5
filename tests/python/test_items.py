"""Programs over batches of small items: products, and all that fuses with them."""

import os

import numpy as np
import pytest

import tilery as ty

pytestmark = pytest.mark.usefixtures("all_fused")

# Around a vector's lanes, a warp and a block.
COUNTS = [1, 2, 7, 8, 9, 17, 31, 32, 33, 64, 129, 1000]


def whole_numbers(seed, shape, dtype="float32"):
    """So small that sums of their products are exact."""
    real, imaginary = np.random.default_rng(seed).integers(-4, 5, (2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def on_host(x):
    return np.asarray(x.to_device("cpu"))


def run(device, program, *arrays):
    """Gives the results of `program`, evaluated together, and the kernels that were launched."""
    arguments = [ty.asarray(a, device=device) for a in arrays]
    before = ty.stats()["launches"]
    results = program(ty, *arguments)
    results = results if isinstance(results, tuple) else (results,)
    ty.eval(*results)
    launches = ty.stats()["launches"] - before
    return [on_host(result) for result in results], launches


def check(device, program, *arrays, kernels=None, tolerance=0.0):
    results, launches = run(device, program, *arrays)
    expected = program(np, *arrays)
    for got, want in zip(
        results, expected if isinstance(expected, tuple) else [expected], strict=True
    ):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    assert kernels is None or launches == kernels


@pytest.mark.parametrize(
    ("dtype", "m", "k", "n"),
    [
        ("float32", 2, 2, 2),
        ("float32", 3, 3, 3),
        ("float32", 1, 5, 1),
        ("float32", 6, 6, 1),
        ("float32", 5, 7, 3),
        ("float32", 8, 8, 8),
        ("float32", 3, 32, 3),
        ("float64", 3, 3, 3),
        ("float64", 4, 6, 5),
        ("float16", 4, 6, 4),
        ("complex64", 3, 2, 3),
        ("complex128", 4, 4, 2),
        ("complex128", 7, 5, 4),
    ],
)
def test_products_of_any_count(device, dtype, m, k, n):
    for count in COUNTS:
        a, b = whole_numbers(1, (count, m, k), dtype), whole_numbers(2, (count, k, n), dtype)
        check(device, lambda xp, a, b: a @ b, a, b)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("bk,kn->bn", [(70, 64), (64, 7)]),
        ("mk,kb->mb", [(3, 4), (4, 70)]),
        ("ij,bjk->bki", [(3, 3), (70, 3, 4)]),
        ("hwij,hwj->hwi", [(5, 19, 2, 3), (5, 19, 3)]),
        ("aij,bjk->abik", [(5, 2, 3), (19, 3, 2)]),
        ("bij,bnj->bni", [(5, 3, 3), (5, 70, 3)]),
        ("ijkl,bkl->bij", [(3, 3, 3, 3), (70, 3, 3)]),
        ("bi,bij,bj->b", [(70, 3), (70, 3, 3), (70, 3)]),
        ("ijb,jkb->ikb", [(3, 3, 70), (3, 3, 70)]),
        ("bij,bjk->bik", [(0, 3, 3), (0, 3, 3)]),
    ],
)
def test_shared_and_broadcast_operands(device, subscripts, shapes):
    arrays = [whole_numbers(seed, shape) for seed, shape in enumerate(shapes)]
    check(device, lambda xp, *operands: xp.einsum(subscripts, *operands), *arrays)


@pytest.mark.parametrize(
    "part",
    [
        np.s_[:, 1:, 1:],
        np.s_[::2],
        np.s_[::-1],
        np.s_[:, ::2, ::2],
        np.s_[1:, :5, :5],
        np.s_[:, ::-1],
    ],
)
def test_items_that_are_parts_of_rows(device, part):
    for count in (32, 67):
        check(device, lambda xp, a: a[part] @ a[part].mT, whole_numbers(3, (count, 6, 6)))


def predict(xp, x, p, f, q):
    return xp.einsum("ij,bj->bi", f, x), f @ p @ f.T + q, xp.sum(x * x, axis=1)


def test_results_with_different_items_share_a_kernel(device):
    f, q = whole_numbers(4, (6, 6)), whole_numbers(5, (6, 6))
    for count in (17, 1000):
        x, p = whole_numbers(6, (count, 6)), whole_numbers(7, (count, 6, 6))
        check(device, predict, x, p, f, q, kernels=1)


def test_products_in_a_row_are_not_cut_like_a_loop(device):
    def program(xp, x, p, f):
        return x @ f.T, f @ p @ f.T @ p

    arrays = [whole_numbers(1, shape) for shape in [(200_000, 3), (200_000, 3, 3), (3, 3)]]
    check(device, program, *arrays, kernels=1)


@pytest.mark.parametrize("count", [2, 37, 64])
def test_gathered_rows(device, count):
    def program(xp, points, neighbours):
        centres = xp.take_along_axis(points[neighbours], neighbours[:, :1, None] % 5, axis=1)
        return scatter(xp, points[neighbours] - centres), points[
            neighbours[neighbours[:, 0] % count]
        ]

    neighbours = np.random.default_rng(count).integers(-50, 50, (count, 5))
    check(device, program, whole_numbers(1, (50, 3)), neighbours)


def test_a_new_batch_length_compiles_nothing(device):
    f, q = whole_numbers(4, (6, 6)), whole_numbers(5, (6, 6))
    for count in (100, 17, 101, 4097, 120_000):
        arrays = whole_numbers(6, (count, 6)), whole_numbers(7, (count, 6, 6)), f, q
        arguments = [ty.asarray(a, device=device) for a in arrays]
        before = ty.stats()["compiles"]
        ty.eval(*predict(ty, *arguments))
        assert count == 100 or ty.stats()["compiles"] == before


def rotations(xp, a):
    c, s = a[:, 0, 0], a[:, 0, 1]
    rows = [[c, -s, 0 * c, c], [s, c, 0 * c, s], [0 * c, c + s, c, s], [s, s, c, c]]
    return xp.stack([xp.stack(row, axis=-1) for row in rows], axis=-2)


def scatter(xp, a):
    d = a - xp.sum(a, axis=1, keepdims=True)
    return d.mT @ d


ONE_KERNEL = {
    "stacked": lambda xp, a: rotations(xp, a) @ a,
    "stacked flat": lambda xp, a: (
        xp.stack([a[:, i % 4, i // 9] for i in range(36)], axis=1).reshape(-1, 6, 6)
        @ xp.ones((6, 2), dtype=a.dtype, device=a.device)
    ),
    "centred": scatter,
    "used and returned": lambda xp, a: ((b := a @ a), b @ a, b[:, 0] + 1),
    "batch reshaped": lambda xp, a: (a @ a).reshape(6, 11, 16) * 2,
    "batch last": lambda xp, a: xp.moveaxis(a @ a, 0, -1) + 1,
    "batch sliced": lambda xp, a: (a @ a)[3::2] + 1,
    "places": lambda xp, a: (xp.argmax((a @ a).reshape(-1, 16), axis=1), xp.min(a @ a.mT, axis=2)),
    "identity": lambda xp, a: (xp.eye(4, dtype=a.dtype, device=a.device) - a @ a) @ a,
    "summed": lambda xp, a: xp.sum(a @ a),
    "summed over the batch": lambda xp, a: xp.sum(a @ a.mT, axis=0),
}
SEVERAL_KERNELS = {
    "flattened": lambda xp, a: (a @ a).reshape(-1)[5:-7] + 1,
    "neighbours": lambda xp, a: (b := a @ a)[1:] - xp.roll(b, 2, axis=0)[1:],
    "rolled in": lambda xp, a: xp.roll(a, 5, axis=0) @ xp.concat([a[:20], 2 * a[20:]]),
    "joined": lambda xp, a: xp.concat([a @ a, (a.mT @ a)[:9]]),
    "returned and summed": lambda xp, a: ((b := a @ a), xp.sum(b), b - xp.max(b, axis=0)),
    "broadcast": lambda xp, a: (a @ a)[:, None, 0, 0] * a[None, :, 1, 1],
    "sorted": lambda xp, a: xp.sort((a @ a)[:, 0], axis=0) @ a[0],
    "long sum": lambda xp, a: (a @ a) * xp.sum(xp.tile(a[:, 0], (1, 50)), axis=1)[:, None, None],
    "looked up": lambda xp, a: xp.take(a @ a, xp.argmax(a[:, 0], axis=1), axis=0),
}


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_fuses_with_its_neighbours(device, name):
    check(device, ONE_KERNEL[name], whole_numbers(8, (66, 4, 4)), kernels=1)


@pytest.mark.parametrize("name", SEVERAL_KERNELS)
def test_is_stored_where_items_are_read_again(device, name):
    check(device, SEVERAL_KERNELS[name], whole_numbers(9, (66, 4, 4)))


@pytest.mark.parametrize("count", [5000, 5003, 40_001])
def test_reductions_over_many_items(device, count):
    def program(xp, a):
        corner = (a @ a @ a.mT)[:, 1, 2]
        return xp.sum(a @ a.mT, axis=0), xp.sum(a @ a), xp.argmax(corner), xp.var((a @ a)[:, 0, 0])

    a = whole_numbers(count, (count, 4, 4), "float64")
    a[-1] *= 3
    check(device, program, a, tolerance=1e-13)


def test_pairs_of_items_are_never_stored(device):
    def nearest(xp, x, y, metric):
        moved = (x[:, None] - y) @ metric
        return xp.min((moved * moved).reshape(len(x), -1), axis=1), xp.sum(
            moved * moved, axis=(1, 2)
        )

    arrays = whole_numbers(1, (500, 3)), whole_numbers(2, (200, 3)), whole_numbers(3, (3, 3))
    check(device, nearest, *arrays)
    assert "MiB" not in ty.explain(*nearest(ty, *map(ty.asarray, arrays)))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_products_have_the_same_bits_fused_as_alone(device, dtype):
    a = ty.astype(
        ty.asarray(np.random.default_rng(0).normal(size=(99, 3, 3)), device=device), dtype
    )
    ty.eval(a)
    alone = a
    for _ in range(2):
        alone = alone @ a.mT
        ty.eval(alone)
    np.testing.assert_array_equal(on_host(a @ a.mT @ a.mT), on_host(alone))
    np.testing.assert_array_equal(
        on_host(a[50:53] @ a[50:53].mT @ a[50:53].mT), on_host(alone)[50:53]
    )


def test_streams_with_the_same_bits(device):
    random = np.random.default_rng(1)
    shapes = [(9001, 6), (9001, 6, 6), (6, 6), (6, 6)]
    arrays = [random.normal(size=shape).astype("float32") for shape in shapes]

    def program(xp, *arguments):
        return *predict(xp, *arguments), xp.sum(arguments[1] @ arguments[2])

    whole, _ = run(device, program, *arrays)
    with ty.streaming("1M", device=device):
        streamed, launches = run("cpu", program, *arrays)
    assert launches > 4
    for got, want in zip(streamed, whole, strict=True):
        np.testing.assert_array_equal(got, want)


def square(x):
    return x[..., : min(x.shape[-2:]), : min(x.shape[-2:])]


def unit(xp, x):
    return xp.eye(x.shape[-1], dtype=x.dtype, device=x.device)


def definite(xp, x):
    return x @ x.mT + unit(xp, x.mT)


def fitted(x, y):
    """Both cut to the shape that they have in common."""
    common = tuple(slice(min(a, b)) for a, b in zip(x.shape, y.shape, strict=True))
    return x[common], y[common]


# Each takes two batches of matrices, and gives one.
STEPS = [
    lambda xp, x, y: xp.matmul(*fitted(square(x), square(y))) / 4,
    lambda xp, x, y: x[:, :1].mT @ x[:, -1:] + x.mT @ x / 4,
    lambda xp, x, y: x @ square(x.mT @ x)[0] / 8,
    lambda xp, x, y: xp.add(*fitted(x, y)),
    lambda xp, x, y: xp.linalg.inv(definite(xp, x)),
    lambda xp, x, y: xp.linalg.solve(definite(xp, x), x),
    lambda xp, x, y: xp.linalg.cholesky(definite(xp, x)),
    lambda xp, x, y: x * xp.linalg.eigvalsh(definite(xp, x))[..., None] / 8,
    lambda xp, x, y: x + xp.linalg.slogdet(definite(xp, x))[1][:, None, None],
    lambda xp, x, y: x - xp.mean(x, axis=1, keepdims=True) / 2,
    lambda xp, x, y: x - xp.mean(y[:, :1, :1], axis=0),
    lambda xp, x, y: x + xp.var(x, axis=(1, 2), keepdims=True) / 8,
    lambda xp, x, y: xp.tanh(x),
    lambda xp, x, y: x.mT[:, ::-1],
    lambda xp, x, y: x[::-1],
    lambda xp, x, y: x[len(x) // 8 :],
    lambda xp, x, y: xp.roll(x, 1, axis=0),
    lambda xp, x, y: xp.roll(x, 1, axis=2),
    lambda xp, x, y: x.reshape(len(x), x.shape[2], x.shape[1]),
    lambda xp, x, y: xp.concat(fitted(x, y), axis=1)[:, 1:5],
    lambda xp, x, y: xp.concat([x[:3], -x[2:]]),
    lambda xp, x, y: xp.stack([x[:, 0], x[:, -1] * 2], axis=1),
    lambda xp, x, y: xp.take(x, xp.arange(len(x), device=x.device) * 7 % len(x), axis=0),
    lambda xp, x, y: xp.cumulative_sum(x, axis=1) / 2,
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TILERY_ITEM_PROGRAMS", "12"))))
def test_random_programs(device, seed):
    random = np.random.default_rng(seed)
    count = random.choice([1, 3, 20, 45, 300])
    arrays = [random.normal(size=(count, *random.integers(2, 4, 2))) for _ in range(2)]
    steps = [(random.choice(STEPS), *random.integers(-2, 0, 2)) for _ in range(6)]
    returned = random.integers(2, 8, 2)

    def program(xp, *values):
        for step, first, second in steps:
            values += (step(xp, values[first], values[second]),)
        return values[-1], values[returned[0]], xp.sum(values[returned[1]], axis=seed % 3)

    check(device, program, *arrays, tolerance=1e-8)


@pytest.mark.parametrize("count", [70, 1025])
def test_a_check_rides_in_its_kernel(device, count):
    @ty.compile
    def scaled_inverse(a):
        return 2 * ty.linalg.inv(a @ a.mT)

    a = np.tile(np.eye(3, dtype="float32"), (count, 1, 1))
    for singular in ([count - 1], [66, 33, count - 1]):
        bad = a.copy()
        bad[singular] = 0
        with pytest.raises(ValueError, match=rf"matrix \[{min(singular)}\]"):
            scaled_inverse(ty.asarray(bad, device=device))
        good = ty.asarray(a, device=device)
        before = ty.stats()["launches"]
        np.testing.assert_array_equal(on_host(scaled_inverse(good)), 2 * a)
        assert ty.stats()["launches"] == before + 1
    with ty.streaming("1M", device=device), pytest.raises(ValueError, match=r"matrix \[33\]"):
        ty.linalg.inv(ty.asarray(bad))
