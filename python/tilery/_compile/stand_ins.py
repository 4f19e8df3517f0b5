"""The copies that a function is captured on, so that no other thread meets a tensor without values.

Only what leads to a parameter is copied. What the function does to the rest is undone afterwards.
"""

import operator
import threading
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from tilery._compile import holders
from tilery._compile.findings import Findings, Found, Path
from tilery._core import Tensor
from tilery._fuse import nesting


class Change(NamedTuple):
    holder: Found
    old: dict[Any, Any]
    new: dict[Any, Any]

    def integers(self) -> list[Path]:
        """Those of the signature that it replaces."""
        return [
            child.path
            for key, child in self.holder.children.items()
            if type(self.old.get(key)) is int and self.new.get(key) is not self.old[key]
        ]


class StandIns:
    #: Whether the function had made a tensor a key, which only it can look up.
    has_dropped_keys = False

    def __init__(self, findings: Findings, parameters: dict[Found, Any]) -> None:
        self._findings = findings
        self._made: dict[Found, Any] = dict(parameters)
        self._modules: dict[Found, ModuleType] = {}
        self._copied = findings.holders_of(parameters)
        self._unfilled: list[Found] = []
        self.function, self.args, self.kwargs = map(
            self._of, (findings.function, findings.args, findings.kwargs)
        )
        for found in self._unfilled:
            self._fill(found)
        self._before = {
            found: holders.contents_of(self._made[found]) if found in self._made else found.contents
            for found in findings.found.values()
            if found.contents is not None
        }
        self._lengths = [len(log.value) for log, _ in findings.logs]

    def originals(self) -> dict[int, Found]:
        """By the id of each object that the function may have met."""
        return self._findings.found | {id(made): found for found, made in self._made.items()}

    def take_changes(self) -> list[Change]:
        """Once the function has ended. All is then as it was before, but for its counters."""
        changes = []
        for found, old in self._before.items():
            holder = self._made.get(found, found.value)
            if isinstance(holder, dict) and _has_new_tensor_key(holder, old):
                self.has_dropped_keys = True
                holder.clear()
                holder.update(old)
            new = holders.contents_of(holder)
            counters = self._findings.counters.get(id(found.value), set())
            for key in counters if found in self._made else ():
                holders.setter_for(found.value, key)(found.value, key, new[key])
            if counters or self._may_be_shared(found):
                spelling = self._findings.spelling
                stored = spelling.stored_globals | spelling.stored_attributes
                keys = (
                    stored if self._may_be_shared(found) else old.keys() | new.keys()
                ) - counters
                old, new = ({key: each[key] for key in each if key in keys} for each in (old, new))
            if len(old) != len(new) or not all(
                map(operator.is_, (*old, *old.values()), (*new, *new.values()))
            ):
                changes.append(Change(found, old, new))
                if found not in self._made:
                    holders.store(holder, new, old)
        return changes

    def take_logged(self) -> list[tuple[Found, list[Any]]]:
        """What was appended to each log. Mere marks of a call stay in one that a variable has."""
        logged = []
        for (log, is_variable), length in zip(self._findings.logs, self._lengths, strict=True):
            items = log.value[length:]
            if items and not (is_variable and all(map(_is_mark, nesting.leaves_of(items)))):
                del log.value[length:]
                logged.append((log, items))
        return logged

    def restore_tables(self) -> bool:
        """Whether the function had changed one."""
        changed = [pair for pair in self._findings.tables if not _are_alike(*pair)]
        for table, snapshot in changed:
            table.clear()
            (table.update if isinstance(table, (dict, set)) else table.extend)(snapshot)
        return bool(changed)

    def _may_be_shared(self, found: Found) -> bool:
        """Whether the variables or attributes that the code does not assign are other threads'."""
        if found in self._made or self._findings.spelling.is_reflective:
            return False
        is_module = id(found.value) in self._findings.namespaces
        is_object = "class" in found.supports and not isinstance(found.value, nesting.COLLECTIONS)
        return is_module or (is_object and threading.active_count() > 1)

    def _of(self, found: Found) -> Any:
        if found not in self._copied:
            return found.value
        if found not in self._made:
            self._made[found] = self._begin(found)
        return self._made[found]

    def _begin(self, found: Found) -> Any:
        """What can be changed is filled later, so that cycles end."""
        value, kind = found.value, type(found.value)
        if "wrapped" in found.supports:
            return self._of(found.supports["wrapped"])
        if kind is ModuleType:
            self._of(found.supports["globals"])
            return self._modules[found.supports["globals"]]
        if issubclass(kind, tuple) or kind in holders.PARTS:
            parts = {key: self._of(child) for key, child in found.children.items()}
            if "class" in found.supports:
                return nesting.tuple_of(self._of(found.supports["class"]), parts.values())
            return holders.made_of(value, parts)
        self._unfilled.append(found)
        if id(value) in self._findings.namespaces:
            module = self._modules[found] = ModuleType("")
            vars(module).update(value)
            if builtins := found.children.get("__builtins__"):  # A new function looks at once.
                vars(module)["__builtins__"] = self._of(builtins)
            return vars(module)
        if kind is FunctionType:
            namespace = found.supports.get("globals")
            cells = [
                self._of(found.supports[place]) for place in range(len(value.__closure__ or ()))
            ]
            own = value.__globals__ if namespace is None else self._of(namespace)
            return holders.function_like(value, own, cells)
        if issubclass(kind, type):
            return holders.sibling_of(value, tuple(map(self._of, found.supports.values())))
        made = holders.copy_of(value)
        if found.supports.get("class") in self._copied:
            object.__setattr__(made, "__class__", self._of(found.supports["class"]))
        return made

    def _fill(self, found: Found) -> None:
        made = self._made[found]
        children = {key: self._of(child) for key, child in found.children.items()}
        if type(made) is FunctionType:
            for name, item in children.items():
                setattr(made, name, item)
        else:
            contents = holders.contents_of(made)
            holders.store(made, contents, contents | children)


def _has_new_tensor_key(table: dict[Any, Any], old: dict[Any, Any]) -> bool:
    known = set(map(id, old))
    new = [key for key in dict.keys(table) if id(key) not in known]
    return Tensor in map(type, nesting.leaves_of(new))


def _is_mark(item: Any) -> bool:
    """Whether it tells of a call or its signature, as a count or a shape does, and is no data."""
    is_float = isinstance(item, (float, complex, np.inexact))
    return not is_float and (
        nesting.role_of(type(item)) == nesting.ATOM or type(item).__name__ == "dtype"
    )


def _are_alike(table: Any, snapshot: Any) -> bool:
    if isinstance(table, (set, bytearray)):
        return bool(table == snapshot)
    now, old = holders.contents_of(table), holders.contents_of(snapshot)
    return list(now) == list(old) and all(map(operator.is_, now.values(), old.values()))
