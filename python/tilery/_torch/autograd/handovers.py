"""A hand-over on a tape: PyTorch gets tensors that are in its graph, and records its own work."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from tilery import _core, _torch
from tilery._core import Tensor
from tilery._fuse import calls
from tilery._fuse.nesting import leaves_of, map_leaves
from tilery._handover.common import Function
from tilery._handover.to_torch import ToTorch
from tilery._torch.autograd import modes
from tilery._torch.autograd.eager import EagerTape, is_plain
from tilery._torch.autograd.tape import refusal


class Recorded(ToTorch):
    def __init__(self, function: Function, tape: EagerTape) -> None:
        super().__init__(function)
        self._tape = tape
        #: By the id of each operand that is on the tape: its array, and the version of that.
        self._arrays: dict[int, tuple[Any, int]] = {}

    def run_and_take_back(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        tape, core = self._tape, self._tape.core
        calls.permit_handover(self.name)
        with modes.recording():
            given = [x for x in leaves_of((args, dict(kwargs))) if type(x) is Tensor]
            operands = [x for x in given if core.whole(x) is not None and not _core._is_weak(x)]
            if self.function is torch.autograd.grad:
                self._check_inputs(args[1] if len(args) > 1 else kwargs.get("inputs"))
            tape.settle(operands)
            for x in operands:
                array = tape.array_for(x)
                self._arrays[id(x)] = array, array._version
        token = _torch.tape.set(None)
        try:
            result = self.run(args, kwargs)
        finally:
            _torch.tape.reset(token)
        calls.count_handover(self.name)
        with modes.recording():
            for x, array in self.pairs.values():
                self.follow_changes(x, array)
            return map_leaves(self.take_back, result)

    def array_for(self, x: Tensor) -> Any:
        return self._arrays[id(x)][0] if id(x) in self._arrays else super().array_for(x)

    def follow_changes(self, x: Tensor, array: Any) -> None:
        if id(x) not in self._arrays:
            super().follow_changes(x, array)
            return
        tape, is_changed = self._tape, array._version != self._arrays[id(x)][1]
        whole, behind = tape.core.whole(x), tape.array_behind(x)
        if whole is None or behind is None:  # A write to another operand has reached it.
            return
        if array.shape != x.shape or (is_changed and not self.overlap(array, behind)):
            raise refusal(f"cannot let {self.name} resize a tensor, or write to one with gaps")
        # `batch_norm` changes its statistics and not their versions.
        tape.replace(whole, behind.view(whole.shape), is_changed)

    def tensor_for(self, value: Any) -> Any:
        if not is_plain(value) or any(self.overlap(value, native) for native in self.natives):
            return value
        x = self._tape.stand_in(value)
        if any(self.overlap(value, array) for _, array in self.pairs.values()):
            # A write to it would not reach what it is a view of.
            return _core._strided(x, x.shape, x.strides, writeable=False)
        return x

    def _check_inputs(self, inputs: Any) -> None:
        """In PyTorch's graph, what comes of one node does not depend on the rest of it."""
        for x in leaves_of(inputs):
            if type(x) is Tensor and _core._base_id(x) not in self._tape.arguments:
                raise refusal("can take torch.autograd.grad only by its arguments; use ty.grad")
