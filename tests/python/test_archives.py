import io
import struct
import zipfile

import numpy as np
import pytest
from samples import shared_data

import tilery as ty

RNG = np.random.default_rng(9)
ARRAYS = {
    "plain": RNG.random((3, 5)),
    "fortran": np.asfortranarray(RNG.integers(0, 99, (4, 3, 2), np.int16)),
    "big-endian": (RNG.random(7) + 1j).astype(">c8"),
    "größe/µm": np.array(True),
    "empty": np.zeros((2, 0), np.float16),
    "past one piece": RNG.integers(0, 9, 300_001).astype(">u8"),
}


def assert_holds(found, expected):
    assert list(found) == list(expected)
    for name, array in expected.items():
        native = array.astype(array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(np.asarray(found[name]), native, strict=True)


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(array), version)
    return file.getvalue()


def packed(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_reads_numpys_archives(write, tmp_path):
    write(tmp_path / "a.npz", **ARRAYS)
    assert_holds(ty.load(tmp_path / "a.npz"), ARRAYS)
    assert_holds({name: ty.load(tmp_path / "a.npz", name) for name in ARRAYS}, ARRAYS)


@pytest.mark.parametrize(("compressed", "method"), [(False, 0), (True, zipfile.ZIP_DEFLATED)])
def test_numpy_reads_ours(compressed, method, device, tmp_path):
    tensors = {name: ty.asarray(array, device=device) for name, array in ARRAYS.items()}
    ty.save(tmp_path / "A.NPZ", tensors, compressed=compressed)
    assert_holds(np.load(tmp_path / "A.NPZ"), ARRAYS)
    assert zipfile.ZipFile(tmp_path / "A.NPZ").infolist()[-1].compress_type == method


def test_one_array_or_none(tmp_path):
    ty.save(tmp_path / "a.npz", [1, 2])
    assert np.load(tmp_path / "a.npz")["arr_0"].tolist() == [1, 2]
    ty.save(tmp_path / "a.npz", {})
    assert dict(np.load(tmp_path / "a.npz")) == ty.load(tmp_path / "a.npz") == {}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_other_files_in_an_archive_are_passed_over(version, tmp_path):
    members = {"x.npy": npy_bytes([4], version), "__MACOSX/._x.npy": b"\0", "notes.txt": b"hi"}
    assert_holds(ty.load(packed(tmp_path / "a.zip", members)), {"x": np.array([4])})


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_of_two_members_with_one_name_counts(tmp_path):
    path = packed(tmp_path / "a.npz", {"x.npy": npy_bytes([1]), "y.npy": npy_bytes([2])})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("x.npy", npy_bytes([3]))
    assert_holds(ty.load(path), dict(np.load(path)))
    assert ty.load(path, "x").tolist() == [3]


def test_real_archives():
    for name in ("carex_19_data.npz", "carex_20_data.npz"):
        path = shared_data("npy") / name
        assert_holds(ty.load(path), dict(np.load(path)))


def test_a_refusal_names_the_file_and_the_array(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, good=[1], bad=np.array([{}]))
    with pytest.raises(OSError, match="a.npz': array 'bad': it holds pickled Python objects"):
        ty.load(path)
    with pytest.raises(OSError, match=r"2 arrays \(good, bad\), but no 'god'"):
        ty.load(path, "god")
    assert ty.load(path, "good").tolist() == [1]
    with pytest.raises(OSError, match="save a spreadsheet as CSV"):
        ty.load(packed(tmp_path / "book.xlsx", {"xl/workbook.xml": b""}))
    with pytest.raises(ValueError, match="archive cannot go to a .npy file"):
        ty.save(tmp_path / "x.npy", {"x": 1})
    with pytest.raises(TypeError, match="name must be a str"):
        ty.save(path, {1: 1})


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_damage_never_gives_other_values(write, tmp_path):
    path = tmp_path / "a.npz"
    write(path, x=np.arange(9, dtype=np.uint8))
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        with pytest.raises(OSError, match="a.npz"):
            ty.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            assert ty.load(path, "x").tolist() == list(range(9))
        except OSError as error:
            assert "a.npz" in str(error)


def test_what_would_unpack_past_the_limit_is_refused_unread(tmp_path):
    path = packed(tmp_path / "a.npz", {f"{i}.npy": npy_bytes([i]) for i in range(20)})
    contents = bytearray(path.read_bytes())
    entry = 0
    while (entry := contents.find(b"PK\1\2", entry + 1)) > 0:
        struct.pack_into("<I", contents, entry + 24, 4_000_000_000)
    path.write_bytes(contents)
    with pytest.raises(OSError, match="unpack to 80000000000 bytes; the limit is 64 GiB"):
        ty.load(path)


def test_streams_from_and_to_an_archive(tmp_path):
    x = RNG.random((700, 501))
    np.savez_compressed(tmp_path / "a.npz", x=x)
    with ty.streaming("1M"):
        ty.save(tmp_path / "a.npz", {"twice": 2 * ty.load(tmp_path / "a.npz", "x").T})
    assert_holds(np.load(tmp_path / "a.npz"), {"twice": 2 * x.T})
