"""Hand-overs to PyTorch."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from tilery import _arrays, _core, _dtypes, _torch
from tilery._core import Device, DType, Tensor
from tilery._fuse.nesting import leaves_of
from tilery._handover.common import Export, Function, Handover, is_shared_by_dlpack

_TORCH_DTYPES = {
    f"torch.{d.name}": d for d in (*_dtypes.FROM_NUMPY.values(), _core._dtype("bfloat16"))
}


def run_in_torch(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    tape = _torch.tape.get()
    handover = tape and tape.hand_over(function)
    if handover is None and _core._is_capturing():
        tensors = [x for x in leaves_of((args, dict(kwargs))) if type(x) is Tensor]
        if _core._is_differentiated(tensors):
            handover = _torch.of_autograd("rules").Ruled(function)
    return (handover or ToTorch(function)).run_and_take_back(args, kwargs)


class ToTorch(Handover):
    """PyTorch has no read-only tensors, and no sign of what a function writes: all are exported."""

    library = "torch"
    #: Whether autograd may save an operand. It would not notice a later write to an export.
    may_save = False

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.torch = sys.modules["torch"]
        #: What each array was at first, since a function may change its shape or its memory.
        self.originals: dict[int, Any] = {}

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        natives = filter(self.is_array, leaves_of((args, dict(kwargs))))
        self.may_save = self.torch.is_grad_enabled() and any(x.requires_grad for x in natives)
        return super().run(args, kwargs)

    def is_array(self, value: Any) -> bool:
        return isinstance(value, self.torch.Tensor)

    def hand_over(self, value: Any) -> Any:
        if type(value) is DType:
            return getattr(self.torch, value.name)
        return str(value) if type(value) is Device else super().hand_over(value)

    def array_for(self, x: Tensor) -> Any:
        # An inference tensor does not count the writes to it.
        with self.torch.inference_mode(False):
            array = self.torch.from_dlpack(Export(x if is_shared_by_dlpack(x) else _core._copy(x)))
            # It may be resized, as an empty `out` is, and foreign memory cannot be.
            array = array.clone() if array.numel() == 0 or self.may_save else array
            self.originals[id(x)] = array.detach()
        return array

    def dtype_of(self, array: Any) -> DType | None:
        is_plain = type(array) is self.torch.Tensor and self.has_memory(array)
        if not is_plain or array.requires_grad or array.is_conj() or array.is_neg():
            return None
        return _TORCH_DTYPES.get(str(array.dtype))

    def has_memory(self, array: Any) -> bool:
        is_dense = array.layout == self.torch.strided and not array.is_nested
        return is_dense and array.device.type in ("cpu", "cuda")

    def place_of(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return array.data_ptr(), tuple(step * array.element_size() for step in array.stride())

    def overlap(self, one: Any, other: Any) -> bool:
        if one.numel() == 0 or not self.has_memory(other):
            return False
        return bool(one.untyped_storage().data_ptr() == other.untyped_storage().data_ptr())

    def follow_changes(self, x: Tensor, array: Any) -> None:
        original = self.originals[id(x)]
        if array.requires_grad:
            raise RuntimeError(
                f"fuse: {self.name} would lose the gradient of what it writes to a tensor; pass "
                "the tensor that requires it as an argument"
            )
        if (array.shape, self.place_of(array)) != (original.shape, self.place_of(original)):
            is_view = original.numel() > 0 and self.overlap(array, original)
            _core._rebind(
                x,
                self.view_of(x, original, array, _core._dtype_of(x))
                if is_view
                else _arrays.borrow(array),
            )
        elif array._version > 0 and is_shared_by_dlpack(x) and not self.may_save:
            _core._note_write(x)
        elif array._version > 0:
            x[...] = array
