"""Whether a tensor may stand in for a NumPy array that the running code has asked for.

Compiled routines take real arrays only, and what is stored away outlives the call. So each frame up
to the fused function is asked what it may still do: the functions that it will call, and those
that they name. What cannot be told counts as compiled. A real array is never wrong, only slower.
"""

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import (
    CodeType,
    FrameType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from tilery import _core
from tilery._fuse.bytecode import Listing, Step, Use, listing_of
from tilery._fuse.calls import Call

#: Their functions take whatever converts to an array, but for those of `_NEED_ARRAYS`.
TOLERANT_PACKAGES = (sys.stdlib_module_names | {"numpy", "tilery"}) - {"ctypes", "_ctypes"}
_NEED_ARRAYS = frozenset(
    "__array_interface__ ctypes ctypeslib nditer nested_iters pickle shuffle".split()
)
_ARRAYS_OWN_MEMBERS = frozenset(
    "__array_interface__ base ctypes getfield owndata resize setfield".split()
)
#: These methods of NumPy's random generators do so for `out`.
_FILL_ARRAYS = frozenset({"random", "standard_exponential", "standard_gamma", "standard_normal"})
_ORDINARY_KINDS = frozenset({_core.Tensor, np.ndarray, str, int, float, bool})
_ORDINARY_METHODS = frozenset(
    name
    for kind in (np, _core.Tensor, np.ndarray, np.ufunc, list, dict, set, str, float)
    for name in dir(kind)
)
_STORING_METHODS = frozenset({"append", "extend", "insert", "setdefault", "update"})
_LARGEST_TABLE_OF_FUNCTIONS = 64
_DECORATOR = "tilery._fuse.decorator"
TRANSFORMS = "tilery._transforms."


class _Prospect(NamedTuple):
    """What a frame may still do, as far as its code and globals tell."""

    is_exposed: bool
    stores_attributes: bool
    #: These depend on its variables: what it is calling, and what it will use.
    callee: Use | None
    uses: list[Use]


def allows_tensors(call: Call, frame: FrameType | None, *, is_new: bool = False) -> bool:
    """`is_new` is for an array that is made from no tensor, which a cache may be about to keep."""
    if not is_new and _core._is_capturing():  # There are no values for an array to have.
        return True
    while frame is not None:
        if (module := str(frame.f_globals.get("__name__"))).startswith(TRANSFORMS):
            return True  # A real array could take none of the values that are being traced.
        if module in (_DECORATOR, "tilery._torch"):
            if frame.f_code.co_name in ("fused", "run_captured"):
                if not call.is_joined or call.outer is None:
                    return True
                call = call.outer
        else:
            prospect = _prospect_of(frame)
            if prospect.is_exposed:
                return False
            # Another package's objects may have compiled methods.
            if prospect.stores_attributes and (is_new or not _is_in_package(frame, call.function)):
                return False
            if prospect.callee and _is_exposed_by(call, frame, prospect.callee, True):
                return False
            for use in prospect.uses:
                if _is_exposed_by(call, frame, use, False):
                    return False
        frame = frame.f_back
    return False  # A task or thread that has only inherited the call's context.


def _is_exposed_by(call: Call, frame: FrameType, use: Use, is_running: bool) -> bool:
    """Following an object's methods is slow, so the answer stands while the variable does."""
    variable = _core._variable_of(frame, use.names[0])
    kind = type(variable)
    if kind in _ORDINARY_KINDS or (kind in (list, dict, set) and len(use.names) > 1):
        return False
    known = call.verdicts.get(key := (id(use), is_running))
    if known is None or known[0] is not variable:
        value = followed(variable, use)
        verdict = _is_compiled(value) if is_running else _is_exposing(use, value)
        known = call.verdicts[key] = variable, verdict
    return known[1]


def users_frame() -> FrameType | None:
    """The innermost that is not Tilery's, or else that of the fused function's wrapper."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module == _DECORATOR or not module.startswith("tilery."):
            break
        frame = frame.f_back
    return frame


def is_unguarded() -> bool:
    """Whether an error that is raised now would leave the fused call, with no handler to see it."""
    frame = users_frame()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module == _DECORATOR and frame.f_code.co_name == "fused":
            if not _core._variable_of(frame, "call").is_joined:
                return True
        elif not module.startswith("tilery.") and listing_of(frame.f_code).has_handlers:
            return False
        frame = frame.f_back
    return False


def _is_in_package(frame: FrameType, function: Any) -> bool:
    own = getattr(getattr(function, "func", function), "__module__", None)
    return package_of(frame.f_globals.get("__name__")) == package_of(own)


def package_of(module: object) -> str:
    return str(module).partition(".")[0]


def value_in(frame: FrameType, use: Use) -> Any:
    """What `use` stands for now. None if that cannot be told without running the user's code."""
    name = use.names[0]
    if use.scope == "global":
        return followed(frame.f_globals.get(name, frame.f_builtins.get(name)), use)
    return None if use.scope == "computed" else followed(_core._variable_of(frame, name), use)


def _prospect_of(frame: FrameType) -> _Prospect:
    listing = listing_of(frame.f_code)
    key = _Prospect, frame.f_lasti
    prospect: _Prospect | None = listing.findings.get(key)
    if prospect is None:
        prospect = listing.findings[key] = _look_ahead(frame, listing)
    return prospect


def _look_ahead(frame: FrameType, listing: Listing) -> _Prospect:
    # These keep what they are given, as an import and a cached property do, or expect arrays.
    if package_of(frame.f_globals.get("__name__")) in TOLERANT_PACKAGES:
        if frame.f_code.co_name != "inner":  # The decorators of contextlib and of `np.errstate`.
            return _Prospect(True, True, None, [])
        return _Prospect(False, False, None, [])
    now = listing.step_at(frame.f_lasti)
    later = listing.after(now)
    steps = [listing.steps[index] for index in later]
    is_exposed = any(step.operation == "STORE_GLOBAL" for step in steps)
    variables = {}
    for use in _uses_among(listing, later):
        if _needs_arrays(listing, use):
            is_exposed = True
        elif use.scope == "free" or (use.scope == "local" and use.is_called):
            variables[use.names] = use
        elif use.scope == "global":
            value = value_in(frame, use)
            is_exposed = is_exposed or _stores_in(listing, use, frame) or _is_exposing(use, value)
        else:
            # As in `DataFrame(a).add(b)`, an object's methods are judged with what has made it.
            maker = listing.callees.get(use.first - 1) if use.scope == "computed" else None
            if maker and use.is_called and use.taker > use.last + 1:
                is_exposed = is_exposed or _is_exposing(maker, value_in(frame, maker))
            is_exposed = is_exposed or _is_exposing(use, None)
    is_exposed = is_exposed or _reaches_compiled(_nested(listing, later, frame.f_globals))
    stores_attributes = any(s.operation == "STORE_ATTR" and s.argument != "shape" for s in steps)
    callee = listing.callees.get(now)
    if callee and callee.scope in ("global", "computed"):
        is_exposed, callee = is_exposed or _is_compiled(value_in(frame, callee)), None
    return _Prospect(is_exposed, stores_attributes, callee, list(variables.values()))


def _uses_among(listing: Listing, steps: set[int]) -> Iterator[Use]:
    """A call with constants for arguments can get no tensor."""
    return (use for use in listing.uses if use.taker in steps and use.is_fed == use.is_called)


def _stores_in(listing: Listing, use: Use, frame: FrameType) -> bool:
    """Whether the use puts something in a global list or dict."""
    if use.is_called and use.names[-1] in _STORING_METHODS:
        use = use._replace(names=use.names[:-1])
    elif listing.steps[use.taker].operation != "STORE_SUBSCR":
        return False
    return isinstance(value_in(frame, use), (list, dict))


def followed(value: Any, use: Use) -> Any:
    for name in use.names[1:]:
        if value is None:
            break
        value = _attribute(value, name)
    return value


def _attribute(owner: Any, name: str) -> Any:
    kind = type(owner)
    if issubclass(kind, ModuleType):
        if name in vars(owner):
            return vars(owner)[name]
        with contextlib.suppress(AttributeError, ImportError):
            return getattr(owner, name)  # It loads its members late.
        return None
    is_class = issubclass(kind, type)
    if not is_class and name in getattr(owner, "__dict__", ()):
        return owner.__dict__[name]
    bases = owner.__mro__ if is_class else kind.__mro__
    member = next((vars(base)[name] for base in bases if name in vars(base)), None)
    if isinstance(member, (staticmethod, classmethod)):
        return member.__get__(None, bases[0])
    if isinstance(member, FunctionType):
        return MethodType(member, owner)
    if isinstance(member, MemberDescriptorType) and not is_class:
        return getattr(owner, name, None)
    return member if callable(member) else None


def _is_exposing(use: Use, value: Any) -> bool:
    if _is_opaque(use, value):
        return True
    if not isinstance(value, (FunctionType, type)):
        return _reaches_compiled([value])
    if (verdict := _verdicts.get(value)) is None:
        verdict = _verdicts[value] = _reaches_compiled([value])
    return verdict


_verdicts: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()


def _needs_arrays(listing: Listing, use: Use) -> bool:
    return (
        fills_out(listing, use) or takes_own_member(use) or not _NEED_ARRAYS.isdisjoint(use.names)
    )


def fills_out(listing: Listing, use: Use) -> bool:
    return "out" in listing.keywords and use.is_called and use.names[-1] in _FILL_ARRAYS


def takes_own_member(use: Use) -> bool:
    """Whether it takes from a local variable what only a real array has."""
    members = [name for name in use.names[1:] if name != "flags"]
    return use.scope == "local" and not _ARRAYS_OWN_MEMBERS.isdisjoint(members[:1])


def _is_opaque(use: Use, value: Any) -> bool:
    """A variable that is called holds what a caller has named, but a method may be anything."""
    is_method = use.scope == "computed" or len(use.names) > 1
    return value is None and use.is_called and is_method and use.names[-1] not in _ORDINARY_METHODS


def is_tolerant(value: Any) -> bool:
    module = getattr(value, "__module__", None)
    if not isinstance(module, str):  # A method of a compiled class.
        owner = getattr(value, "__objclass__", None) or type(getattr(value, "__self__", value))
        module = owner.__module__ if owner is not type(value) else None
    return isinstance(value, np.ufunc) or package_of(module) in TOLERANT_PACKAGES


def _is_compiled(value: Any) -> bool:
    if type(value) is MethodType:
        value = value.__func__
    if not callable(value) or isinstance(value, (FunctionType, type, functools.partial)):
        return False
    return not is_tolerant(value) and type(_attribute(value, "__call__")) is not MethodType


class _Body(NamedTuple):
    """Code that may run, with what is known of its variables."""

    code: CodeType
    globals: dict[str, Any]
    variables: dict[str, Any]


#: Stands for a callee that cannot be told.
_OPAQUE = object()


def _reaches_compiled(values: Iterable[Any]) -> bool:
    waiting = list(values)
    seen: dict[Any, Any] = {}
    while waiting:
        value = waiting.pop()
        key = (id(value.__func__), id(value.__self__)) if type(value) is MethodType else id(value)
        if key not in seen:
            seen[key] = value
            if value is _OPAQUE or _is_compiled(value):
                return True
            waiting += _named_by(value)
    return False


def _named_by(value: Any) -> Iterable[Any]:
    kind = type(value)
    if kind is _Body:
        return _named_in(value)
    if kind in (tuple, list, dict) and len(value) <= _LARGEST_TABLE_OF_FUNCTIONS:
        return filter(callable, value.values() if kind is dict else value)
    if kind is functools.partial:
        return value.func, value.args, value.keywords
    if not callable(value) or is_tolerant(value):
        return ()
    if kind is FunctionType:
        return _parts_of(value, None)
    if kind is MethodType:
        function = value.__func__
        return _parts_of(function, value.__self__) if type(function) is FunctionType else [function]
    if isinstance(value, type):
        return _constructors_of(value)
    return [_attribute(value, "__call__")]


def _parts_of(function: Callable[..., Any], owner: Any) -> Iterator[Any]:
    # A decorator is taken to pass its arguments on, unless it names a compiled function itself.
    while isinstance(function, FunctionType) and hasattr(function, "__wrapped__"):
        yield from filter(_is_compiled, _named_in(_body_of(function, owner)))
        function = function.__wrapped__
    if isinstance(function, FunctionType):
        yield from (_body_of(function, owner), function.__defaults__, function.__kwdefaults__)
    else:
        yield function


def _constructors_of(kind: type) -> Iterator[Any]:
    for base in kind.__mro__:
        for name in () if is_tolerant(base) else ("__new__", "__init__", "__post_init__"):
            if (member := vars(base).get(name)) is not None:
                function = getattr(member, "__func__", member)
                yield MethodType(function, kind) if type(function) is FunctionType else _OPAQUE


def closure_of(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is not bound yet.
            variables[name] = cell.cell_contents
    return variables


def _body_of(function: FunctionType, owner: Any) -> _Body:
    code, variables = function.__code__, closure_of(function)
    if owner is not None and code.co_argcount:
        variables[code.co_varnames[0]] = owner
    return _Body(code, function.__globals__, variables)


def _named_in(body: _Body) -> Iterator[Any]:
    listing = listing_of(body.code)
    if (plan := listing.findings.get(_Body)) is None:
        uses = {(u.scope, u.names, u.is_called): u for u in _uses_among(listing, listing.live)}
        needs_arrays = any(_needs_arrays(listing, use) for use in uses.values())
        definitions = {at for at in listing.live if _defines(listing.steps[at])}
        plan = listing.findings[_Body] = needs_arrays, list(uses.values()), definitions
    needs_arrays, named, definitions = plan
    if needs_arrays:
        yield _OPAQUE
    for use in named:
        scope = body.globals if use.scope == "global" else body.variables
        value = None if use.scope == "computed" else followed(scope.get(use.names[0]), use)
        if _is_opaque(use, value):
            yield _OPAQUE
        elif value is not None:
            yield value
    yield from _nested(listing, definitions, body.globals, body.variables)


def _defines(step: Step) -> bool:
    return isinstance(step.argument, CodeType) or step.operation == "IMPORT_NAME"


def _nested(
    listing: Listing,
    indices: set[int],
    namespace: dict[str, Any],
    variables: dict[str, Any] | None = None,
) -> Iterator[Any]:
    """The functions that these steps define or import."""
    for step in map(listing.steps.__getitem__, indices):
        if isinstance(step.argument, CodeType):
            yield _Body(step.argument, namespace, variables or {})
        elif step.operation == "IMPORT_NAME" and package_of(step.argument) not in TOLERANT_PACKAGES:
            yield _OPAQUE
