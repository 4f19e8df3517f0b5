"""Has Numba take a tensor for the array that it exports. Importing this module tells it so."""

from typing import Any

from numba import extending, typeof, types
from numba.core import cgutils

from tilery import _arrays
from tilery._core import Tensor


class TensorType(types.Array):  # type: ignore[misc]
    """An array in all but how it is unboxed."""


def _type_of(x: Tensor, _context: Any) -> TensorType:
    array = typeof(_arrays.to_numpy(x))
    return TensorType(array.dtype, array.ndim, array.layout, name=f"tensor {array.name}")


def _unboxed(kind: TensorType, x: Any, unboxer: Any) -> Any:
    array = unboxer.pyapi.call_method(x, "__array__")
    # If the export has failed, the tensor itself is refused as no array.
    has_failed = cgutils.is_null(unboxer.builder, array)
    value = unboxer.unbox(kind.copy(), unboxer.builder.select(has_failed, x, array))
    unboxer.pyapi.decref(array)  # The value holds it.
    return value


def _unchanged(_context: Any, _builder: Any, _source: Any, _target: Any, value: Any) -> Any:
    return value


extending.lower_cast(TensorType, types.Array)(_unchanged)
extending.lower_cast(types.Array, TensorType)(_unchanged)
extending.typeof_impl.register(Tensor)(_type_of)
extending.register_model(TensorType)(extending.models.ArrayModel)
extending.unbox(TensorType)(_unboxed)
