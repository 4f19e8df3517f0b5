"""The Tensor class, dtypes and devices as Python objects."""

import copy
import inspect
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilery as ty

DTYPES = [*ty.__array_namespace_info__().dtypes(), "float16"]


def host(x):
    return np.asarray(x.to_device("cpu"))


def test_repr_shows_values_shape_and_dtype():
    assert repr(ty.asarray([[1, 2], [3, 4]], dtype=ty.int8)) == (
        "Tensor([[1 2]\n        [3 4]], shape=(2, 2), dtype=int8)"
    )
    assert str(ty.arange(3)) == "[0 1 2]"
    assert f"{ty.asarray(2.0) / 3:.2f}" == "0.67"
    assert "..." in repr(ty.arange(2**40))


def test_one_element_becomes_a_python_number():
    assert ty.asarray(2**64 - 1).item() == 2**64 - 1
    assert int(ty.asarray(-2.7)) == -2
    assert complex(ty.asarray(1 + 2j)) == 1 + 2j
    assert "abc"[ty.asarray(1)] == "b"
    assert ty.asarray([[0.5], [2]], dtype=ty.bfloat16).tolist() == [[0.5], [2.0]]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(ty.ones(2))
    with pytest.raises(TypeError, match="index"):
        operator.index(ty.asarray(1.0))


def test_iterates_over_the_first_axis():
    assert [row.tolist() for row in ty.eye(2)] == [[1, 0], [0, 1]]
    with pytest.raises(TypeError, match="no length"):
        iter(ty.asarray(1))


def test_assignment_changes_views_and_no_expression(device):
    x = ty.asarray([1, 2, 3], device=device)
    alias, view, pending, copied = x, x[:2], x + 10, copy.copy(x)
    x[:1] = 9
    x += 1
    assert alias.tolist() == [10, 3, 4]
    assert (view.tolist(), pending.tolist(), copied.tolist()) == ([10, 3], [11, 12, 13], [1, 2, 3])


def test_a_recurrence_is_written_in_place(device):
    x = ty.asarray(np.ones(100_000), device=device)
    ty.reset_peak_bytes()
    before = ty.stats()["bytes_in_use"]
    x[1] = x[0] + 1
    x[2] += x[1]
    x[3] = x[2]
    assert ty.stats()["peak_bytes"] - before < 10_000
    assert x[:5].tolist() == [1, 2, 3, 3, 1]


def test_python_numbers_are_weak_and_numpy_scalars_strong(device):
    x = ty.ones(2, dtype=ty.float32, device=device)
    assert (x * 0.5).dtype is ty.float32
    assert (x * np.float64(0.5)).dtype is (np.float64(0.5) * x).dtype is ty.float64
    assert (x * 10**30).tolist() == [float(np.float32(1e30))] * 2
    with pytest.raises(OverflowError, match="100 bits"):
        ty.arange(2, device=device) + 10**30


def test_other_types_get_their_turn_at_an_operator():
    class Unit:
        def __rmul__(self, other):
            return "metres"

    assert ty.ones(2) * Unit() == "metres"
    with pytest.raises(TypeError):
        ty.ones(2) + "1"


@pytest.mark.parametrize("spelling", ["float32", "f4", np.float32, np.dtype("<f4"), ty.float32])
def test_a_dtype_has_many_spellings(spelling):
    assert ty.zeros(1, dtype=spelling).dtype is ty.float32
    assert ty.float32 == spelling
    assert np.zeros(1, ty.float32).dtype == np.float32


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_stands_for_numpys(name):
    ours, theirs = getattr(ty, name), np.dtype(name)
    for attribute in "kind type char str num itemsize isnative byteorder fields shape".split():
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert {theirs: "found"}[ours] == {ours: "found"}[theirs] == "found"
    assert ours in (np.longdouble, theirs.type) and ours.newbyteorder() == theirs.newbyteorder()
    for kind in (np.integer, np.floating, np.inexact, np.number):
        assert np.issubdtype(ours, kind) == np.issubdtype(theirs, kind)
    if theirs.kind != "b":
        info = np.iinfo if theirs.kind in "iu" else np.finfo
        assert info(ours).max == info(theirs).max


@pytest.mark.parametrize("name", DTYPES)
def test_limits_and_casts_are_numpys(name):
    dtype = getattr(ty, name)
    if ty.isdtype(dtype, "integral"):
        assert ty.iinfo(dtype)[:3] == (np.iinfo(name).bits, np.iinfo(name).max, np.iinfo(name).min)
    elif dtype != ty.bool:
        ours, theirs = ty.finfo(dtype), np.finfo(name)
        assert ours == tuple(getattr(theirs, field) for field in ours._fields)
    for other in DTYPES:
        assert ty.can_cast(dtype, other) == np.can_cast(name, other)
        for third in DTYPES:
            assert ty.result_type(dtype, other, third) == np.result_type(name, other, third)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ty.ones((2, 3)) + ty.ones(4), ValueError, r"add: shapes \(2, 3\) and \(4,\)"),
        (lambda: ty.ones(2) & 1, TypeError, "bitwise_and: not defined for float64"),
        (lambda: ty.ones(2)[2], IndexError, "2"),
        (lambda: ty.ones(2)[10**30], IndexError, "index"),
        (lambda: ty.ones(2)[0.5], IndexError, "not float"),
        (lambda: ty.ones(2)[::0], ValueError, "step"),
        (lambda: ty.sum(ty.ones(2), axis=2**32), IndexError, "axis 4294967296"),
        (lambda: ty.asarray([300], dtype=ty.uint8), OverflowError, "300"),
        (lambda: ty.asarray(["a"]), TypeError, "U1"),
        (lambda: ty.asarray(None), TypeError, "'O'"),
        (lambda: ty.zeros(2.0), TypeError, "not float"),
        (lambda: ty.zeros(2, dtype="float31"), TypeError, "float31"),
        (lambda: ty.zeros(2, device="tpu"), ValueError, "tpu"),
        (lambda: ty.zeros(2, device="cuda:63"), RuntimeError, "GPU"),
        (lambda: ty.eval(ty.arange(2**55)), MemoryError, str(2**58)),
        (lambda: ty.eval(np.ones(2)), TypeError, "ndarray"),
        (lambda: ty.pad(ty.ones(2), 1, mode="mirror"), ValueError, "mirror"),
        (lambda: ty.linalg.eigh(ty.eye(2), method="qr"), ValueError, "qr"),
        (lambda: ty.load("missing.npy"), FileNotFoundError, "missing.npy"),
        (lambda: ty.load(__file__), OSError, "test_tensor.py.: row"),
        (lambda: ty.Tensor(), TypeError, "constructor"),
        (lambda: ty.ones(1).__array_namespace__(api_version="1999.12"), ValueError, "1999"),
    ],
)
def test_errors_are_built_in_and_name_the_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("name", [*DTYPES, "bfloat16"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_pickles_round_trip(name, shape, device):
    x = ty.astype(ty.reshape(ty.arange(np.prod(shape, dtype=int), device=device), shape), name).T
    restored, dtype, place = pickle.loads(pickle.dumps((x, x.dtype, x.device)))
    assert restored.dtype is dtype is x.dtype
    assert restored.device == place == x.device
    assert (restored.shape, restored.tolist()) == (x.shape, x.tolist())


def test_a_stored_pickle_opens():
    stored = b"ctilery._pickling\ntensor\n(Vint16\n(I2\ntVcpu\nC\x04\x01\x00\xfe\xfftR."
    assert pickle.loads(stored).tolist() == [1, -2]


def test_functions_pickle_by_name():
    for function in (ty.sum, ty.exp, ty.asarray, ty.eval, ty.linalg.eigh, ty.fft.fft):
        assert pickle.loads(pickle.dumps(function)) is function


def test_saves_what_numpy_loads(tmp_path):
    path = tmp_path / "größe.npy"
    ty.save(path, ty.arange(5)[::-2])
    assert_array_equal(np.load(path), [4, 2, 0])
    assert ty.load(str(path)).tolist() == [4, 2, 0]


def test_eval_shares_one_pass_and_explain_tells_it():
    x = ty.asarray(np.arange(100.0))
    low, high = ty.min(x), ty.max(x)
    assert "define" in ty.explain(low, high, code=True)
    before = ty.stats()["launches"]
    ty.eval(low, high)
    assert (float(low), float(high), ty.stats()["launches"] - before) == (0, 99, 1)


def test_eigh_takes_its_options_and_reports(device):
    matrices = np.array([[[2, 1], [99, 2]], [[np.nan, 0], [0, 1]]])
    report = ty.linalg.EighReport()
    values, vectors = ty.linalg.eigh(
        ty.asarray(matrices, device=device), "U", "jacobi", report=report
    )
    np.testing.assert_allclose(host(values)[0], [1, 3])
    np.testing.assert_allclose(host(vectors)[0], np.array([[1, 1], [-1, 1]]) / 2**0.5)
    assert report.status.tolist() == [
        ty.linalg.EighStatus.CONVERGED,
        ty.linalg.EighStatus.NOT_FINITE,
    ]
    values = ty.linalg.eigvalsh(matrices[0])
    matrices[0] = 0
    np.testing.assert_allclose(values, [-97, 101])


def test_every_public_function_has_a_docstring():
    for module in (ty, ty.linalg):
        for name, value in vars(module).items():
            if callable(value) and not name.startswith("_"):
                assert value.__doc__.strip().endswith("."), name


def test_membership_looks_at_every_element():
    x = ty.reshape(ty.arange(6), (2, 3))
    assert (4 in x, 6 in x, 0 in x[:0]) == (True, False, False)


def test_functions_show_their_signatures():
    assert str(inspect.signature(ty.var)) == "(x, *, axis=None, correction=0.0, keepdims=False)"
    assert str(inspect.signature(ty.meshgrid)) == "(*arrays, indexing='xy')"
    for module in (ty, ty.linalg, ty.fft, ty.packed, ty.random):
        for value in list(vars(module).values()):
            if type(value) in (type(ty.sum), type(ty.eval)):
                assert isinstance(inspect.signature(value), inspect.Signature)


def test_lists_that_repeat_their_items_convert_or_are_refused():
    nested = ty.arange(3)
    for depth in range(1, 41):
        nested = [nested, nested]
        if depth == 10:
            assert int(ty.sum(nested)) == 3 * 2**10
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        ty.sum(nested)


def test_pad_takes_numpys_keywords():
    keywords = {"pad_width": (1, 2), "mode": "constant", "constant_values": 7}
    assert ty.pad(ty.arange(3), **keywords).tolist() == np.pad(np.arange(3), **keywords).tolist()
