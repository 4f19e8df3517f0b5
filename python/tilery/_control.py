"""Loops and choices that are part of the graph."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from tilery import _core, _torch
from tilery._arrays import asarray
from tilery._core import Device, DType, Tensor
from tilery._fuse import nesting
from tilery._transforms.trees import are_alike, describe, device_in, filled, is_container

State = TypeVar("State")
Result = TypeVar("Result")

_NUMBERS = bool, int, float, complex


def loop(n: Any, body: Callable[[State], State], state: State, /) -> State:
    """`state` after `body` has replaced it `n` times, which is an integer or a tensor of shape ().

    The state holds tensors and numbers, nested in tuples, lists, dicts and dataclasses. `body` is
    called to record one step, on a copy that has no values. It must keep shapes and dtypes.
    """
    form = _Form("loop", ("the state", "what the body gives"), device_in((state, n)), state)
    last: State = form.settled(lambda: _core._loop(n, form.step(body), form.take_apart(state)))
    return last


def while_loop(
    condition: Callable[[State], Any], body: Callable[[State], State], state: State, /
) -> State:
    """`state` after `body` has replaced it for as long as `condition` of it was true.

    That gives a bool tensor of shape (). The rest is as in `loop`.
    """
    form = _Form("while_loop", ("the state", "what the body gives"), device_in(state), state)

    def holds(tensors: list[Tensor]) -> Any:
        truth = condition(form.put_together(tensors))
        return truth if type(truth) is Tensor else asarray(truth, device=form.device)

    last: State = form.settled(
        lambda: _core._while_loop(holds, form.step(body), form.take_apart(state))
    )
    return last


def cond(p: Any, f: Callable[..., Result], g: Callable[..., Result], /, *operands: Any) -> Result:
    """`f(*operands)` if `p`, a bool of shape (), is true, and else `g(*operands)`.

    Both are called to record them, on copies that have no values. Their results must agree in
    nesting, shapes and dtypes.
    """
    device = device_in((operands, p))
    given = _Form("cond", ("the operands", ""), device, operands, takes_numbers=False)
    tensors = given.take_apart(operands)
    if isinstance(p, (bool, np.bool_)):
        return (f if p else g)(*given.put_together([_core._copy(x) for x in tensors]))
    form = _Form("cond", ("what f gives", "what g gives"), device)

    def branch(function: Callable[..., Result]) -> Callable[[list[Tensor]], list[Tensor]]:
        return lambda arguments: form.take_apart(function(*given.put_together(arguments)))

    choice = asarray(p, device=device) if type(p) is not Tensor else p
    result: Result = form.settled(lambda: _core._cond(choice, branch(f), branch(g), tensors))
    return result


class _Widened(Exception):
    """A number has met a wider type, so what was recorded with the old one is void."""


@dataclasses.dataclass
class _Leaf:
    """What stands at one place of a nested value."""

    shape: tuple[int, ...]
    dtype: DType
    #: Whether it began as a Python number, and whether it has met no tensor since.
    may_widen: bool
    is_weak: bool
    is_scalar: bool


_UNKNOWN: Any = object()


class _Form:
    """The nesting, shapes and dtypes that some values share: those of the first."""

    def __init__(
        self,
        operation: str,
        names: tuple[str, str],
        device: Device | None,
        example: Any = _UNKNOWN,
        takes_numbers: bool = True,
    ) -> None:
        self.device = device
        self._operation, self._names = operation, names
        self._example, self._takes_numbers = example, takes_numbers
        self._leaves: list[_Leaf] = []

    def settled(self, record: Callable[[], list[Tensor]]) -> Any:
        while True:
            try:
                return self.put_together(record())
            except _Widened:
                pass

    def step(self, body: Callable[[Any], Any]) -> Callable[[list[Tensor]], list[Tensor]]:
        return lambda tensors: self.take_apart(body(self.put_together(tensors)))

    def take_apart(self, value: Any) -> list[Tensor]:
        if self._example is _UNKNOWN:
            self._example = value
        # Shapes and dtypes are Tilery's here, whichever library the caller speaks.
        return _torch.apart(self._fitted, list(self._match(self._example, value, "")))

    def put_together(self, tensors: Sequence[Tensor]) -> Any:
        values = _torch.apart(lambda: list(map(_like, self._leaves, tensors)))
        return filled(self._example, iter(values), self._is_leaf)

    def _is_leaf(self, value: Any) -> bool:
        if isinstance(value, np.generic) or type(value) in _NUMBERS:
            return self._takes_numbers and not isinstance(value, np.flexible)
        if type(value) is Tensor and _core._is_weak(value):
            return True
        return nesting.role_of(type(value)) in (nesting.ARRAY, nesting.TENSOR)

    def _match(self, example: Any, value: Any, path: str) -> Iterator[tuple[str, Any]]:
        """The leaves of `value` with their paths, in the order of those of `example`."""
        if self._is_leaf(example) and self._is_leaf(value):
            yield path, value
        elif is_container(example) and are_alike(example, value):
            items = nesting.contents_of(value)
            is_indexed = isinstance(example, nesting.COLLECTIONS)
            for key, item in nesting.contents_of(example).items():
                step = f"[{key!r}]" if is_indexed else f".{key}"
                yield from self._match(item, items[key], path + step)
        elif example is not value and not (isinstance(example, str) and example == value):
            raise TypeError(self._mismatch(path, f"is {describe(example)}", describe(value)))

    def _mismatch(self, path: str, first: str, second: str) -> str:
        subject = f"item {path}" if path else "the value"
        here, there = self._names
        return f"{self._operation}: {subject} {first} in {here}, but {second} in {there}"

    def _fitted(self, found: list[tuple[str, Any]]) -> list[Tensor]:
        pairs = [(path, *self._converted(value)) for path, value in found]
        if not self._leaves:
            self._leaves = [leaf for _, _, leaf in pairs]
        widened = [
            self._widen(own, leaf, path)
            for own, (path, _, leaf) in zip(self._leaves, pairs, strict=True)
        ]
        if any(widened):
            raise _Widened
        return [
            _cast(value, own, self.device) if leaf.is_weak else value
            for own, (_, value, leaf) in zip(self._leaves, pairs, strict=True)
        ]

    def _converted(self, value: Any) -> tuple[Any, _Leaf]:
        x = value if type(value) is Tensor else asarray(value, device=self.device)
        is_number = type(value) in _NUMBERS
        is_weak = is_number or _core._is_weak(x)
        is_scalar = isinstance(value, np.generic) or not hasattr(x, "__len__")
        return value if is_number else x, _Leaf(x.shape, x.dtype, is_weak, is_weak, is_scalar)

    def _widen(self, own: _Leaf, other: _Leaf, path: str) -> bool:
        """Makes `own` hold `other` too, if it may. Says whether that has changed it."""
        dtype = other.dtype
        if own.is_weak != other.is_weak:
            weak, strong = (own, other) if own.is_weak else (other, own)
            dtype = _core.result_type(strong.dtype, _example_of(weak.dtype))
        elif own.may_widen:
            dtype = _core.result_type(own.dtype, other.dtype)
        shape = own.shape if other.is_weak else other.shape
        if own.may_widen and (own.shape == () or shape == own.shape):
            before = dataclasses.replace(own)
            own.shape, own.dtype, own.is_weak = shape, dtype, own.is_weak and other.is_weak
            own.is_scalar = shape == ()
            return own != before
        if shape != own.shape:
            raise ValueError(self._mismatch(path, f"has shape {own.shape}", str(shape)))
        if dtype != own.dtype:
            raise TypeError(self._mismatch(path, f"is {own.dtype.name}", dtype.name))
        return False


def _like(leaf: _Leaf, x: Tensor) -> Tensor:
    return _core._weak(x) if leaf.is_weak else x[()] if leaf.is_scalar else x


def _cast(number: Any, leaf: _Leaf, device: Device | None) -> Tensor:
    x = asarray(number, dtype=leaf.dtype, device=device)
    return x if leaf.shape == () else _core.broadcast_to(x, leaf.shape)


def _example_of(dtype: DType) -> Any:
    return {"bool": False, "float64": 0.0, "complex128": 0j}.get(dtype.name, 0)
