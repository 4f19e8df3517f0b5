"""Finds all that a call can see: its arguments, and what the user's code behind it names."""

import abc
import builtins
import collections
import copy
import decimal
import inspect
import logging
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from types import BuiltinFunctionType, CellType, CodeType, FunctionType
from typing import Any

from tilery._compile import formulas, generators, holders, outside, settings, substitutes
from tilery._compile.findings import Findings, Found, Path, Pins
from tilery._compile.guards import ARGS, KWARGS, Fetch, Uncapturable
from tilery._compile.kinds import WINDOWS, Kind, kind_of
from tilery._compile.spelling import Spelling, imports_of, may_name_any_global
from tilery._core import Tensor
from tilery._fuse import aliases, exposure, nesting
from tilery._fuse.bytecode import globals_of

#: The code of an installed library that an attempt has come to, and its globals.
Met = tuple[CodeType, dict[str, Any]]

_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
#: A call of one of these may make an object of any class.
_MAKERS = frozenset({"__class__", "__init__", "cls", "replace", "type"})
#: A capture seldom runs these, and they name every field.
_SELDOM_RUN = frozenset({"__repr__", "__str__", "__del__", "__getstate__", "__annotate_func__"})


def survey(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    pins: Pins,
    varies: Callable[[Path, Any], bool],
    met: Sequence[Met],
) -> Findings:
    """`varies` says whether a number other than an argument has changed since it was first met."""
    spelling, known = Spelling(), -1
    read_logs: set[int] = set()
    package = exposure.package_of(getattr(function, "__module__", None))
    # The names that are followed decide which functions are met, and the other way round.
    while known < len(spelling) + len(read_logs):
        known = len(spelling) + len(read_logs)
        findings = Findings(spelling, pins, package)
        walk = _Walk(findings, varies, read_logs)
        findings.args = walk.visit(args, Fetch("again", ARGS), ("args",), True)
        findings.kwargs = walk.visit(kwargs, Fetch("again", KWARGS), ("kwargs",), True)
        findings.function = walk.visit(function, Fetch("constant", key=function), ())
        for code, namespace in met:
            walk.enter_installed(code, namespace)
    walk.guard_identities()
    findings.pin()
    return findings


class _Walk:
    def __init__(
        self,
        findings: Findings,
        varies: Callable[[Path, Any], bool],
        read_logs: set[int],
    ) -> None:
        self._findings, self._package, self._varies = findings, findings.package, varies
        self._found, self._guards = findings.found, findings.guards
        self._spelling, self._pins = findings.spelling, findings.pins
        #: By id: what is taken for a log, and what has turned out to be read by another name.
        self._logs: set[int] = set()
        self._read_logs = read_logs
        self._variables: set[Fetch] = set()

    def visit(self, value: Any, fetch: Fetch, path: Path, is_given: bool = False) -> Found:
        own = type(value)

        def guarded(test: str, expected: Any = own, detail: Any = 0) -> Found:
            return Found(value, self._guards.add(fetch, test, expected, detail), path, is_given)

        if self._is_run_time_value(value, path, is_given):
            self._findings.numbers.append(found := guarded("of_type" if own is int else "number"))
            return found
        if id(value) in self._logs:
            self._read_logs.add(id(value))
        if issubclass(own, type) and path[-1:] not in ((value.__name__,), ("__class__",)):
            self._spelling.callees.add(value.__name__)  # It may be called by its other name.
        if id(value) in self._found:
            guarded("same_as", None, self._found[id(value)].number)
            return self._found[id(value)]
        if (generator := generators.behind(value)) is not None:
            self._findings.generators.append(generator)
            return guarded("identical", value)

        kind = kind_of(value)
        if issubclass(own, decimal.Decimal):
            settings.guard_decimal(self._guards)
        if kind is Kind.VALUE or value is None or value is ... or (own is tuple and not value):
            return guarded("equal", value)
        if kind is Kind.TABLE:
            found = guarded("equal", snapshot := copy.copy(value))
            self._findings.tables.append((value, snapshot))
            return found
        if kind is Kind.SEQUENCE:
            found = guarded("sized", own, len(value))
        elif kind is Kind.MAPPING:
            found = guarded("keyed", own, tuple(dict.keys(value)))
        elif kind in (Kind.ARRAY, Kind.CELL, Kind.OBJECT, Kind.PARTS, Kind.WINDOW):
            found = guarded("of_type")
        elif kind is Kind.FUNCTION and self._is_users_function(value):
            # A lambda is a new object in each call.
            is_passed = path[:1] in (("args",), ("kwargs",))
            found = guarded("of_type") if is_passed else guarded("identical", value)
            for name in ("__code__", "__globals__")[: 1 + is_passed]:
                self._guard_attribute(found, name)
        else:
            found = guarded("identical", value)
        self._found[id(value)] = found
        if substitutes.is_math(value):
            self._findings.substituted.append(found)
        self._ENTRIES[kind](self, found)
        return found

    def enter_installed(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """It runs as it is, so all that it names is sealed."""
        self._add_code(code, namespace)
        self._findings.sealed.append(self._namespace(namespace, globals_of(code)))

    def guard_identities(self) -> None:
        """Objects with equal contents have equal guards, but the code may tell them apart."""
        by_class = collections.defaultdict(list)
        for found in self._found.values():
            own = type(found.value)
            is_object = nesting.role_of(own) == nesting.OBJECT and "class" in found.supports
            if is_object or self._spelling.compares_identities:
                by_class[own].append(found.number)
        for numbers in by_class.values():
            if len(numbers) > 1:
                self._guards.add_distinct(numbers)

    def _is_run_time_value(self, value: Any, path: Path, is_given: bool) -> bool:
        is_float = type(value) in formulas.FLOATS
        if not (is_float or type(value) is int):
            return False
        asked = substitutes.QUESTIONS & self._spelling.callees
        if not all(map(self._spelling.is_only_called, asked)):  # It can have no substitute.
            return False
        if is_float and is_given:
            return Pins.GIVEN_FLOATS not in self._pins
        return self._varies(path, value) and Pins.NAMED_NUMBERS not in self._pins

    def _guard_attribute(self, found: Found, name: str) -> None:
        own = getattr(found.value, name)
        test = "equal" if type(own) is str else "identical"
        self._guards.add(Fetch("attribute", found.number, name), test, own)

    def _child(self, holder: Found, item: Any, fetch: Fetch, is_given: bool = False) -> None:
        holder.children[fetch.key] = self.visit(item, fetch, (*holder.path, fetch.key), is_given)

    def _attribute(self, holder: Found, name: str) -> None:
        self._child(holder, getattr(holder.value, name), Fetch("attribute", holder.number, name))

    def _named(self, holder: Found, name: str, fetch: Fetch) -> None:
        """A variable or an attribute, of which the code may use less than all."""
        assert holder.contents is not None
        item, spelling = holder.contents[fetch.key], self._spelling
        is_variable = (
            id(holder.value) in self._findings.namespaces or type(holder.value) is CellType
        )
        is_plain = is_variable or self._has_only_named_uses(holder.value)
        if is_plain and spelling.is_log(name) and self._may_be_log(item):
            self._add_log(item, fetch, is_variable)
        elif is_variable and spelling.is_counter(name) and _holds_only_numbers(item):
            self._findings.counters[id(holder.value)].add(fetch.key)
        elif is_plain and spelling.is_counter(name) and type(item) is int:
            holder.tallies[fetch.key] = self._guards.add(fetch, "of_type", int)
        else:
            is_given = holder.is_given and nesting.role_of(type(holder.value)) == nesting.CONTAINER
            path = (*holder.path, name)
            holder.children[fetch.key] = self.visit(item, fetch, path, is_given)

    def _may_be_log(self, item: Any) -> bool:
        is_table = type(item) in (dict, collections.defaultdict)
        lists = list(item.values()) if is_table else [item]
        return all(type(each) is list for each in lists) and not any(
            id(each) in self._found or id(each) in self._read_logs for each in (item, *lists)
        )

    def _add_log(self, item: Any, fetch: Fetch, is_variable: bool) -> None:
        """A list, or a dict of them."""
        self._logs.add(id(item))
        if type(item) is list:
            log = Found(item, self._guards.add(fetch, "of_type", list), ())
            self._findings.logs.append((log, is_variable))
            return
        number = self._guards.add(fetch, "keyed", type(item), tuple(item))
        self._found[id(item)] = Found(item, number, (), contents=dict(item))
        for key, each in item.items():
            self._add_log(each, Fetch("item", number, key), is_variable)

    def _constant(self, value: Any, path: Path) -> Found:
        """What an object that is already guarded cannot be parted from."""
        return self._found.get(id(value)) or self.visit(value, Fetch("constant", key=value), path)

    def _seal(self, value: Any, fetch: Fetch, path: Path) -> None:
        self._findings.sealed.append(self.visit(value, fetch, path))

    def _enter_array(self, found: Found) -> None:
        self._findings.arrays.append(found)
        # A tensor that is pinned stays PyTorch's, and does not tell when its `grad` is read.
        may_need = self._pins & (Pins.GRADIENTS | Pins.NAMED_ARRAYS)
        if may_need and getattr(found.value, "is_leaf", False) and type(found.value) is not Tensor:
            fetch, path = Fetch("attribute", found.number, "grad"), (*found.path, "grad")
            found.supports["grad"] = self.visit(found.value.grad, fetch, path, found.is_given)

    def _enter_fixed(self, found: Found) -> None:
        """A compiled wrapper, such as a cache, may run the user's code."""
        if type(found.value) in (operator.attrgetter, operator.methodcaller):
            self._spelling.add_text(repr(found.value))
        wrapped = nesting.contents_of(found.value).get("__wrapped__")
        if self._is_users_function(wrapped):
            self._seal(wrapped, Fetch("constant", key=wrapped), found.path)
        elif callable(found.value) and not wrapped:
            _require_known(outside.home_of(found.value)[0])
            if self._spelling.passed.intersection(name := found.path[-1:]) or (
                self._spelling.callees.isdisjoint(name)
            ):
                _require_harmless(found.value)
        elif type(found.value).__module__ == "logging":
            for name in sorted(settings.LEVELS & self._spelling.names & vars(found.value).keys()):
                self._guard_attribute(found, name)

    def _enter_window(self, found: Found) -> None:
        look = WINDOWS[type(found.value)]
        self._seal(look(found.value), Fetch("call", found.number, look), found.path)

    def _enter_parts(self, found: Found) -> None:
        if type(found.value) in holders.COMPILED_METHODS:
            self._guard_attribute(found, "__name__")
        for name in holders.PARTS[type(found.value)]:
            self._attribute(found, name)

    def _enter_collection(self, found: Found) -> None:
        value, own = found.value, type(found.value)
        contents = holders.contents_of(value)
        found.contents = None if issubclass(own, tuple) else contents
        for key, item in contents.items():
            self._child(found, item, Fetch("item", found.number, key), found.is_given)
            for leaf in nesting.leaves_of(key) if type(key) not in (int, str) else ():
                if nesting.role_of(type(leaf)) != nesting.ATOM:  # A copy would be another key.
                    self._seal(leaf, Fetch("constant", key=leaf), (*found.path, key))
        if issubclass(own, collections.OrderedDict) and len(value) > 1:
            self._guards.add_call(found.number, tuple, tuple(value))
        if isinstance(value, collections.defaultdict):
            fetch = Fetch("attribute", found.number, "default_factory")
            self._seal(value.default_factory, fetch, (*found.path, fetch.key))
        if attributes := own.__dictoffset__ and vars(value) is not value and vars(value):
            self._seal(attributes, Fetch("attribute", found.number, "__dict__"), found.path)
        self._add_class(found)

    def _enter_object(self, found: Found) -> None:
        value, own = found.value, type(found.value)
        self._add_class(found)
        if hasattr(own, "__del__"):  # A copy would release what the original still needs.
            self._findings.sealed.append(found)
        found.contents = holders.contents_of(value)
        in_dict = object.__getattribute__(value, "__dict__") if own.__dictoffset__ else {}
        if own.__dictoffset__:
            fetch = Fetch("attribute", found.number, "__dict__")
            number = self._guards.add(fetch, "keyed", type(in_dict), tuple(in_dict))
        for name in nesting.slots_of(own).keys() - found.contents.keys():
            self._guards.add(Fetch("attribute", found.number, name), "absent")
        follows_all = (
            nesting.role_of(own) == nesting.CONTAINER
            or self._spelling.is_reflective
            or not self._is_users_class(own)
        )
        names = found.contents.keys() if follows_all else self._attribute_names(own)
        for name, item in found.contents.items():
            # PyTorch's modules keep their weights in dicts.
            if name in names or (hasattr(own, "__getattr__") and isinstance(item, dict)):
                place = ("item", number) if name in in_dict else ("attribute", found.number)
                self._named(found, name, Fetch(*place, name))  # type: ignore[arg-type]

    def _enter_enum(self, found: Found) -> None:
        self._add_class(found)
        for name, item in vars(found.value).items():
            if nesting.role_of(type(item)) != nesting.ATOM:
                self._seal(item, Fetch("attribute", found.number, name), (*found.path, name))

    def _enter_function(self, found: Found) -> None:
        function = found.value
        wrapped = vars(function).get("__wrapped__")
        module = str(function.__globals__.get("__name__"))
        is_transform = module.startswith(exposure.TRANSFORMS)
        # The body of a fused or compiled function is the user's, if its wrapper is not.
        if wrapped and exposure.package_of(module) == "tilery" and not is_transform:
            found.supports["wrapped"] = self._constant(wrapped, found.path)
            return
        if self._is_users(function.__globals__):
            self._enter_body(found)
        elif not is_transform and not self._has_closure_to_follow(function):
            # `singledispatch` keeps its functions out of reach.
            for each in (wrapped, *vars(function).get("registry", {}).values()) if wrapped else ():
                if self._is_users_function(each):
                    self._seal(each, Fetch("constant", key=each), found.path)
            return
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name) is not None:
                self._attribute(found, name)
        named = self._spelling.names.intersection(vars(function))
        if not all(map(self._spelling.is_counter, named)):
            self._attribute(found, "__dict__")
        if function.__closure__:
            cells = self._guards.add(
                Fetch("attribute", found.number, "__closure__"), "of_type", tuple
            )
            for place, name in enumerate(function.__code__.co_freevars):
                cell, fetch = function.__closure__[place], Fetch("item", cells, place)
                found.supports[place] = self.visit(cell, fetch, (*found.path, name))

    def _has_closure_to_follow(self, function: FunctionType) -> bool:
        """For a library's: whether it has been met, or closes over something of the user's."""
        return self._spelling.has(function.__code__) or any(
            self._may_run_users_code(value) or nesting.role_of(type(value)) == nesting.ARRAY
            for value in exposure.closure_of(function).values()
        )

    def _add_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self._spelling.add(code)
        for module in imports_of(code, namespace):
            self._seal(module, Fetch("constant", key=module), ())

    def _enter_body(self, found: Found) -> None:
        function = found.value
        if cause := outside.unseen_in(function.__code__):
            raise Uncapturable(cause)
        self._add_code(function.__code__, function.__globals__)
        names = globals_of(function.__code__)
        if may_name_any_global(names):
            names |= {name for name in function.__globals__ if not name.startswith("__")}
        found.supports["globals"] = namespace = self._namespace(function.__globals__, names)
        for name in names & namespace.children.keys():
            found.supports["global", name] = namespace.children[name]
        if not substitutes.BUILTINS.isdisjoint(names):
            found.supports["builtins"] = self._builtins_in(namespace)

    def _builtins_in(self, namespace: Found) -> Found:
        if "__builtins__" not in namespace.children:
            own = namespace.value.get("__builtins__", builtins)
            number = self._guards.add(Fetch("constant", key=own), "identical", own)
            found = namespace.children["__builtins__"] = Found(own, number, ())
            if own is builtins or own is vars(builtins):
                self._findings.substituted.append(found)
        return namespace.children["__builtins__"]

    def _enter_cell(self, found: Found) -> None:
        found.contents = holders.contents_of(found.value)
        fetch = Fetch("attribute", found.number, "cell_contents")
        if found.contents:
            self._named(found, found.path[-1], fetch)
        else:
            self._guards.add(fetch, "absent")

    def _enter_module(self, found: Found) -> None:
        namespace = vars(found.value)
        if self._is_users(namespace):
            names = {name for name in namespace if not name.startswith("__")}
            if not self._spelling.is_reflective:
                names &= self._spelling.names
            found.supports["globals"] = self._namespace(namespace, names)
        elif not outside.is_stateless(module := namespace.get("__name__")):
            names = {name for name in namespace.keys() & self._spelling.names if name[:2] != "__"}
            if outside.is_known(module):
                for name in sorted(names & self._spelling.passed):
                    _require_harmless(namespace[name])
                names = {name for name in names if _is_setting(namespace[name])}
            if names:
                self._findings.sealed.append(self._namespace(namespace, names))

    def _namespace(self, namespace: dict[str, Any], names: Iterable[str]) -> Found:
        key = id(namespace)
        if key not in self._found:
            number = self._guards.add(Fetch("constant", key=namespace), "identical", namespace)
            path = ("globals", namespace.get("__name__"))
            self._found[key] = Found(namespace, number, path, contents=dict(namespace))
            self._findings.namespaces.add(key)
        found = self._found[key]
        assert found.contents is not None
        for name in sorted(names):
            fetch = Fetch("item", found.number, name)
            if fetch in self._variables:
                continue
            self._variables.add(fetch)
            if name in found.contents:
                self._named(found, name, fetch)
            else:
                self._guards.add(fetch, "absent")
        return found

    def _enter_class(self, found: Found) -> None:
        own = found.value
        if own.__name__ in self._spelling.callees:
            for base in own.__mro__:
                if type(vars(base).get("__new__")) is BuiltinFunctionType:
                    _require_known(base.__module__)
        if not self._is_users_class(own):
            self._enter_installed_class(found)
            return
        hooks = (
            "__init_subclass__" in vars(base)
            for base in own.__mro__[1:]
            if self._is_users_class(base)
        )
        if type(own) not in (type, abc.ABCMeta) or any(hooks):  # Making a copy would run code.
            self._findings.sealed += found, self._constant(type(own), (type(own).__name__,))
        found.contents = holders.contents_of(own)
        fetch = Fetch("constant", key=vars(own))
        members = self._guards.add(fetch, "sized", type(fetch.key), len(found.contents))
        names = self._attribute_names(own)
        makers = _MAKERS.union(each.__name__ for each in _family_of(own))
        for name, member in found.contents.items():
            if name in _CONSTRUCTORS:
                is_meant = not makers.isdisjoint(self._spelling.callees)
            elif name.startswith("__"):
                is_code = type(member) in (FunctionType, *holders.PARTS)
                is_meant = is_code and (
                    name not in _SELDOM_RUN or name.strip("_") in self._spelling.callees
                )
            else:
                is_meant = name in names or (self._spelling.is_reflective and name[0] != "_")
            if is_meant:
                self._named(found, name, Fetch("item", members, name))
        for place, base in enumerate(own.__bases__):
            found.supports[place] = self._constant(base, (base.__name__,))

    def _enter_installed_class(self, found: Found) -> None:
        for base in found.value.__mro__:
            members = vars(base)
            names = [] if outside.is_known(base.__module__) else sorted(self._spelling.names)
            if names := [name for name in names if name in members and name[:2] != "__"]:
                fetch = Fetch("constant", key=members)
                number = self._guards.add(fetch, "of_type", type(members))
                for name in names:
                    self._seal(members[name], Fetch("item", number, name), (base.__name__, name))

    def _add_class(self, found: Found) -> None:
        own = type(found.value)
        if self._is_users_class(own):
            found.supports["class"] = self._constant(own, (own.__name__,))
        elif not outside.is_known(own.__module__):
            self._constant(own, ("__class__",))

    def _attribute_names(self, own: type) -> set[str]:
        """The code of a library's class is no part of the spelling."""
        bases = [base for base in own.__mro__[:-1] if not self._is_users_class(base)]
        operators = {name for base in bases for name in vars(base) if name.startswith("__")}
        spelled = self._spelling.names | (operators - _SELDOM_RUN - _CONSTRUCTORS)
        return aliases.attribute_names(own, spelled) if bases else spelled

    def _has_only_named_uses(self, value: Any) -> bool:
        """Whether only code of the spelling uses its attributes, and only by their names."""
        own = value if issubclass(type(value), type) else type(value)
        return not self._spelling.is_reflective and self._is_users_class(own)

    def _is_users(self, namespace: dict[str, Any]) -> bool:
        return aliases.is_users(namespace, self._package)

    def _is_users_function(self, value: Any) -> bool:
        return type(value) is FunctionType and self._is_users(value.__globals__)

    def _may_run_users_code(self, value: Any) -> bool:
        function = value.__func__ if inspect.ismethod(value) else value
        return type(function) is FunctionType and (
            self._is_users_function(function) or self._is_users_function(inspect.unwrap(function))
        )

    def _is_users_class(self, own: type) -> bool:
        module = sys.modules.get(own.__module__)
        return self._is_users({"__name__": own.__module__} if module is None else vars(module))

    _ENTRIES: "dict[Kind, Callable[[_Walk, Found], None]]" = {  # noqa: RUF012
        Kind.FIXED: _enter_fixed,
        Kind.WINDOW: _enter_window,
        Kind.PARTS: _enter_parts,
        Kind.ARRAY: _enter_array,
        Kind.SEQUENCE: _enter_collection,
        Kind.MAPPING: _enter_collection,
        Kind.OBJECT: _enter_object,
        Kind.ENUM: _enter_enum,
        Kind.CELL: _enter_cell,
        Kind.FUNCTION: _enter_function,
        Kind.CLASS: _enter_class,
        Kind.MODULE: _enter_module,
    }


def _require_known(module: str) -> None:
    if not outside.is_known(module) or exposure.package_of(module) in ("_ctypes", "ctypes"):
        raise Uncapturable(f"compiled code of {module}, whose state it cannot watch")


def _require_harmless(value: Any) -> None:
    """For what is passed on. `Callees` does not see a call from compiled code, such as `map`."""
    if type(value) is BuiltinFunctionType:
        module, is_method = outside.home_of(value)
        if outside.judged(module, value.__name__, is_method, True) is not outside.Verdict.HARMLESS:
            raise Uncapturable(f"a use of {module}.{value.__name__}")


def _is_setting(value: Any) -> bool:
    """Among the variables of Python's own modules."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return all(isinstance(item, (int, float, str, logging.Logger)) for item in items)


def _family_of(own: type) -> list[type]:
    children: list[type] = type.__subclasses__(own)
    return [own, *(each for child in children for each in _family_of(child))]


def _holds_only_numbers(value: Any) -> bool:
    if nesting.role_of(type(value)) in (nesting.ARRAY, nesting.TENSOR) or isinstance(value, float):
        return False
    items = nesting.contents_of(value).values()
    return not any(nesting.role_of(type(item)) for item in items)
