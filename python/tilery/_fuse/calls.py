"""The fused call that is running, and the count of what was handed to other libraries."""

import collections
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from tilery import _core


class Watch(Protocol):
    """What a capture wants to know of the call."""

    def before_handover(self, name: str) -> None: ...

    def before_file(self) -> None: ...

    def before_gradient(self, is_read: bool) -> None:
        """An argument's `grad` is to be read, or else set."""

    def adopts(self, is_usual: bool = False) -> bool:
        """Whether a new array is to be a tensor, even unless that is usual."""


class Call:
    library = "numpy"
    #: Whether the call around it gets its results as tensors.
    is_joined = False
    has_tensors = True
    #: Whether the plain function would have had NumPy's arrays for all its tensors.
    poses_as_numpy = False
    #: Whether it is recorded for a derivative or a batch, whose values no real array can take.
    is_transformed = False
    watch: Watch | None = None
    #: Kept, since the function may catch it.
    refusal: str | None = None
    #: Of the arguments that the function also reaches by other ways.
    exports: Sequence[Any] = ()

    def __init__(self, function: Callable[..., Any], strict: bool, has_buffers: bool) -> None:
        self.outer = outer = current(None)
        self.function = function
        if outer is not None:
            self.watch, self.is_transformed = outer.watch, outer.is_transformed
        self.has_buffers = has_buffers
        self.strict: bool = strict or (outer is not None and outer.strict)
        #: By name. It shares them with the calls around it.
        self.handovers: dict[str, None] = {} if outer is None else outer.handovers
        #: For `exposure`: by a use of a variable, its last value and what was found of that.
        self.verdicts: dict[Any, tuple[Any, bool]] = {}

    def end(self) -> None:
        """When the function has ended."""
        self.exports = ()
        self.verdicts.clear()
        if self.refusal is not None:
            raise RuntimeError(self.refusal)


current: Callable[[None], Call | None] = _core._call_variable().get

_counts: collections.Counter[str] = collections.Counter()
#: The hand-overs behind each living result, by its id.
_in_use: dict[int, tuple[weakref.ref[Any], tuple[str, ...]]] = {}


def permit_handover(name: str, call: Call | None = None) -> None:
    call = call or current(None)
    if call is not None and call.watch:
        call.watch.before_handover(name)
    if call is not None and call.strict:
        function = getattr(call.function, "__qualname__", "the function")
        refusal = f"fuse(strict=True): {function} needs a hand-over to another library, for {name}"
        caller: Call | None = call
        while caller is not None and caller.strict:
            caller.refusal, caller = refusal, caller.outer
        raise RuntimeError(refusal)


def permit_file() -> None:
    if (call := current(None)) and call.watch:
        call.watch.before_file()


def count_handover(name: str) -> None:
    call = current(None)
    # A capture runs it once for all calls, or else fails and is counted for that.
    if call is None or call.watch is None:
        _counts[name] += 1
    if call:
        call.handovers[name] = None


def note_result(result: object, names: Iterable[str]) -> None:
    """Has `explain` name these hand-overs for as long as `result` lives."""
    key, forget = id(result), _in_use.pop
    _in_use[key] = weakref.ref(result, lambda _: forget(key, None)), tuple(names)


def count_of_handovers() -> int:
    return _counts.total()


def explain_handovers(of_process: bool) -> str:
    if call := current(None):
        names = list(call.handovers)
    elif of_process:
        names = list(_counts)
    else:
        names = [name for _, names in list(_in_use.values()) for name in names]
    return "".join(f"fallback: {name}\n" for name in dict.fromkeys(names))
