"""`ty.streaming` and `ty.linalg.save_eigh`."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tilery as ty

X = np.random.default_rng(0).standard_normal((1201, 997)).astype(np.float32)


def work():
    ty.eval(ty.borrow(X) + 1)


@pytest.mark.parametrize("limit", ["1M", 1_500_001])
def test_saves_tile_by_tile_with_the_same_bits(device, limit, tmp_path):
    np.save(tmp_path / "x.npy", X)
    x = ty.load(tmp_path / "x.npy", mmap=True)
    done = []
    with ty.streaming(limit, device=device, scratch_folder=tmp_path, progress=done.append):
        ty.save(tmp_path / "y.npy", ty.roll(x, 5, axis=0).T * 2)
        assert len(done) > 4 and done == sorted(done) and done[0] >= 0 and done[-1] == 1
        variance = np.asarray(ty.var(x, axis=0))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.roll(X, 5, 0).T * 2)
    np.testing.assert_array_equal(variance, ty.var(x.to_device(device), axis=0).to_device("cpu"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["x.npy", "y.npy"]


def turned(xp, x, width):
    """The transpose, in as many whole rows of this width as it fills."""
    flat = xp.reshape(x.T, (-1,))
    return xp.reshape(flat[: flat.size // width * width], (-1, width))


ACROSS_A_TRANSPOSE = {
    "rows": lambda xp, x, n: xp.sum(turned(xp, x, n), axis=1),
    "columns": lambda xp, x, n: xp.sum(turned(xp, x, n), axis=0),
    "twice": lambda xp, x, n: xp.sum(turned(xp, turned(xp, x, n), n + 30), axis=1),
    "backwards": lambda xp, x, n: xp.sum(xp.flip(turned(xp, x[3:, ::-1], n)), axis=0),
    "strided": lambda xp, x, n: xp.sum(turned(xp, x, n)[1::2, ::3], axis=1),
    "padded": lambda xp, x, n: xp.sum(xp.pad(turned(xp, x, n), ((2, 9), (70, 1))), axis=0),
    "rolled": lambda xp, x, n: xp.sum(xp.roll(turned(xp, x, n), 77) * turned(xp, x, n), axis=1),
    "beside itself": lambda xp, x, n: xp.sum(xp.reshape(x.T, x.shape) * x, axis=0),
}
FILES = [
    ((1201, 997), 1009, "float32", 400_000),
    ((150, 4100), 3000, "complex128", 1 << 20),
    ((67, 131, 173), 211, "uint8", 150_000),
    ((30_011, 37), 997, "int16", 200_000),
]


@pytest.mark.parametrize(("number", "name"), list(enumerate(ACROSS_A_TRANSPOSE)))
def test_reduces_across_a_reshaped_transpose(device, number, name, tmp_path):
    shape, width, dtype, limit = FILES[number % len(FILES)]
    real, imaginary = np.random.default_rng(1).uniform(1, 9, (2, *shape))
    a = (real + 1j * imaginary if dtype == "complex128" else real).astype(dtype)
    np.save(tmp_path / "x.npy", a)
    program = ACROSS_A_TRANSPOSE[name]
    done = []
    with ty.streaming(limit, device=device, scratch_folder=tmp_path, progress=done.append):
        got = np.asarray(program(ty, ty.load(tmp_path / "x.npy"), width))
    np.testing.assert_allclose(got, program(np, a, width), rtol=1e-5 * (a.dtype.kind in "fc"))
    in_memory = program(ty, ty.asarray(a, device=device), width)
    np.testing.assert_array_equal(got, in_memory.to_device("cpu"))
    assert done == sorted(done) and done[-1] == 1
    # Without a copy, a tile holds a few points. A GPU shares the limit among three tiles.
    assert len(done) < (200 if device == "cpu" else 600) * a.nbytes / limit
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


@pytest.mark.parametrize("columns", [1, 3, 7, 16, 17])
def test_a_tall_narrow_file_needs_a_small_limit(columns, tmp_path):
    a = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", "f4", (10**8 // columns, columns))
    a[-1] = np.arange(columns)
    a.flush()
    with ty.streaming("12M"):
        sums = np.asarray(ty.sum(ty.load(tmp_path / "x.npy"), axis=0))
    np.testing.assert_array_equal(sums, np.arange(columns))


@pytest.mark.parametrize("stop_at", [0.05, 0.2, 0.3, 0.6])
def test_a_stopped_shuffle_closes_its_scratch_files(stop_at, tmp_path):
    def scratch_files():
        links = [link for link in Path("/proc/self/fd").iterdir() if link.exists()]
        return [link for link in links if link.readlink().parent == tmp_path / "scratch"]

    def stop(done):
        if done > stop_at and (files := scratch_files()):
            raise InterruptedError(files)

    (tmp_path / "scratch").mkdir()
    np.save(tmp_path / "x.npy", X)
    sums = ACROSS_A_TRANSPOSE["twice"](ty, ty.load(tmp_path / "x.npy", mmap=True), 211)
    scope = ty.streaming("400K", scratch_folder=tmp_path / "scratch", progress=stop)
    with pytest.raises(InterruptedError), scope:
        ty.eval(sums)
    assert not scratch_files()
    np.testing.assert_allclose(sums, ACROSS_A_TRANSPOSE["twice"](np, X, 211), atol=1e-4)


@pytest.mark.parametrize("is_cached", [True, False])
def test_reads_distant_runs_from_the_cache_or_the_disk(is_cached, tmp_path):
    a = X.reshape(-1)[: 211 * 5003].reshape(211, 5003)
    with open(tmp_path / "x.npy", "wb") as file:
        np.save(file, a)
        os.fsync(file.fileno())
        with ty.streaming("300K"):
            x = ty.load(tmp_path / "x.npy")
            if not is_cached:
                os.posix_fadvise(file.fileno(), 2 << 20, 0, os.POSIX_FADV_DONTNEED)
            ty.save(tmp_path / "y.npy", ty.pad(x, 3).T)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.pad(a, 3).T)


def test_fused_functions_stream_numpy_arrays(device):
    function = ty.fuse(lambda x: ty.flip(x) - x)
    out = np.empty_like(X)
    with ty.streaming(memory_limit="1M", device=device):
        result = function(X)
        function(X, out=out)
    np.testing.assert_array_equal(result, np.flip(X) - X)
    result += 1
    np.testing.assert_array_equal(result, out + 1)


def test_save_eigh_writes_what_eigh_gives(device, tmp_path):
    a = X.reshape(-1)[: 70001 * 9].reshape(-1, 3, 3).copy()
    a[65000, 0, 2] = np.nan
    values, vectors = ty.linalg.eigh(ty.asarray(a, device=device), uplo="U")
    report = ty.linalg.EighReport()
    with ty.streaming("1M", device=device):
        ty.linalg.save_eigh(a, tmp_path / "w.npy", tmp_path / "v.npy", uplo="U", report=report)
    np.testing.assert_array_equal(np.load(tmp_path / "w.npy"), values.to_device("cpu"))
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), vectors.to_device("cpu"))
    assert np.flatnonzero(np.asarray(report.status)).tolist() == [65000]

    ty.linalg.save_eigh(np.diag([3.0, 2.0]), vectors_path=tmp_path / "v.npy")
    assert np.load(tmp_path / "v.npy").tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="save_eigh"):
        ty.linalg.save_eigh(a)


def test_a_call_that_passes_on_a_turned_operand_keeps_the_order_of_later_sums():
    a = ty.asarray(X.reshape(-1)[: 505 * 400].reshape(-1, 20, 20)).mT
    expected = np.asarray(ty.linalg.lstsq(a, a[..., :1]).residuals)
    with ty.streaming("300K"):
        np.testing.assert_array_equal(ty.linalg.lstsq(a, a[..., :1]).residuals, expected)


@pytest.mark.parametrize("limit", [None, "1M"])
def test_saves_several_files_from_one_run(limit, tmp_path):
    a = ty.asarray(X.reshape(-1)[: 3001 * 6].reshape(-1, 3, 2))
    paths = [tmp_path / name for name in ("u.npy", "s.csv", "vh.npz", "empty.npy")]
    with ty.streaming(limit) if limit else contextlib.nullcontext():
        parts = *ty.linalg.svd(a, full_matrices=False), np.zeros((0, 2))
        ty.save(dict(zip(paths, parts, strict=True)))
        before = ty.stats()["launches"]
        ty.save({tmp_path / "sin": ty.sin(a), tmp_path / "cos": ty.cos(a)})
        assert ty.stats()["launches"] == before + 1
    u, s, vh = np.load(paths[0]), np.loadtxt(paths[1], delimiter=","), np.load(paths[2])["arr_0"]
    np.testing.assert_allclose(u * s[:, None] @ vh, a, atol=1e-5)
    assert np.load(paths[3]).shape == (0, 2)
    np.testing.assert_allclose(np.load(tmp_path / "cos"), np.cos(np.asarray(a)), atol=1e-6)


@pytest.mark.parametrize("limit", [None, "1M"])
@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        ("missing/b.npy", OSError, "No such file"),
        ("b" * 300, OSError, "too long"),
        ("folder", OSError, "directory"),
        ("b.csv", ValueError, "save"),
        ("b.h5", ValueError, "h5"),
        ("folder/../a.npy", ValueError, "same file"),
        ("link", ValueError, "same file"),
    ],
)
def test_saves_all_files_or_none(limit, second, error, message, tmp_path):
    first = tmp_path / "a.npy"
    first.write_text("earlier")
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(first)
    scope = ty.streaming(limit) if limit else contextlib.nullcontext()
    with pytest.raises(error, match=message), scope:
        ty.save({first: ty.arange(5), tmp_path / second: ty.ones((2, 2, 2))})
    assert first.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "folder", "link"]


def test_save_names_a_missing_array():
    with pytest.raises(TypeError, match="a path and an array"):
        ty.save("a.npy")


def test_progress_stops_a_save_by_raising(tmp_path):
    def stop(done):
        if done > 0.5:
            raise KeyboardInterrupt

    path = tmp_path / "y.npy"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), ty.streaming("1M", progress=stop):
        ty.save(path, ty.borrow(X) + 1)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_the_innermost_block_of_this_thread_counts():
    outer, inner = [], []
    with ty.streaming("1M", progress=outer.append), ThreadPoolExecutor(1) as pool:
        with ty.streaming("1M", progress=inner.append):
            work()
        pool.submit(work).result()
        assert inner and not outer
        work()
    work()
    assert outer == inner


def test_leaving_out_of_turn_is_an_error_and_ends_the_block_later():
    done = []
    outer = ty.streaming("1M", progress=done.append)
    outer.__enter__()
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="this thread"):
        pool.submit(outer.__exit__).result()
    with ty.streaming("2M"), pytest.raises(RuntimeError, match="before one inside it"):
        outer.__exit__()
    with pytest.raises(RuntimeError, match="not inside"):
        outer.__exit__()
    work()
    assert not done


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"memory_limit": "lots"}, ValueError, "lots"),
        ({"memory_limit": -5}, ValueError, "-5"),
        ({"memory_limit": 0.5}, TypeError, "float"),
        ({"device": "tpu"}, ValueError, "tpu"),
        ({"progress": True}, TypeError, "callable"),
    ],
)
def test_names_a_wrong_option(options, error, message):
    with pytest.raises(error, match=message), ty.streaming(**options):
        work()
