"""Operations with kernels of their own, as parts of a graph. A scan stands for them all."""

import concurrent.futures

import numpy as np
import pytest

import tilery as ty


@pytest.mark.usefixtures("all_fused")
def test_nothing_runs_until_it_is_needed(device):
    x = ty.asarray([1, 2, 3], device=device)
    before = ty.stats()["launches"]
    y = ty.cumulative_sum(x * 2) + 1
    text = ty.explain(y)
    assert "call cumulative_sum: int64 (3,)" in text and "1 kernel" in text
    assert ty.stats()["launches"] == before
    assert y.tolist() == [3, 7, 13]


@pytest.mark.usefixtures("all_fused")
def test_a_call_runs_once(device):
    y = ty.cumulative_sum(ty.asarray([1, 2, 3], device=device))
    assert (y + 1).tolist() == [2, 4, 7]
    before = ty.stats()["launches"]
    assert (y + 2).tolist() == [3, 5, 8]
    assert ty.stats()["launches"] == before + 1


def test_a_long_chain():
    x = ty.asarray([1, 0])
    for _ in range(5000):
        x = ty.cumulative_sum(x)
    assert x.tolist() == [1, 5000]


def test_a_sum_of_many_calls_does_not_hold_them_all():
    size, count = 1 << 24, 48
    x = ty.ones(size, dtype=ty.uint8)
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    total = sum(ty.max(ty.cumulative_max(x + i)) for i in range(count))
    assert total.item() == sum(range(1, count + 1)) % 256
    assert ty.stats()["peak_bytes"] - before < size * count / 2


def test_a_pending_call_keeps_old_values(device):
    x = ty.asarray([1, 2, 3], device=device)
    y = ty.cumulative_sum(x)
    x[0] = 9
    x[1:] = ty.cumulative_sum(x)[:2]
    assert (y.tolist(), x.tolist()) == ([1, 3, 6], [9, 9, 11])


def test_borrowed_memory_stays_borrowed():
    memory = np.arange(6)
    x = ty.borrow(memory[::2])
    assert ty.cumulative_sum(x).tolist() == [0, 2, 6]
    ty.eval_into(ty.cumulative_sum(ty.borrow(memory)), memory)
    assert ty.cumulative_sum(x).tolist() == [0, 3, 13]


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_a_call_writes_straight_to_an_aligned_destination(offset):
    a = np.random.default_rng(0).integers(-9, 9, (70_001, 8, 8)).astype(np.float32)
    memory = np.zeros(a.size + 32, np.float32)
    start = -memory.ctypes.data % 64 // 4 + offset
    out = memory[start : start + a.size].reshape(a.shape)
    for function, expected in (ty.sort, np.sort(a)), (lambda x: x @ x, a @ a):
        ty.reset_peak_bytes()
        before = ty.stats()["bytes_in_use"]
        ty.eval_into(function(ty.borrow(a)), out)
        assert offset or ty.stats()["peak_bytes"] - before < a.nbytes / 2
        np.testing.assert_array_equal(out, expected)
    assert not memory[:start].any() and not memory[start + a.size :].any()


def test_threads_share_a_pending_call():
    for _ in range(20):
        y = ty.cumulative_sum(ty.cumulative_sum(ty.ones(3000, dtype="int64")))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda i, y=y: (y + i)[-1].item() - i, range(4)))
        assert results == [3000 * 3001 // 2] * 4


def test_a_memory_limit_admits_only_what_fits_whole():
    x = ty.ones((1000, 1000))
    with ty.streaming(memory_limit=1 << 20):
        assert ty.cumulative_sum(ty.sum(x, axis=0))[-1].item() == 1e6
        with pytest.raises(MemoryError, match="cumulative_sum works on whole tensors.*32000000"):
            ty.eval(ty.cumulative_sum(x, axis=0))
