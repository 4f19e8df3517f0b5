"""Which translation a function of NumPy has, and how its arguments reach that.

Each row of the signature table translates its namesake, unless `translates` names another.
A translation has only the parameters that it covers, by NumPy's names or by the table's.
"""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import Parameter
from typing import Any, TypeVar

import numpy as np

from tilery import _core, _dtypes
from tilery._core import Tensor
from tilery._numpy.operands import store

Function = Callable[..., Any]
Translation = TypeVar("Translation", bound=Function)

#: NumPy's names for what the table names otherwise.
_SPELLINGS = {"M": "n_cols", "ddof": "correction", "newshape": "shape"}
#: These allow NumPy something, and change no result.
_HINTS = {"optimize", "overwrite_input", "sorted", "subok"}
_NOT_GIVEN = vars(np)["_NoValue"]


def in_numpy(path: str) -> Any:
    """What NumPy has at a path such as 'linalg.pinv', or None."""
    found: Any = np
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


def namesakes() -> Iterator[tuple[str, Function]]:
    """Each row of the table that NumPy has too, with its path there."""
    for _, _, module, guests, _, functions in _core._table():
        for name in (*guests, *(function[0] for function in functions)):
            path = f"{module}.{name}" if module else name
            # NumPy's `random` has the same names for other things, and would be slow to import.
            if module != "random" and callable(in_numpy(path)):
                yield path, getattr(sys.modules[f"tilery._{module or 'core'}"], name)


#: By the library's own object, so that a user's namesake runs itself.
TRANSLATIONS: dict[Any, Function] = {in_numpy(path): row for path, row in namesakes()}


def translates(*paths: str) -> Callable[[Translation], Translation]:
    """Registers a translation for those of the functions that this version of NumPy has."""

    def register(translation: Translation) -> Translation:
        TRANSLATIONS.update(dict.fromkeys(filter(None, map(in_numpy, paths)), translation))
        return translation

    return register


def _parameters(function: Function) -> dict[str, Parameter]:
    found = inspect.signature(function).parameters
    return {name: p for name, p in found.items() if p.kind is not Parameter.VAR_KEYWORD}


class Route:
    """Passes the arguments of a function of NumPy to its translation."""

    def __init__(self, translation: Function, function: Function) -> None:
        self.translation = translation
        ours = _parameters(translation)
        try:
            theirs = _parameters(function)
        except ValueError:  # Before NumPy 2.4, what is written in C has no signature.
            theirs = ours
        self.their_defaults = {name: p.default for name, p in theirs.items()}
        self.their_positions = [name for name, p in theirs.items() if p.kind <= p.VAR_POSITIONAL]

        #: Our name for each of their parameters. The required ones go by position.
        self.names = {old: new for old, new in _SPELLINGS.items() if new in ours}
        self.names |= {name: name for name in ours}
        pairs = list(zip(theirs.values(), ours.values(), strict=False))
        self.names |= {t.name: o.name for t, o in pairs if t.default is o.default is t.empty}

        #: Their defaults, where ours differ.
        self.defaults: dict[str, Any] = {}
        agreed = set()
        for name, default in self.their_defaults.items():
            if name in self.names:
                if default is _NOT_GIVEN or ours[self.names[name]].default == default:
                    agreed.add(name)
                elif default is not None and default is not Parameter.empty:
                    self.defaults[self.names[name]] = default

        #: How many of the first arguments mean the same to both.
        self.shared_positions = 0
        for t, o in pairs:
            if t.name not in agreed or self.names[t.name] != o.name or o.kind is o.KEYWORD_ONLY:
                break
            if o.kind is o.VAR_POSITIONAL:
                self.shared_positions = sys.maxsize
                break
            self.shared_positions += 1
        self.is_creation = "like" in theirs

        #: A call with only these keywords, and so many other arguments at most, needs no adapting.
        self.keywords = frozenset(name for name in agreed if self.names[name] == name)
        self.positions = -1 if self.defaults or self.is_creation else self.shared_positions

    def named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments past the shared positions, by NumPy's names."""
        start = self.shared_positions
        return dict(zip(self.their_positions[start:], args[start:], strict=False), **kwargs)

    def adapt(self, x: Tensor, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        first, given = args[: self.shared_positions], self.named(args, kwargs)
        if len(first) + len(given) != len(args) + len(kwargs):
            return NotImplemented
        out = given.pop("out", None)
        options = self.defaults | ({"device": x.device} if self.is_creation else {})
        for name, value in given.items():
            default = self.their_defaults.get(name, _NOT_GIVEN)
            if value is default or (type(value) is str and value == default) or name in _HINTS:
                continue
            if name not in self.names:
                return NotImplemented
            options[self.names[name]] = value
        result = self.translation(*first, **options)
        if out is None or result is NotImplemented:
            return result
        if result.dtype != out.dtype and "dtype" in self.names and given.get("dtype") is None:
            # NumPy then computes in the wider of the two.
            if np.can_cast(_dtypes.to_numpy(result.dtype), out.dtype):
                result = self.translation(*first, **options | {"dtype": out.dtype})
        return store(result, out) if result.shape == out.shape else NotImplemented


class _Routes(dict[Any, Route | None]):
    def __missing__(self, function: Any) -> Route | None:
        is_method = getattr(function, "__objclass__", None) is np.ndarray
        if translation := TRANSLATIONS.get(function):
            route: Route | None = Route(translation, translation if is_method else function)
        elif is_method:
            # It has the arguments of the function of its name.
            route = self[getattr(np, function.__name__, None)]
        else:
            return None
        self[function] = route
        return route


ROUTES = _Routes()
