"""What a fused function reaches by other ways than as an argument: globals, closures, `self.w`."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tilery import _core, _dlpack
from tilery._core import Tensor
from tilery._fuse import exposure, nesting, obstacles
from tilery._fuse.bytecode import globals_of, listing_of, with_nested

_NAMESPACES = (type, ModuleType)
_FACTORIES = frozenset({"as_tensor", "tensor"})


class Reach:
    """Follows only the names that the function and the user's functions behind it spell."""

    def __init__(self, function: Callable[..., Any]) -> None:
        #: Each gives the present value of a variable that may lead to an array.
        self.variables: list[Callable[[], Any]] = []
        self.owners = _owners_of(function)
        #: The first thing among them that no tensor will do for.
        self.obstacle: str | None = None
        self._function = inspect.unwrap(function)
        #: All that their code spells.
        self.names: set[str] = set()
        #: Whether a variable is the `apply` of one of PyTorch's `autograd.Function`s.
        self.names_a_torch_function = False
        #: Whether it gives `torch.tensor` variables, which may be lists of tensors.
        self.lists_for_torch = False
        self._names_in: dict[type, set[str]] = {}
        self._package = exposure.package_of(getattr(function, "__module__", None))
        waiting, seen = [function], set()
        while waiting:
            if id(function := waiting.pop()) not in seen:
                seen.add(id(function))
                waiting += self._read(function)
        if "tilery" in self.names:  # It is written for tensors.
            self.obstacle = None
        #: `torch.asarray` would take a tensor that is a buffer for raw bytes.
        self.allows_buffers = not self.names >= {"torch", "asarray"}

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is pickled by value finds its reach anew, in its new globals."""
        return type(None), ()

    def _read(self, function: Any) -> Iterator[Any]:
        """Notes its variables, and yields those that are functions."""
        if type(function) is not FunctionType:
            if type(function) is MethodType:
                yield function.__func__
            elif type(function) is functools.partial:
                yield function.func
            self.names.add("__call__")
            self.variables += (functools.partial(_same, value) for value in _owners_of(function))
            return
        if wrapped := vars(function).get("__wrapped__"):
            yield wrapped
        if not is_users(function.__globals__, self._package):
            return
        code, namespace = function.__code__, function.__globals__
        self.names |= _names_of(code)
        self.lists_for_torch |= _lists_for_torch(code)
        # A library's helpers mostly get arrays that it has converted.
        if function is self._function or not is_installed(namespace):
            self.obstacle = self.obstacle or obstacles.first_in(function)
        names = globals_of(code) & namespace.keys()
        variables = [functools.partial(namespace.get, name) for name in names]
        variables += (functools.partial(_in_cell, cell) for cell in function.__closure__ or ())
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        variables += (functools.partial(_same, value) for value in defaults if value is not None)
        for variable in variables:
            value = variable()
            if type(value) is ModuleType:
                self.names.add(exposure.package_of(value.__name__))
            elif callable(value) or type(value) is Tensor:
                self.names.add(exposure.package_of(getattr(value, "__module__", None)))
            if type(value) is MethodType or type(value) is BuiltinMethodType:
                self.names_a_torch_function |= _is_torch_function(value.__self__)
            if type(value) in (FunctionType, MethodType, functools.partial):
                yield value
            elif value is None or self._may_lead_to_arrays(value):
                self.variables.append(variable)

    def _may_lead_to_arrays(self, value: Any) -> bool:
        if type(value) is ModuleType or value is np:
            return is_users(vars(value), self._package)
        if callable(value) and exposure.is_tolerant(value):
            return False
        return isinstance(value, type) or nesting.role_of(type(value)) != nesting.ATOM

    def search(self, objects: Iterable[Any]) -> dict[int, Any]:
        """The arrays, containers and objects that the variables and `objects` lead to, by id."""
        found: dict[int, Any] = {}
        waiting = [*objects, *[variable() for variable in self.variables]]
        for value in waiting:
            role = nesting.role_of(type(value))
            if id(value) in found or (role == nesting.ATOM and not isinstance(value, _NAMESPACES)):
                continue
            found[id(value)] = value
            if role == nesting.ATOM:
                if self._may_lead_to_arrays(value):
                    waiting += map(vars(value).get, self.names & vars(value).keys())
            elif role <= nesting.TENSOR:
                pass
            elif isinstance(value, nesting.COLLECTIONS):
                if not nesting.is_long(value):
                    waiting += dict.values(value) if isinstance(value, dict) else value
            elif type(value) is MethodType:
                waiting.append(value.__self__)
            else:
                attributes = nesting.contents_of(value)
                waiting += map(
                    attributes.get, self._attribute_names(type(value)) & attributes.keys()
                )
        return found

    def _attribute_names(self, kind: type) -> set[str]:
        if kind not in self._names_in:
            self._names_in[kind] = attribute_names(kind, self.names)
        return self._names_in[kind]


def attribute_names(kind: type, spelled: Iterable[str]) -> set[str]:
    """With those that the methods and properties among them spell."""
    members = {name: member for base in kind.__mro__[::-1] for name, member in vars(base).items()}
    names, waiting = set(), [*spelled, "__call__", "__getitem__", "__setitem__"]
    while waiting:
        if (name := waiting.pop()) not in names:
            names.add(name)
            member = members.get(name)
            member = member.fget if type(member) is property else member
            while type(member) is FunctionType:
                waiting += _names_of(member.__code__)
                member = vars(member).get("__wrapped__")
    return names


def is_users(namespace: dict[str, Any], own_package: str) -> bool:
    """An installed library keeps no array of the caller's in its globals."""
    package = exposure.package_of(namespace.get("__name__"))
    is_foreign = is_installed(namespace) and package != own_package
    is_known = package in exposure.TOLERANT_PACKAGES or package in _dlpack.KNOWN_LIBRARIES
    return not is_foreign and not is_known


def is_installed(namespace: dict[str, Any]) -> bool:
    return "-packages" in str(namespace.get("__file__"))


def _owners_of(function: Any) -> tuple[Any, ...]:
    """What a callable passes to its code beside the arguments."""
    if type(function) is MethodType:
        return (function.__self__,)
    if type(function) is functools.partial:
        return (*_owners_of(function.func), *function.args, *function.keywords.values())
    return () if type(function) is FunctionType or exposure.is_tolerant(function) else (function,)


def export_overlapping(
    arrays: Iterable[Any], lent: Iterable[Any], reached: dict[int, Any]
) -> list[Any]:
    """Exports the tensors of those arguments that may share memory with an array in `reached`.

    While its export lives, a tensor sees each write to its memory, and makes its own at once.
    """
    others: dict[int, list[Any]] = {}
    for value in reached.values():
        if nesting.role_of(type(value)) == nesting.ARRAY:
            others.setdefault(_memory_of(value), []).append(value)
    exports = []
    for array, x in zip(arrays, lent, strict=True) if others else ():
        sharers = others.get(_memory_of(array), [])
        if isinstance(array, np.ndarray):
            sharers = [other for other in sharers if np.may_share_memory(array, other)]
        if sharers and type(x) is Tensor and _core._is_writeable(x):
            exports.append(_core._lend(x, None, True))
    return exports


def _memory_of(array: Any) -> int:
    if type(array) is not np.ndarray and _dlpack.library_of(array) == "torch":
        has_storage = str(array.layout) == "torch.strided"
        return int(array.untyped_storage().data_ptr()) if has_storage else id(array)
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return id(array)


def _is_torch_function(owner: Any) -> bool:
    return issubclass(type(owner), type) and "_backward_cls" in vars(owner)


def _lists_for_torch(code: CodeType) -> bool:
    listings = (listing_of(each) for each in with_nested(code) if _FACTORIES & {*each.co_names})
    return any(use.is_fed and use.names[-1] in _FACTORIES for each in listings for use in each.uses)


def _names_of(code: CodeType) -> set[str]:
    return {name for each in with_nested(code) for name in each.co_names}


def _in_cell(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # It is not bound yet.
        return None


def _same(value: Any) -> Any:
    return value
