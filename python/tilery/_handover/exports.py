"""A tensor's values for code that asks for them itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilery import _arrays, _core, _dlpack
from tilery._core import Tensor
from tilery._fuse import calls, exposure
from tilery._fuse.bytecode import listing_of
from tilery._handover.common import is_on_gpu


def as_it_poses(x: Tensor) -> Any:
    """To read at once: what the plain function would have had, if that is NumPy's. Else None."""
    call = calls.current(None)
    if call is None or not call.poses_as_numpy or is_on_gpu(x) or x.dtype.name == "bfloat16":
        return None
    return _arrays.numpy_number(x) if _core._is_scalar(x) else _arrays.numpy_view(x)


def export_to_numpy(x: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """`Tensor.__array__`."""
    if _core._is_scalar(x) and copy is not False and not is_on_gpu(x):
        return np.array(_arrays.numpy_number(x), dtype)
    _count_export(x, "__array__")
    return _arrays.to_numpy(x, dtype, copy)


def export_by_dlpack(x: Tensor, **options: Any) -> Any:
    """`Tensor.__dlpack__`."""
    _count_export(x, "__dlpack__")
    return _dlpack.export(x, **options)


def _count_export(x: Tensor, protocol: str) -> None:
    """In a fused call it ends fusion. Reading one number, as `float` does too, is no hand-over."""
    if (
        calls.current(None) is None
        or _core._is_scalar(x)
        or (frame := exposure.users_frame()) is None
    ):
        return
    listing = listing_of(frame.f_code)
    if (name := listing.findings.get(key := (protocol, frame.f_lasti))) is None:
        callee = listing.callee_at(frame.f_lasti)
        taker = ".".join(filter(None, callee.names)) if callee else ""
        place = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        name = listing.findings[key] = f"{taker or protocol} in {place}"
    calls.permit_handover(name)
    calls.count_handover(name)
