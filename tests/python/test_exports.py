"""No write to memory that was exported, or lent to a fused function, changes an expression."""

import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import tilery as ty


def torch_export(x):
    return pytest.importorskip("torch").as_tensor(x)


def cupy_export(x):
    return pytest.importorskip("cupy").from_dlpack(x)


def buffer_export(x):
    return np.asarray(memoryview(np.asarray(x)))


EXPORTS = {
    "cpu": [np.asarray, np.from_dlpack, buffer_export, torch_export],
    "cuda": [torch_export, cupy_export],
}


@pytest.fixture(params=dict.fromkeys(EXPORTS["cpu"] + EXPORTS["cuda"]))
def export(request, device):
    if request.param not in EXPORTS[device]:
        pytest.skip(f"{request.param.__name__} takes no tensor on {device}")
    return request.param


SOURCES = {
    "stored": lambda device: ty.asarray([1, 2, 3], device=device),
    "pending": lambda device: ty.arange(3, device=device) + 1,
    "reversed": lambda device: ty.asarray([3, 2, 1], device=device)[::-1],
    "sorted": lambda device: ty.sort(ty.asarray([2, 3, 1], device=device)),
    "borrowed": lambda device: ty.borrow(np.array([1, 2, 3])).to_device(device),
}
USES = [
    lambda x: x + 0,
    lambda x: x[::-1].copy()[::-1],
    lambda x: x[[0, 1, 2]],
    lambda x: ty.take(x, [0, 1, 2]),
    lambda x: ty.take_along_axis(x, [0, 1, 2]),
    lambda x: ty.maximum(x, x),
    lambda x: x.copy(),
    lambda x: ty.asarray(x, copy=True),
    lambda x: ty.sort(x),
    ty.from_dlpack,
    ty.borrow,
]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("earlier_uses", [[], USES])
def test_a_write_changes_the_exported_tensor_alone(source, earlier_uses, export, device):
    x = SOURCES[source](device)
    before = [use(x) for use in earlier_uses]
    array = export(x)
    array *= 10
    during = [use(x) for use in USES]
    array += 1
    assert x.tolist() == export(x).tolist() == [11, 21, 31]
    assert [y.tolist() for y in before] == [[1, 2, 3]] * len(before)
    assert [y.tolist() for y in during] == [[10, 20, 30]] * len(USES)


def test_an_assignment_parts_a_tensor_from_its_export(export, device):
    x = ty.arange(3, device=device)
    first = export(x)
    x[0] = 9
    second = export(x)
    x += 1
    first[1] = second[1] = -1
    assert (x.tolist(), first.tolist(), second.tolist()) == ([10, 2, 3], [0, -1, 2], [9, -1, 2])


def test_what_is_read_only_is_exported_as_a_copy(export, device):
    x = ty.broadcast_to(ty.asarray([1, 2], device=device), (2, 2))
    array = export(x)
    array[0, 0] = 9
    assert (x.tolist(), array.tolist()) == ([[1, 2], [1, 2]], [[9, 2], [1, 2]])


def peak_of(work):
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    work()
    return ty.stats()["peak_bytes"] - before


def test_only_what_is_read_during_an_export_is_copied():
    x = ty.arange(100_000) * 2
    assert peak_of(lambda: np.asarray(x)) < 900_000
    array = np.asarray(x)
    assert np.shares_memory(array, np.from_dlpack(x))
    assert peak_of(lambda: (x.shape, x.dtype, x.size, len(x), int(x[5]), ty.eval(x))) < 1000
    del array
    assert peak_of(lambda: (int(ty.max(x)), x.__setitem__(0, 1))) < 100_000


@pytest.mark.parametrize(
    ("use", "copies"),
    [
        *((use, 0) for use in (ty.zeros_like, np.ones_like, ty.asarray, repr, str, format)),
        (lambda x: ty.full_like(x, 3), 0),
        (lambda x: 7 in x, 0),
        (lambda x: ty.take(x, [5, 1]), 0),
        (lambda x: ty.take_along_axis(x, [5, 1]), 0),
        (lambda x: x * x, 1),
        (lambda x: ty.hypot(x, x), 1),
    ],
)
def test_a_use_during_an_export_takes_no_needless_copy(use, copies):
    x = ty.arange(100_000) * 2
    array = np.asarray(x)
    assert peak_of(lambda: use(x)) // (array.nbytes // 2) == 2 * copies


def test_what_is_printed_during_an_export_has_its_writes(export, device):
    x = ty.arange(3, device=device)
    array = export(x)
    for value in (7, 8):
        array[0] = value
        assert (str(x), value in x) == (f"[{value} 1 2]", True)


VIEWS = [
    np.atleast_1d,
    lambda x: np.atleast_3d(x, x)[1],
    lambda x: np.array_split(x, 2)[1],
    np.rot90,
    lambda x: np.meshgrid(x[0], np.arange(1000), copy=False)[0],
    lambda x: np.broadcast_to(x[::-1, ::-2], (1000, 4, 2), subok=True),
]


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_that_numpy_returns_is_a_view_of_the_tensor(view):
    values = np.arange(16.0).reshape(4, 4)
    x = ty.asarray(values)
    result = view(x)
    pending = result + 1
    x *= 2
    assert_array_equal(np.asarray(result), view(values * 2), strict=True)
    assert_array_equal(np.asarray(pending), view(values) + 1)


def test_pytorch_writes_through_a_view_that_numpy_returns_to_no_expression():
    x = ty.asarray([1, 2, 3])
    pending = x + 1
    pytest.importorskip("torch").from_numpy(np.asarray(np.atleast_2d(x))).mul_(10)
    assert (x.tolist(), pending.tolist()) == ([10, 20, 30], [2, 3, 4])


def test_a_lender_is_exported_only_if_it_may_be_written():
    values = np.arange(3)
    assert np.shares_memory(np.asarray(ty.borrow(values)), values)
    values.flags.writeable = False
    np.asarray(ty.borrow(values))[:] = 9
    assert values.tolist() == [0, 1, 2]


def test_a_write_to_a_streamed_result_is_kept(tmp_path):
    with ty.streaming("1M"):
        x = ty.arange(1_000_000) * 0
        np.asarray(x)[::1000] = 1
        assert [int(ty.sum(x)) for _ in range(2)] == [1000, 1000]


def test_scipys_compiled_routines_take_an_export():
    sections, samples = signal.butter(4, 0.2, output="sos"), np.sin(np.arange(50.0))
    result = signal.sosfilt(np.asarray(ty.asarray(sections)), np.asarray(ty.asarray(samples)))
    assert_array_equal(result, signal.sosfilt(sections, samples))


def test_a_write_to_an_exported_argument_is_an_assignment():
    def overwrite(x, same):
        pending = same + 1
        np.asarray(x)[0] = 9
        return x, pending

    values = np.array([1.0, np.nan])
    assert [y[0] for y in ty.fuse(overwrite)(values, values)] == [9, 2]
    assert ty.fuse(lambda x: np.asarray(x).sum() and None)(values) is None
    assert values[0] == 9
    ty.fuse(lambda x: np.asarray(x).fill(0))(values)
    assert values.tolist() == [0, 0]


LEAKS = [
    lambda x: x.sum(),
    lambda x: x,
    lambda x: x[::-1, 1:].T,
    lambda x: x[:, None] - x,
    lambda x: np.sort(x, axis=0)[0],
    lambda x: x @ x.T,
]


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("ending", ["one result", "two results", "none", "out", "error"])
def test_a_tensor_that_outlives_a_call_keeps_its_value(leak, ending):
    values = np.random.default_rng(0).standard_normal((5, 7))
    expected, log = leak(values.copy()), []

    @ty.fuse
    def step(x):
        log.append(leak(x))
        if ending == "error":
            raise KeyError
        return {"two results": (x, -x), "none": None}.get(ending, x * 0)

    if ending == "error":
        with pytest.raises(KeyError):
            step(values)
    else:
        step(values, out=values if ending == "out" else None)
    values[:] = 0
    assert_allclose(log[0], expected, atol=1e-14)


def test_a_tensor_from_outside_keeps_what_a_call_adds_to_it(device):
    total, values = ty.zeros(3, device=device), np.ones(3)

    @ty.fuse
    def accumulate(x):
        total.__iadd__(x.to_device(device) * 2)
        return x

    for _ in range(3):
        accumulate(values)
        values *= 10
    assert total.tolist() == [222] * 3


def test_a_tensor_that_another_thread_made_keeps_its_value():
    values, log = np.ones(3), []

    @ty.fuse
    def step(x):
        thread = threading.Thread(target=lambda: log.append(x.sum()))
        thread.start()
        thread.join()
        return x

    step(values)
    values[:] = 0
    assert float(log[0]) == 3


def test_a_small_leak_holds_neither_the_argument_nor_a_copy():
    values, log = [np.ones(100_000)], []
    alive = weakref.ref(values[0])
    assert peak_of(lambda: ty.fuse(lambda x: log.append(x.sum()))(values.pop())) < 100_000
    assert (alive(), float(log[0])) == (None, 100_000)


def test_what_another_library_ran_is_no_leak():
    values = np.ones(100_000)
    fused = ty.fuse(lambda x: np.cbrt(x, out=x * 2)[:1])
    gc.disable()
    try:
        before = ty.stats()["bytes_in_use"]
        fused(values)
        assert ty.stats()["bytes_in_use"] == before
    finally:
        gc.enable()


def test_a_leak_that_is_larger_than_the_arguments_stays_pending():
    values, log = np.arange(100_000.0), []
    assert peak_of(lambda: ty.fuse(lambda x: log.append(x[:, None] - x))(values)) < 900_000
    values[:] = 0
    assert float(log[0][99_999, 1]) == 99_998
