"""Python and the command line take their functions from one table."""

import inspect
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tilery as ty

COMMAND = Path(ty.__file__).parent / "_native/bin/tilery"


def rows():
    for _, _, module, _, is_python_only, functions in ty._core._table():
        for name, *_ in functions:
            yield module, getattr(getattr(ty, module) if module else ty, name), is_python_only


def test_every_row_is_a_plain_function():
    for _, function, _ in rows():
        assert pickle.loads(pickle.dumps(function)) is function
        assert function.__doc__.endswith("."), function
        assert inspect.signature(function).parameters, function


def test_the_command_line_gives_what_python_does(tmp_path):
    givens = {
        **dict.fromkeys(["x", "x1", "x2", "x3", "a", "b", "kernel"], "m"),
        **dict.fromkeys(["n", "num", "n_rows", "high", "shift", "repeats", "repetitions"], "3"),
        **dict.fromkeys(["seed", "start", "stop", "low", "source", "values", "pad_width"], "1"),
        **dict.fromkeys(["window", "window_shape", "shape"], "(2, 2)"),
        **{"arrays": "[m, m]", "condition": "m > 1", "destination": "0", "dtype": "'float32'"},
        **{"fill_value": "7", "indices": "[[1], [0]]", "q": "0.25", "strides": "2"},
        "f": "lambda w: w * w",
    }
    left_out = "bincount broadcast_shapes conv derive_seed einsum result_type searchsorted".split()
    calls = []
    for module, function, is_python_only in rows():
        name = function.__name__
        parameters = inspect.signature(function).parameters.values()
        if is_python_only or module == "packed" or name in left_out:
            continue
        if not name.startswith("bitwise") and all(p.kind != p.VAR_POSITIONAL for p in parameters):
            words = [
                f"{p.name}={givens[p.name] if p.default is p.empty else repr(p.default)}"
                for p in parameters
            ]
            calls.append(f"{module}{'.' if module else ''}{name}({', '.join(words)})")
    assert len(calls) > 190
    m = ty.asarray([[2.0, 0.5], [0.5, 1.0]])
    calls = [
        call.replace("=m, x2=m, axis=-1", "=[1, 2, 3], x2=[2, 0, 1], axis=-1") for call in calls
    ]
    results = [eval(call, vars(ty) | {"m": m}) for call in calls]
    items = ["[-1]" if isinstance(result, tuple) else "" for result in results]
    source = "m = asarray([[2, 0.5], [0.5, 1]]);" + ",".join(map(str.__add__, calls, items))
    subprocess.run([COMMAND, "eval", source, "-o", tmp_path / "all.npz"], check=True)
    saved = np.load(tmp_path / "all.npz")
    for i, (call, result) in enumerate(zip(calls, results, strict=True)):
        expected = np.asarray(result[-1] if items[i] else result)
        np.testing.assert_array_equal(saved[f"arr_{i}"], expected, call, strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ty.sum(), "sum: argument 'x': it is missing"),
        (lambda x: ty.add(x2=x), "add: argument 'x1': it is missing"),
        (lambda x: ty.sum(x, 0), "too many positional arguments: 2 for at most 1"),
        (lambda x: ty.sum(x, x=x), "'x': it is given twice"),
        (lambda x: ty.sum(x, dim=0), "'dim': there is no such parameter; did you mean 'axis'"),
        (lambda x: ty.sum(x, **dict.fromkeys("abcdefghijklmnop")), "'a': there is no such"),
        (lambda x: ty.sum(x, axis=0.5), "sum: argument 'axis': expected an integer, not float"),
        (lambda x: ty.sum(x, keepdims="no"), "'keepdims': expected a number, not str"),
        (lambda x: ty.moveaxis(x, None, 0), "'source': expected an integer, not NoneType"),
        (lambda x: ty.pad(x, 1, mode=3), "'mode': expected a str, not int"),
        (lambda x: ty.einsum(), "'subscripts': it is missing"),
        (lambda x: ty.meshgrid(arrays=[x]), "'arrays': it is given twice"),
        (lambda x: ty.eye(2, k=0.5), "'k': expected an integer, not float"),
    ],
)
def test_a_wrong_call_names_its_fault(call, message):
    with pytest.raises(TypeError, match=message):
        call(ty.ones((2, 2)))


def test_plain_numbers_and_numpy_scalars_suit_the_tensor_beside_them(device):
    x = ty.ones(2, device=device)
    assert ty.where(x > 1, x, 10**30).tolist() == [1e30, 1e30]
    assert ty.fma(np.float32(2), 3, x).tolist() == [7, 7]
    assert ty.clip(np.ones(2), 10**30).tolist() == [1e30, 1e30]
    assert ty.eye(2, k=-(10**30), device=device).tolist() == [[0, 0], [0, 0]]


def test_results_have_their_forms():
    x = ty.asarray([3, 3, 5])
    assert ty.unique_counts(x).counts.tolist() == [2, 1]
    assert type(ty.linalg.svd(ty.eye(2))) is ty.linalg.SVDResult
    assert (type(ty.unstack(x)), type(ty.broadcast_arrays(x))) == (tuple, list)
    assert ty.broadcast_shapes((2, 1), 3) == (2, 3)
    assert ty.astype(x, ty.int64, copy=False) is x
    assert ty.astype(x, ty.int64) is not x


@pytest.mark.parametrize(
    ("stored_name", "now"),
    [
        (b"tilery._matrices\nSlogdetResult", lambda: ty.linalg.slogdet(ty.asarray([[-1.0]]))),
        (b"tilery._unique\nUniqueCountsResult", lambda: ty.unique_counts(ty.asarray([7, 7]))),
    ],
)
def test_pickles_of_named_results_open_under_their_released_names(stored_name, now):
    assert pickle.loads(b"c" + stored_name + b"\n.") is type(now())
