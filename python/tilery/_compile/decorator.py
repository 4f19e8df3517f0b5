"""The decorator, and what it tries when a call is like none before."""

import functools
import sys
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from tilery import _core, _torch
from tilery._compile.attempt import Attempt, Options
from tilery._compile.failures import Failure
from tilery._compile.findings import Path, Pins
from tilery._compile.guards import Uncapturable
from tilery._compile.survey import Met, survey
from tilery._fuse import aliases, calls, decorator

Function = Callable[..., Any]

_MAX_CAPTURES = 128
_MAX_WATCHED_NUMBERS = 4096
#: After so many captures in a row that serve one call at most, ever more calls go without one.
_MAX_VAIN_CAPTURES = 16
_MAX_PAUSE = 256
#: Each function of an installed library that is met costs an attempt.
_MAX_MET_FUNCTIONS = 200
#: A capture that fails is tried again with more in its signature.
_PINS = [
    arrays | floats
    for arrays in (Pins.NOTHING, Pins.NAMED_INDICES, Pins.NAMED_ARRAYS)
    for floats in (Pins.NOTHING, Pins.NAMED_NUMBERS, Pins.NAMED_NUMBERS | Pins.GIVEN_FLOATS)
]

_replay = _core._replayer()


@overload
def compile(function: Function, /, *, strict: bool = False) -> Function: ...
@overload
def compile(*, strict: bool = False) -> Callable[[Function], Function]: ...
def compile(function: Any = None, /, *, strict: bool = False) -> Any:
    """As `fuse`, but runs the body once for each signature, and then replays its kernels.

    A signature has the arrays' dtypes, shapes, strides and devices, and all arguments other than
    floats. Arrays and floats that the function names, as globals or attributes, are read afresh at
    each call. The body cannot read an array's values: it chooses with `where` or `cond`, and
    repeats with `loop`, `while_loop` or a plain loop of a fixed length.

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
    """`_replay` calls the public methods when it has no program for a call."""

    def __init__(self, function: Function, fused: Function, strict: bool) -> None:
        #: The last used comes first.
        self.replays: list[_core._Replay] = []
        self._function, self._fused, self._strict = function, fused, strict
        #: For the floats other than arguments: the first value, or None once it has changed.
        self._floats: dict[Path, Any] = {}
        #: The integers that the function has been seen to change.
        self._counts: set[Path] = set()
        self._pins = Pins.NOTHING
        self._met: list[Met] = []
        self._vain_count, self._pause, self._pause_cause = 0, 0, ""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function, self._fused, self._strict)

    def run_plainly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._fused(*args, **kwargs)

    def run_uncaptured(self, cause: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._fall_back(cause)
        return self._fused(*args, **kwargs)

    def capture(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._pause > 0:
            self._pause -= 1
            return self.run_uncaptured(self._pause_cause, args, kwargs)
        try:
            attempt, ending = self._attempts(args, kwargs)
        except (Uncapturable, RecursionError, BufferError) as obstacle:
            attempt, ending = None, Failure(Uncapturable(obstacle), False)
        if not isinstance(ending, Failure):
            assert attempt is not None
            self._counts.update(attempt.counts)
            self._keep(ending, "a new signature in each call" if attempt.is_fleeting else None)
            return _replay([ending], args, kwargs, _Once(self))
        cause = str(ending.error)
        plain = None if attempt is None else attempt.plain_replay(cause)
        if isinstance(ending.error, Uncapturable):
            self._keep(plain, cause)
            return self.run_uncaptured(cause, args, kwargs)
        if ending.has_read:
            raise ending.explained() from ending.error
        # The function's own error comes after its writes, and Tilery's may not come at all.
        result = self.run_plainly(args, kwargs)
        self._keep(plain, cause)
        self._fall_back(cause)
        return result

    def _attempts(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Attempt, _core._Replay | Failure]:
        """The one whose guards are to be kept, and how the last has ended."""
        failed: dict[tuple[Any, ...], tuple[Attempt, Failure]] = {}
        for pins in _PINS:
            attempt = self._prepare(args, kwargs, pins, False)
            if attempt.parameters() in failed:
                continue
            ending = attempt.run()
            if self._follows_more(attempt):
                return self._attempts(args, kwargs)
            if attempt.watch.needs_gradients:
                self._pins = Pins.GRADIENTS
                return self._attempts(args, kwargs)
            is_final = not isinstance(ending, Failure) or isinstance(ending.error, Uncapturable)
            if attempt.watch.could_adopt_more and (attempt.has_pinned_number or not is_final):
                other = self._prepare(args, kwargs, pins, True)
                if not isinstance(replay := other.run(), Failure):
                    return other, replay
            if not isinstance(ending, Failure) or is_final:
                return attempt, ending
            failed[attempt.parameters()] = attempt, ending
        # The first has the fewest pins, so its guards let the most calls pass.
        ends = list(failed.values())
        return ends[0][0], ends[-1][1]

    def _follows_more(self, attempt: Attempt) -> bool:
        if (met := attempt.callees.unsurveyed) is None or len(self._met) >= _MAX_MET_FUNCTIONS:
            return False
        self._met = [*self._met, met]
        return True

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], pins: Pins, adopts_all: bool
    ) -> Attempt:
        findings = survey(self._function, args, kwargs, pins | self._pins, self._varies, self._met)
        reach = self._reach
        if reach.obstacle and all(isinstance(x.value, np.ndarray) for x in findings.arrays):
            raise Uncapturable(reach.obstacle)
        options = Options(self._strict, decorator.takes_out(self._function), reach.allows_buffers)
        if sys.modules.get("torch") and _torch.of_autograd("captures").needs_tape(findings, reach):
            recorded: Attempt = _torch.of_autograd("captures").TapeAttempt(
                findings, options, adopts_all
            )
            return recorded
        return Attempt(findings, options, adopts_all)

    @functools.cached_property
    def _reach(self) -> aliases.Reach:
        """Not before the globals that the function names exist."""
        return aliases.Reach(self._function)

    def _keep(self, replay: _core._Replay | None, why_vain: str | None) -> None:
        if replay is not None:
            self.replays.insert(0, replay)
            del self.replays[_MAX_CAPTURES:]
        self._vain_count = 0 if why_vain is None or self._strict else self._vain_count + 1
        if why_vain is not None and (excess := self._vain_count - _MAX_VAIN_CAPTURES) > 0:
            self._pause, self._pause_cause = min(excess**3, _MAX_PAUSE), why_vain

    def _fall_back(self, cause: str) -> None:
        if self._strict:
            name = getattr(self._function, "__qualname__", "the function")
            raise RuntimeError(
                f"compile(strict=True): {name} cannot be replayed, because of {cause}"
            )
        calls.count_handover(f"compile: {cause}")

    def _varies(self, path: Path, value: Any) -> bool:
        if len(self._floats) + len(self._counts) > _MAX_WATCHED_NUMBERS:
            self._floats.clear()
            self._counts.clear()
        if type(value) is int:
            return path in self._counts
        if self._floats.setdefault(path, value) != value:
            self._floats[path] = None
        return self._floats.get(path) is None


class _Once:
    """For the first replay, which another thread may have made unlike its capture."""

    def __init__(self, captures: _Captures) -> None:
        self.capture = self.run_plainly = captures.run_plainly
