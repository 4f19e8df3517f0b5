"""How the state of a value can be watched from one call to the next."""

import contextvars
import enum
import io
import sys
import weakref
from collections.abc import Callable
from types import (
    CellType,
    FunctionType,
    MappingProxyType,
    ModuleType,
)
from typing import Any

import numpy as np

from tilery._compile import holders, outside
from tilery._compile.guards import Uncapturable
from tilery._fuse import aliases, exposure, nesting, obstacles


class Kind(enum.Enum):
    #: It cannot change, and an equal one will do for it.
    VALUE = enum.auto()
    #: It is compared whole with a copy.
    TABLE = enum.auto()
    #: It has no state that a result could depend on.
    FIXED = enum.auto()
    #: One of `WINDOWS`.
    WINDOW = enum.auto()
    #: One of `holders.PARTS`.
    PARTS = enum.auto()
    ARRAY = enum.auto()
    SEQUENCE = enum.auto()
    MAPPING = enum.auto()
    OBJECT = enum.auto()
    ENUM = enum.auto()
    CELL = enum.auto()
    FUNCTION = enum.auto()
    CLASS = enum.auto()
    MODULE = enum.auto()


def _value_of(variable: contextvars.ContextVar[Any]) -> tuple[Any, ...]:
    try:
        return (variable.get(),)
    except LookupError:
        return ()


#: What shows another object, and the function that gives that.
WINDOWS: dict[type, Callable[[Any], Any]] = {
    weakref.ref: weakref.ref.__call__,
    MappingProxyType: dict,
    contextvars.ContextVar: _value_of,
}

_BY_CLASS: list[tuple[Any, Kind]] = [
    (enum.Enum, Kind.ENUM),
    ((int, float, complex, str, bytes, slice, range, frozenset), Kind.VALUE),
    ((np.number, np.bool_, np.datetime64, np.dtype), Kind.VALUE),
    ((set, bytearray), Kind.TABLE),
    (nesting.SEQUENCES, Kind.SEQUENCE),
    (dict, Kind.MAPPING),
    (CellType, Kind.CELL),
    (FunctionType, Kind.FUNCTION),
    (type, Kind.CLASS),
    (ModuleType, Kind.MODULE),
]
#: For the classes of the standard library, which may hide their state or tell others of a change.
_BY_PACKAGE = {
    **dict.fromkeys(("datetime", "decimal", "fractions", "pathlib", "re", "uuid"), Kind.VALUE),
    **dict.fromkeys(("argparse", "collections", "configparser", "functools"), Kind.OBJECT),
    **dict.fromkeys(("dataclasses", "logging", "types", "typing"), Kind.FIXED),
    "tilery": Kind.VALUE,
}
_BY_NAME = {
    **dict.fromkeys(("torch.device", "torch.finfo", "torch.iinfo"), Kind.VALUE),
    **dict.fromkeys(("builtins.NoneType", "builtins.ellipsis", "builtins.object"), Kind.FIXED),
    **dict.fromkeys(("_thread.RLock", "_thread.lock", "numpy.finfo", "numpy.iinfo"), Kind.FIXED),
    "torch.Size": Kind.VALUE,
    "types.SimpleNamespace": Kind.OBJECT,
}


def kind_of(value: Any) -> Kind:
    """Raises `Uncapturable` if its state cannot be watched."""
    own = type(value)
    package = exposure.package_of(own.__module__)
    if kind := _BY_NAME.get(f"{package}.{own.__name__}"):
        return kind
    if nesting.role_of(own) in (nesting.ARRAY, nesting.TENSOR):
        return Kind.ARRAY
    if nesting.is_long(value) and nesting.has_only_atoms(value):
        return Kind.TABLE
    for classes, kind in _BY_CLASS:
        if issubclass(own, classes):
            return kind
    if own is np.ufunc and value.__name__.endswith("(vectorized)"):
        raise Uncapturable("a ufunc of frompyfunc, whose function it cannot see")
    if own in WINDOWS:
        return Kind.WINDOW
    if own in holders.PARTS and (own not in holders.COMPILED_METHODS or _has_state(value.__self__)):
        return Kind.PARTS
    if _is_routine(value) or _is_only_written(value):
        return Kind.FIXED
    if _shows_its_state(own) and not obstacles.among((value,)):
        return Kind.FIXED if _is_librarys_own(value) else Kind.OBJECT
    if _BY_PACKAGE.get(package) in (Kind.VALUE, Kind.FIXED):
        return _BY_PACKAGE[package]
    if nesting.role_of(own) == nesting.ATOM and not issubclass(own, np.void):
        return Kind.VALUE
    if _is_librarys_own(value):
        return Kind.FIXED
    name = own.__name__ if package == "builtins" else f"{package}.{own.__name__}"
    raise Uncapturable(f"an object of the class {name}, whose state it cannot watch")


def _has_state(owner: Any) -> bool:
    return kind_of(owner) not in (Kind.CLASS, Kind.FIXED, Kind.MODULE, Kind.VALUE)


def _is_routine(value: Any) -> bool:
    """Whether it is a compiled function or descriptor."""
    bases = type(value).__mro__
    calls = (vars(base).get(name) for name in ("__call__", "__get__") for base in bases)
    call = next(filter(None, calls), None)
    is_proxy = type(value) is weakref.CallableProxyType
    is_compiled = call is not None and type(call).__name__ == "wrapper_descriptor"
    return is_compiled and not is_proxy


def _is_only_written(value: Any) -> bool:
    return issubclass(type(value), io.IOBase) and (value.closed or not value.readable())


def _shows_its_state(own: type) -> bool:
    """Whether its attributes are all of that."""
    if nesting.is_xarrays(own):
        return False
    for base in own.__mro__[:-1]:
        package = exposure.package_of(base.__module__)
        is_standard = package in exposure.TOLERANT_PACKAGES - {"__main__", "numpy"}
        is_mixin = package in ("abc", "contextlib", "numbers", "typing") and base is not own
        kind = _BY_NAME.get(f"{package}.{base.__name__}") or _BY_PACKAGE.get(package)
        if is_standard and not is_mixin and kind is not Kind.OBJECT:
            return False
    return own.__dictoffset__ != 0 or hasattr(own, "__slots__")


def _is_librarys_own(value: Any) -> bool:
    """Whether a module of an array library has it beside its class, as with `np.mgrid`."""
    names = {type(value).__module__, nesting.contents_of(value).get("__module__")}
    modules = [
        sys.modules[name] for name in names if name in sys.modules and outside.is_known(name)
    ]
    return any(
        aliases.is_installed(vars(module)) and id(value) in map(id, list(vars(module).values()))
        for module in modules
    )
