"""Between Tilery's dtypes and those of other libraries."""

import functools
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import DType, Tensor

# NumPy takes microseconds to name a dtype.
_NAMES: dict[Any, str] = {
    spelling: dtype.name
    for dtype in map(np.dtype, "?bhilBHILefdFD")
    for spelling in (dtype, dtype.type, dtype.name)
}
_NAMES |= {kind: np.dtype(kind).name for kind in (bool, int, float, complex)}
_NAMES["bfloat16"] = "bfloat16"


def name_of(value: Any) -> str:
    """The name that NumPy gives a type, or nothing if `value` is no type."""
    if not isinstance(value, (str, type, np.dtype, np.number, np.bool)):
        return str(value).removeprefix("torch.") if type(value).__module__ == "torch" else ""
    try:
        spelling = value.dtype if isinstance(value, (np.number, np.bool)) else value
        return _NAMES.get(spelling) or np.dtype(spelling).name
    except (TypeError, ValueError, SyntaxError):  # NumPy parses a string with commas as fields.
        return ""


def key_of(name: str) -> object:
    """What a dtype hashes as. NumPy has no bfloat16 of its own."""
    return name if name == "bfloat16" else np.dtype(name)


@functools.lru_cache(maxsize=64)
def is_known(dtype: Any) -> bool:
    """Whether Tilery has another library's dtype, as far as that can be told."""
    name = name_of(dtype)
    try:
        return not name or bool(_core._dtype(name))
    except TypeError:
        return False


@functools.cache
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


#: The dtypes that NumPy and Tilery both have.
FROM_NUMPY = {dtype: _core._dtype(dtype.name) for dtype in map(np.dtype, "?bhilBHILefdFD")}


def promoting_as(value: Any) -> Any:
    """The dtype of a tensor, or the class of a number or of a tensor that stands for one."""
    if type(value) is not Tensor:
        return type(value)
    dtype = _core._dtype_of(value)
    return NUMBER_OF_KIND[dtype.kind] if _core._is_weak(value) else dtype


#: Python's own class for each kind of dtype.
NUMBER_OF_KIND = {"b": bool, "i": int, "f": float, "c": complex}
