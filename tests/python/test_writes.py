"""Views write through, scalars do not change, and a fused function's writes reach its caller."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilery as ty

#: Done at once, written in place, and updated into new memory.
SIDES = [3, 70, 260]


def square(side, dtype="float64"):
    return np.random.default_rng(side).integers(1, 9, (side, side)).astype(dtype)


def grown(work, count):
    ty.reset_peak_bytes()
    before = ty.stats()
    work()
    return ty.stats()[count] - before["bytes_in_use" if count == "peak_bytes" else count]


def test_a_step_changes_its_argument():
    @ty.fuse
    def step(u):
        u[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
        return abs(u).max()

    u = np.array([0, 1.0, 0])
    assert [step(u) for _ in range(3)] == [0.5, 0.25, 0.125]


WRITES = """
y[0][1] = 5
y.T[0] = 9
y.ravel()[::4] = -1
y.reshape(-1)[[1, 7]] = 0
y.T[y.T > 4] = 0
y[1:][::-1][:, [0, 2]] *= 2
for r in y: r /= r.sum()
np.add(y[1:], 1, out=y[:-1])
y += y.T
y[1:] += y[:-1]
y[0], y[1] = y[1], y[0]
y.T.reshape(-1)[:] = 0
z = y.T * 2; z.reshape(-1)[:] = 0; z.T.reshape(-1)[:2] = 0; y[:] = z
old = y.copy(); y[:] = 0; y[1:] = old[:-1]
row = y[1]; y *= 3; y[0] = row
new = y[1:] * 2; y[1:] = new; y[1:] = new + 1; y[:-1] += new
e = y.sum(); old = e; e *= .5; y[0] = old - e
e = y[0, 0]; y[0] = 100; y[1] = e
e = y[0, 0, ...]; e += 100
z = (y * 2)[:, :2]; z[0] = 0; z += 1; z.ravel()[:] = 5; y[:, :2] = z
y.view("int64")[1:] += (y[:-1] > 4) + y.view("uint8")[1:, 6::8]
""".strip().splitlines()


@pytest.mark.parametrize("code", WRITES)
@pytest.mark.parametrize("side", SIDES)
def test_a_write_does_what_numpys_does(code, side, device):
    def write(y):
        exec(code, {"np": np, "y": y})

    expected, argument = square(side), square(side)
    tensors = ty.asarray(argument, device=device), ty.asarray(argument, device=device) * 1
    write(expected)
    ty.fuse(write)(argument)
    for y in tensors:
        write(y)
    for got in (argument, *(y.to_device("cpu") for y in tensors)):
        assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("side", SIDES)
def test_parts_of_complex_numbers_are_views(side, device):
    def write(z):
        z.real *= 2
        z.imag[1:] = z.real[:-1]
        z.real = z.imag.T

    expected = square(side) + 1j * square(side).T
    z = ty.asarray(expected, device=device) + 0
    write(expected)
    write(z)
    assert_array_equal(z.to_device("cpu"), expected)


def test_what_numpy_does_not_write_to_is_refused(device):
    x = ty.asarray(square(3), device=device)
    for view in (ty.broadcast_to(x, (2, 3, 3))[0], ty.diagonal(x), ty.sliding_window_view(x, 2, 0)):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        with pytest.raises(ValueError, match="read-only"):
            view += 1
    for scalar in (ty.sum(x), x[0, 0]):
        with pytest.raises(TypeError, match="scalar does not support item assignment"):
            scalar[...] = 1
    with pytest.raises(ValueError, match="no such view"):
        ty.reshape(x.T, 9, copy=False)
    ty.reshape(x, 9, copy=True)[:] = 0
    assert_array_equal(x.to_device("cpu"), square(3))


def test_a_list_is_assigned_in_the_targets_dtype(device):
    x = ty.zeros(2, dtype=ty.int64, device=device)
    x[:] = [2**60 + 1, 2.5]
    with pytest.raises(OverflowError):
        x[:] = [2**63, 2**63]
    assert x.tolist() == [2**60 + 1, 2]


def test_a_scalar_is_no_sequence():
    x = ty.arange(3)
    for name in ("__len__", "__iter__"):
        assert [hasattr(y, name) for y in (x, x[0, ...], x[0], x.sum())] == [1, 1, 0, 0]
    assert (x.__len__(), len(x), [*map(int, x.__iter__())]) == (3, 3, [0, 1, 2])
    for use in (len, iter):
        with pytest.raises(TypeError, match="no length"):
            use(x[0])


@pytest.mark.parametrize(
    "code",
    [
        "np.datetime64('2020') + x[0]",
        "x[0] * np.timedelta64(2, 's')",
        "x * np.array([1], 'm8[s]')",
        "x + np.array([1], object)",
        "x / np.ones(3, np.longdouble)",
        "x + 1j > x",
    ],
)
def test_numpy_runs_an_operator_on_dtypes_that_tilery_refuses(code):
    def compute(x):
        return eval(code, {"np": np, "x": x})

    assert_array_equal(ty.fuse(compute)(np.arange(3)), compute(np.arange(3)), strict=True)


def test_only_a_write_by_pytorch_counts_against_autograd():
    torch = pytest.importorskip("torch")
    x = torch.ones(5)
    ty.fuse(lambda x: torch.unique_consecutive(x))(x)
    assert x._version == 0
    ty.fuse(lambda x: x[1:].geometric_(0.5).sum())(x)
    assert x._version > 0


def test_empty_views_keep_their_dtypes():
    views = ty.broadcast_arrays(ty.zeros((0, 1)), ty.zeros((1, 0), dtype=ty.int8))
    assert [(x.shape, x.dtype) for x in views] == [((0, 0), ty.float64), ((0, 0), ty.int8)]


def test_a_part_of_a_vast_tensor_is_all_that_is_computed(device):
    big = ty.arange(2**40, device=device) * 2
    part, alone = big[5:8], (big + 1)[5:8]
    ty.eval(part)
    alone[0] = 0
    assert (part.tolist(), alone.tolist(), int(big[9])) == ([10, 12, 14], [0, 13, 15], 18)


def test_parts_of_a_vast_tensor_are_all_that_a_fused_function_computes():
    @ty.fuse
    def ends(x):
        big = ty.arange(2**40) + x[0]
        return big[-2:], big[3:0:-1], big[2:5]

    last, early, overlapping = ends(np.ones(1, int))
    early[1] = 0
    assert [x.tolist() for x in (last, early, overlapping)] == [
        [2**40 - 1, 2**40],
        [4, 0, 2],
        [0, 4, 5],
    ]


def test_the_largest_complex_tensor_has_parts():
    x = ty.full(2**62, 1 + 2j)
    assert (x.real[-1].item(), x[-2:].imag.tolist()) == (1, [2, 2])


@pytest.mark.parametrize("size", [100, 10**5, 2**28])
@pytest.mark.parametrize("was_read", [False, True])
def test_an_evaluated_part_reads_no_borrowed_memory(size, was_read):
    array = np.zeros(size, np.uint8)
    borrowed = ty.borrow(array)
    assert not was_read or borrowed[0] == 0
    plus_one = borrowed + 1
    parts = borrowed[:9], plus_one[:9]
    assert grown(lambda: ty.eval(parts), "peak_bytes") < 2**20
    array[:9] = 7
    for value, part in enumerate(parts):
        assert [int(part[0]), int(part[1:].max()), np.asarray(part)[8]] == [value] * 3


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("key", [np.s_[::2], np.s_[:, 1:], np.s_[:, 1], np.s_[1]])
def test_borrowed_memory_is_exported_where_it_lies(key, side):
    array = square(side)
    for x in (ty.borrow(array[key]), ty.borrow(array)[key]):
        export = np.from_dlpack(x)
        assert export.__array_interface__ == array[key].__array_interface__
        later, old = x + 1, export.copy()
        export += 1
        assert_array_equal(x, later)
        x -= 1
        assert_array_equal(x, old)
        assert_array_equal(export, later)


def test_numpy_writes_to_a_part_of_a_file(tmp_path):
    expected = square(300)
    np.save(tmp_path / "x.npy", expected)
    x = ty.load(tmp_path / "x.npy")
    for each in (x, expected):
        np.frexp(each[0], out=(each[1], None))
    assert_array_equal(x, expected)
    assert_array_equal(np.load(tmp_path / "x.npy"), square(300))


def test_an_export_of_a_part_of_a_vast_result_is_a_view_in_a_fused_function():
    def first(x):
        y = x + 1
        np.asarray(y[:2])[0] = 9
        return y[:3]

    assert ty.fuse(first)(np.zeros(2**27 + 1, np.uint8)).tolist() == [9, 1, 1]


@pytest.mark.parametrize("side", SIDES)
def test_writes_before_an_error_stay(side):
    def fail(x):
        x += 1
        x[1:] = x[:-1] * 2
        raise KeyError

    expected, argument = square(side), square(side)
    for function, x in ((fail, expected), (ty.fuse(fail), argument)):
        with pytest.raises(KeyError):
            function(x)
    assert_array_equal(argument, expected)


def test_writes_stay_when_a_result_cannot_be_made():
    @ty.fuse
    def too_large(x):
        x[:] = x[::-1] + 1
        return x[:, None, None, None] - x[:, None, None] - x[:, None] - x

    x = np.arange(10_000.0)
    with pytest.raises(MemoryError):
        too_large(x)
    assert_array_equal(x, np.arange(10_000.0, 0, -1))


OVERLAPS = [
    lambda x: (x, x.T),
    lambda x: (x[1:], x[:-1]),
    lambda x: (x[:, ::2][:, : len(x) // 2], x[:, 1::2]),
    lambda x: (x.view("int64"), x.view("uint64")[::-1].view("int64")),
    lambda x: (x.view("int32")[:, 1:-1].view("int64"), x.view("int64")[:, 1:]),
]


@pytest.mark.parametrize("views", OVERLAPS)
@pytest.mark.parametrize("side", SIDES)
def test_arguments_may_overlap(views, side):
    def write(a, b):
        before = a - b
        a += b
        b[1:] -= a[:-1]
        return before, a - b

    expected, memory = square(side, "int64"), square(side, "int64")
    assert_array_equal(ty.fuse(write)(*views(memory)), write(*views(expected)))
    assert_array_equal(memory, expected)


def test_gaps_between_an_arguments_elements_are_not_written():
    memory = np.zeros((300, 300))

    @ty.fuse
    def write(x):
        x += 1
        thread = threading.Thread(target=memory[:, 1::2].fill, args=[7])
        thread.start()
        thread.join()

    write(memory[:, ::2])
    assert_array_equal(memory, np.tile([1, 7], (300, 150)))


@pytest.mark.parametrize("side", SIDES)
def test_an_argument_that_is_read_from_a_copy_gets_its_writes(side):
    records = np.zeros(side**2, [("flag", "u1"), ("value", "f8")])
    for x in (square(side, ">f8"), records["value"]):
        expected = x + 1
        assert ty.fuse(lambda x: x.__iadd__(1))(x) is x
        assert_array_equal(x, expected)


def test_a_read_only_argument_is_refused_as_numpy_does():
    x = square(3)
    x.flags.writeable = False
    for write in (lambda x: x.__setitem__(0, 1), lambda x: x.T[0].__iadd__(1)):
        with pytest.raises(ValueError, match="read-only"):
            ty.fuse(write)(x)
    assert not ty.fuse(lambda x: x[0])(x).flags.writeable
    assert ty.fuse(lambda x: x.copy().__iadd__(1))(x).flags.writeable
    assert_array_equal(x, square(3))


def test_jaxs_arrays_are_values():
    jnp = pytest.importorskip("jax.numpy")

    def doubled(x):
        old, y = x, x * 1
        same = y
        x *= 2
        y *= 3
        return old, x, same, y[::-1], old[3, ...][None], old[2:3].squeeze().reshape(1)

    x = jnp.arange(5.0)
    assert_array_equal(np.concatenate(ty.fuse(doubled)(x)), np.concatenate(doubled(x)))
    with pytest.raises(TypeError, match="immutable"):
        ty.fuse(lambda x: x[1:].__setitem__(0, 1))(x)
    assert x.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("side", SIDES)
def test_a_returned_view_is_one(side):
    x = square(side)
    same, row, flipped, total = ty.fuse(lambda x: (x.__iadd__(1), x[1], x.T[::-1], x.sum()))(x)
    row[:] = 0
    assert same is x and type(total) is np.float64
    assert not x[1].any()
    assert_array_equal(flipped, x.T[::-1])


def test_an_optimisers_state_is_updated_where_it_lies_by_one_kernel():
    def step(p, m, v, g):
        m += 0.1 * (g - m)
        v *= 0.9
        v += g * g
        p -= m / (np.sqrt(v) + 1)

    for size in (4097, 10_001, 100_003):
        expected = np.random.default_rng(0).random((4, size))
        state = [x.copy() for x in expected]
        step(*expected)
        step(*expected)
        assert grown(lambda state=state: ty.fuse(step)(*state), "launches") == 1
        assert grown(lambda state=state: ty.fuse(step)(*state), "peak_bytes") == 0
        assert_array_equal(state, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_each_element_is_updated_once_in_place(dtype, device):
    library = np if device == "cpu" else pytest.importorskip("torch")

    def write(x, y):
        x[1:] += y.T[1:] + 1
        x += y.T

    for rows, columns in [(65, 67), (129, 255), (1031, 1033), (4099, 3), (3, 4099), (2051, 2053)]:
        rng = np.random.default_rng(0)
        arrays = [rng.integers(0, 9, s).astype(dtype) for s in ((rows, columns), (columns, rows))]
        x, y = (library.asarray(each, device=device, copy=True) for each in arrays)
        ty.fuse(write)(x, y)
        write(*arrays)
        assert_array_equal(x if device == "cpu" else x.cpu(), arrays[0])


ROW_WRITES = """
row[row > 4] = 0
row[[1, 2]] = 0
row[(row * 9).astype(int)] = 0
row.view("int64")[:9] += 1
""".strip().splitlines()


@pytest.mark.parametrize("code", ROW_WRITES)
def test_a_write_to_a_row_does_not_copy_the_others(code, device):
    def write(x, totals):
        for row in x[:3]:
            totals.append(row.max())
            exec(code, {"row": row})

    expected, totals = square(200).repeat(25, axis=1), ([], [])
    x = ty.asarray(expected, device=device)
    write(expected, totals[0])
    assert grown(lambda: write(x, totals[1]), "peak_bytes") < expected.nbytes / 4
    assert_array_equal(x.to_device("cpu"), expected)
    assert totals[0] == list(map(float, totals[1]))


def test_an_array_that_is_no_argument_is_not_copied_for_a_small_result():
    matrix, x = square(500), ty.ones(500)
    assert grown(lambda: ty.matmul(matrix, x), "peak_bytes") < matrix.nbytes / 10
    product, total = ty.matmul(matrix, x), x + matrix
    expected = matrix.sum(1), matrix + 1
    matrix[:] = 0
    assert_array_equal(product, expected[0])
    assert_array_equal(total, expected[1])


def test_threads_that_add_to_views_of_one_tensor_lose_nothing(device):
    x = ty.zeros((4, 5000), device=device)

    def add(view):
        for _ in range(50):
            view += 1

    threads = [threading.Thread(target=add, args=[v]) for v in (x, x.T, x[1:], x[:, :9], x[0])]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(x.to_device("cpu"), np.tile(150 + 50 * (np.arange(5000) < 9), (4, 1)))
