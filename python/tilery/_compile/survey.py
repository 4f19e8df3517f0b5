"""All that a call can see: its arguments, and what the user's code behind the function names."""

import argparse
import collections
import copy
import dataclasses
import enum
import sys
from collections.abc import Callable, Iterable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tilery._compile import generators, holders
from tilery._compile.guards import ARGS, KWARGS, Fetch, Guards, Uncapturable
from tilery._compile.spelling import Spelling
from tilery._fuse import aliases, exposure, nesting
from tilery._fuse.bytecode import globals_of

_FLOATS = (float, np.float16, np.float32, np.float64)
_BY_VALUE = (int, float, complex, str, bytes, slice, range, frozenset, np.generic, np.dtype)

Path = tuple[Any, ...]


class Pins(enum.Flag):
    """What belongs to the signature although it could be a run-time value."""

    NOTHING = 0
    #: Floats other than arguments. One that has never changed is pinned anyway.
    NAMED_FLOATS = enum.auto()
    GIVEN_FLOATS = enum.auto()
    NAMED_ARRAYS = enum.auto()


@dataclasses.dataclass(eq=False)
class Found:
    value: Any
    #: Among the values that the guards fetch.
    number: int
    path: Path
    #: Whether it is an argument, or lies in a container that is one.
    is_given: bool
    children: "dict[Any, Found]" = dataclasses.field(default_factory=dict)
    #: What a function's or an object's copy is made with, beside its contents.
    supports: "dict[Any, Found]" = dataclasses.field(default_factory=dict)
    #: What a holder that can be changed had in it.
    contents: dict[Any, Any] | None = None


class Survey:
    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        pins: Pins,
        varies: Callable[[Path, Any], bool],
    ) -> None:
        self.spelling = Spelling()
        self._package = exposure.package_of(getattr(function, "__module__", None))
        self._pins, self._varies = pins, varies
        # The names that are followed decide which functions are met, and the other way round.
        known = -1
        while known < len(self.spelling):
            known = len(self.spelling)
            self._start()
            self.args = self._visit(args, Fetch("again", ARGS), ("args",), True)
            self.kwargs = self._visit(kwargs, Fetch("again", KWARGS), ("kwargs",), True)
            self.function = self._visit(function, Fetch("constant", key=function), (), False)
        if "random" in self.spelling.names:
            self.generators.append(np.random)

    def _start(self) -> None:
        self.guards = Guards()
        #: All but numbers and the like, by id.
        self.found: dict[int, Found] = {}
        self.arrays: list[Found] = []
        self.floats: list[Found] = []
        self.generators: list[Any] = []
        #: Lists that are only appended to, and whether a variable has each.
        self.logs: list[tuple[Found, bool]] = []
        #: The keys of the counters in a namespace, by its id.
        self.counters: dict[int, set[str]] = collections.defaultdict(set)
        self.namespaces: set[int] = set()

    def _visit(self, value: Any, fetch: Fetch, path: Path, is_given: bool) -> Found:
        kind = type(value)

        def guarded(test: str, expected: Any = kind, detail: Any = 0) -> Found:
            return Found(value, self.guards.add(fetch, test, expected, detail), path, is_given)

        if kind in _FLOATS and self._is_number(value, path, is_given):
            self.floats.append(guarded("number"))
            return self.floats[-1]
        if issubclass(kind, _BY_VALUE) or _is_torchs_value(kind):
            return guarded("equal", value)
        if value is None or value is ... or (kind is tuple and not value):
            return guarded("identical", value)
        if id(value) in self.found:
            guarded("same_as", None, self.found[id(value)].number)
            return self.found[id(value)]
        role = nesting.role_of(kind)
        if issubclass(kind, (set, bytearray)) or _is_long_table(value):
            return guarded("equal", copy.copy(value))
        if (generator := generators.behind(value)) is not None:
            self.generators.append(generator)
            return guarded("identical", value)
        if hasattr(kind, "__next__") and not hasattr(kind, "write"):
            raise Uncapturable("an iterator")

        if role in (nesting.ARRAY, nesting.TENSOR):
            self.arrays.append(found := guarded("of_type"))
        elif issubclass(kind, nesting.SEQUENCES):
            found = guarded("sized", kind, len(value))
        elif issubclass(kind, dict):
            found = guarded("keyed", kind, tuple(value))
        elif kind in holders.PARTS or kind is CellType or self._has_attributes(value, role):
            found = guarded("of_type")
        elif kind is FunctionType and path[:1] in (("args",), ("kwargs",)):
            # A lambda is a new object in each call.
            found = guarded("of_type")
            for name in ("__code__", "__globals__"):
                own = getattr(value, name)
                self.guards.add(Fetch("attribute", found.number, name), "identical", own)
        else:
            found = guarded("identical", value)
        self.found[id(value)] = found
        if role not in (nesting.ARRAY, nesting.TENSOR):
            self._enter(found, role)
        return found

    def _is_number(self, value: Any, path: Path, is_given: bool) -> bool:
        if is_given:
            return Pins.GIVEN_FLOATS not in self._pins
        return self._varies(path, value) and Pins.NAMED_FLOATS not in self._pins

    def _has_attributes(self, value: Any, role: int) -> bool:
        if role != nesting.OBJECT:
            return role == nesting.CONTAINER
        package = exposure.package_of(type(value).__module__)
        is_foreign = package in exposure.TOLERANT_PACKAGES - {"__main__"}
        has_state = type(value).__dictoffset__ != 0 or hasattr(value, "__slots__")
        return (
            has_state
            and not issubclass(type(value), enum.Enum)
            and (not is_foreign or type(value) is argparse.Namespace)
        )

    def _enter(self, found: Found, role: int) -> None:
        value, kind = found.value, type(found.value)
        if kind is FunctionType:
            self._enter_function(found)
        elif kind in holders.PARTS:
            for name in holders.PARTS[kind]:
                self._child(found, name, getattr(value, name), "attribute")
        elif kind is ModuleType and self._is_users(vars(value)):
            names = vars(value) if self.spelling.is_reflective else self.spelling.names
            found.supports["globals"] = self._namespace(
                vars(value), sorted(names & vars(value).keys())
            )
        elif issubclass(kind, type):
            self._enter_class(found)
        elif kind is CellType:
            self._enter_cell(found, "")
        elif issubclass(kind, nesting.COLLECTIONS):
            contents = holders.contents_of(value)
            found.contents = None if issubclass(kind, tuple) else contents
            for key, item in contents.items():
                self._child(found, key, item, "item", found.is_given)
            self._add_class(found)
        elif self._has_attributes(value, role):
            self._enter_object(found, role)

    def _child(
        self,
        holder: Found,
        key: Any,
        item: Any,
        source: Any,
        is_given: bool = False,
        number: int | None = None,
    ) -> None:
        fetch = Fetch(source, holder.number if number is None else number, key)
        holder.children[key] = self._visit(item, fetch, (*holder.path, key), is_given)

    def _named(self, holder: Found, name: str, key: str, source: Any, number: int) -> None:
        """A variable or an attribute, of which the code may use less than all."""
        assert holder.contents is not None
        item, fetch = holder.contents[key], Fetch(source, number, key)
        is_variable = id(holder.value) in self.namespaces or type(holder.value) is CellType
        if type(item) is list and self.spelling.is_log(name) and id(item) not in self.found:
            log = Found(item, self.guards.add(fetch, "of_type", list), (), False)
            self.logs.append((log, is_variable))
        elif is_variable and self.spelling.is_counter(name) and _holds_only_numbers(item):
            self.counters[id(holder.value)].add(key)
        else:
            is_given = holder.is_given and nesting.role_of(type(holder.value)) == nesting.CONTAINER
            self._child(holder, key, item, source, is_given, number)

    def _constant(self, value: Any, path: Path) -> Found:
        """What an object that is already guarded cannot be parted from."""
        return self.found.get(id(value)) or self._visit(
            value, Fetch("constant", key=value), path, False
        )

    def _enter_function(self, found: Found) -> None:
        function = found.value
        # The body of a fused or compiled function is the user's, if its wrapper is not.
        if wrapped := vars(function).get("__wrapped__"):
            if exposure.package_of(function.__globals__.get("__name__")) == "tilery":
                found.supports["wrapped"] = self._constant(wrapped, found.path)
                return
        is_users = self._is_users(function.__globals__)
        if is_users:
            self.spelling.add(function.__code__)
            names = sorted(globals_of(function.__code__))
            if "globals" in function.__code__.co_names:
                names = [name for name in function.__globals__ if not name.startswith("__")]
            found.supports["globals"] = namespace = self._namespace(function.__globals__, names)
            found.supports |= {
                ("global", name): namespace.children[name]
                for name in names
                if name in namespace.children
            }
        elif not wrapped:
            return
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name) is not None:
                self._child(found, name, getattr(function, name), "attribute")
        if function.__closure__:
            cells = self.guards.add(
                Fetch("attribute", found.number, "__closure__"), "of_type", tuple
            )
            for place, name in enumerate(function.__code__.co_freevars):
                cell = function.__closure__[place]
                found.supports[place] = self._cell(cell, Fetch("item", cells, place), found, name)

    def _cell(self, cell: CellType, fetch: Fetch, function: Found, name: str) -> Found:
        if id(cell) in self.found:
            return self._visit(cell, fetch, (), False)
        number = self.guards.add(fetch, "of_type", CellType)
        found = self.found[id(cell)] = Found(cell, number, (*function.path, name), False)
        self._enter_cell(found, name)
        return found

    def _enter_cell(self, found: Found, name: str) -> None:
        found.contents = holders.contents_of(found.value)
        if found.contents:
            self._named(found, name, "cell_contents", "attribute", found.number)
        else:
            self.guards.add(Fetch("attribute", found.number, "cell_contents"), "absent")

    def _namespace(self, namespace: dict[str, Any], names: Iterable[str]) -> Found:
        key = id(namespace)
        if key not in self.found:
            number = self.guards.add(Fetch("constant", key=namespace), "identical", namespace)
            path = ("globals", namespace.get("__name__"))
            self.found[key] = Found(namespace, number, path, False, contents=dict(namespace))
            self.namespaces.add(key)
        found = self.found[key]
        for name in names:
            if name in namespace and name not in found.children:
                self._named(found, name, name, "item", found.number)
            elif name not in namespace and name in self.spelling.stored_globals:
                self.guards.add(Fetch("item", found.number, name), "absent")
        return found

    def _enter_class(self, found: Found) -> None:
        kind = found.value
        if not self._is_users_class(kind):
            return
        found.contents = holders.contents_of(kind)
        members = self.guards.add(Fetch("constant", key=vars(kind)), "of_type", type(vars(kind)))
        names = self._attribute_names(kind)
        is_named = not self.spelling.callees.isdisjoint(each.__name__ for each in _family_of(kind))
        for name, member in found.contents.items():
            is_code = type(member) in (FunctionType, *holders.PARTS)
            if name.startswith("__"):
                is_constructor = name in _CONSTRUCTORS
                is_meant = is_code and (is_named if is_constructor else name not in _NEVER_RUN)
            else:
                is_meant = name in names
            if is_meant:
                self._named(found, name, name, "item", members)
        for place, base in enumerate(kind.__bases__):
            found.supports[place] = self._constant(base, (base.__qualname__,))

    def _add_class(self, found: Found) -> None:
        kind = type(found.value)
        if self._is_users_class(kind):
            found.supports["class"] = self._constant(kind, (kind.__qualname__,))

    def _enter_object(self, found: Found, role: int) -> None:
        value, kind = found.value, type(found.value)
        if nesting.is_xarrays(kind):
            raise Uncapturable("an object of xarray")
        self._add_class(found)
        found.contents = holders.contents_of(value)
        own = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
        attributes = found.number
        if kind.__dictoffset__:
            fetch = Fetch("attribute", found.number, "__dict__")
            attributes = self.guards.add(fetch, "keyed", type(own), tuple(own))
        names = self._attribute_names(kind)
        follows_all = role == nesting.CONTAINER or self.spelling.is_reflective
        for name, item in found.contents.items():
            # PyTorch's modules keep their weights in dicts.
            if (
                follows_all
                or name in names
                or (hasattr(kind, "__getattr__") and type(item) is dict)
            ):
                place = ("item", attributes) if name in own else ("attribute", found.number)
                self._named(found, name, name, *place)

    def _attribute_names(self, kind: type) -> set[str]:
        return aliases.attribute_names(kind, self.spelling.names)

    def _is_users(self, namespace: dict[str, Any]) -> bool:
        return aliases.is_users(namespace, self._package)

    def _is_users_class(self, kind: type) -> bool:
        module = sys.modules.get(kind.__module__)
        namespace = {"__name__": kind.__module__} if module is None else vars(module)
        return self._is_users(namespace) and not issubclass(kind, enum.Enum)


_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
#: No capture runs these, and they name every field.
_NEVER_RUN = frozenset({"__repr__", "__str__", "__del__", "__getstate__", "__annotate_func__"})


def _family_of(kind: type) -> list[type]:
    children: list[type] = type.__subclasses__(kind)
    return [kind, *(each for child in children for each in _family_of(child))]


def _is_torchs_value(kind: type) -> bool:
    return kind.__module__ == "torch" and kind.__name__ in ("device", "dtype", "Size")


def _is_long_table(value: Any) -> bool:
    return nesting.is_long(value) and nesting.has_only_atoms(value)


def _holds_only_numbers(value: Any) -> bool:
    if nesting.role_of(type(value)) in (nesting.ARRAY, nesting.TENSOR):
        return False
    items = [value] if isinstance(value, int) else nesting.contents_of(value).values()
    return not any(nesting.role_of(type(item)) for item in items)
