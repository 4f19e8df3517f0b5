"""Random operands of any dtype, real data, and a comparison whose tolerance follows the dtype."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tilery as ty

TOLERANCES = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 2e-6, "complex64": 2e-6}


def sample(shape, dtype="float64", seed=0):
    rng = np.random.default_rng([seed, *shape])
    if dtype == "bool":
        return rng.random(shape) < 0.15
    if "int" in dtype:
        return rng.integers(-100, 100, shape).astype(dtype)
    values = rng.standard_normal(shape)
    if "complex" in dtype:
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values).astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def shared_data(name):
    """A folder of the reference data, which is no part of the project."""
    folder = Path(os.environ.get("TILERY_DATA_DIR", Path(__file__).parents[3] / "shared/data"))
    if not (folder / name).exists():
        pytest.skip("the reference data is missing")
    return folder / name


def wide(a):
    return a if a.dtype.kind in "biu" else a.astype("D" if a.dtype.kind == "c" else "d")


def assert_close(result, expected):
    assert result.shape == np.shape(expected)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), expected, strict=True)
        return
    tolerance = TOLERANCES.get(str(result.dtype).removeprefix("tilery."), 1e-13)
    values = np.asarray(ty.astype(result, expected.dtype).to_device("cpu"))
    scale = np.abs(expected).max(initial=1)
    np.testing.assert_allclose(values, expected, rtol=0, atol=tolerance * scale)
