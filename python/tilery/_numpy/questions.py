"""NumPy's questions about arrays that need none of their values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from tilery import _core, _dtypes
from tilery._core import Tensor
from tilery._numpy.routes import translates

Function = Callable[..., Any]

translates("ndim")(lambda a: a.ndim)
translates("shape")(lambda a: a.shape)
translates("iscomplexobj")(lambda x: x.dtype.kind == "c")
translates("isrealobj")(lambda x: x.dtype.kind != "c")


def _element_of(x: Tensor) -> NDArray[Any]:
    return np.frombuffer(bytes(x.dtype.itemsize), _dtypes.to_numpy(x.dtype))


def _stand_in(value: Any) -> Any:
    """An array with a tensor's shape and dtype, and no memory to speak of."""
    if type(value) is not Tensor:
        return value
    return as_strided(_element_of(value), value.shape, (0,) * value.ndim)


translates("size")(lambda a, axis=None: a.size if axis is None else np.size(_stand_in(a), axis))
translates("can_cast")(lambda a, to, casting="safe": np.can_cast(_stand_in(a), to, casting))
translates("common_type")(lambda *arrays: np.common_type(*map(_stand_in, arrays)))
translates("result_type")(lambda *operands: np.result_type(*map(_stand_in, operands)))
translates("diag_indices_from")(lambda arr: np.diag_indices_from(_stand_in(arr)))
translates("tril_indices_from")(lambda arr, k=0: np.tril_indices_from(_stand_in(arr), k))
translates("triu_indices_from")(lambda arr, k=0: np.triu_indices_from(_stand_in(arr), k))


def _footprint(x: Tensor, origin: NDArray[Any]) -> Any:
    """An array with the addresses of a tensor's bytes in a base at `origin`. Never read it."""
    shape, strides = (2, *x.shape, x.dtype.itemsize), (_core._offset(x), *x.strides, 1)
    return as_strided(origin, shape, strides)[1]


def _overlap(question: Function) -> Function:
    def call(a: Any, b: Any, max_work: int | None = None) -> Any:
        if type(a) is not Tensor or type(b) is not Tensor:
            return NotImplemented
        if _core._is_scalar(a) or _core._base_id(a) != _core._base_id(b):
            return False
        origin = _element_of(a).view(np.uint8)
        return question(_footprint(a, origin), _footprint(b, origin), max_work=max_work)

    return call


translates("shares_memory")(_overlap(np.shares_memory))
translates("may_share_memory")(_overlap(np.may_share_memory))
