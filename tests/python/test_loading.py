"""A loaded tensor keeps its values, whatever happens to its file."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tilery as ty

X = np.random.default_rng(3).random((600, 8, 8))


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / "x.npy", X)
    return tmp_path / "x.npy"


def test_numpy_saves_a_part_over_the_file_that_it_came_from(path):
    np.save(path, ty.load(path)[:300])
    np.testing.assert_array_equal(np.load(path), X[:300])


@pytest.mark.parametrize("other", [np.zeros(3), np.zeros_like(X)], ids=["cut", "same size"])
def test_what_was_read_outlasts_a_change(path, other, device):
    x = ty.load(path)
    np.save(path, other)
    assert ty.sum(x.to_device(device)).item() == pytest.approx(X.sum())


def test_a_write_to_a_page_that_a_mapping_had_written_before_is_noticed(path):
    system = subprocess.check_output(["stat", "--file-system", "--format=%T", path], text=True)
    if system.strip() == "tmpfs":
        pytest.skip("tmpfs records no write through a mapping")
    mapped = np.load(path, mmap_mode="r+")
    mapped[0] = 1
    x = ty.load(path, mmap=True)
    assert x[0, 0, 0].item() == 1
    mapped[0] = 101
    with pytest.raises(OSError, match="was changed"):
        x[0, 0, 0].item()


def streamed(x, device, folder):
    with ty.streaming("100K", device=device):
        return np.asarray(ty.sum(x, axis=1))


def scattered(x, device, folder):
    y = ty.asarray(np.zeros(3))
    y[[2, 0]] = x[0, 0, :2]
    return y


def assigned(x, device, folder):
    x[0, 0, 0] = 5
    return x


def saved(name):
    def save(x, device, folder):
        ty.save(folder / name, x[:, 0])
        return ty.load(folder / name, "arr_0" if name.endswith("npz") else None)

    return save


def streamed_eigh(x, device, folder):
    with ty.streaming("100K", device=device):
        ty.linalg.save_eigh(x, folder / "w.npy")
    return ty.load(folder / "w.npy")


READERS = {
    "kernel": lambda x, device, folder: ty.sum(x.to_device(device), axis=0),
    "item": lambda x, device, folder: x[5, 1, 1].item(),
    "tolist": lambda x, device, folder: x[7].tolist(),
    "print": lambda x, device, folder: len(str(x)),
    "asarray": lambda x, device, folder: np.asarray(x),
    "dlpack": lambda x, device, folder: np.from_dlpack(x),
    "take": lambda x, device, folder: x[[3, 1]],
    "product": lambda x, device, folder: x.reshape(600, 64).T @ x.reshape(600, 64),
    "sort": lambda x, device, folder: ty.sort(x),
    "scan": lambda x, device, folder: ty.cumulative_sum(x, axis=0),
    "fft": lambda x, device, folder: ty.fft.rfft(x),
    "eigh": lambda x, device, folder: ty.linalg.eigvalsh(x),
    "scatter": scattered,
    "assignment": assigned,
    "streaming": streamed,
    "streamed eigh": streamed_eigh,
    "npy": saved("y.npy"),
    "npz": saved("y.npz"),
    "csv": saved("y.csv"),
}


@pytest.mark.parametrize("other", [np.zeros(3), np.zeros_like(X)], ids=["cut", "same size"])
@pytest.mark.parametrize("reader", READERS)
def test_what_was_left_on_disk_is_right_or_refused(path, reader, other, device):
    def read(x):
        return np.asarray(ty.asarray(READERS[reader](x, device, path.parent)).to_device("cpu"))

    np.testing.assert_array_equal(read(ty.load(path, mmap=True)), read(ty.asarray(X)))
    x = ty.load(path, mmap=True)
    np.save(path, other)
    with pytest.raises(OSError, match="x.npy': it was changed"):
        read(x)


def test_an_export_outlasts_a_change(path):
    exported = np.asarray(ty.load(path, mmap=True)[::-1])
    os.truncate(path, 0)
    np.testing.assert_array_equal(exported, X[::-1])


def test_a_change_right_after_the_load_is_seen(path):
    for value in range(20):
        np.save(path, [value])
        x = ty.load(path, mmap=True)
        np.save(path, [-1])
        with pytest.raises(OSError, match="was changed"):
            x.item()


def test_a_memory_limit_leaves_it_on_disk(path):
    before = ty.stats()["bytes_in_use"]
    with ty.streaming("1G"):
        x = ty.load(path)
    assert ty.stats()["bytes_in_use"] <= before
    ty.save(path, x + 1)
    path.unlink()
    np.testing.assert_array_equal(x, X)


def test_a_file_larger_than_memory_stays_on_disk(path):
    shape = (1 << 20, 1 << 20)
    np.lib.format.open_memmap(path, "w+", np.uint8, shape)[-1, -1] = 7
    assert ty.load(path)[-1, -2:].tolist() == [0, 7]


def test_more_files_than_a_process_may_open_at_first(path):
    program = f"""
import resource, tilery as ty
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 1000))
assert len([ty.load({str(path)!r}, mmap=True) for _ in range(200)]) == 200
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def spellings():
    names = {name for name in np.sctypeDict if isinstance(name, str)}
    codes = set(np.typecodes["All"]) | {np.dtype(code).str[1:] for code in np.typecodes["All"]}
    for word in sorted(names | {order + code for code in codes for order in ["", *"<>=|"]}):
        dtype = np.dtype("S" if word.lstrip("<>=|") == "a" else word)
        if dtype.char in "?bBhHiIlLqQefdFD" and dtype.type.__module__ == "numpy":
            yield word


def test_every_spelling_of_a_type(path):
    for word in spellings():
        with path.open("wb") as file:
            header = {"descr": word, "fortran_order": False, "shape": (3,)}
            np.lib.format.write_array_header_1_0(file, header)
            file.write(np.array([1, 0, 100], word).tobytes())
        expected = np.load(path)
        expected = expected.astype(expected.dtype.newbyteorder("="))
        np.testing.assert_array_equal(np.asarray(ty.load(path)), expected, word, strict=True)
