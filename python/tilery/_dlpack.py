"""Both sides of the DLPack protocol."""

import contextlib
import functools
import sys
from typing import Any

from tilery import _core
from tilery._core import Device, Tensor

CPU = 1
CUDA = 2
CUDA_HOST = 3
CUDA_MANAGED = 13

LEGACY_DEFAULT_STREAM = 1
NO_SYNCHRONIZATION = -1

KNOWN_LIBRARIES = ("numpy", "torch", "cupy", "jax", "jaxlib")
#: Their arrays are values, which nothing may write to.
IMMUTABLE_LIBRARIES = ("tilery", "jax", "jaxlib")


def device_of(x: Tensor) -> tuple[int, int]:
    return _numbered(_core._device_of(x))


def library_of(array: object) -> str:
    kind: type = type(array)
    return library_of_type(kind)


@functools.lru_cache(maxsize=256)
def library_of_type(kind: type) -> str:
    """The package of the first class in its ancestry to speak DLPack, as users subclass arrays."""
    speakers = [base for base in kind.__mro__ if "__dlpack__" in vars(base)]
    return (speakers[-1] if speakers else kind).__module__.partition(".")[0]


def borrow(
    array: Any,
    stream_ordered: bool = False,
    *,
    to_write: bool = False,
    device: Device | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor over the memory of `array`, whose pending work goes before Tilery's.

    The producer is asked for `device` and `copy`; the caller does what it leaves undone.
    """
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"a {type(array).__name__} has no memory to borrow; is it being traced?")
    library = library_of(array)
    if library == "torch" and _has_tangent(array):
        raise BufferError("the tensor has a tangent of PyTorch's forward-mode AD; use ty.jvp")
    if library == "torch" and array.requires_grad:
        if sys.modules["torch"].is_grad_enabled():
            raise BufferError(
                "the tensor requires a gradient, which Tilery would not record; pass its "
                "detach(), or call under torch.no_grad()"
            )
        array = array.detach()
    if (plain := resolved(array)) is not array:
        if to_write or copy is False:
            raise ValueError("a lazily conjugated or negated view cannot be used without a copy")
        array = plain
    if library == "torch" and array.is_cpu and not copy and _is_plain_torch(array):
        # There is no stream to order, and asking by the protocol takes ten times as long.
        capsule = sys.modules["torch"].to_dlpack(array)
    else:
        kind, index = array.__dlpack_device__()
        with _made_current(library, index if kind in (CUDA, CUDA_MANAGED) else None):
            capsule = _requested(array, kind, index, device, copy)
    is_writable = not _core._is_unwritable(capsule) and library not in IMMUTABLE_LIBRARIES
    if to_write and not is_writable:
        raise ValueError("out: the array is read-only")
    tensor = _core._borrow(capsule, None, stream_ordered, is_writable)
    if tensor is None:
        raise BufferError(f"{type(array).__name__}.__dlpack__ gave no unused DLPack capsule")
    return tensor


def resolved(array: Any) -> Any:
    """PyTorch hands over the memory of its lazy conjugates and negatives without their sign."""
    is_lazy = library_of(array) == "torch" and (array.is_conj() or array.is_neg())
    return array.resolve_conj().resolve_neg() if is_lazy else array


def _has_tangent(array: Any) -> bool:
    forward = sys.modules["torch"].autograd.forward_ad
    return forward._current_level >= 0 and forward.unpack_dual(array).tangent is not None


def _is_plain_torch(array: Any) -> bool:
    torch = sys.modules["torch"]
    return type(array) is torch.Tensor and array.layout is torch.strided


def _made_current(library: str, gpu: int | None) -> Any:
    """These two order an export by the stream of the current GPU, whichever holds the array."""
    if gpu is not None and library == "torch":
        return sys.modules["torch"].cuda.device(gpu)
    if gpu is not None and library == "cupy":
        return sys.modules["cupy"].cuda.Device(gpu)
    return contextlib.nullcontext()


def _requested(array: Any, kind: int, index: int, device: Device | None, copy: bool | None) -> Any:
    def stream_at(kind: int, index: int) -> int | None:
        return _core._stream_of(f"cuda:{index}") if kind in (CUDA, CUDA_MANAGED) else None

    place = kind, index
    wishes: dict[str, Any] = {}
    if device is not None and kind not in (CPU, CUDA_HOST):
        # A copy that a producer makes on a GPU may come after its signal to our stream.
        if not device.is_cuda or kind not in (CUDA, CUDA_MANAGED):
            place = wishes["dl_device"] = _numbered(device)
    stream = stream_at(*place)
    if copy is False or (copy and stream is None):
        wishes["copy"] = copy
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0), **wishes)
    except TypeError:  # As the standard prescribes for producers from before version 1.
        return array.__dlpack__(stream=stream_at(kind, index))
    except BufferError:
        if "dl_device" not in wishes or copy is False or kind not in (CUDA, CUDA_MANAGED):
            raise
        return _requested(array, kind, index, None, None)  # Tilery can move it.


def export(
    x: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    own = _core._device_of(x)
    target = own if dl_device is None else _device_at(*dl_device)
    if target != own:
        if copy is False:
            raise BufferError(f"a tensor on {own} cannot reach {target} without a copy")
        x, copy = x.to_device(target), True
    elif copy:
        x = _core._copy(x)
    return _capsule_of(_core._lend(x), target, stream, max_version, is_copy=bool(copy))


class Result:
    """A tensor that nothing else holds, on its way to another library for good."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return device_of(self._tensor)

    def __dlpack__(
        self, *, stream: int | None = None, max_version: tuple[int, int] | None = None, **_: object
    ) -> Any:
        memory = _core._export(self._tensor, True)
        return _capsule_of(
            memory, _core._device_of(self._tensor), stream, max_version, is_copy=True
        )


def _capsule_of(
    memory: Any,
    device: Device,
    stream: int | None,
    max_version: tuple[int, int] | None,
    *,
    is_copy: bool,
) -> Any:
    if stream is not None and not device.is_cuda:
        raise ValueError(f"a tensor on the CPU takes no stream, but got {stream}")
    capsule = memory.__dlpack__(max_version=max_version)
    if is_copy and max_version is not None and max_version[0] >= 1:
        _core._mark_as_copy(capsule)
    if device.is_cuda and stream != NO_SYNCHRONIZATION:
        _core._make_stream_wait(LEGACY_DEFAULT_STREAM if stream is None else stream, device)
    return capsule


def _numbered(device: Device) -> tuple[int, int]:
    return (CUDA if device.is_cuda else CPU, device.index)


def _device_at(kind: int, index: int) -> Device:
    if kind not in (CPU, CUDA):
        raise BufferError(f"DLPack's device type {kind} is neither the CPU nor a CUDA GPU")
    return Device(f"cuda:{index}" if kind == CUDA else "cpu")
