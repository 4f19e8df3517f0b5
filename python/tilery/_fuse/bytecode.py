"""What a function's instructions name and call, and which of them may run after which."""

import bisect
import dis
import functools
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any, Literal, NamedTuple

from tilery._graphs import reachable

_PREFIXES = ("EXTENDED_ARG", "PRECALL", "KW_NAMES", "NOP", "NOT_TAKEN")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_RETURNS = ("RETURN_VALUE", "RETURN_CONST")
_NEVER_FOLLOWED = (
    *_RETURNS,
    *("RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD"),
    "JUMP_BACKWARD_NO_INTERRUPT",
)

Scope = Literal["global", "local", "free", "computed"]


class Step(NamedTuple):
    """An instruction, with those before it that only prepare it."""

    start: int
    operation: str
    argument: Any
    #: By how much the stack grows; for a jump, if it is taken.
    growth: int
    #: The offset that it may jump to.
    target: int | None
    #: For a call, how many values lie above the callee.
    operand_count: int | None


class Use(NamedTuple):
    """A variable with the attributes that follow it, as `np.linalg.eigh`."""

    scope: Scope
    names: tuple[str, ...]
    #: The steps that load its first and last name, and the one that takes it off the stack.
    first: int
    last: int
    taker: int
    is_called: bool
    #: Whether it is called with anything but constants and globals, or is a method of such.
    is_fed: bool


class Listing:
    """A code object's steps. What only leads to a `raise` counts as dead, and has no uses."""

    def __init__(self, code: CodeType) -> None:
        self.steps = list(_steps_of(code))
        self._starts = [step.start for step in self.steps]
        self._free_names = code.co_freevars
        self.live = self._live_steps()
        self.uses = [use for use in self._uses() if use.taker in self.live]
        self.callees = {use.taker: use for use in self.uses if use.is_called}
        #: Those of its calls, and any other text in a constant tuple.
        self.keywords = {
            name for c in code.co_consts if type(c) is tuple for name in c if type(name) is str
        }
        self.has_handlers = any(step.operation == "POP_EXCEPT" for step in self.steps)
        #: For other modules, to keep what they have found out about this code.
        self.findings: dict[Any, Any] = {}

    def step_at(self, offset: int) -> int:
        return max(bisect.bisect_right(self._starts, offset) - 1, 0)

    def callee_at(self, offset: int) -> Use | None:
        return self.callees.get(self.step_at(offset))

    def after(self, index: int) -> set[int]:
        """The live steps that may run later, unless an exception intervenes."""
        return reachable(self._successors(index), self._successors) & self.live

    def is_only_called(self, use: Use) -> bool:
        """At once, by `map`, or through a local variable that has no other use."""
        if use.is_called:
            return True
        step = self.steps[use.taker]
        if step.operation.startswith("STORE_FAST"):
            name = step.argument[0] if isinstance(step.argument, tuple) else step.argument
            loads = [
                other for other in self.uses if (other.scope, other.names[0]) == ("local", name)
            ]
            is_paired = any(
                "LOAD_FAST_" in pair.operation
                and isinstance(pair.argument, tuple)
                and pair.argument[0] == name
                for pair in map(self.steps.__getitem__, self.live)
            )
            return not is_paired and all(load.is_called and len(load.names) == 1 for load in loads)
        mapper = self.callees.get(use.taker)
        return mapper is not None and mapper.names == ("map",) and use.first == mapper.last + 1

    def _successors(self, index: int) -> list[int]:
        step = self.steps[index]
        goes_on = step.operation not in _NEVER_FOLLOWED and index + 1 < len(self.steps)
        return [index + 1] * goes_on + ([] if step.target is None else [self.step_at(step.target)])

    def _live_steps(self) -> set[int]:
        predecessors: list[list[int]] = [[] for _ in self.steps]
        ends = []
        for index, step in enumerate(self.steps):
            for successor in self._successors(index):
                predecessors[successor].append(index)
            is_loop = step.target is not None and step.target <= step.start
            if is_loop or step.operation in _RETURNS:
                ends.append(index)
        return reachable(ends, predecessors.__getitem__)

    def _uses(self) -> Iterator[Use]:
        steps, last, named_calls = self.steps, -1, set()
        for first, step in enumerate(steps):
            if first <= last or not (scope := self._scope_of(step)):
                continue
            # One instruction may load two variables.
            names = [step.argument[-1] if isinstance(step.argument, tuple) else step.argument]
            last = first
            while steps[last + 1].operation in _ATTRIBUTE_LOADS:
                last += 1
                names.append(steps[last].argument)
            taker, is_called = self._taker_of(last)
            operands = steps[last + 1 : taker] + [step] * (len(names) > 1)
            is_fed = is_called and (scope == "computed" or any(map(self._is_variable, operands)))
            if is_called:
                named_calls.add(taker)
            yield Use(scope, tuple(names), first, last, taker, is_called, is_fed)
        for index, step in enumerate(steps):
            if step.operand_count and index not in named_calls:
                # The end of a `with` block is a call too, and so is a comprehension.
                before = steps[index - 1]
                is_implied = before.operation in ("LOAD_CONST", "DUP_TOP", "GET_ITER")
                if not (is_implied and before.argument is None):
                    yield Use("computed", ("",), index, index, index, True, True)

    def _is_variable(self, step: Step) -> bool:
        return step.operand_count is not None or self._scope_of(step) in ("local", "free")

    def _scope_of(self, step: Step) -> Scope | None:
        if step.operation in ("LOAD_GLOBAL", "LOAD_NAME"):
            return "global"
        if step.operation in _ATTRIBUTE_LOADS:
            return "computed"
        if "LOAD_FAST" in step.operation or step.operation == "LOAD_DEREF":
            return "free" if step.argument in self._free_names else "local"
        return None

    def _taker_of(self, load: int) -> tuple[int, bool]:
        """The step that takes what `load` leaves on the stack, and whether it calls that."""
        index, height = load + 1, 0
        while True:
            step = self.steps[index]
            only_pushes = step.operation.startswith(("LOAD_", "PUSH_NULL", "BUILD_"))
            if height + step.growth <= 0 or not (height or only_pushes):
                return index, step.operand_count is not None and height >= step.operand_count
            height += step.growth
            following = max(self._successors(index), default=index)
            if following <= index:
                return index, False
            index = following


_listings: dict[int, tuple[Listing, weakref.ref[CodeType]]] = {}


def listing_of(code: CodeType) -> Listing:
    """By identity, since hashing a code object reads all of it."""
    entry = _listings.get(id(code))
    if entry is None:
        forget = functools.partial(_listings.pop, id(code))
        entry = _listings[id(code)] = Listing(code), weakref.ref(code, forget)
    return entry[0]


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from with_nested(constant)


def globals_of(code: CodeType) -> set[str]:
    steps = (step for each in with_nested(code) for step in listing_of(each).steps)
    return {step.argument for step in steps if step.operation.endswith("_GLOBAL")}


def _steps_of(code: CodeType) -> Iterator[Step]:
    start, growth = None, 0
    for instruction in dis.get_instructions(code):
        name, number = instruction.opname, instruction.arg
        is_jump = instruction.opcode in dis.hasjrel or instruction.opcode in dis.hasjabs
        start = instruction.offset if start is None else start
        growth += dis.stack_effect(instruction.opcode, number, jump=is_jump)
        if name not in _PREFIXES:
            target = instruction.argval if is_jump else None
            yield Step(
                start, name, instruction.argval, growth, target, _operand_count(name, number)
            )
            start, growth = None, 0


def _operand_count(operation: str, number: int | None) -> int | None:
    if operation == "CALL_FUNCTION_EX":
        return 2 if number is None else 1 + (number & 1)
    if operation in ("CALL", "CALL_FUNCTION", "CALL_METHOD"):
        return number
    return (number or 0) + 1 if operation in ("CALL_KW", "CALL_FUNCTION_KW") else None
