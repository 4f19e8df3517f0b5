"""The decorator, and what it tries when a call is like none before."""

import functools
import traceback
from collections.abc import Callable
from types import BuiltinFunctionType, TracebackType
from typing import Any, overload

from tilery import _core
from tilery._compile import generators
from tilery._compile.guards import Uncapturable
from tilery._compile.memory import Memory
from tilery._compile.outcome import Outcome
from tilery._compile.stand_ins import StandIns
from tilery._compile.survey import Path, Pins, Survey
from tilery._fuse import aliases, calls, decorator, exposure, results
from tilery._fuse.bytecode import listing_of

Function = Callable[..., Any]

_MAX_CAPTURES = 128
_MAX_WATCHED_FLOATS = 4096
#: A capture that fails is tried again with more in its signature.
_ATTEMPTS = (
    Pins.NOTHING,
    Pins.NAMED_FLOATS,
    Pins.NAMED_FLOATS | Pins.GIVEN_FLOATS,
    Pins.NAMED_FLOATS | Pins.NAMED_ARRAYS,
    Pins.NAMED_FLOATS | Pins.GIVEN_FLOATS | Pins.NAMED_ARRAYS,
)

_replay = _core._replayer()


@overload
def compile(function: Function, /, *, strict: bool = False) -> Function: ...
@overload
def compile(*, strict: bool = False) -> Callable[[Function], Function]: ...
def compile(function: Any = None, /, *, strict: bool = False) -> Any:
    """As `fuse`, but runs the body once for each signature, and then replays its kernels.

    A signature has the arrays' dtypes, shapes, strides and devices, and all arguments other than
    floats. Arrays and floats that the function names, as globals or attributes, are read afresh at
    each call. The body cannot read values: it chooses with `where` or `cond`, and repeats with
    `loop`, `while_loop` or a plain loop of a fixed length.

    A call that cannot be replayed, such as one that draws random numbers or needs another
    library, runs as a fused one.
    With `strict`, that is a RuntimeError instead.
    """
    if function is None:
        return functools.partial(compile, strict=strict)
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(compile(function.__func__, strict=strict))
    if not callable(function):
        raise TypeError(f"compile: expected a function, not {type(function).__name__}")
    if (fused := decorator.fuse(function, strict=strict)) is function:
        return function
    captures = _Captures(function, fused, strict)

    @functools.wraps(function)
    def compiled(*args: Any, **kwargs: Any) -> Any:
        return _replay(captures.replays, args, kwargs, captures)

    return compiled


class _Captures:
    def __init__(self, function: Function, fused: Function, strict: bool) -> None:
        #: The last used comes first.
        self.replays: list[_core._Replay] = []
        self._function, self._fused, self._strict = function, fused, strict
        self._takes_out = decorator.takes_out(function)
        #: For the floats other than arguments: the first value, or None once it has changed.
        self._floats: dict[Path, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function, self._fused, self._strict)

    def run_plainly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._fused(*args, **kwargs)

    def run_uncaptured(self, cause: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._strict:
            name = getattr(self._function, "__qualname__", "the function")
            raise RuntimeError(
                f"compile(strict=True): {name} cannot be replayed, because of {cause}"
            )
        calls.count_handover(f"compile: {cause}")
        return self._fused(*args, **kwargs)

    def capture(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        failure: _Failure | None = None
        tried = set()
        for pins in _ATTEMPTS:
            if failure and failure.is_asked_for and Pins.GIVEN_FLOATS in pins:
                continue
            try:
                survey = Survey(self._function, args, kwargs, pins, self._varies)
                memory = Memory(survey, pins)
            except (Uncapturable, RecursionError, BufferError) as obstacle:
                return self.run_uncaptured(str(obstacle), args, kwargs)
            if (counts := (*(x.number for x in survey.floats), -len(memory.inputs))) in tried:
                continue
            tried.add(counts)
            try:
                replay = self._attempt(survey, memory)
                break
            except _Failure as caught:
                failure = caught
                if isinstance(caught.error, Uncapturable):
                    replay = _plain_replay(survey, memory, str(caught.error))
                    break
        else:
            assert failure is not None
            if failure.has_read:
                raise _explained(failure.error) from failure.error
            # The function's own error comes after its writes, and Tilery's may not come at all.
            result = self.run_plainly(args, kwargs)
            calls.count_handover(f"compile: {failure.error}")
            self._insert(_plain_replay(survey, memory, str(failure.error)))
            return result
        self._insert(replay)
        return _replay([replay], args, kwargs, _Once(self))

    def _insert(self, replay: _core._Replay) -> None:
        self.replays.insert(0, replay)
        del self.replays[_MAX_CAPTURES:]

    def _varies(self, path: Path, value: Any) -> bool:
        if len(self._floats) > _MAX_WATCHED_FLOATS:
            self._floats.clear()
        if self._floats.setdefault(path, value) != value:
            self._floats[path] = None
        return self._floats.get(path) is None

    def _attempt(self, survey: Survey, memory: Memory) -> _core._Replay:
        capture = _core._Capture()
        handovers: list[str] = []

        def watch(name: str) -> None:
            if not capture.has_refused_read():
                handovers.append(name)

        try:
            memory.add_parameters(capture)
            numbers = {found: _number(capture, found.value, memory) for found in survey.floats}
            stand_ins = StandIns(survey, memory.tensors | numbers)
            draws = generators.Watch(survey.generators)
            try:
                result = self._run(stand_ins, survey, memory, watch)
            finally:
                changes, logged = stand_ins.take_changes(), list(stand_ins.take_logged())
                has_written_to_pinned = memory.restore_pinned()
                if draws.take_back_draws():
                    raise Uncapturable("random numbers")
            if capture.has_refused_read():
                raise TypeError("the function has caught the error")
            if has_written_to_pinned:
                raise Uncapturable("a write to an array whose values it reads")
            memory.add_writes(capture)
            outcome = Outcome(capture, memory, stand_ins.originals())
            for change in changes:
                outcome.add_change(change, survey.guards)
            for log, items in logged:
                outcome.add_logged(log, items)
            finish = outcome.finisher(result)
            if (program := capture.finish()) is None:
                raise Uncapturable("a kernel of the user's, or two devices")
        except Exception as error:
            if handovers and _passes_through(error, "tilery._handover."):
                raise _Failure(RuntimeError(f"a hand-over for {handovers[-1]}"), False) from None
            raise _Failure(error, capture.has_refused_read()) from None
        finally:
            capture.close()
        stream = memory.library.stream(program.device)
        replay = _core._Replay(survey.guards, memory.described(True))
        replay.set_program(program, outcome.outputs, stream, finish)
        vars(replay)["held"] = survey.guards, outcome.outputs, stream, finish
        return replay

    def _run(
        self, stand_ins: StandIns, survey: Survey, memory: Memory, watch: Callable[[str], None]
    ) -> Any:
        kwargs = dict(stand_ins.kwargs)
        out = None if self._takes_out else kwargs.pop("out", None)
        library = memory.library
        allows_buffers = not survey.spelling.names >= {"torch", "asarray"}
        call = calls.Call(stand_ins.function, self._strict, allows_buffers)
        call.watch = watch
        with library.capturing():
            result = decorator.run_captured(call, library.name, stand_ins.args, kwargs)
        if out is None:
            return result
        _assign(result, out)
        return out


class _Once:
    """For the first replay, which another thread may have made unlike its capture."""

    def __init__(self, captures: _Captures) -> None:
        self.capture = self.run_plainly = captures.run_plainly
        self.run_uncaptured = captures.run_uncaptured


class _Failure(Exception):
    def __init__(self, error: Exception, has_read: bool) -> None:
        self.error, self.has_read = error, has_read
        #: Whether the user's own line has asked for the value, and no library's function.
        self.is_asked_for = has_read and _asks_for_a_value(error.__traceback__)


def _plain_replay(survey: Survey, memory: Memory, cause: str) -> _core._Replay:
    replay = _core._Replay(survey.guards, memory.described(False))
    vars(replay).update(held=survey.guards, cause=cause)
    return replay


def _number(capture: _core._Capture, value: Any, memory: Memory) -> _core.Tensor:
    number = capture.add_number(memory.device)
    if type(value) is float or memory.library.name == "torch":
        return number
    return _core._scalar(_core.astype(number, value.dtype))


def _assign(result: Any, out: Any) -> None:
    sources = [_core._copy(x) for x in results.values_in(result)]
    targets = out if isinstance(out, (list, tuple)) else [out]
    for source, target in zip(sources, targets, strict=True):
        _core._update(target, source)


def _passes_through(error: Exception, prefix: str) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(str(frame.f_globals.get("__name__")).startswith(prefix) for frame, _ in frames)


def _asks_for_a_value(trace: TracebackType | None) -> bool:
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    if trace is None or not aliases.is_users(trace.tb_frame.f_globals, ""):
        return False
    callee = listing_of(trace.tb_frame.f_code).callee_at(trace.tb_lasti)
    value = None if callee is None else exposure.value_in(trace.tb_frame, callee)
    is_pythons = getattr(value, "__module__", None) in ("builtins", "math", "cmath")
    return callee is None or (is_pythons and isinstance(value, (type, BuiltinFunctionType)))


def _explained(error: Exception) -> TypeError:
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [pair for pair in frames if aliases.is_users(pair[0].f_globals, "")]
    others = [
        pair
        for pair in frames
        if exposure.package_of(pair[0].f_globals.get("__name__")) != "tilery"
    ]
    where = "the function"
    if chosen := (own or others)[-1:]:
        [line] = traceback.StackSummary.extract(iter(chosen))
        where = f"{line.filename}, line {line.lineno}" + (f" (`{line.line}`)" if line.line else "")
    return TypeError(
        f"compile: {where} needs the values of a tensor or a float argument, which a capture does "
        "not have. Choose with ty.where or ty.cond, repeat with ty.while_loop, and use NumPy's "
        "functions in place of math's; or use ty.fuse, which runs the body at every call"
    )
