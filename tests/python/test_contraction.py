"""matmul, einsum and their kin, against NumPy in a wider dtype."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import assert_close, sample, wide

import tilery as ty


def check_matmul(device, a_shape, b_shape, dtype="float64"):
    a, b = sample(a_shape, dtype), sample(b_shape, dtype, seed=1)
    x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
    assert (x @ y).dtype == x.dtype
    assert_close(x @ y, wide(a) @ wide(b))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((1, 1), (1, 1)),
        ((3, 4), (4, 5)),
        ((67, 33), (33, 129)),
        ((1001,), (1001,)),
        ((37,), (37, 41)),
        ((41, 37), (37,)),
        ((1, 37), (37, 41)),
        ((41, 1), (1, 37)),
        ((37,), (3, 37, 41)),
        ((3, 41, 37), (37,)),
        ((5, 41, 37), (5, 37, 1)),
        ((5, 1, 37), (5, 37, 41)),
        ((5, 19, 23), (5, 23, 17)),
        ((5, 19, 23), (23, 17)),
        ((19, 23), (5, 23, 17)),
        ((19, 23), (50, 23, 3)),
        ((2, 1, 19, 23), (3, 23, 17)),
        ((2, 1, 3, 9, 23), (4, 3, 23, 5)),
        ((1001, 3, 3), (1001, 3, 3)),
        ((1001, 3), (3, 3)),
        ((3, 1001), (1001, 3)),
        ((0, 40), (40, 50)),
        ((40, 0), (0, 50)),
        ((0,), (0,)),
        ((0, 40, 40), (1, 40, 40)),
    ],
)
def test_matmul_shapes(device, a, b):
    check_matmul(device, a, b)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
@pytest.mark.parametrize(("m", "k", "n"), [(9, 17, 33), (67, 1031, 67), (257, 15, 128)])
def test_integer_products_wrap_in_any_layout(device, dtype, m, k, n):
    random, info = np.random.default_rng(m), np.iinfo(dtype)
    a, b = (random.integers(info.min, info.max, s, dtype) for s in [(2, 1, m, k), (3, k, n)])
    x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
    assert_close(x @ y, a @ b)
    assert_close(y.mT[::-1] @ x.mT, (a @ b[::-1]).mT)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize(("terms", "side"), [(40, 32), (1024, 64), (1031, 17)])
def test_batches_of_two_axes_with_long_sums(device, dtype, terms, side):
    # Dropping one element takes every matrix off its alignment.
    a, b = (sample((1 + 3 * terms * 2 * side,), dtype, seed) for seed in (0, 1))
    x, y = (ty.asarray(v, device=device)[1:].reshape(3, terms, 2, side) for v in (a, b))
    a, b = (wide(v[1:]).reshape(x.shape) for v in (a, b))
    assert_close(ty.einsum("bkhd,bkhe->bhde", x, y), np.einsum("bkhd,bkhe->bhde", a, b))


@pytest.mark.parametrize(
    "dtype",
    "bool int8 uint16 int32 int64 float16 bfloat16 float32 complex64 complex128".split(),
)
def test_matmul_dtypes(device, dtype):
    check_matmul(device, (2, 35, 29), (2, 29, 21), dtype)
    check_matmul(device, (85, 99), (99,), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize(("m", "k", "n"), [(8, 8, 8), (5, 7, 6), (16, 16, 16), (9, 2, 13)])
def test_batches_of_small_matrices(device, dtype, m, k, n):
    check_matmul(device, (1031, m, k), (1031, k, n), dtype)


@pytest.mark.parametrize("m", range(9, 34))
def test_long_batches_of_larger_matrices_in_any_layout(device, m):
    dtype = ["float32", "complex64", "float64", "complex128"][m % (4 if m <= 16 else 2)]
    k, n = 2 + 7 * m % (m - 1), 9 + 5 * m % (m - 8)
    count = 257 + m if device == "cuda" else 65
    a, b = sample((2, count, 34, 35), dtype), sample((count, 33, 34), dtype, seed=1)

    def product(a, b):
        left = a[..., 1 : k + 1, :m].mT if m % 3 == 0 else a[..., :m, 1 : k + 1]
        return left @ (b[:, :n, :k].mT if m % 5 < 2 else b[:, :k, :n])

    found = product(ty.asarray(a, device=device), ty.asarray(b, device=device))
    assert_close(found, product(wide(a), wide(b)))


def test_a_long_batch_of_two_axes_that_cannot_be_joined(device):
    a, b = sample((5, 60, 13, 9), "float32"), sample((55, 5, 9, 21), "float32", seed=1)
    x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
    expected = wide(a)[::-1, :55] @ wide(b).swapaxes(0, 1)
    assert_close(x[::-1, :55] @ ty.permute_dims(y, (1, 0, 2, 3)), expected)


def test_a_result_that_bypasses_the_caches():
    check_matmul("cpu", (16385, 16, 5), (16385, 5, 8))


@pytest.mark.parametrize("subscripts", ["ijk,j->", "ijk,jl->il"])
def test_halves_are_not_rounded_before_they_are_multiplied(device, subscripts):
    a = np.full((20, 20, 3), 30_000, np.float16)
    b = np.full((20, 20) if "l" in subscripts else 20, 2**-12, np.float16)
    result = ty.einsum(subscripts, ty.asarray(a, device=device), ty.asarray(b, device=device))
    assert result.dtype == ty.float16
    assert_close(result, np.einsum(subscripts, wide(a), wide(b)))


def test_products_shared_among_threads():
    before = ty.thread_count()
    ty.set_thread_count(3)
    try:
        for a, b in [((801, 40), (40, 30)), ((2, 30, 40), (2, 40, 803)), ((400,), (400, 803))]:
            check_matmul("cpu", a, b)
    finally:
        ty.set_thread_count(before)


def test_small_matrices_with_strides(device):
    a, b = sample((3, 70, 9, 7), "complex128"), sample((3, 140, 6, 9), "complex128")
    x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
    assert_close(x[:, ::-1].mT @ y[:, 1::2].mT, a[:, ::-1].mT @ b[:, 1::2].mT)


VIEWS = {
    "plain": lambda xp, x: x[:, :40, :40],
    "transposed": lambda xp, x: x[:, 3:43, 1:41].mT,
    "rows skipped": lambda xp, x: x[:, ::2, :40],
    "both skipped": lambda xp, x: x[:, ::2, ::2],
    "reversed": lambda xp, x: x[:, 39::-1, :40],
    "batch reversed": lambda xp, x: x[::-1, :40, :40],
    "batch inside": lambda xp, x: xp.permute_dims(xp.reshape(x, (80, 3, 80)), (1, 0, 2))[
        :, 40:, 40:
    ],
    "pending": lambda xp, x: (x[:, 40:, :40] + 1).mT,
    "rows broadcast": lambda xp, x: xp.broadcast_to(x[:, :1, :40], (3, 40, 40)),
    "batch broadcast": lambda xp, x: xp.broadcast_to(x[0, :40, :40], (3, 40, 40)),
}


@pytest.mark.parametrize("left", VIEWS)
def test_matmul_of_views(device, left):
    a, b = sample((3, 80, 80)), sample((3, 80, 80), seed=1)
    x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
    for right in VIEWS.values():
        assert_close(VIEWS[left](ty, x) @ right(ty, y), VIEWS[left](np, a) @ right(np, b))


def test_strided_vectors(device):
    a = sample((90, 90))
    x = ty.asarray(a, device=device)
    for key in (np.s_[:, 3], np.s_[::-1, 3], np.s_[3, ::-1]):
        assert_close(x @ x[key], a @ a[key])
        assert_close(x[key] @ x, a[key] @ a)
        assert_close(x.T @ x[key], a.T @ a[key])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_product_with_its_own_transpose(device, dtype):
    a = sample((2, 45, 67), dtype)
    x = ty.asarray(a, device=device)
    assert_close(x @ x.mT, wide(a) @ wide(a).mT)
    assert_close(x.mT @ x, wide(a).mT @ wide(a))


def test_borrowed_and_unaligned_memory():
    a = np.ndarray((50, 50), "d", np.zeros(50 * 50 * 8 + 1, "B"), offset=1)
    a[...] = sample((50, 50))
    b = np.asfortranarray(sample((50, 60)))
    assert_close(ty.borrow(a) @ ty.borrow(b), a @ b)


def test_large_operands_are_not_copied(device):
    x = ty.asarray(sample((300, 400)), device=device)
    before = ty.stats()["launches"]
    ty.eval(x[10:, 5:].T @ x[10:])
    assert ty.stats()["launches"] == before


def test_small_products_fuse(device):
    x = ty.asarray(sample((1000, 3, 3)), device=device)
    assert "1 kernel, 0 temporaries" in ty.explain((x + 1) @ x - 2)


def test_halves_accumulate_in_float32(device):
    for rows in (1, 40):
        x = ty.ones((rows, 6000), dtype=ty.float16, device=device)
        assert_close(x @ x.T, np.full((rows, rows), 6000.0))


def test_the_environment_cannot_ask_for_tf32(device):
    # TF32 keeps 10 bits, and so loses the last bit of each element.
    program = f"""
import tilery as ty
x = ty.full((512, 512), 1 + 2**-15, dtype=ty.float32, device="{device}")
assert ty.all(x @ ty.eye(512, dtype=ty.float32, device="{device}") == x)
"""
    environment = {**os.environ, "NVIDIA_TF32_OVERRIDE": "1"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=120)


def test_nan_reaches_its_row_alone(device):
    a = sample((40, 40))
    a[3, 5] = np.nan
    result = ty.asarray(a, device=device) @ ty.zeros((40, 40), device=device)
    np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), a @ np.zeros((40, 40)))


def test_operators():
    a, b = sample((4, 4), "float32"), sample((4, 4), "int8")
    x = ty.asarray(a)
    assert (x @ b).dtype == ty.float32
    assert_close(b.tolist() @ x, b @ wide(a))
    alias = x
    x @= b
    assert x is alias
    assert_close(x, wide(a) @ b)
    with pytest.raises(ValueError, match=r"\(4, 2\)"):
        x @= b[:, :2]
    with pytest.raises(ValueError, match="matmul: a number"):
        x @ 2


def test_threads_share_the_vendor_library(device):
    a = sample((64, 64))
    x = ty.asarray(a, device=device)
    with ThreadPoolExecutor(4) as pool:
        products = pool.map(lambda i: (x[i:] @ x).to_device("cpu") * 1, range(16))
        results = list(pool.map(np.asarray, list(products)))
    for i, result in enumerate(results):
        np.testing.assert_allclose(result, a[i:] @ a, atol=1e-12)


def test_the_child_of_a_fork_multiplies():
    program = """
import os, tilery as ty
ty.set_thread_count(2)
x = ty.ones((400, 400)) * 2
is_right = lambda: bool(ty.all(x @ (x + 1) == 2400))
assert is_right()
if os.fork() == 0:
    os._exit(0 if is_right() else 1)
assert os.wait()[1] == 0 and is_right()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.parametrize(
    ("function", "a", "b", "options"),
    [
        ("tensordot", (9, 6, 7), (6, 7, 11), {}),
        ("tensordot", (3, 4), (5,), {"axes": 0}),
        ("tensordot", (7, 9, 6, 5), (6, 11, 7), {"axes": ([0, -2], [2, 0])}),
        ("tensordot", (20, 30), (25, 20), {"axes": (0, 1)}),
        ("tensordot", (), (), {"axes": ((), ())}),
        ("vecdot", (5, 1, 33), (4, 33), {}),
        ("vecdot", (33, 5), (2, 33, 1), {"axis": -2}),
        ("vecdot", (40, 1, 33), (50, 33), {}),
        ("vecdot", (4, 0), (0,), {}),
        ("dot", (3, 20, 30), (2, 30, 20), {}),
        ("dot", (3, 5), (5,), {}),
        ("dot", (), (4, 2), {}),
        ("outer", (2, 3), (5,), {}),
        ("outer", (0,), (), {}),
    ],
)
def test_products(device, function, a, b, options):
    a, b = sample(a, "complex128"), sample(b, "complex128", seed=1)
    x, y = ty.asarray(a, device=device), ty.asarray(b, device=device)
    assert_close(getattr(ty, function)(x, y, **options), getattr(np, function)(a, b, **options))


def test_trace(device):
    a = sample((3, 5, 4), "int8")
    x = ty.asarray(a, device=device)
    assert_close(ty.trace(x), np.trace(a, 0, -2, -1))
    assert_close(ty.trace(x, offset=9), np.trace(a, 9, -2, -1))
    assert_close(ty.trace(x, offset=-1, axis1=2, axis2=0, dtype="d"), np.trace(a, -1, 2, 0, "d"))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(5, 5)]),
        ("iji->ji", [(4, 3, 4)]),
        ("ba", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("i...->...", [(2, 3, 4)]),
        ("", [()]),
        (",i", [(), (3,)]),
        ("i,j", [(3,), (4,)]),
        ("ij,jk->ki", [(21, 22), (22, 23)]),
        ("ij, kl -> il", [(2, 3), (4, 5)]),
        ("ij,ij->i", [(4, 1), (4, 5)]),
        ("ij,jk", [(3, 0), (0, 2)]),
        ("...ij,...jk", [(2, 1, 9, 20), (3, 20, 9)]),
        ("i...j,j...->...i", [(20, 3, 21), (21, 3)]),
        ("bqhd,bkhd->bhqk", [(2, 17, 3, 9), (2, 19, 3, 9)]),
        ("ijb,jkb->ikb", [(17, 18, 3), (18, 19, 3)]),
        ("iij,jkk->ik", [(20, 20, 21), (21, 22, 22)]),
        ("ij,jk,kl,l", [(20, 21), (21, 22), (22, 23), (23,)]),
        ("bi,ij,bj->b", [(30, 20), (20, 21), (30, 21)]),
        ("i,i,i,j->", [(7,), (1,), (7,), (2,)]),
        ("pi,qj,ijkl,rk,sl->pqrs", [(5, 6), (5, 6), (6, 6, 6, 6), (5, 6), (5, 6)]),
    ],
)
def test_einsum(device, subscripts, shapes):
    arrays = [sample(shape, seed=i) for i, shape in enumerate(shapes)]
    result = ty.einsum(subscripts, *(ty.asarray(a, device=device) for a in arrays))
    assert_close(result, np.einsum(subscripts, *arrays))


def test_einsum_in_random_orders(device):
    rng = np.random.default_rng(0)
    extents = {"a": 2, "b": 3, "i": 17, "j": 5, "k": 6, "l": 7, "m": 16, "n": 4}
    for _ in range(12):
        a, b, c = ("".join(rng.permutation(list(part))) for part in ("abijkl", "aklmn", "abijmn"))
        arrays = [sample([extents[letter] for letter in part]) for part in (a, b)]
        result = ty.einsum(f"{a},{b}->{c}", *(ty.asarray(x, device=device) for x in arrays))
        assert_close(result, np.einsum(f"{a},{b}->{c}", *arrays, optimize=True))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16"])
def test_einsum_keeps_the_dtype(device, dtype):
    a = sample((6, 6), dtype)
    result = ty.einsum("ij,jk,kl->il", *[ty.asarray(a, device=device)] * 3)
    assert result.dtype == getattr(ty, dtype)
    assert_close(result, wide(a) @ wide(a) @ wide(a))


def test_einsum_pairs_operands_to_stay_small(device):
    # From left to right, the first product would take 80 GB.
    a = sample((100_000, 5))
    x = ty.asarray(a, device=device)
    assert_close(ty.einsum("ik,jk,jl->il", x, x, x), a @ (a.T @ a))


@pytest.mark.parametrize("n", [2, 20])
def test_einsum_of_a_thousand_operands(device, n):
    rng = np.random.default_rng(n)
    terms = [("ij", "jk", "j", "ji", "k")[i] for i in rng.integers(5, size=1000)]
    arrays = [rng.uniform(0.9, 1.1, (n,) * len(term)) for term in terms]
    product = np.ones((n, n, n))
    for term, a in zip(terms, arrays, strict=True):
        product = np.einsum(f"ijk,{term}->ijk", product, a)
    result = ty.einsum(",".join(terms) + "->ik", *(ty.asarray(a, device=device) for a in arrays))
    np.testing.assert_allclose(np.asarray(result.to_device("cpu")), product.sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x @ x, r"matmul: axis 1 of shape \(2, 3\) and axis 0 of shape \(2, 3\)"),
        (lambda x: x[0, 0] @ x, "matmul: both of the shapes"),
        (lambda x: x[:, :1] @ x.T, "matmul: axis 1"),
        (lambda x: ty.ones((2, 1, 1)) @ ty.ones((3, 1, 1)), "matmul: .* do not broadcast"),
        (lambda x: ty.tensordot(x, x, axes=3), "tensordot: cannot sum over 3"),
        (lambda x: ty.tensordot(x, x, axes=([0], [0, 1])), "tensordot: 1 axes"),
        (lambda x: ty.tensordot(x, x, axes=(0, 0, 0)), "tensordot: axes must be"),
        (lambda x: ty.vecdot(x, x[:, :1]), "vecdot: axis 1"),
        (lambda x: ty.dot(x, x), "dot: axis 1"),
        (lambda x: ty.einsum("ij"), "names 1 operands, not 0"),
        (lambda x: ty.einsum("ij," * 1024 + "ij", *[x] * 1025), "at most 1024 operands, not 1025"),
        (lambda x: ty.einsum("i", x), r"gives the axes 'i' to shape \(2, 3\)"),
        (lambda x: ty.einsum("i1", x), "only letters"),
        (lambda x: ty.einsum("...i...", x), "only letters"),
        (lambda x: ty.einsum("ij->i->j", x), "only letters"),
        (lambda x: ty.einsum("ii", x[:1]), "'i' the extents 1 and 3"),
        (lambda x: ty.einsum("ij,ji", x, x), "'j' the extents 3 and 2"),
        (lambda x: ty.einsum("ij->k", x), "'k' only in its result"),
        (lambda x: ty.einsum("ij->ii", x), "'i' twice"),
        (lambda x: ty.einsum("...j->j", x), "needs '...'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call(ty.ones((2, 3)))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a = asarray([[1, 2], [3, 4]]); a @= a; 2 * a @ [1, 0] + trace(a)", "[43 59]"),
        ("einsum('i,i', [1, 2], [3, 4]) + tensordot([1, 2], [5, 6], (0, [0]))", "28"),
    ],
)
def test_command(expression, expected):
    text = subprocess.check_output([sys.executable, "-m", "tilery", "eval", expression], text=True)
    assert text.strip() == expected


@pytest.mark.parametrize(
    ("m", "n", "k"),
    [
        (1, 9, 2048),
        (1, 9, 2049),
        (9, 1, 12_301),
        (1, 9, 1_000_003),
        (5, 6, 2**19 + 1),
        (9, 9, 2**20),
    ],
)
def test_a_long_sum_keeps_its_digits(device, m, n, k):
    rng = np.random.default_rng(k)
    a = np.tile(rng.random((2, m, 1), np.float32), k)
    b = np.tile(rng.random(n, np.float32), (k, 1))
    a[..., -1], b[0] = 1000, 500
    exact = a.astype(float) @ b
    x, y = (ty.asarray(operand, device=device) for operand in (a, b))
    for ours in (x @ y, (y.T @ x.mT).mT, ty.stack([x[0] @ y, x[1] @ y])):
        np.testing.assert_allclose(ours.to_device("cpu"), exact, rtol=max(k**0.5, 150) * 2.0**-23)
