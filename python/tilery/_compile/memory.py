"""The arrays of a call as parameters of its capture. Those that overlap are views of one."""

import dataclasses
import math
from typing import Any, NamedTuple

from tilery import _arrays, _core
from tilery._compile import libraries
from tilery._compile.findings import Findings, Found
from tilery._compile.guards import Uncapturable
from tilery._compile.libraries import Array, Library
from tilery._core import Device, DType, Tensor


class Member(NamedTuple):
    """For a guard: an array's input, or -1 if it is empty, and where it lies in that."""

    input: int
    byte_offset: int
    dtype: DType
    device: Device
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    access: str


@dataclasses.dataclass
class Input:
    members: list[tuple[Found, Array]]
    low: int
    high: int
    #: The base of the members' tensors.
    whole: Any = None
    is_written: bool = False


class Memory:
    def __init__(self, findings: Findings) -> None:
        self._guards = findings.guards
        every = [found.value for found in findings.arrays]
        for value in every:
            libraries.check_plain(value)
        traced = [found for found in findings.arrays if found not in findings.pinned]
        given = [found.value for found in findings.arrays if found.is_given]
        self.library: Library = libraries.of_call(given or every, [found.value for found in traced])
        self.library.guard_state(self._guards)
        self._pinned = {found: _fingerprint(found.value) for found in findings.pinned}
        for found, fingerprint in self._pinned.items():
            self._guards.add_call(found.number, _fingerprint, fingerprint)
        arrays = [(found, self.library.describe(found, self._guards)) for found in traced]
        self._empty = [(found, array) for found, array in arrays if 0 in array.shape]
        self.inputs = _grouped([(found, array) for found, array in arrays if 0 not in array.shape])
        gpus = (array.device for _, array in arrays if array.device.is_cuda)
        self.device = next(gpus, Device("cpu"))
        self.tensors: dict[Found, Tensor] = {}
        self._layouts: list[Any] = []
        for _, array in self._empty:
            self._guard(array, -1, 0)
        for number, each in enumerate(self.inputs):
            for _, array in each.members:
                self._guard(array, number, array.address - each.low)

    def add_parameters(self, capture: _core._Capture) -> None:
        for found, array in self._empty:
            self.tensors[found] = _core.zeros(array.shape, dtype=array.dtype, device=array.device)
        for each in self.inputs:
            first = each.members[0][1]
            size = first.dtype.itemsize
            dense = (array for _, array in each.members if array.fills(each.low, each.high))
            shape = next(
                (array.shape_in_memory() for array in dense), ((each.high - each.low) // size,)
            )
            each.whole = capture.add_input(shape, first.dtype, first.device, each.low)
            for found, array in each.members:
                view = _view(each, array, array.shape)
                self.tensors[found] = _core._scalar(view) if array.is_scalar else view
        self._layouts = list(map(_layout_of, self.tensors.values()))

    def add_writes(self, capture: _core._Capture) -> None:
        if list(map(_layout_of, self.tensors.values())) != self._layouts:
            raise Uncapturable("an argument that becomes another view")
        for number, each in enumerate(self.inputs):
            each.is_written = not capture.is_input(each.whole, number)
            if not each.is_written:
                continue
            arrays = [array for _, array in each.members]
            others = (other for other in self.inputs if other is not each)
            if any(array.is_converted for array in arrays) or any(
                other.low < each.high and each.low < other.high for other in others
            ):
                raise Uncapturable("a write to an array that is not read where it lies")
            for array in [array for array in arrays if array.fills(each.low, each.high)][
                :1
            ] or arrays:
                once = tuple(
                    n if step else 1 for n, step in zip(array.shape, array.strides, strict=True)
                )
                region = _view(each, array, once)
                capture.add_write(
                    number, _core.permute_dims(region, _core._axes_in_memory(region)), each.whole
                )

    def restore_pinned(self) -> bool:
        """Whether the function had written to one."""
        changed = {f: old for f, old in self._pinned.items() if _fingerprint(f.value) != old}
        for found, (shape, dtype, data) in changed.items():
            flat = _arrays.asarray(memoryview(data), device=_arrays.read(found.value).device)
            old = _core._strided(flat, (math.prod(shape),), (dtype.itemsize,), dtype=dtype)
            _arrays.eval_into(_core.reshape(old, shape), found.value)
        return bool(changed)

    def described(self, has_writes: bool) -> list[tuple[int, int, bool]]:
        return [
            (each.high - each.low, each.low, has_writes and each.is_written) for each in self.inputs
        ]

    def _guard(self, array: Array, number: int, offset: int) -> None:
        member = Member(
            number, offset, array.dtype, array.device, array.shape, array.strides, array.access
        )
        self._guards.add(array.fetch, array.test, array.kind, member)


def _view(whole: Input, array: Array, shape: tuple[int, ...]) -> Tensor:
    steps = [stride * array.dtype.itemsize for stride in array.strides]
    offset = array.address - whole.low
    return _core._strided(whole.whole, shape, steps, offset, writeable=array.access == "writable")


def _layout_of(x: Tensor) -> tuple[Any, ...]:
    return _core._base_id(x), _core._offset(x), _core._dtype_of(x), x.strides, tuple(x.shape)


def _grouped(arrays: list[tuple[Found, Array]]) -> list[Input]:
    inputs: list[Input] = []
    for found, array in sorted(arrays, key=lambda pair: (pair[1].family, pair[1].span())):
        low, high = array.span()
        last = inputs[-1] if inputs else None
        # The views of a tensor move together.
        if last and last.members[0][1].family == array.family and (low < last.high or array.base):
            last.members.append((found, array))
            last.high = max(last.high, high)
        else:
            inputs.append(Input([(found, array)], low, high))
    return inputs


def _fingerprint(array: Any) -> tuple[tuple[int, ...], DType, bytes]:
    x = array if type(array) is Tensor else _arrays.read(array)
    return x.shape, x.dtype, _arrays.numpy_view(x.to_device("cpu")).tobytes()
