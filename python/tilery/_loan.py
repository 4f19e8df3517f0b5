"""The arrays that go into one fused call, the writes to them, and the arrays that come out."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from tilery import _arrays, _core, _dlpack, _dtypes, _operands
from tilery._core import Device, DType, Tensor


class Loan(_core._Loan):
    """From its making until `end` or `close`, the calling thread is in a fused call."""

    #: The library that gets the results. None if no array is lent.
    library: str | None = None
    #: Whether the call takes part in PyTorch's autograd.
    has_gradients = False
    _example: Any = None
    _arrays: Sequence[Any] = ()
    _tensors: Sequence[Tensor] = ()
    #: By its number, each argument that could not be read where it lies, and its copy.
    _copies: dict[int, Any] | None = None
    #: Where no result has made the caller's stream wait for the kernels that use its arrays.
    _unordered_gpus: frozenset[Device] = frozenset()

    def lend(self, arrays: Sequence[Any]) -> list[Any]:
        """A tensor for each of some distinct arrays. One of a dtype that Tilery lacks stays."""
        if not arrays:
            return []
        if (tensors := self._lend_plain(arrays)) is not None:
            self.library, self._arrays, self._tensors = "numpy", arrays, tuple(tensors)
            return tensors
        if (items := _plain_torch_items(arrays)) is not None:
            tensors = self._lend_addresses(items)
            self.library, self._arrays, self._tensors = "torch", arrays, tuple(tensors)
            return tensors
        self._arrays = [
            array for array in arrays if _dtypes.is_known(getattr(array, "dtype", None))
        ]
        for array in self._arrays:
            if self.library in (None, "numpy"):
                self.library, self._example = _dlpack.library_of(array), array
        items = [self._read(number, array) for number, array in enumerate(self._arrays)]
        self._tensors = self._lend(items, self.library in _dlpack.IMMUTABLE_LIBRARIES)
        lent = dict(zip(map(id, self._arrays), self._tensors, strict=True))
        return [lent.get(id(array), array) for array in arrays]

    def follow_rules_of(self, library: str) -> None:
        """In place of `lend`."""
        self._lend([], library in ("jax", "jaxlib"))

    def pairs(self) -> list[tuple[Any, Tensor]]:
        """Each array that is lent, and its tensor."""
        return list(zip(self._arrays, self._tensors, strict=False))

    def has_only(self, results: list[Tensor]) -> bool:
        """Whether no tensor of the call is held but by this loan and by the list of `results`."""
        if self.has_survivors(len(self._tensors) + len(results)):
            return False
        # The count has the container's reference, and that of its own argument.
        counts = {*map(sys.getrefcount, self._tensors), *map(sys.getrefcount, results)}
        return counts <= {2} and all(map(self.made, results))

    def end(
        self,
        tensors: list[Tensor],
        out: Any = None,
        deliver: Callable[[list[Any]], None] | None = None,
    ) -> list[Any]:
        """The arrays for `tensors`, unless they go to `out`. The arguments have their writes.

        The list is emptied, since another holder of a tensor would force a copy. `deliver` gets
        the arrays early, so that the tensors which it drops need not keep their values.
        """
        try:
            if out is not None:
                self._follow_arguments()
                pending = self._end_pending(tensors)
                self._finish_writes()
                _arrays.eval_into(pending, out)
                return []
            own = dict(zip(map(id, self._tensors), self._arrays, strict=False))
            keys = list(map(id, tensors))
            tensors[:] = {id(x): x for x in tensors if id(x) not in own}.values()
            new = list(map(id, tensors))
            self._follow_arguments()
            made = self._end(tensors, self.library == "numpy")
            if deliver is None:
                self._release()  # So that its kernels come before the results' streams wait.
            gpus = self._unordered_gpus
            for key, parts in zip(new, made, strict=True):
                own[key] = self._array(*parts)
            arrays = list(map(own.__getitem__, keys))
            if deliver is not None:
                deliver(arrays)
                self._release()
                if gpus and any(map(self._may_have_changed, range(len(self._arrays)))):
                    self._unordered_gpus = gpus  # Those kernels may have come after the results'.
            return arrays
        except Exception:
            self._end([], False)  # The writes do not fail with a result.
            raise
        finally:
            self.close()
            self._finish_writes()
            for gpu in self._unordered_gpus:
                _core.synchronize(gpu)

    def end_plainly(self, returned: list[Any]) -> Any:
        """`end` for one tensor, in few steps if it and the arguments are as usual."""
        tensors = self._tensors
        is_argument = id(returned[0]) in map(id, tensors)
        if self._example is not None or is_argument or self._rebound(tensors):
            return self.end(returned)[0]
        self._tensors = tensors = ()
        try:
            [parts] = self._end(returned, self.library == "numpy")
        except Exception:
            self._end([], False)
            raise
        finally:
            self.close()
            if self.library == "torch":
                self._finish_writes()
        return self._array(*parts)

    def _read(self, number: int, array: Any) -> tuple[Tensor, bool | None]:
        if _operands.has_own_arithmetic(type(array)):
            raise TypeError(
                f"fuse: a {type(array).__name__} has arithmetic of its own, which a tensor would "
                "not follow; pass a plain array"
            )
        library = _dlpack.library_of(array)
        readable = _arrays.readable(array)
        if readable is not array:
            self._copies = {**(self._copies or {}), number: readable}
        # Only the library that gets the results is made to wait for them.
        is_ordered = library == self.library
        tensor = _arrays.read(readable, is_ordered)
        if is_ordered and (device := _core._device_of(tensor)).is_cuda:
            self._unordered_gpus |= {device}
        if library in _dlpack.IMMUTABLE_LIBRARIES:
            return tensor, None
        return tensor, array.flags.writeable if library == "numpy" else _core._may_lend(tensor)

    def _follow_arguments(self) -> None:
        """`x.shape = ...` and PyTorch's `x.t_()` change the array's own object."""
        tensors, self._tensors = self._tensors, ()
        for number in self._rebound(tensors):
            x, array = tensors[number], self._arrays[number]
            if _dlpack.library_of(array) == "torch":
                # Results may still be views of what it was.
                self._arrays = [each.detach() if each is array else each for each in self._arrays]
                offset = self._offset_in(x, number)
                if offset is None or array.dtype != _core._dtype_of(x):
                    array.data = sys.modules["torch"].from_dlpack(_arrays.asarray(x, copy=True))
                else:
                    geometry = _torch_geometry(array, x.strides, offset, _core._dtype_of(x))
                    array.as_strided_(x.shape, *geometry)
            else:
                array.shape = x.shape

    def _finish_writes(self) -> None:
        copies, self._copies = self._copies or {}, None
        for number, copy in copies.items():
            if self._may_have_changed(number):
                if self._unordered_gpus:
                    _core.synchronize(str(copy.device))
                self._arrays[number][...] = copy
        if self.library == "torch" and (written := self._written()):
            note_torch_writes([self._arrays[number] for number in written])

    def _array(self, memory: Any, is_scalar: bool, number: int, offset: int, writable: bool) -> Any:
        if self.library == "numpy":
            array = memory
            if type(memory) is Tensor:
                array = _arrays.numpy_view(memory.to_device("cpu"), number < 0 or writable)
            return array[()] if is_scalar else array
        if number >= 0 and _dlpack.library_of(owner := self._arrays[number]) == "torch":
            # The function had a copy of a lazy conjugate, which is laid out otherwise.
            if not (owner.is_conj() or owner.is_neg()):
                return torch_view(
                    owner, memory.shape, memory.strides, offset, _core._dtype_of(memory)
                )
        array = exported(memory, namespace_of(str(self.library), self._example))
        if self._unordered_gpus:
            self._unordered_gpus -= {_core._device_of(memory)}
        return array


def _is_in_step(torch: Any, device: Device) -> bool:
    """Whether no stream needs ordering: the default one and Tilery's wait for each other."""
    return not device.is_cuda or not torch._C._cuda_getCurrentRawStream(device.index)


@functools.cache
def _own_type(dtype: Any, device: Any) -> tuple[DType, Device] | None:
    is_known = _dtypes.is_known(dtype) and device.type in ("cpu", "cuda")
    return (_core._dtype(dtype), Device(str(device))) if is_known else None


def _plain_torch_items(arrays: Sequence[Any]) -> list[tuple[Any, ...]] | None:
    """DLPack's protocol takes ten times as long. None unless all are usual tensors of PyTorch's."""
    torch, items = sys.modules.get("torch"), []
    for x in arrays:
        if torch is None or type(x) not in (torch.Tensor, torch.nn.Parameter):
            return None
        if x.layout is not torch.strided or (x.requires_grad and torch.is_grad_enabled()):
            return None
        own = _own_type(x.dtype, x.device)
        if own is None or x.is_conj() or x.is_neg():
            return None
        if not _is_in_step(torch, own[1]):
            return None
        items.append((x, x.data_ptr(), own[0], x.shape, x.stride(), own[1]))
    return items


def namespace_of(library: str, example: Any) -> Any:
    if hasattr(example, "__array_namespace__"):
        return example.__array_namespace__()
    return sys.modules[library]


def exported(x: Tensor, namespace: Any) -> Any:
    """Another library's array over a stored tensor that nothing else holds."""
    if namespace.__name__ == "torch" and _is_in_step(namespace, _core._device_of(x)):
        return namespace._C._from_dlpack(_core._export(x, True).__dlpack__())
    if not hasattr(namespace, "from_dlpack"):
        raise TypeError(f"fuse: {namespace.__name__} has no from_dlpack to take results; use out=")
    return namespace.from_dlpack(_dlpack.Result(x))


def note_torch_writes(arrays: Sequence[Any]) -> None:
    """So that autograd knows that what it saved has changed."""
    torch = sys.modules["torch"]
    for array in arrays:
        if isinstance(array, torch.Tensor):
            torch.autograd.graph.increment_version(array)


def torch_view(array: Any, shape: Any, byte_strides: Any, byte_offset: int, dtype: DType) -> Any:
    steps, start = _torch_geometry(array, byte_strides, byte_offset, dtype)
    theirs = getattr(sys.modules["torch"], dtype.name)
    if theirs == array.dtype:
        return array.as_strided(shape, steps, start)
    return array.new_empty(0, dtype=theirs).set_(array.untyped_storage(), start, shape, steps)


def _torch_geometry(
    array: Any, byte_strides: Any, byte_offset: int, dtype: DType
) -> tuple[Any, int]:
    """The strides and the offset for `array.as_strided`."""
    size = dtype.itemsize
    start = array.storage_offset() * array.element_size() + byte_offset
    return [step // size for step in byte_strides], start // size
