"""PyTorch's rules of view or copy, asked of PyTorch itself.

A function is run on a stand-in with the tensor's strides and no memory. The strides of its answer
say which view of the tensor's base to give.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilery import _core
from tilery._core import DType, Tensor
from tilery._torch import arguments
from tilery._torch.operands import COMPLEX, DTYPES, TORCH_DTYPES, Function, require, unpacked

#: They give the tensor itself, views of it, or its elements in row-major order.
_REARRANGING = (
    "atleast_1d atleast_2d atleast_3d broadcast_to chunk clone contiguous detach diagonal dsplit "
    "expand flatten hsplit imag linalg.diagonal moveaxis movedim narrow permute ravel real reshape "
    "resolve_conj resolve_neg select split split_with_sizes squeeze swapaxes swapdims t "
    "tensor_split transpose unbind unflatten unfold unsqueeze view view_as_complex view_as_real "
    "vsplit"
)
#: Their answers depend on no element.
_DESCRIBING = (
    "dim dim_order element_size is_complex is_conj is_contiguous is_floating_point is_neg "
    "is_signed ndimension nelement numel stride"
)

_KEYS = frozenset({int, bool, str, type(None), torch.Size, torch.dtype, torch.memory_format})


def asking(function: Function) -> Function:
    """The translation of a function that reads no element of its one tensor."""

    def call(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not _KEYS.issuperset(map(type, args)):
            args = _key(args)
        if kwargs:
            kwargs = {name: _key(value) for name, value in kwargs.items()}
        return _plan(function, input.dtype, input.shape, input.strides, *args, **kwargs)(input)

    return call


def _key(value: Any) -> Any:
    """Sizes may come in lists, and in tensors."""
    if type(value) in _KEYS:
        return value
    if isinstance(value, (tuple, list)):
        return tuple(map(_key, value))
    if type(value) is DType:
        return TORCH_DTYPES[value]
    require(type(value) is not float and value.ndim < 2)
    return _key(value.tolist())


def stand_in(dtype: DType, shape: Sequence[int], strides: Sequence[int]) -> Any:
    # A view that runs backwards has no like in PyTorch.
    require(min(strides, default=0) >= 0)
    steps = [stride // dtype.itemsize for stride in strides]
    return torch.empty_strided(shape, steps, dtype=TORCH_DTYPES[dtype], device="meta")


@functools.lru_cache(maxsize=4096, typed=True)
def _plan(
    function: Function, dtype: DType, shape: Any, strides: Any, /, *args: Any, **kwargs: Any
) -> Callable[[Tensor], Any]:
    source = stand_in(dtype, shape, strides)
    return _imitation(source, function(source, *args, **kwargs))


def _imitation(source: Any, answer: Any) -> Callable[[Tensor], Any]:
    """What does to a tensor what made `answer` of `source`."""
    if answer is source:
        return lambda x: x
    if isinstance(answer, (tuple, list)) and answer and isinstance(answer[0], torch.Tensor):
        kind, parts = type(answer), [_imitation(source, part) for part in answer]
        return lambda x: kind([part(x) for part in parts])
    if not isinstance(answer, torch.Tensor):
        return lambda x: answer
    shape, steps = tuple(answer.shape), answer.stride()
    if answer.untyped_storage() is not source.untyped_storage():
        axes = sorted(range(len(shape)), key=lambda axis: -steps[axis])
        return lambda x: _core._copy(_core.reshape(x, shape), axes)
    strides = tuple(step * answer.itemsize for step in steps)
    offset = answer.storage_offset() * answer.itemsize if answer.numel() else 0
    if answer.dtype == source.dtype:
        return lambda x: _core._strided(x, shape, strides, offset)
    dtype = DTYPES[answer.dtype]
    return lambda x: _core._strided(x, shape, strides, offset, dtype=dtype)


def named(name: str) -> list[tuple[str, Function]]:
    """PyTorch's function and method of a name, where it has them, with their full names."""
    found: list[tuple[str, Function]] = []
    for path in (name, f"Tensor.{name}"):
        function = functools.reduce(lambda x, part: getattr(x, part, None), path.split("."), torch)
        if callable(function):
            found.append((path, function))
    return found


_ASKED = {
    path: asking(function)
    for name in f"{_REARRANGING} {_DESCRIBING}".split()
    for path, function in named(name)
}
_expand, _alias = _ASKED["Tensor.expand"], _ASKED["detach"]
_ASKED["detach"] = _ASKED["Tensor.detach"] = lambda input: _core._Tape.detached(_alias(input))


def _view(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    """One of another dtype has no gradient."""
    is_cast = "dtype" in kwargs or (len(args) == 1 and isinstance(args[0], (torch.dtype, DType)))
    return _ASKED["Tensor.view"](_core._Tape.detached(input) if is_cast else input, *args, **kwargs)


def _storage_offset(x: Tensor) -> int:
    """An argument's base may begin inside its storage."""
    start = 0
    for array, tensor in arguments.get():
        if _core._base_id(tensor) == _core._base_id(x) and isinstance(array, torch.Tensor):
            start = array.storage_offset() * array.itemsize - _core._offset(tensor)
    return (start + _core._offset(x)) // x.dtype.itemsize


def _as_strided(input: Tensor, size: Any, stride: Any, storage_offset: int | None = None) -> Tensor:
    """What lies outside the base is an error that PyTorch must not get: it would read a copy."""
    itemsize = input.dtype.itemsize
    require(min(stride, default=0) >= 0)
    offset = 0 if storage_offset is None else (storage_offset - _storage_offset(input)) * itemsize
    try:
        return _core._strided(input, size, [step * itemsize for step in stride], offset)
    except (ValueError, IndexError) as error:
        raise RuntimeError(f"fuse: a tensor cannot outgrow its memory here: {error}") from None


def _resized(input: Tensor, *sizes: Any) -> Tensor:
    if (shape := tuple(unpacked(sizes))) == input.shape:
        return input
    if input.size == 0:
        return _core.empty(shape, dtype=input.dtype, device=input.device)
    return _as_strided(input, shape, torch.empty(shape, device="meta").stride())


def _expanded(x: Any, shape: Sequence[int]) -> Any:
    return _expand(x, shape) if type(x) is Tensor else x.expand(shape)


def _broadcast_tensors(*tensors: Any) -> tuple[Any, ...]:
    shape = _core.broadcast_shapes(*(x.shape for x in tensors))
    return tuple(_expanded(x, shape) for x in tensors)


def _meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Any, ...]:
    vectors = unpacked(tensors)
    require(indexing in ("ij", "xy", None) and len({DTYPES[x.dtype] for x in vectors}) == 1)
    require(all(x.ndim == 1 for x in vectors))
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    keys = [(..., *[None] * (len(axes) - 1 - axis)) for axis in axes]
    return _broadcast_tensors(*(x[key] for x, key in zip(vectors, keys, strict=True)))


def _conj(input: Tensor) -> Tensor:
    """PyTorch's is a view with a sign, which a tensor cannot be. So a write to it is refused."""
    if input.dtype not in COMPLEX:
        return input
    x = _core._copy(_core.conj(input), order_of(input))
    return _core._strided(x, x.shape, x.strides, writeable=False)


def order_of(x: Tensor) -> list[int]:
    """The axes, slowest first."""
    return sorted(range(x.ndim), key=lambda axis: -x.strides[axis])


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    require(0 <= p <= 1 and (p == 0 or not training))
    return input


FUNCTIONS: dict[str, Function] = {
    **_ASKED,
    "adjoint": lambda input: _conj(input.mT),
    "as_strided": _as_strided,
    "broadcast_tensors": _broadcast_tensors,
    "conj": _conj,
    "conj_physical": lambda input: (
        _core._copy(_core.conj(input), order_of(input)) if input.dtype in COMPLEX else input
    ),
    "expand_as": lambda input, other: _expand(input, tuple(other.shape)),
    "meshgrid": _meshgrid,
    # What `meshgrid` calls for a list.
    "_VF.meshgrid": _meshgrid,
    "nn.functional.dropout": _dropout,
    "positive": lambda input: input,
    "reshape_as": lambda input, other: _ASKED["reshape"](input, tuple(other.shape)),
    "storage_offset": _storage_offset,
    "Tensor.view": _view,
    "view_as": lambda input, other: _ASKED["Tensor.view"](input, tuple(other.shape)),
}

#: What each of the methods `name_` makes of the tensor, in its place.
REBINDING: dict[str, Function] = {
    **{
        name: _ASKED[f"Tensor.{name}"]
        for name in "detach squeeze swapaxes swapdims t transpose unsqueeze".split()
    },
    "as_strided": _as_strided,
    "resize": _resized,
}
