"""Pickles name the functions here and hold their arguments, so neither may change."""

import copyreg
import sys
from typing import Any

import numpy as np

from tilery import _arrays, _core, _handover
from tilery._core import Device, DType, Tensor


def install() -> None:
    """nanobind's functions pickle by name, as Python's own do. Their type is Tilery's alone."""
    copyreg.pickle(type(_core.eval), lambda function: function.__name__)
    # Pickles of named results, such as those of `qr`, may give these as their modules.
    sys.modules["tilery._matrices"] = sys.modules["tilery.linalg"]
    sys.modules["tilery._unique"] = sys.modules["tilery"]


def reduce(x: Tensor) -> tuple[Any, ...]:
    if (array := _handover.as_it_poses(x)) is not None:
        return tuple(array.__reduce__())
    bits_as = _core._dtype("uint16") if x.dtype == "bfloat16" else None
    elements = np.asarray(_core._export(x.to_device("cpu"), False, bits_as)).tobytes()
    return tensor, (x.dtype.name, x.shape, str(x.device), elements)


def tensor(dtype: str, shape: tuple[int, ...], device: str, elements: bytes) -> Tensor:
    """`elements` are row-major and little-endian."""
    stored = np.frombuffer(elements, "uint16" if dtype == "bfloat16" else dtype).reshape(shape)
    borrowed = _core._borrow(stored, _core._dtype(dtype))
    assert borrowed is not None
    return _arrays.asarray(borrowed, device=device, copy=True)


def dtype(name: str) -> DType:
    return _core._dtype(name)


def device(name: str) -> Device:
    return Device(name)
