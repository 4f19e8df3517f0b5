"""The capture of a function that takes part in autograd.

Its replay has no kernels. It makes one node of PyTorch's graph, whose forward and backward are
compiled functions of their own.
"""

import functools
from collections.abc import Collection, Sequence
from typing import Any

import torch

from tilery import _arrays, _core
from tilery._compile import decorator
from tilery._compile.attempt import Attempt
from tilery._compile.findings import Findings, Found
from tilery._compile.guards import KWARGS, Uncapturable
from tilery._compile.memory import Memory
from tilery._compile.outcome import Outcome, Step
from tilery._compile.stand_ins import StandIns
from tilery._core import Device, Tensor
from tilery._fuse.aliases import Reach
from tilery._torch.autograd import modes, tape
from tilery._torch.autograd.nodes import Differentiable
from tilery._torch.autograd.tape import Function, Tape


def needs_tape(findings: Findings, reach: Reach) -> bool:
    values = [found.value for found in findings.arrays]
    if not any(isinstance(x, torch.Tensor) and x.requires_grad for x in values):
        return False
    if not torch.is_grad_enabled() and not modes.ENABLERS.isdisjoint(findings.spelling.names):
        raise Uncapturable("gradients that it enables itself")
    if torch.is_grad_enabled() and (cause := modes.obstacle_in(findings.spelling.names, reach)):
        raise Uncapturable(cause)
    return bool(torch.is_grad_enabled())


class _CapturedTape(Tape):
    """It is the capture, to all that add numbers to one."""

    def __init__(self, capture: _core._Capture) -> None:
        super().__init__()
        self._capture = capture
        self.has_refused_read = capture.has_refused_read
        #: The arrays that are inputs, each with what makes the input of it. The numbers follow.
        self.arrays: list[tuple[Found, Function | None]] = []
        #: By the base of each, the number of its input.
        self.numbers: dict[int, int] = {}

    def take(self, array: Any) -> Tensor:
        raise Uncapturable("a tensor that requires a gradient, which it makes or cannot watch")

    def add_array(self, found: Found) -> Tensor:
        is_own = isinstance(found.value, torch.Tensor)
        array = found.value if is_own else _converted(found.value)
        order = tape.order_of(array)
        target = tape.ordered(array, order)
        type_ = _core._dtype(array.dtype), Device(str(array.device))
        value = self._capture.add_input(tuple(target.shape), *type_, 0)
        whole = self.core.add_input(value, array.requires_grad)
        self.numbers[_core._base_id(whole)] = len(self.arrays)
        in_order = None if order is None else functools.partial(tape.ordered, order=order)
        self.arrays.append((found, in_order if is_own else _converted))
        return self.add_argument(whole, order, target.is_contiguous())

    def add_number(self, device: Device) -> Tensor:
        return _core._weak(self.core.add_input(self._capture.add_number(device), False))


def _converted(array: Any) -> Any:
    """Of another library's."""
    return torch.from_dlpack(_core._copy(_arrays.asarray(array, copy=True)))


class _Memory(Memory):
    def add_parameters(self, capture: Any) -> None:
        if self.library.name != "torch":
            raise Uncapturable("gradients among another library's arrays")
        if any(getattr(found.value, "requires_grad", False) for found, _ in self._empty):
            raise Uncapturable("an empty tensor that requires a gradient")
        for found, array in self._empty:
            self.tensors[found] = _core.zeros(array.shape, dtype=array.dtype, device=array.device)
        for found, _ in (member for each in self.inputs for member in each.members):
            self.tensors[found] = capture.add_array(found)

    def add_writes(self, capture: Any) -> None:
        """They are results."""


class _Outcome(Outcome):
    _capture: Any
    prepare: Any
    guards: Sequence[tuple[Any, ...]]

    def _argument_bases(self) -> Collection[int]:
        bases: Collection[int] = self._capture.numbers
        return bases

    def _add_tensors(self) -> None:
        captured: _CapturedTape = self._capture
        core, written = captured.core, captured.written()
        arguments = {base: captured.arrays[number] for base, number in captured.numbers.items()}
        if any(arguments[base][1] is _converted for base in written):
            raise Uncapturable("a write to another library's array beside gradients")
        wholes = {base: core.whole(captured.arguments[base].tensor) for base in written}
        steps: dict[int, Step] = {}
        node = self._add(None)
        for place, x in self._tensors.items():
            if (whole := core.whole(x)) is None and x.size:
                x = whole = _core._copy(x)
            if whole is None:
                self._add_output(place, x)
                continue
            base = _core._base_id(whole)
            view = tape.viewer(x, whole)
            if base in arguments:
                steps[place] = _view_of_argument(*arguments[base], whole.shape, view)
            else:
                wholes[base] = whole
                finish = torch.Tensor.item if _core._is_weak(x) else view
                steps[place] = _output(node, list(wholes).index(base), finish)
        numbers = [captured.numbers[base] for base in written]
        writes = [
            (number, core.input_behind(wholes[base]) != number)  # type: ignore[arg-type]
            for base, number in zip(written, numbers, strict=True)
        ]
        recording, used = core.record(list(wholes.values()))  # type: ignore[arg-type]
        floats = [KWARGS + 1 + at for at, guard in enumerate(self.guards) if guard[3] == "number"]
        sources = [(found.number, convert) for found, convert in captured.arrays]
        sources += [(number, float) for number in floats]
        self._add(_node(Differentiable(recording, self.prepare), sources, used, writes), node)
        for place, step in steps.items():
            self._add(step, place)


def _node(
    function: Differentiable,
    sources: list[tuple[int, Function | None]],
    used: list[int],
    writes: list[tuple[int, bool]],
) -> Step:
    """`sources` tell where the guards have each input. The first results are the `writes`."""
    fetched = [sources[number][0] for number in used]
    conversions = [(at, sources[number][1]) for at, number in enumerate(used)]
    conversions += [(used.index(number), torch.clone) for number, _ in writes if number in used]
    needed = [(at, convert) for at, convert in conversions if convert is not None]

    def run(_: Any, values: Sequence[Any], __: Any) -> Any:
        operands = [values[number] for number in fetched]
        for at, convert in needed:
            operands[at] = convert(operands[at])
        outputs = function(operands)
        for output, (number, is_recorded) in zip(outputs, writes, strict=False):
            own, in_order = sources[number]
            others = [values[other] for other, _ in sources if other != own]
            target = values[own] if in_order is None else in_order(values[own])
            tape.write_back(target, output, is_recorded, others)
        return outputs

    return run


def _output(node: int, number: int, finish: Function | None) -> Step:
    if finish is None:
        return lambda _, __, made: made[node][number]
    return lambda _, __, made: finish(made[node][number])


def _view_of_argument(
    found: Found, convert: Function | None, shape: Any, view: Function | None
) -> Step:
    number = found.number

    def step(_: Any, values: Sequence[Any], __: Any) -> Any:
        array = values[number] if convert is None else convert(values[number])
        array = array.contiguous().view(shape)
        return array if view is None else view(array)

    return step


class TapeAttempt(Attempt):
    memory_class, outcome_class = _Memory, _Outcome

    def _finished(self, capture: _core._Capture) -> tuple[Outcome, Any]:
        captured = self._tape = _CapturedTape(capture)
        try:
            outcome, result = self._traced(captured)  # type: ignore[arg-type]
            assert isinstance(outcome, _Outcome)
            outcome.prepare = functools.partial(decorator.compile, strict=self._options.strict)
            outcome.guards = self._findings.guards
            return outcome, outcome.finisher(result)
        finally:
            captured.core.stop()

    def _call(self, stand_ins: StandIns) -> Any:
        if "out" in stand_ins.kwargs and not self._options.takes_out:
            raise Uncapturable("out= beside gradients")
        with self._tape.in_use():
            return super()._call(stand_ins)
