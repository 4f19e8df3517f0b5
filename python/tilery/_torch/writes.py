"""PyTorch's writes: `x.name_(...)` is `x[...] = name(x, ...)`, if PyTorch would allow it."""

from collections.abc import Iterable
from typing import Any

from tilery import _core
from tilery._core import Tensor
from tilery._torch.indexing import filling
from tilery._torch.operands import Function, are_ordinary, can_cast, cast, require


def write(target: Tensor, result: Tensor, operands: Iterable[Any]) -> Tensor:
    require(result.shape == target.shape)
    if not are_ordinary((target, result)):
        require(can_cast(result.dtype, target.dtype) and result.device == target.device)
        _check_repeats(target)
    _check_overlap(target, operands)
    target[...] = result
    return target


def write_out(out: Any, result: Any, operands: Iterable[Any]) -> Any:
    """Which dtypes `out` may have, and what they change, depends on the function."""
    if type(result) is Tensor:
        targets, results = [out], [result]
    else:
        targets, results = out, result
    pairs = list(zip(targets, results, strict=True))
    for target, x in pairs:
        require(target.dtype is x.dtype and target.device == x.device)
        require(type(target) is Tensor and (target.shape == x.shape or target.size == 0))
    for target, x in pairs:
        if target.shape == x.shape:
            write(target, x, operands)
        else:
            _core._rebind(target, x)
    return out if type(result) is Tensor else type(result)(out)


def _check_repeats(target: Tensor) -> None:
    strides = target.strides
    if 0 in strides and target.size > 0:
        if any(stride == 0 and n > 1 for stride, n in zip(strides, target.shape, strict=True)):
            raise RuntimeError(
                "unsupported operation: several elements of the written tensor share one memory "
                "location; clone() it first"
            )


def _check_overlap(target: Tensor, operands: Iterable[Any]) -> None:
    """Like PyTorch's check, it does not look into views with gaps."""
    base = _core._base_id(target)
    for x in operands:
        if x is not target and type(x) is Tensor and _core._base_id(x) == base:
            if _overlap_in_part(target, x):
                raise RuntimeError(
                    "unsupported operation: an operand and the written tensor share some memory "
                    "locations; clone() the operand first"
                )


def _overlap_in_part(a: Tensor, b: Tensor) -> bool:
    first, second = _span(a), _span(b)
    if not first or not second:
        return False
    if first == second:
        return _steps(a) != _steps(b) or a.ndim != b.ndim
    return first.start < second.stop and second.start < first.stop


def _steps(x: Tensor) -> list[tuple[int, int]]:
    return [pair for pair in zip(x.strides, x.shape, strict=True) if pair[1] != 1]


def _span(x: Tensor) -> range:
    """The bytes that the elements fill, or none if they leave gaps or repeat."""
    length = x.dtype.itemsize
    for stride, extent in sorted(_steps(x)):
        if stride != length:
            return range(0)
        length *= extent
    return range(_core._offset(x), _core._offset(x) + length)


def rebinding(view: Function) -> Function:
    def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        _core._rebind(input, view(input, *args, **kwargs))
        return input

    return call


def _fill(input: Tensor, value: Any) -> Tensor:
    """Elements that share their memory may be filled."""
    if type(value) is not Tensor and are_ordinary((input, value)):
        input[...] = value
    else:
        key = tuple(slice(None) if stride else slice(1) for stride in input.strides)
        input[(*key, ...)] = filling(input, value)
    return input


def _copy(input: Tensor, other: Any, non_blocking: bool = False) -> Tensor:
    if type(other) is not Tensor:
        return _fill(input, other)
    values = other
    if not are_ordinary((input, other)) or other.shape != input.shape:
        values = _core.broadcast_to(cast(other, input.dtype).to_device(input.device), input.shape)
    return write(input, values, [other])


def _fill_diagonal(input: Tensor, fill_value: Any) -> Tensor:
    require(input.ndim == 2)
    _fill(_core._strided(input, [min(input.shape)], [sum(input.strides)]), fill_value)
    return input


#: The in-place methods that have no other form.
FUNCTIONS: dict[str, Function] = {
    "copy_": _copy,
    "fill_": _fill,
    "fill_diagonal_": _fill_diagonal,
    "zero_": lambda input: _fill(input, 0),
}
