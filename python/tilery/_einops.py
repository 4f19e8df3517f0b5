"""Tensors for einops, which works only with the kinds of array that it has a backend for."""

import importlib
import importlib.util
from collections.abc import Sequence
from typing import Any

from tilery import _arrays, _core
from tilery._core import Tensor


def install() -> None:
    if importlib.util.find_spec("einops") is None:
        return
    backends = importlib.import_module("einops._backends")
    # einops looks through the subclasses, and then remembers the one that it found for a type.
    _subclass = type("TileryBackend", (_Backend, backends.AbstractBackend), {})
    backends.get_backend(_core.zeros(()))


class _Backend:
    """It calls no method, since those mean what PyTorch's do while its arguments are fused."""

    framework_name = "tilery"

    add_axis = staticmethod(_core.expand_dims)
    concat = staticmethod(lambda tensors, axis: _core.concat(tensors, axis=axis))
    einsum = staticmethod(_core.einsum)
    reshape = staticmethod(_core.reshape)
    stack_on_zeroth_dimension = staticmethod(_core.stack)
    tile = staticmethod(_core.tile)
    transpose = staticmethod(_core.permute_dims)

    def is_appropriate_type(self, tensor: object) -> bool:
        return type(tensor) is Tensor

    def is_float_type(self, x: Tensor) -> bool:
        return _core.isdtype(x.dtype, "real floating")

    def reduce(self, x: Tensor, operation: str, axes: Sequence[int]) -> Any:
        return getattr(_core, operation)(x, axis=axes)

    def to_numpy(self, x: Tensor) -> Any:
        return _arrays.to_numpy(x.to_device("cpu"))
