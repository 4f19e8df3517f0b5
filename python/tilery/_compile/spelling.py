"""What the code behind a compiled function names, and how it uses those names."""

import importlib.util
import re
import sys
from collections.abc import Sequence
from types import CodeType, ModuleType
from typing import Any

from tilery._fuse.bytecode import Listing, Step, listing_of, with_nested

_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "LOAD_NAME")
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")
_COPIES = ("COPY", "DUP_TOP", "DUP_TOP_TWO")
_SWAPS = ("ROT_THREE", "ROT_TWO", "SWAP")
#: The arguments of a BINARY_OP.
_ADDITIONS, _SUBSCRIPT = (0, 13), 26
#: With one of these, any attribute may be meant.
_REFLECTION = frozenset(
    "__dict__ __getattribute__ __setattr__ asdict astuple attrgetter deepcopy delattr dumps "
    "getattr replace setattr vars".split()
)
#: Those of `str.format` that take an attribute.
_FIELDS = re.compile(r"\{\w*(\.[\w.]+)")
#: With one of these builtins, any global may be.
_EVALUATION = frozenset({"eval", "exec", "globals"})


class Spelling:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.stored_globals: set[str] = set()
        self.stored_attributes: set[str] = set()
        self.callees: set[str] = set()
        #: The variables and attributes that it uses in another way than by a call.
        self.passed: set[str] = set()
        self.is_reflective = False
        #: Whether it asks if two variables are one object.
        self.compares_identities = False
        self._codes: set[CodeType] = set()
        self._read: set[str] = set()
        self._appended: set[str] = set()
        self._counted: set[str] = set()
        self._assigned: set[str] = set()
        self._uncalled: set[str] = set()

    def __len__(self) -> int:
        """It grows with all that is known."""
        return len(self._codes) + len(self.callees) + len(self.names)

    def add(self, function_code: CodeType) -> None:
        for code in with_nested(function_code):
            if code not in self._codes:
                self._codes.add(code)
                self.names.update(code.co_names)
                self.is_reflective |= not _REFLECTION.isdisjoint(code.co_names)
                self._note_uses(listing_of(code))

    def has(self, code: CodeType) -> bool:
        return code in self._codes

    def add_text(self, text: str) -> None:
        """Each word may be that of an attribute which is read."""
        words = re.findall(r"\w+", text)
        self.names.update(words)
        self._read.update(words)

    def is_only_called(self, variable: str) -> bool:
        return variable not in self._uncalled

    def is_log(self, name: str) -> bool:
        """Whether it, or each of its items, is only appended to."""
        return name in self._appended and name not in self._read and name not in self._counted

    def is_counter(self, name: str) -> bool:
        """Whether only a constant integer is added to it, or to a part of it."""
        is_used = name in self._read or name in self._appended or name in self._assigned
        return name in self._counted and not is_used

    def _note_uses(self, listing: Listing) -> None:
        steps = listing.steps
        appended, counting = set(), set()
        for use in listing.uses:
            if use.scope == "global" and (not use.is_called or len(use.names) > 1):
                self._uncalled.add(use.names[0])
            if use.is_called:
                self.callees.add(use.names[-1])
                self.is_reflective |= use.names in (("copy",), ("copy", "copy"))
            else:
                self.passed.add(use.names[-1])
            is_statement = use.is_called and steps[use.taker + 1].operation == "POP_TOP"
            if is_statement and use.names[-1] == "append":
                appended.add(use.last - (3 if _is_subscript(steps, use.last - 2) else 1))
        for index, step in enumerate(steps):
            operation, name = step.operation, step.argument
            if operation in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                self.stored_globals.add(name)
            elif operation in ("STORE_ATTR", "DELETE_ATTR"):
                self.stored_attributes.add(name)
                if index not in counting:
                    self._assigned.add(name)
            elif operation == "MATCH_CLASS":
                self.is_reflective |= name > 0
                self.add_text(" ".join(steps[index - 1].argument))
            elif operation == "LOAD_CONST" and type(name) is str:
                self.add_text(" ".join(_FIELDS.findall(name)))
            elif operation == "IS_OP":
                self.compares_identities |= steps[index - 1].operation != "LOAD_CONST"
            elif operation not in _LOADS:
                pass
            elif index in appended:
                self._appended.add(name)
            elif (store := _end_of_count(steps, index)) is not None:
                self._counted.add(name)
                counting.add(store)
            else:
                self._read.add(name)


def may_name_any_global(names: set[str]) -> bool:
    return not _EVALUATION.isdisjoint(names)


def imports_of(function_code: CodeType, namespace: dict[str, Any]) -> list[ModuleType]:
    """The loaded modules that it imports."""
    names: list[str] = []
    for code in with_nested(function_code):
        steps = listing_of(code).steps
        for index, step in enumerate(steps):
            if step.operation == "IMPORT_NAME":
                name = "." * steps[index - 2].argument + step.argument
                package = namespace.get("__package__")
                name = importlib.util.resolve_name(name, package) if package else name
                names += name, name.partition(".")[0]
    return [sys.modules[name] for name in names if sys.modules.get(name)]


def _is_subscript(steps: Sequence[Step], index: int) -> bool:
    """Whether a constant's subscript begins there."""
    if index < 0 or steps[index].operation not in _CONSTANTS:
        return False
    taker = steps[index + 1]
    return taker.operation == "BINARY_SUBSCR" or taker[1:3] == ("BINARY_OP", _SUBSCRIPT)


def _adds_integer(steps: Sequence[Step], index: int) -> bool:
    if steps[index].operation not in _CONSTANTS or type(steps[index].argument) is not int:
        return False
    adder = steps[index + 1]
    return adder.operation in ("INPLACE_ADD", "BINARY_ADD") or (
        adder.operation == "BINARY_OP" and adder.argument in _ADDITIONS
    )


def _end_of_count(steps: Sequence[Step], load: int) -> int | None:
    """The store, if this load is that of `n += 1`, `calls["f"] += 1` or `self.steps += 1`."""
    first, index = steps[load], load + 1
    is_attribute = first.operation == "LOAD_ATTR"
    if is_attribute and steps[load - 1].operation not in _COPIES:
        return None
    to_parts = (*_COPIES, *_CONSTANTS, "BINARY_SUBSCR", "LOAD_ATTR")
    while not _adds_integer(steps, index):
        step = steps[index]
        if is_attribute or not (
            step.operation in to_parts or step[1:3] == ("BINARY_OP", _SUBSCRIPT)
        ):
            return None
        index += 1
    is_part, index = index > load + 1, index + 2
    is_in_place = steps[index].operation in _SWAPS
    while steps[index].operation in _SWAPS:
        index += 1
    store = steps[index]
    is_own = is_in_place if is_part or is_attribute else store.argument == first.argument
    is_own = is_own and (store.operation in ("STORE_ATTR", "STORE_SUBSCR")) == is_in_place
    return index if is_own and store.operation.startswith("STORE_") else None
