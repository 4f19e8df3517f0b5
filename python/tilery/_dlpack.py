"""Both sides of the DLPack protocol."""

from typing import Any

from tilery import _core
from tilery._core import Device, Tensor

CPU = 1
CUDA = 2
CUDA_MANAGED = 13

LEGACY_DEFAULT_STREAM = 1
NO_SYNCHRONIZATION = -1


def device_of(x: Tensor) -> tuple[int, int]:
    device = x.device
    return (CUDA if device.is_cuda else CPU, device.index)


def library_of(array: object) -> str:
    """The package of the first class in its ancestry to speak DLPack, as users subclass arrays."""
    speakers = [base for base in type(array).__mro__ if "__dlpack__" in vars(base)]
    return (speakers[-1] if speakers else type(array)).__module__.partition(".")[0]


def borrow(array: Any, stream_ordered: bool = False, *, to_write: bool = False) -> Tensor:
    """A tensor over the memory of `array`, whose pending work goes before Tilery's."""
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"a {type(array).__name__} has no memory to borrow; is it being traced?")
    # PyTorch hands over the memory of these two as it lies, without their sign.
    if library_of(array) == "torch" and (array.is_conj() or array.is_neg()):
        if to_write:
            raise ValueError("out: the tensor is a lazily conjugated or negated view")
        array = array.resolve_conj().resolve_neg()
    kind, index = array.__dlpack_device__()
    stream = _core._stream_of(f"cuda:{index}") if kind in (CUDA, CUDA_MANAGED) else None
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # As the standard prescribes for producers from before version 1.
        capsule = array.__dlpack__(stream=stream)
    if to_write and _core._is_unwritable(capsule):
        raise ValueError("out: the array is read-only")
    tensor = _core._borrow(capsule, None, stream_ordered)
    if tensor is None:
        raise BufferError(f"{type(array).__name__}.__dlpack__ gave no unused DLPack capsule")
    return tensor


def export(
    x: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    target = x.device if dl_device is None else _device_at(*dl_device)
    if target != x.device:
        if copy is False:
            raise BufferError(f"a tensor on {x.device} cannot reach {target} without a copy")
        x, copy = x.to_device(target), True
    # PyTorch ends the process at a negative stride, and CuPy reads outside the array.
    if copy is None and min(_core._strides(x), default=0) < 0:
        copy = True
    if copy:
        [x] = _core._take_unshared([x])
    return capsule_of(x, stream, max_version, is_private=bool(copy))


def capsule_of(
    x: Tensor, stream: int | None, max_version: tuple[int, int] | None, *, is_private: bool
) -> Any:
    """`is_private` says that no other tensor shares the memory, so that it may be written."""
    if stream is not None and not x.device.is_cuda:
        raise ValueError(f"a tensor on the CPU takes no stream, but got {stream}")
    has_flags = max_version is not None and max_version[0] >= 1
    capsule = _core._export(x, is_private or not has_flags).__dlpack__(max_version=max_version)
    if is_private and has_flags:
        _core._mark_as_copy(capsule)
    if x.device.is_cuda and stream != NO_SYNCHRONIZATION:
        _core._make_stream_wait(LEGACY_DEFAULT_STREAM if stream is None else stream, x.device)
    return capsule


class Result:
    """A tensor that nothing else holds, on its way to another library for good."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return device_of(self._tensor)

    def __dlpack__(
        self, *, stream: int | None = None, max_version: tuple[int, int] | None = None, **_: object
    ) -> Any:
        return capsule_of(self._tensor, stream, max_version, is_private=True)


def _device_at(kind: int, index: int) -> Device:
    if kind not in (CPU, CUDA):
        raise BufferError(f"DLPack's device type {kind} is neither the CPU nor a CUDA GPU")
    return Device(f"cuda:{index}" if kind == CUDA else "cpu")
