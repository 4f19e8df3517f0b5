import numpy as np
import pytest

import tilery as ty

RNG = np.random.default_rng(3)


def same(ours, expected):
    np.testing.assert_array_equal(np.asarray(ours.to_device("cpu")), expected, strict=True)


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (2, 5, 19), (19, 5)])
def test_triangles(device, shape):
    x = np.where(RNG.random(shape) < 0.2, np.nan, 1.5)
    for k in (-40, -1, 0, 2, 2**62):
        same(ty.tril(ty.asarray(x, device=device), k=k), np.tril(x, min(k, 99)))
        same(ty.triu(ty.asarray(x > 0, device=device), k=k), np.triu(x > 0, min(k, 99)))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid(device, indexing):
    for lengths in ([], [3], [2, 0], [2, 3, 5]):
        vectors = [RNG.random(n) for n in lengths]
        ours = ty.meshgrid(*(ty.asarray(v, device=device) for v in vectors), indexing=indexing)
        for grid, expected in zip(ours, np.meshgrid(*vectors, indexing=indexing), strict=True):
            same(grid, expected)


def test_diff(device):
    x = RNG.integers(0, 255, (4, 9), np.uint8)
    t = ty.asarray(x, device=device)
    for n in (0, 1, 3, 9, 10):
        same(ty.diff(t, n=n), np.diff(x, n))
    same(ty.diff(t > 99, axis=0), np.diff(x > 99, axis=0))
    ours = ty.diff(t, axis=0, prepend=7, append=t[:2])
    same(ours, np.diff(x, axis=0, prepend=np.uint8(7), append=x[:2]))


def test_count_nonzero(device):
    x = np.array([[0, -0.0, np.nan], [1j, 0, 2]])
    same(ty.count_nonzero(ty.asarray(x, device=device), axis=1), np.count_nonzero(x, axis=1))


def test_errors():
    with pytest.raises(ValueError, match=r"tril: shape \(3,\)"):
        ty.tril(ty.ones(3))
    with pytest.raises(ValueError, match="diff: n is -1"):
        ty.diff(ty.ones(3), n=-1)
    with pytest.raises(ValueError, match=r"diff: an end of shape \(2, 2\)"):
        ty.diff(ty.ones(3), prepend=ty.ones((2, 2)))
    with pytest.raises(OverflowError, match="diff: -1"):
        ty.diff(ty.ones(3, dtype=ty.uint8), append=-1)
    with pytest.raises(ValueError, match="meshgrid: indexing"):
        ty.meshgrid(ty.ones(3), indexing="yx")


@pytest.mark.parametrize("end", [1e308, -np.finfo(float).max, 1 + 1e308j])
@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_linspace_spans_more_than_the_largest_number(end, count, device):
    found = ty.linspace(-end, end, count, device=device).tolist()
    assert found == pytest.approx([end * t for t in np.linspace(-1, 1, count).tolist()], rel=1e-15)


def test_arange_spans_more_than_the_largest_number(device):
    step = 2.0**1022
    found = ty.arange(-3 * step, 3 * step, step, device=device).tolist()
    assert found == [i * step for i in range(-3, 3)]
