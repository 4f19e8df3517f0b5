"""Fused functions and eigh inside Dask's blocks, on a cluster of local processes."""

import sys

import numpy as np
import pytest

import tilery as ty

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
cloudpickle = pytest.importorskip("cloudpickle")
tokenize = pytest.importorskip("dask.base").tokenize

# A meta that cannot be inferred only warns.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

IMAGE = np.random.default_rng(0).standard_normal((45, 38)).astype(np.float32)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    # The workers cannot import this file, just as they cannot import a script.
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # The scheduler serves HTTP even without a dashboard, by default on a fixed port.
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, scheduler_kwargs=scheduler, **options
        ) as local,
        distributed.Client(local),
    ):
        yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def blocks(array=IMAGE, chunks=(16, 20)):
    return da.from_array(array, chunks=chunks)


def check(lazy, expected, **tolerances):
    assert type(lazy._meta) is np.ndarray
    assert lazy.dtype == expected.dtype
    result = lazy.compute()
    assert type(result) is np.ndarray
    np.testing.assert_allclose(result, expected, **{"rtol": 0, **tolerances}, strict=True)


@ty.fuse
def blend(a, b, weight=0.5):
    return weight * a + (1 - weight) * b


def scaled_by(factor):
    return ty.fuse(lambda x: ty.astype(x, ty.float64) * factor)


def test_maps_a_fused_function_and_infers_its_dtype():
    lazy = da.map_blocks(blend, blocks(), blocks(IMAGE[::-1]), weight=0.25)
    check(lazy, 0.25 * IMAGE + 0.75 * IMAGE[::-1])
    assert lazy.name.startswith("blend")
    check(blocks().map_blocks(ty.fuse(lambda x: x > 0)), IMAGE > 0)


def test_closures_travel_with_their_values():
    row = np.arange(38.0)
    lazy = [blocks(chunks=(16, -1)).map_blocks(scaled_by(f)) for f in (2, 3, ty.asarray(row))]
    check(da.stack(lazy), np.stack([IMAGE.astype(float) * f for f in (2, 3, row)]))


def test_tokens_tell_functions_apart_and_repeat():
    def tokens():
        factors = (2, 3, ty.asarray([1.0]), ty.asarray([2.0]))
        functions = (blend, ty.linalg.eigvalsh, *map(scaled_by, factors))
        return [tokenize(function, ensure_deterministic=True) for function in functions]

    assert tokens() == tokens()
    assert len(set(tokens())) == 6


def test_a_function_gets_the_keywords_that_it_names():
    @ty.fuse
    def shift(x, block_info=None, block_id=None):
        return x + (block_info[0]["array-location"][0][0] + 100 * block_id[1])

    rows, columns = np.indices(IMAGE.shape)
    offsets = (rows // 16 * 16 + columns // 20 * 100).astype(np.float32)
    check(blocks().map_blocks(shift, dtype=np.float32), IMAGE + offsets)


def test_reduces_each_block():
    spread = ty.fuse(lambda x: ty.max(x, axis=1) - ty.min(x, axis=1))
    check(blocks(chunks=(16, -1)).map_blocks(spread, drop_axis=1), np.ptp(IMAGE, axis=1))


@pytest.mark.parametrize(("boundary", "mode"), [("periodic", "wrap"), ("nearest", "edge")])
def test_overlapping_blocks_give_the_whole_stencil(boundary, mode):
    def laplacian(x):
        return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1]

    expected = laplacian(np.pad(IMAGE, 1, mode))
    padded = ty.fuse(lambda x: laplacian(ty.pad(x, 1)))
    check(blocks().map_overlap(padded, depth=1, boundary=boundary), expected)


def test_decomposes_blocks_of_matrices():
    halves = np.random.default_rng(1).standard_normal((50, 4, 4))
    matrices = halves + halves.mT
    lazy = blocks(matrices, (16, 4, 4))

    @ty.fuse
    def rebuild(a):
        values, vectors = ty.linalg.eigh(a)
        return ty.sum((vectors * values[:, None])[:, :, None] * vectors[:, None], axis=-1)

    check(lazy.map_blocks(rebuild), matrices, atol=1e-13)
    expected = np.linalg.eigvalsh(matrices)
    check(lazy.map_blocks(ty.fuse(ty.linalg.eigvalsh), drop_axis=2), expected, atol=1e-13)

    unfused = lazy.map_blocks(ty.linalg.eigvalsh, drop_axis=2).compute()
    np.testing.assert_allclose(unfused, expected, atol=1e-13)

    smooth = ty.fuse(lambda a: ty.linalg.eigh(a + ty.roll(a, 1, axis=0)).eigenvalues)
    overlapped = lazy.map_overlap(smooth, depth={0: 1}, boundary={0: "periodic"}, drop_axis=2)
    check(overlapped, np.linalg.eigvalsh(matrices + np.roll(matrices, 1, 0)), atol=1e-13)


def test_a_workers_error_reaches_the_caller():
    lazy = blocks().map_blocks(ty.fuse(lambda x: x + ty.ones(7)), dtype=float)
    with pytest.raises(ValueError, match="do not broadcast"):
        lazy.compute()
