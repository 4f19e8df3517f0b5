"""What a survey has found: a graph of objects, and the guards that find them again."""

import collections
import dataclasses
import enum
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from tilery._compile.guards import Guards, Uncapturable
from tilery._compile.spelling import Spelling
from tilery._graphs import reachable

Path = tuple[Any, ...]


class Pins(enum.Flag):
    """What belongs to the signature although it could be a run-time value."""

    NOTHING = 0
    #: Counts, and floats other than arguments. One that has never changed is pinned anyway.
    NAMED_NUMBERS = enum.auto()
    GIVEN_FLOATS = enum.auto()
    #: Arrays of integers and booleans, other than arguments.
    NAMED_INDICES = enum.auto()
    NAMED_ARRAYS = enum.auto()
    #: Which of PyTorch's tensors have a `grad`.
    GRADIENTS = enum.auto()


@dataclasses.dataclass(eq=False)
class Found:
    value: Any
    #: Among the values that the guards fetch.
    number: int
    path: Path
    #: Whether it is an argument, or lies in a container that is one.
    is_given: bool = False
    children: "dict[Any, Found]" = dataclasses.field(default_factory=dict)
    #: What else it leads to, such as its class or its globals.
    supports: "dict[Any, Found]" = dataclasses.field(default_factory=dict)
    #: What a holder that can be changed had in it.
    contents: dict[Any, Any] | None = None
    #: The guards' numbers of its attributes that are only added to.
    tallies: dict[str, int] = dataclasses.field(default_factory=dict)


class Findings:
    args: Found
    kwargs: Found
    function: Found

    def __init__(self, spelling: Spelling, pins: Pins, package: str) -> None:
        """That of the function is the user's, even if it is installed."""
        self.spelling, self.pins, self.package = spelling, pins, package
        self.guards = Guards()
        #: All but numbers and the like, by id.
        self.found: dict[int, Found] = {}
        self.arrays: list[Found] = []
        #: The floats and counts that are run-time values.
        self.numbers: list[Found] = []
        #: What `substitutes` has one for.
        self.substituted: list[Found] = []
        #: The arrays whose values belong to the signature.
        self.pinned: set[Found] = set()
        #: What no copy can stand in for.
        self.sealed: list[Found] = []
        self.generators: list[Any] = []
        #: Those that are compared whole, each with a copy.
        self.tables: list[tuple[Any, Any]] = []
        #: Lists that are only appended to, and whether a variable has each.
        self.logs: list[tuple[Found, bool]] = []
        #: The keys of the counters in a namespace or a cell, by its id.
        self.counters: dict[int, set[str]] = collections.defaultdict(set)
        self.namespaces: set[int] = set()

    def pin(self) -> None:
        """The arrays that `pins` has, and all that lies behind a seal."""
        pins = self.pins
        behind = reachable(self.sealed, self._links)
        for found in self.arrays:
            dtype = str(getattr(found.value, "dtype", ""))
            is_index = Pins.NAMED_INDICES in pins and ("int" in dtype or "bool" in dtype)
            if found.is_given and found in behind:
                raise Uncapturable("an argument that it also reaches where it cannot be replaced")
            is_named = Pins.NAMED_ARRAYS in pins and not _has_gradient(found.value)
            if not found.is_given and (found in behind or is_index or is_named):
                self.pinned.add(found)
        for found in behind.intersection(self.numbers):
            self.numbers.remove(found)
            self.guards.pin(found.number, found.value)
        if not self.numbers:
            self.substituted.clear()

    def holders_of(self, targets: Iterable[Found]) -> set[Found]:
        """These, and all that leads to one and lies behind no seal."""
        parents, behind = collections.defaultdict(list), reachable(self.sealed, self._links)
        for found in self.found.values():
            for child in () if found in behind else self._links(found):
                parents[child].append(found)
        return reachable(targets, parents.__getitem__)

    def _links(self, found: Found) -> list[Found]:
        supports = found.supports
        # A function needs only its own globals, unless it shares one that is assigned.
        if type(found.value) is FunctionType and self.spelling.stored_globals.isdisjoint(
            found.value.__code__.co_names
        ):
            supports = {key: each for key, each in supports.items() if key != "globals"}
        return [*found.children.values(), *supports.values()]


def _has_gradient(array: Any) -> bool:
    return getattr(array, "requires_grad", False) and sys.modules["torch"].is_grad_enabled()
