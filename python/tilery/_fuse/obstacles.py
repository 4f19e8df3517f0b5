"""What a function may spell that would go wrong with tensors. It then runs on its own arrays."""

import functools
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from tilery._fuse import exposure
from tilery._fuse.bytecode import Listing, Use, listing_of, with_nested

#: These go by a number's class, which no tensor can pretend to have.
_EXACTING_PACKAGES = frozenset({"decimal", "pandas", "statistics"})
_EXACTING_FUNCTIONS = frozenset(
    {"json.dump", "json.dumps"}
    | {f"numpy.assert_{name}" for name in ("almost_equal", "approx_equal", "equal")}
)
#: With these arguments they make an error of a floating-point exception, which no kernel reports.
_TRAPS = {
    **dict.fromkeys(("errstate", "seterr"), ("raise", "call")),
    **dict.fromkeys(("filterwarnings", "simplefilter"), ("error",)),
}
#: What these give is no tensor, in code that needs a real array.
_MAKERS = frozenset("arange array asarray empty full list ones permutation zeros".split())

#: Gives an object that stands for what `np.geterr` does, and takes far less time.
error_state: Callable[[], object] = np._core.umath._extobj_contextvar.get  # type: ignore[attr-defined, unused-ignore]


@functools.lru_cache(maxsize=16)
def trap_in(_: object) -> str | None:
    """For the present `error_state()`."""
    is_trap = any(mode in _TRAPS["errstate"] for mode in np.geterr().values())
    return "np.errstate, which makes errors of floating-point exceptions" if is_trap else None


def among(objects: Iterable[Any]) -> str | None:
    for value in objects:
        if exposure.package_of(type(value).__module__) == "pandas":
            return f"pandas.{type(value).__name__}"
    return None


def first_in(function: FunctionType) -> str | None:
    variables = {"global": function.__globals__, "free": exposure.closure_of(function)}

    def value_of(use: Use) -> Any:
        return exposure.followed(variables.get(use.scope, {}).get(use.names[0]), use)

    for code in with_nested(function.__code__):
        listing = listing_of(code)
        for use in listing.uses:
            if _is_obstacle(code, listing, use, value_of):
                return f"{'.'.join(use.names)} in {function.__module__}.{function.__name__}"
    return None


def _is_obstacle(
    code: CodeType, listing: Listing, use: Use, value_of: Callable[[Use], Any]
) -> bool:
    name, value = use.names[-1], value_of(use)
    if among((value,)):
        return True
    if exposure.takes_own_member(use) and use.names[0] != "self":
        return not _is_made_here(code, listing, use.first)
    if not use.is_called:
        return False
    operands = listing.steps[use.last + 1 : use.taker]
    if name in _TRAPS:
        return any(step.argument in _TRAPS[name] for step in operands)
    if name in ("empty", "full", "zeros"):  # Tensors would stay in an array of objects.
        return any(step.argument in ("object", "object_", "O") for step in operands)
    if use.names == ("type",):
        return any(_package_of(value_of(other)) == "numpy" for other in _compared_to(listing, use))
    is_generators = use.names[-2:-1] != ("random",) and type(value) is not FunctionType
    if is_generators and (name == "shuffle" or exposure.fills_out(listing, use)):
        return not _is_made_here(code, listing, use.taker - 1)
    package = _package_of(value)
    qualified = f"{package}.{getattr(value, '__name__', '')}" if type(value) is FunctionType else ""
    return use.is_fed and (package in _EXACTING_PACKAGES or qualified in _EXACTING_FUNCTIONS)


def _package_of(value: Any) -> str | None:
    return exposure.package_of(getattr(value, "__module__", None)) if callable(value) else None


def _compared_to(listing: Listing, call: Use) -> list[Use]:
    """The variables in what follows a call, if that is like `is a` or `in (a, b)`."""
    end = call.taker + 1
    while listing.steps[end].operation.startswith(("LOAD_", "BUILD_")):
        end += 1
    if listing.steps[end].operation not in ("IS_OP", "COMPARE_OP", "CONTAINS_OP"):
        return []
    return [use for use in listing.uses if call.taker < use.first < end]


def _is_made_here(code: CodeType, listing: Listing, index: int) -> bool:
    """Whether the step is a call of a maker, or loads a variable that only such calls fill."""
    step, makers = listing.steps[index], [index]
    if step.operation.startswith("LOAD_FAST"):
        if step.argument in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            return False
        makers = [
            at - 1
            for at, store in enumerate(listing.steps)
            if (store.operation, store.argument) == ("STORE_FAST", step.argument)
        ]
    callees = [listing.callees.get(at) for at in makers]
    return bool(callees) and all(callee and callee.names[-1] in _MAKERS for callee in callees)
