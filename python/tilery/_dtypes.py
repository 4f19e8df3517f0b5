"""Between Tilery's dtypes and those of other libraries."""

from typing import Any

import numpy as np

from tilery._core import DType


def name_of(value: Any) -> str:
    """The name that NumPy gives a type, or nothing if `value` is no type."""
    if isinstance(value, str) and value == "bfloat16":
        return value
    if type(value).__module__ == "torch":
        return str(value).removeprefix("torch.")
    if not isinstance(value, (str, type, np.dtype)):
        return ""
    try:
        return np.dtype(value).name
    except (TypeError, ValueError, SyntaxError):  # NumPy parses a string with commas as fields.
        return ""


def to_numpy(dtype: DType) -> np.dtype[Any]:
    if dtype.name != "bfloat16":
        return np.dtype(dtype.name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(
            "NumPy has no bfloat16: install ml_dtypes, or convert with astype first"
        ) from None
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16
