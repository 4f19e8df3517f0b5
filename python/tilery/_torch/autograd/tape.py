"""What fused and compiled calls share: tensors that stand for PyTorch's, and the way back."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch

from tilery import _core, _torch
from tilery._core import Tensor
from tilery._torch.autograd import modes
from tilery._torch.operands import TORCH_DTYPES

Function = Callable[[Any], Any]
#: The axes, slowest first. None if they are in their own order.
Order = list[int] | None


class Argument(NamedTuple):
    """Its base is an input, which has the elements in the order of their memory and no gaps."""

    tensor: Tensor
    order: Order
    is_dense: bool
    layout: tuple[Any, ...]


class Tape:
    #: Whether what has no derivative can be read.
    has_values = False

    def __init__(self) -> None:
        self.core = _core._Tape()
        #: By their bases.
        self.arguments: dict[int, Argument] = {}

    def take(self, array: Any) -> Tensor:
        """For a tensor that requires a gradient, and is no argument."""
        raise NotImplementedError

    def hand_over(self, function: Any) -> Any:
        """What runs one of PyTorch's functions, if not the usual hand-over."""
        return None

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _torch.tape.set(self)
        try:
            with modes.followed():
                yield
        finally:
            _torch.tape.reset(token)

    def add_argument(self, whole: Tensor, order: Order, is_dense: bool) -> Tensor:
        x = unordered(whole, order)
        self.arguments[_core._base_id(x)] = Argument(x, order, is_dense, _layout_of(x))
        return x

    def written(self) -> list[int]:
        """The bases of the arguments that have been written to."""
        if any(_layout_of(each.tensor) != each.layout for each in self.arguments.values()):
            raise refusal("cannot make an argument another view, as t_() or detach_() does")
        bases = [key for key, each in self.arguments.items() if self.core.was_written(each.tensor)]
        if not all(self.arguments[base].is_dense for base in bases):
            raise refusal("cannot write to an argument that has gaps or repeats; clone() it first")
        return bases


def refusal(what: str) -> RuntimeError:
    return RuntimeError(f"fuse: a function that takes part in autograd {what}")


def order_of(array: Any) -> Order:
    if array.is_contiguous():
        return None
    steps = array.stride()
    return sorted(range(array.ndim), key=lambda axis: -steps[axis])


def ordered(array: Any, order: Order) -> Any:
    return array if order is None else array.permute(order)


def unordered(whole: Tensor, order: Order) -> Tensor:
    return whole if order is None else _core.permute_dims(whole, inverse(order))


def viewer(x: Tensor, whole: Tensor) -> Function | None:
    """What makes `x` of PyTorch's contiguous tensor for all of its base. None if it is that."""
    shape, size = x.shape, x.dtype.itemsize
    steps, start = [step // size for step in x.strides], _core._offset(x) // size
    order = sorted(range(x.ndim), key=lambda axis: -steps[axis])
    if x.dtype is not whole.dtype:
        return _viewer_of_parts(x, whole)
    if x.size == whole.size and _core._is_row_major(x):
        return None if shape == whole.shape else lambda array: array.view(shape)
    # Their backwards cost less than that of `as_strided`.
    if x.size == whole.size and _core._is_row_major(packed := _core.permute_dims(x, order)):
        extents, axes = packed.shape, inverse(order)
        return lambda array: array.view(extents).permute(axes)
    if any(step < 0 for step in steps):
        flipped = [axis for axis, step in enumerate(steps) if step < 0]
        forwards = viewer(_core.flip(x, axis=flipped), whole) or (lambda array: array)
        return lambda array: forwards(array).flip(flipped)
    return lambda array: array.as_strided(shape, steps, array.storage_offset() + start)


def _viewer_of_parts(x: Tensor, whole: Tensor) -> Function:
    """Only the real and imaginary parts of numbers have gradients."""
    own, dtype = TORCH_DTYPES[whole.dtype], TORCH_DTYPES[x.dtype]
    shape, size = x.shape, x.dtype.itemsize
    steps, start = [step // size for step in x.strides], _core._offset(x)

    def strided(array: Any, shape: Any, steps: Any) -> Any:
        return array.as_strided(shape, steps, array.storage_offset() + start // array.itemsize)

    if own.is_complex and own.to_real() == dtype:
        return lambda array: strided(torch.view_as_real(array.resolve_conj()), shape, steps)
    if dtype.is_complex and dtype.to_real() == own:
        pairs = (*shape, 2), (*(2 * step for step in steps), 1)
        return lambda array: torch.view_as_complex(strided(array, *pairs))
    return lambda array: strided(array.detach().view(-1).view(dtype), shape, steps)


def write_back(target: Any, values: Any, is_recorded: bool, others: Iterable[Any]) -> None:
    """PyTorch refuses it for a leaf, unless the function had written in a pause."""
    if any(_overlap(target, other) for other in others):
        raise refusal("cannot write to an argument whose memory it also has by another name")
    with torch.set_grad_enabled(is_recorded):
        target.copy_(values.view(target.shape))


def _overlap(one: Any, other: Any) -> bool:
    if not isinstance(other, torch.Tensor) or other.layout is not torch.strided:
        return False
    (a, b), (c, d) = _span_of(one), _span_of(other)
    return one.device == other.device and other.numel() > 0 and a < d and c < b


def _span_of(array: Any) -> tuple[int, int]:
    last = sum((n - 1) * step for n, step in zip(array.shape, array.stride(), strict=True))
    return array.data_ptr(), array.data_ptr() + (last + 1) * array.itemsize


def inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _layout_of(x: Tensor) -> tuple[Any, ...]:
    return _core._base_id(x), _core._offset(x), _core._dtype_of(x), x.strides, tuple(x.shape)
