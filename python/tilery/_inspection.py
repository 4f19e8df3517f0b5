"""The array API standard's questions about the library and its dtypes."""

from __future__ import annotations

import itertools
import sys
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from tilery import _core
from tilery._core import Device, DType, Tensor

if TYPE_CHECKING:
    from tilery._typing import DTypeLike

API_VERSION = "2024.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", API_VERSION)
_STANDARD_DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "complex64", "complex128"),
)


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DTypeLike | Tensor, /) -> FloatInfo:
    """The limits of a floating dtype, or of the parts of a complex one."""
    return FloatInfo(*_core._finfo(type))


def iinfo(type: DTypeLike | Tensor, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    return IntegerInfo(*_core._iinfo(type))


def namespace(_: Tensor, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"array API {api_version!r} is none of {', '.join(_VERSIONS)}")
    return sys.modules["tilery"]


class Info:
    """What this library can do. Every device has every dtype."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core._max_rank,
        }

    def default_device(self) -> Device:
        return Device("cpu")

    def devices(self) -> list[Device]:
        gpus = (Device(f"cuda:{index}") for index in itertools.count())
        return [Device("cpu"), *itertools.takewhile(_core.is_available, gpus)]

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        return {
            "real floating": _core._dtype(float),
            "complex floating": _core._dtype(complex),
            "integral": _core._dtype(int),
            "indexing": _core._dtype(int),
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those of the standard, which leaves out float16 and bfloat16."""
        return {
            name: _core._dtype(name)
            for name in _STANDARD_DTYPES
            if kind is None or _core.isdtype(name, kind)
        }
