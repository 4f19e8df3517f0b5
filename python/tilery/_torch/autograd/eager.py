"""The tape of a fused call, whose inputs are PyTorch's tensors."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from tilery import _core, _dlpack, _dtypes, _operands, _torch
from tilery._core import Tensor
from tilery._fuse.decorator import fuse
from tilery._torch.autograd import tape
from tilery._torch.autograd.nodes import Differentiable
from tilery._torch.autograd.tape import Tape, refusal


def is_plain(array: Any) -> bool:
    """Whether a tensor can stand for it."""
    if not isinstance(array, torch.Tensor) or _operands.has_own_arithmetic(type(array)):
        return False
    is_dense = array.layout is torch.strided and not array.is_nested
    is_known = is_dense and (array.is_cpu or array.is_cuda) and _dtypes.is_known(array.dtype)
    return bool(is_known and array.numel() > 0)


class EagerTape(Tape):
    has_values = True

    def __init__(self, reached: Sequence[Any]) -> None:
        super().__init__()
        self._reached = reached
        #: Each with its version.
        self._inputs: list[tuple[Any, int]] = []
        #: By a base, the input that was made for it. Another that holds the same is a copy.
        self._numbers: dict[int, int] = {}
        #: By its base, each argument in the order of its memory.
        self._targets: dict[int, Any] = {}

    def lend(self, array: Any) -> Tensor:
        order = tape.order_of(array)
        target = tape.ordered(array, order)
        whole = self._whole_for(target)
        self._targets[_core._base_id(whole)] = target
        return self.add_argument(whole, order, target.is_contiguous())

    def take(self, array: Any) -> Tensor:
        if not is_plain(array):
            raise BufferError("no tensor can stand for this one, which requires a gradient")
        # It may change at any time, even behind the back of its version.
        return self.stand_in(array.clone())

    def stand_in(self, array: Any) -> Tensor:
        order = tape.order_of(array)
        return tape.unordered(self._whole_for(tape.ordered(array, order).contiguous()), order)

    def hand_over(self, function: Any) -> Any:
        from tilery._torch.autograd.handovers import Recorded

        return Recorded(function, self) if self.core.is_innermost() else None

    def has(self, x: Tensor) -> bool:
        """Whether its value is to come from PyTorch's graph."""
        return _core._base_id(x) in self.arguments or not _core._has_values(x)

    def settle(self, wanted: Iterable[Tensor] = (), is_last: bool = False) -> None:
        """Adds a node to PyTorch's graph for all that lives and is pending, and for the bases of
        `wanted`. Each is an input again after that, and the arguments have their writes."""
        core, written = self.core, self.written()
        bases = [*wanted, *(self.arguments[base].tensor for base in written)]
        every = (*core.pending(), *(core.whole(x) for x in bases if _core._has_values(x)))
        wholes = {_key(x): x for x in every if x is not None and self.array_behind(x) is None}
        if not wholes.keys() >= set(written):
            raise refusal("cannot write to an argument while another library has its memory")
        if not wholes:
            core.check()
            return
        recording, numbers = core.record(list(wholes.values()))
        targets = [self._targets[base] for base in written]
        operands = [self._operand(number, targets) for number in numbers]
        if is_last:
            core.stop()
        token = _torch.tape.set(None)
        try:
            arrays = dict(zip(wholes, Differentiable(recording, fuse)(operands), strict=True))
        finally:
            _torch.tape.reset(token)
        core.check()
        for base, target in zip(written, targets, strict=True):
            others = [each for key, each in self._targets.items() if key != base]
            is_paused = core.input_behind(wholes[base]) == self._numbers[base]
            tape.write_back(target, arrays[base], not is_paused, [*others, *self._reached])
            arrays[base] = target.view(arrays[base].shape)
        for base, whole in wholes.items():
            self.replace(whole, arrays[base])
        if written:  # Views of one tensor share a version.
            self._inputs = [(array, array._version) for array, _ in self._inputs]

    def kept(self, function: Callable[[list[Tensor]], list[Tensor]], like: list[Tensor]) -> Any:
        """`function`, which may close over the tape's tensors, for PyTorch's after the call."""
        self.core.check()
        count = len(self._inputs)
        given = [self.core.add_input(x, True) if x.size else x for x in like]
        places = [place for place, x in enumerate(like) if x.size]
        self._inputs += [(torch.empty(0), 0)] * len(places)
        recording, numbers = self.core.record(function(given))
        own = [self._operand(number, []).clone() for number in numbers if number < count]
        places = [places[number - count] for number in numbers[len(own) :]]
        differentiable = Differentiable(recording, fuse)
        return lambda arrays: differentiable([*own, *(arrays[place] for place in places)])

    def array_behind(self, x: Tensor) -> Any:
        """PyTorch's tensor for all of its base, if that is up to date."""
        base = _key(x)
        if base in self.arguments:
            return None if self.core.was_written(x) else self._targets[base]
        number = self._numbers.get(base)
        return self._inputs[number][0] if self.core.input_in(x) == number is not None else None

    def array_for(self, x: Tensor) -> Any:
        """Once it is settled. It shares the memory of its base, unless that has gaps."""
        array, whole = self.array_behind(x), self.core.whole(x)
        if array is None or whole is None:
            raise TypeError(
                "fuse: a tensor with a gradient has outlived the call or the loop that made it; "
                "return it from there, or keep its detach()"
            )
        if not array.is_contiguous() and x is self.arguments[_key(x)].tensor:
            order = self.arguments[_key(x)].order or []
            return array.permute(tape.inverse(order))
        array = array.contiguous()
        array = array if array.shape == whole.shape else array.view(whole.shape)
        view = tape.viewer(x, whole)
        return array if view is None else view(array)

    def replace(self, whole: Tensor, array: Any, is_changed: bool = False) -> None:
        """Has a base hold a new input."""
        self.core.replace(whole, self._input_for(array), is_changed)
        self._numbers[_key(whole)] = len(self._inputs) - 1

    def close(self) -> None:
        self.core.stop()
        self.arguments.clear()
        self.core.release()

    def _whole_for(self, array: Any) -> Tensor:
        whole = self._input_for(array)
        self._numbers[_key(whole)] = len(self._inputs) - 1
        return whole

    def _input_for(self, array: Any) -> Tensor:
        # Nothing may save what was made in `inference_mode`.
        array = array.clone() if array.is_inference() else array
        x = self.core.add_input(_dlpack.borrow(array.detach()), array.requires_grad)
        self._inputs.append((array, array._version))
        return x

    def _operand(self, number: int, targets: list[Any]) -> Any:
        array, version = self._inputs[number]
        if array._version != version:
            raise refusal("has written to a tensor by another name than its argument's")
        is_written = any(array.data_ptr() == target.data_ptr() for target in targets)
        return array.clone() if is_written else array


def _key(x: Tensor) -> int:
    """Its base, even if it is a scalar."""
    whole = _core._Tape.whole(x) if _core._is_scalar(x) else x
    return 0 if whole is None else _core._base_id(whole)
