"""The settings and tables of an installed library, whose code a survey does not follow."""

from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from tilery import _dlpack
from tilery._fuse import aliases, exposure, nesting
from tilery._fuse.bytecode import with_nested

_ARRAY_LIBRARIES = exposure.TOLERANT_PACKAGES.union(_dlpack.KNOWN_LIBRARIES)


def variables_behind(value: Any, names: set[str]) -> Iterator[tuple[dict[str, Any], str]]:
    """Those with data that a module or a function leads to, if `names` are spelled."""
    waiting: list[tuple[Any, Iterable[str]]] = [(value, names)]
    seen: set[tuple[int, str]] = set()
    while waiting:
        for namespace, spelled in _namespaces_of(*waiting.pop()):
            for name in sorted(namespace.keys() & spelled):
                if (id(namespace), name) not in seen:
                    seen.add((id(namespace), name))
                    if not _is_data(item := namespace[name]):
                        waiting.append((item, spelled))
                    elif not name.startswith("__"):
                        yield namespace, name


def _namespaces_of(value: Any, names: Iterable[str]) -> list[tuple[Any, Iterable[str]]]:
    """Each with the names that may be looked up in it."""
    if type(value) is ModuleType and _is_watched(vars(value)):
        return [(vars(value), names)]
    if type(value) is FunctionType and _is_watched(value.__globals__):
        spelled = {name for code in with_nested(value.__code__) for name in code.co_names}
        return [(value.__globals__, spelled)]
    return []


def _is_watched(namespace: dict[str, Any]) -> bool:
    package = exposure.package_of(namespace.get("__name__"))
    return aliases.is_installed(namespace) and package not in _ARRAY_LIBRARIES


def _is_data(value: Any) -> bool:
    if nesting.role_of(type(value)) != nesting.CONTAINER:
        return _is_datum(value)
    items = nesting.contents_of(value).values()
    return bool(items) and all(map(_is_datum, items))


def _is_datum(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.dtype.kind in "biufc"
    is_array = nesting.role_of(type(value)) in (nesting.ARRAY, nesting.TENSOR)
    return is_array or issubclass(type(value), (int, float, complex, str, np.number))
