import os
import pathlib

import numpy as np
import pytest

import tilery as ty


def host(x):
    return np.asarray(x.to_device("cpu"))


def test_words_agree_with_numpy_on_their_bytes(device):
    a, b, c = np.random.default_rng(1).integers(0, 2**32, (3, 1001), dtype=np.uint32)
    x, y, z = (ty.asarray(words, device=device) for words in (a, b, c))
    p, q = (words.view(np.uint8).reshape(-1, 4).astype(np.int64) for words in (a, b))
    results = ty.packed.vaddus4(x, y), ty.packed.vsadu4(x, y), ty.packed.dp4a_u(x, y, z)
    ty.eval(*results)
    added, distances, dots = map(host, results)
    np.testing.assert_array_equal(added.view(np.uint8), np.minimum(p + q, 255).ravel())
    np.testing.assert_array_equal(distances, abs(p - q).sum(axis=1))
    np.testing.assert_array_equal(dots, ((p * q).sum(axis=1) + c) % 2**32)


def test_predicates_follow_the_result(device):
    x = ty.asarray([0x0001_0009, 0x0009_0001], dtype=ty.int32, device=device)
    result = ty.packed.vibmax_u16x2(x, np.uint32(0x0005_0005))
    assert isinstance(result, tuple)
    assert result[0].dtype == ty.int32
    assert [host(part).tolist() for part in result] == [
        [0x0005_0009, 0x0009_0005],
        [False, True],
        [True, False],
    ]


def test_ordinary_tensors_round_ties_away_from_zero(device):
    a = ty.asarray([1, -1, -2, 127], dtype=ty.int8, device=device)
    b = ty.asarray([2, -2, -3, -128], dtype=ty.int8, device=device)
    assert host(ty.packed.rounded_average(a, b)).tolist() == [2, -2, -3, -1]
    assert host(ty.packed.absolute_difference(a, b)).tolist() == [1, 1, 1, 255]


def test_other_dtypes_are_refused():
    with pytest.raises(TypeError, match="vadd2: needs uint32 or int32 tensors, not float64"):
        ty.packed.vadd2(ty.zeros(2), 1)


@pytest.mark.skipif("clang_rt" in os.getenv("LD_PRELOAD", ""), reason="this build has no stubs")
def test_every_function_has_a_docstring_and_a_stub():
    names = [name for name in dir(ty.packed) if not name.startswith("_")]
    stub = (pathlib.Path(ty.__file__).parent / "_packed.pyi").read_text()
    assert len(names) == 118 + 6 + 4
    assert all(f"def {name}(" in stub and "`" in getattr(ty.packed, name).__doc__ for name in names)
