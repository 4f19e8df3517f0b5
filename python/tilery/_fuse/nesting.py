"""Arrays inside tuples, lists, dicts and objects."""

import collections
import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from tilery._core import DType, Tensor
from tilery._operands import remembered

# The roles of a type. An atom holds no array of a call's. A container is only what it holds, so
# that a copy may stand in for it.
ATOM, ARRAY, TENSOR, CONTAINER, OBJECT = range(5)

_ATOMS = (int, float, complex, str, bytes, type(None), slice, range, np.generic, np.dtype, DType)
SEQUENCES = (tuple, list, collections.deque)
COLLECTIONS = (*SEQUENCES, dict)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Tuples, lists and dicts at any depth, with `function` applied to all else in them.

    One whose items all stay is not copied, so its owner sees what is added to it.
    """
    if not isinstance(value, (tuple, list, dict)):
        return function(value)
    old = contents_of(value)
    new = {key: map_leaves(function, item) for key, item in old.items()}
    if all(map(operator.is_, new.values(), old.values())):
        return value
    if isinstance(value, tuple):
        return _tuple_like(value, new.values())
    value = copy.copy(value)
    store(value, old, new)
    return value


def leaves_of(value: Any) -> Iterator[Any]:
    """What `map_leaves` would apply a function to."""
    if isinstance(value, (tuple, list, dict)):
        for item in contents_of(value).values():
            yield from leaves_of(item)
    else:
        yield value


@remembered
def role_of(kind: type) -> int:
    if issubclass(kind, (*_ATOMS, FunctionType, ModuleType, type)):
        return ATOM
    if hasattr(kind, "__dlpack__"):
        return TENSOR if kind is Tensor else ARRAY
    is_record = hasattr(kind, "__dataclass_fields__") and not hasattr(kind, "__del__")
    is_collection = issubclass(kind, (*COLLECTIONS, SimpleNamespace))
    return CONTAINER if is_record or is_collection or is_xarrays(kind) else OBJECT


def is_long(value: Any) -> bool:
    """Whether searching it at each call would cost more than the call."""
    return isinstance(value, COLLECTIONS) and len(value) > 256


def has_only_atoms(value: Any) -> bool:
    if not isinstance(value, COLLECTIONS):
        return False
    kinds = set(map(type, value.values() if isinstance(value, dict) else value))
    return not any(map(role_of, kinds))


@remembered
def is_xarrays(kind: type) -> bool:
    return any(
        base.__name__ in ("DataArray", "Dataset", "Variable")
        and base.__module__.startswith("xarray.")
        for base in kind.__mro__
    )


@remembered
def slots_of(kind: type) -> dict[str, MemberDescriptorType]:
    bases = [base for base in reversed(kind.__mro__) if "__slots__" in vars(base)]
    members = (member for base in bases for member in vars(base).items())
    return {name: slot for name, slot in members if type(slot) is MemberDescriptorType}


def contents_of(value: Any) -> dict[Any, Any]:
    """Its items by position or key, or else its attributes. None of the object's own code runs."""
    kind = type(value)
    if issubclass(kind, SEQUENCES):
        return dict(enumerate(value))
    if issubclass(kind, dict):
        return dict(dict.items(value))
    has_dict = kind.__dictoffset__ != 0 and not issubclass(kind, (type, ModuleType))
    attributes = dict(object.__getattribute__(value, "__dict__")) if has_dict else {}
    for name, slot in slots_of(kind).items():
        try:
            attributes[name] = slot.__get__(value)
        except AttributeError:
            pass
    return attributes


def store(value: Any, old: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
    """Makes the changes that lead from the contents `old` to `new`, even if it is frozen."""
    changed = {key: item for key, item in new.items() if key not in old or old[key] is not item}
    if isinstance(value, SEQUENCES):
        if len(old) != len(new):
            value.clear()  # type: ignore[union-attr]
            value.extend(new.values())  # type: ignore[union-attr]
        else:
            for position, item in changed.items():
                value[position] = item  # type: ignore[index]
        return
    gone: Iterable[Any] = old.keys() - new.keys()
    if isinstance(value, dict):
        if not all(map(operator.is_, filter(new.__contains__, old), new)):  # Keys have moved.
            gone, changed = old, dict(new)
        items, slots = value, {}
    else:
        slots = slots_of(type(value))
        items = object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}
    for key in gone:
        if key in slots:
            slots[key].__delete__(value)
        else:
            items.pop(key, None)
    for key, item in changed.items():
        if key in slots:
            slots[key].__set__(value, item)
        else:
            items[key] = item


def tuple_of(kind: type[tuple[Any, ...]], items: Iterable[Any]) -> Any:
    """A named tuple takes its items one by one, and PyTorch's results refuse `tuple.__new__`."""
    return kind(items) if hasattr(kind, "n_sequence_fields") else tuple.__new__(kind, items)


def _tuple_like(example: tuple[Any, ...], items: Iterable[Any]) -> Any:
    made = tuple_of(type(example), items)
    if type(example).__dictoffset__:
        vars(made).update(vars(example))
    return made


class Nest:
    """The containers that some values lead to, each once, and the leaves that these hold."""

    def __init__(self, leaf_roles: tuple[int, ...], closed: Iterable[int] = ()) -> None:
        #: All by their ids. A container comes with what it held when it was entered.
        self.leaves: dict[int, Any] = {}
        self.containers: dict[int, tuple[Any, dict[Any, Any]]] = {}
        #: What was met but not entered.
        self.objects: dict[int, Any] = {}
        self._leaf_roles = leaf_roles
        self._closed = set(closed)
        self._holders: dict[int, list[int]] = {}

    def prepare(self, container: Any) -> None:
        """For a subclass to change a container before it is entered."""

    def enter(self, *values: Any, passes_long: bool = False) -> None:
        """Goes on through containers, but not through other objects."""
        waiting = list(values)
        containers, holders = self.containers, self._holders
        for value in waiting:
            if (holder := id(value)) in containers:
                continue
            if ARRAY in self._leaf_roles and is_xarrays(type(value)):
                # Only data is lent. xarray compares and looks up the rest.
                labels = value.coords.variables.values() if hasattr(value, "coords") else ()
                self._closed.update(map(id, (*labels, value.attrs, value.encoding)))
            self.prepare(value)
            contents = contents_of(value)
            containers[holder] = value, contents
            for item in contents.values():
                if (role := role_of(type(item))) == ATOM or (key := id(item)) in self._closed:
                    continue
                holders.setdefault(key, []).append(holder)
                if role in self._leaf_roles:
                    self.leaves[key] = item
                elif role == OBJECT:
                    self.objects[key] = item
                elif role == CONTAINER:
                    if is_long(item) and (passes_long or has_only_atoms(item)):
                        self.objects[key] = item
                    else:
                        waiting.append(item)

    def holders_of(self, ids: Iterable[int]) -> list[int]:
        """The containers that lead to any of these."""
        found: dict[int, None] = {}
        waiting = list(ids)
        while waiting:
            for holder in self._holders.get(waiting.pop(), ()):
                if holder not in found:
                    found[holder] = None
                    waiting.append(holder)
        return list(found)

    def copy_with(self, new: dict[int, Any]) -> None:
        """Adds to `new`, which has what replaces some leaves, a copy of each of their holders."""
        holders = self.holders_of(new)
        for key in holders:
            container = self.containers[key][0]
            if type(container) in (list, dict):
                new[key] = type(container)()
            elif not isinstance(container, tuple):
                new[key] = copy.copy(container)
        for key in holders:
            container = self.containers[key][0]
            if isinstance(container, tuple):
                self.replaced(container, new)
            elif type(container) is dict:
                new[key].update(self.replaced_contents(key, new))
            elif type(container) is list:
                new[key].extend(self.replaced_contents(key, new).values())
            else:
                store(new[key], contents_of(new[key]), self.replaced_contents(key, new))

    def has_intact_copies(self, new: dict[int, Any]) -> bool:
        """Whether `copy_with` has copied all that could be changed, and nothing has been since."""
        for key, (container, old) in self.containers.items():
            if not isinstance(container, tuple):
                now = contents_of(new[key]) if key in new else None
                given = map(new.get, map(id, old.values()), old.values())
                if now is None or len(now) != len(old):
                    return False
                if not all(map(operator.is_, (*now.values(), *now), (*given, *old))):
                    return False
        return True

    def replaced_contents(self, key: int, new: dict[int, Any]) -> dict[Any, Any]:
        return {
            at: self.replaced(item, new) if isinstance(item, tuple) else new.get(id(item), item)
            for at, item in self.containers[key][1].items()
        }

    def replaced(self, value: Any, new: dict[int, Any]) -> Any:
        """A tuple is made anew, once, if any of its items is replaced."""
        key = id(value)
        if key not in new and isinstance(value, tuple) and key in self.containers:
            items = self.replaced_contents(key, new).values()
            new[key] = value if all(map(operator.is_, items, value)) else _tuple_like(value, items)
        return new.get(key, value)
