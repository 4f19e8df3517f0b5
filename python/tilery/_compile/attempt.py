"""One run of a function on parameters, and the replay that comes of it."""

from typing import Any, NamedTuple

from tilery import _core
from tilery._compile import generators
from tilery._compile.callees import Callees
from tilery._compile.counts import Count
from tilery._compile.failures import Failure, comes_from_a_handover
from tilery._compile.findings import Findings, Found, Path, Pins
from tilery._compile.formulas import Formula, Formulas
from tilery._compile.guards import Uncapturable
from tilery._compile.memory import Memory
from tilery._compile.outcome import Outcome
from tilery._compile.stand_ins import StandIns
from tilery._compile.substitutes import substitute_for
from tilery._compile.watch import Watch
from tilery._fuse import calls, decorator, results


class Options(NamedTuple):
    strict: bool
    takes_out: bool
    allows_buffers: bool


class Attempt:
    #: Whether the next call is likely to have another signature.
    is_fleeting = False
    #: Whether that is for a number that it has read.
    has_pinned_number = False
    memory_class: type[Memory] = Memory
    outcome_class: type[Outcome] = Outcome

    def __init__(self, findings: Findings, options: Options, adopts_all: bool) -> None:
        """With `adopts_all`, each array that the user's code makes is a tensor."""
        self._findings, self._options = findings, options
        self._memory = self.memory_class(findings)
        self.callees = Callees(findings)
        self.watch = Watch(findings, self.callees, adopts_all)
        #: The integers of its signature that the function changes.
        self.counts: list[Path] = []

    def parameters(self) -> tuple[Any, ...]:
        """An attempt with equal ones would end alike."""
        numbers = (found.number for found in self._findings.numbers)
        return len(self._findings.pinned), *numbers

    def plain_replay(self, cause: str) -> _core._Replay:
        """It sends each call of this signature to the fused function."""
        replay = _core._Replay(self._findings.guards, self._memory.described(False))
        vars(replay).update(held=self._findings.guards, cause=cause)
        return replay

    def run(self) -> _core._Replay | Failure:
        capture, memory, guards = _core._Capture(), self._memory, self._findings.guards
        try:
            outcome, finish = self._finished(capture)
            if (program := capture.finish()) is None:
                raise Uncapturable("a kernel of the user's, or two devices")
        except Exception as error:
            if self.watch.handover and comes_from_a_handover(error):
                cause = RuntimeError(f"a hand-over for {self.watch.handover}")
                return Failure(cause, False)
            return Failure(error, capture.has_refused_read())
        finally:
            capture.close()
        stream = memory.library.stream(program.device)
        replay = _core._Replay(guards, memory.described(True))
        replay.set_program(program, outcome.outputs, stream, finish)
        vars(replay)["held"] = guards, outcome.outputs, stream, finish
        return replay

    def _finished(self, capture: _core._Capture) -> tuple[Outcome, Any]:
        outcome, result = self._traced(capture)
        return outcome, outcome.finisher(result)

    def _traced(self, capture: _core._Capture) -> tuple[Outcome, Any]:
        """Leaves all as it was, and gives what the function has done."""
        findings, memory = self._findings, self._memory
        memory.add_parameters(capture)
        formulas = Formulas(findings.guards, capture, memory.device, memory.library.name == "torch")
        numbers = {found: _stand_in_for(found, formulas) for found in findings.numbers}
        functions = {x: substitute_for(x.value, findings.spelling) for x in findings.substituted}
        stand_ins = StandIns(findings, memory.tensors | numbers | functions)
        draws = generators.Watch(findings.generators, findings.spelling.names)
        try:
            with formulas.in_use(), self.callees.observed(), self.watch.during(capture):
                result = self._call(stand_ins)
        finally:
            changes, logged = stand_ins.take_changes(), stand_ins.take_logged()
            has_written = [memory.restore_pinned(), stand_ins.restore_tables()]
            if draws.take_back_draws():
                raise Uncapturable("random numbers")
        if capture.has_refused_read():
            raise TypeError("the function has caught the error")
        if stand_ins.has_dropped_keys:
            raise Uncapturable("a key that is an array")
        if has_written[0]:
            raise Uncapturable("a write to an array whose values it reads")
        if has_written[1]:
            raise Uncapturable("a change to a set, or to a long list or dict")
        memory.add_writes(capture)
        outcome = self.outcome_class(capture, memory, stand_ins.originals(), formulas)
        for change in changes:
            outcome.add_change(change, findings.guards)
        for log, items in logged:
            outcome.add_logged(log, items)
        self.counts = [path for change in changes for path in change.integers()]
        has_grown = any(len(change.old) != len(change.new) for change in changes)
        self.has_pinned_number = formulas.has_pinned_number or Pins.GIVEN_FLOATS in findings.pins
        self.is_fleeting = bool(self.counts) or has_grown or self.has_pinned_number
        return outcome, result

    def _call(self, stand_ins: StandIns) -> Any:
        options, library = self._options, self._memory.library
        kwargs = dict(stand_ins.kwargs)
        out = None if options.takes_out else kwargs.pop("out", None)
        call = calls.Call(stand_ins.function, options.strict, options.allows_buffers)
        call.watch = self.watch
        pairs = [(found.value, x) for found, x in self._memory.tensors.items()]
        result = decorator.run_captured(call, library.name, pairs, stand_ins.args, kwargs)
        if out is None:
            return result
        sources = [_core._copy(x) for x in results.values_in(result)]
        targets = out if isinstance(out, (list, tuple)) else [out]
        for source, target in zip(sources, targets, strict=True):
            _core._update(target, source)
        return out


def _stand_in_for(number: Found, formulas: Formulas) -> Any:
    if type(number.value) is int:
        return Count(formulas, Formula(number.value, number=number.number))
    return formulas.parameter_for(number.value, number.number)
