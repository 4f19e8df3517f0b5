"""The copies that a function is captured on, so that no other thread meets a tensor without values.

Only what leads to a parameter is copied. What the function does to the rest is undone afterwards.
"""

import collections
import operator
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from tilery._compile import holders
from tilery._compile.survey import Found, Survey
from tilery._core import Tensor
from tilery._fuse import nesting


class Change(NamedTuple):
    holder: Found
    old: dict[Any, Any]
    new: dict[Any, Any]


class StandIns:
    def __init__(self, survey: Survey, parameters: dict[Found, Tensor]) -> None:
        self._survey = survey
        self._made: dict[Found, Any] = dict(parameters)
        self._modules: dict[Found, ModuleType] = {}
        self._copied = self._holders_of(parameters)
        self._unfilled: list[Found] = []
        self.function, self.args, self.kwargs = map(
            self._of, (survey.function, survey.args, survey.kwargs)
        )
        for found in self._unfilled:
            self._fill(found)
        self._before = {
            found: holders.contents_of(self._made[found]) if found in self._made else found.contents
            for found in survey.found.values()
            if found.contents is not None
        }
        self._lengths = [len(log.value) for log, _ in survey.logs]

    def originals(self) -> dict[int, Found]:
        """By the id of each object that the function may have met."""
        return self._survey.found | {id(made): found for found, made in self._made.items()}

    def take_changes(self) -> list[Change]:
        """Once the function has ended. All is then as it was before, but for its counters."""
        changes = []
        for found, old in self._before.items():
            holder = self._made.get(found, found.value)
            new = holders.contents_of(holder)
            counters = self._survey.counters.get(id(found.value), set())
            keys = self._keys_to_watch(found, old, new)
            if keys is not None:
                if found in self._made:
                    found.value.update({key: new[key] for key in counters})
                old, new = ({key: each[key] for key in keys if key in each} for each in (old, new))
            elif counters:
                continue
            if len(old) != len(new) or not all(
                map(operator.is_, (*old, *old.values()), (*new, *new.values()))
            ):
                changes.append(Change(found, old, new))
                if found not in self._made:
                    holders.store(holder, new, old)
        return changes

    def take_logged(self) -> Iterator[tuple[Found, list[Any]]]:
        """What was appended to each log. Plain items stay in one that a variable has."""
        for (log, is_variable), length in zip(self._survey.logs, self._lengths, strict=True):
            items = log.value[length:]
            has_tensors = Tensor in map(type, nesting.leaves_of(items))
            if items and (has_tensors or not is_variable):
                del log.value[length:]
                yield log, items

    def _keys_to_watch(
        self, found: Found, old: dict[Any, Any], new: dict[Any, Any]
    ) -> list[str] | None:
        """None for all. Other threads may be changing the rest of a module."""
        if id(found.value) not in self._survey.namespaces:
            return None
        named = self._survey.spelling.stored_globals | found.children.keys()
        return sorted(named - self._survey.counters[id(found.value)])

    def _holders_of(self, parameters: dict[Found, Tensor]) -> set[Found]:
        parents = collections.defaultdict(list)
        stored = self._survey.spelling.stored_globals
        for found in self._survey.found.values():
            links = {**found.children, **{("support", k): v for k, v in found.supports.items()}}
            # A function needs only its own globals copied, unless it shares one that is assigned.
            if type(found.value) is FunctionType and stored.isdisjoint(
                found.value.__code__.co_names
            ):
                links.pop(("support", "globals"), None)
            for child in links.values():
                parents[child].append(found)
        reached, waiting = set(), list(parameters)
        while waiting:
            if (found := waiting.pop()) not in reached:
                reached.add(found)
                waiting += parents[found]
        return reached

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
        if id(value) in self._survey.namespaces:
            module = self._modules[found] = ModuleType("")
            vars(module).update(value)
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
