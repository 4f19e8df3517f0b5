"""Reading, changing and copying whatever may hold an array: containers, objects, cells, classes."""

import collections
import copy
import functools
import operator
from collections.abc import Callable, Mapping
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
)
from typing import Any

from tilery._fuse import nesting

COMPILED_METHODS = (BuiltinMethodType, MethodWrapperType)
#: The classes whose objects are made whole, with the attributes that they are made of.
PARTS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    **dict.fromkeys(COMPILED_METHODS, ("__self__",)),
    functools.partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
}


def contents_of(holder: Any) -> dict[Any, Any]:
    if issubclass(type(holder), type):
        return dict(vars(holder))
    if issubclass(type(holder), collections.OrderedDict):  # It keeps its order apart.
        return dict(collections.OrderedDict.items(holder))
    if type(holder) is not CellType:
        return nesting.contents_of(holder)
    try:
        return {"cell_contents": holder.cell_contents}
    except ValueError:  # It is not bound.
        return {}


def store(holder: Any, old: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
    """Makes the changes that lead from the contents `old` to `new`."""
    if not isinstance(holder, (type, CellType)):
        nesting.store(holder, old, new)
        return
    for name in old.keys() - new.keys():
        delattr(holder, name)
    for name, item in new.items():
        if name not in old or old[name] is not item:
            setattr(holder, name, item)


def setter_for(holder: Any, key: Any) -> Callable[[Any, Any, Any], None]:
    """What replaces the item with this key, in a holder of the same form."""
    if issubclass(type(holder), nesting.COLLECTIONS):
        return operator.setitem
    if issubclass(type(holder), (type, CellType)):
        return setattr
    return object.__setattr__ if key in nesting.slots_of(type(holder)) else _set_in_dict


def _set_in_dict(holder: Any, key: Any, item: Any) -> None:
    object.__getattribute__(holder, "__dict__")[key] = item


def copy_of(holder: Any) -> Any:
    if type(holder) is CellType:
        return CellType(*contents_of(holder).values())
    if issubclass(type(holder), nesting.COLLECTIONS):
        return copy.copy(holder)
    try:
        made = object.__new__(type(holder))
    except TypeError:  # It has a compiled base.
        return copy.copy(holder)
    nesting.store(made, {}, contents_of(holder))
    return made


def sibling_of(kind: type, bases: tuple[type, ...]) -> type:
    """A class with the same members. In a subclass, `super` would lead back to the original."""
    members = {
        name: member
        for name, member in vars(kind).items()
        if type(member) is not MemberDescriptorType and name not in ("__dict__", "__weakref__")
    }
    made: type = type(kind)(kind.__name__, bases, members)
    return made


def made_of(example: Any, parts: Mapping[Any, Any]) -> Any:
    """A tuple or one of `PARTS`, with other contents."""
    kind = type(example)
    if kind is functools.partial:
        return kind(parts["func"], *parts["args"], **parts["keywords"])
    if kind in COMPILED_METHODS:
        return getattr(parts["__self__"], example.__name__)
    return kind(*parts.values()) if kind in PARTS else nesting.tuple_of(kind, parts.values())


def function_like(function: FunctionType, namespace: dict[str, Any], cells: list[Any]) -> Any:
    made = FunctionType(function.__code__, namespace, function.__name__, None, tuple(cells))
    made.__qualname__, made.__module__ = function.__qualname__, function.__module__
    made.__dict__ = vars(function)
    return made
