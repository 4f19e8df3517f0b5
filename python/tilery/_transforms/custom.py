"""The rules that users attach to their functions."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tilery import _core
from tilery._core import Tensor
from tilery._transforms.recording import Function, Recorded
from tilery._transforms.trees import Tree, device_in

#: From the function's other arguments, those that vary, its result and what the rule is given.
_Rule = Callable[[list[Any], tuple[Any, ...], Any], Any]


def custom_jvp(fun: Function, nondiff_argnums: Sequence[int] = ()) -> Any:
    """`fun`, with the derivative that its decorator `defjvp` is given.

    That is a function `rule(primals, tangents)`, linear in the tangents, which gives the result and
    its tangent. It serves reverse mode too. The arguments `nondiff_argnums` go before those two.
    """
    rules: list[_Rule] = []

    def defjvp(rule: Function) -> Function:
        rules[:] = [lambda fixed, primals, tangents: rule(*fixed, primals, tangents)[1]]
        return rule

    return _ruled(fun, nondiff_argnums, rules, defjvp)


def custom_vjp(fun: Function, nondiff_argnums: Sequence[int] = ()) -> Any:
    """`fun`, with the derivative that its method `defvjp(forward, backward)` is given.

    `forward` takes the same arguments, and gives the result and some residuals.
    `backward(residuals, cotangent)` gives a tuple with a cotangent, or None, for each argument.
    The arguments `nondiff_argnums` have none, and go before those two.
    """
    rules: list[_Rule] = []

    def defvjp(forward: Function, backward: Function) -> None:
        def rule(fixed: list[Any], primals: tuple[Any, ...], cotangent: Any) -> Any:
            _, residuals = forward(*_merged(nondiff_argnums, fixed, primals))
            return backward(*fixed, residuals, cotangent)

        rules[:] = [rule]

    return _ruled(fun, nondiff_argnums, rules, defvjp)


def _ruled(fun: Function, others: Sequence[int], rules: list[_Rule], define: Function) -> Function:
    is_forward = define.__name__ == "defjvp"
    name = "custom_jvp" if is_forward else "custom_vjp"

    @functools.wraps(fun)
    def ruled(*args: Any, **kwargs: Any) -> Any:
        tensors = Tree((args, kwargs), lambda leaf: type(leaf) is Tensor).leaves
        # Outside a capture, a tensor without values may be another thread's.
        may_vary = rules and not (_core._is_capturing() or all(map(_core._has_values, tensors)))
        if not (may_vary or _core._is_differentiated(tensors)):
            return fun(*args, **kwargs)
        if not rules:
            raise TypeError(f"{name}: {ruled.__name__} has no rule; call its {define.__name__}")
        args = _positional(fun, args, kwargs)
        fixed = [args[place] for place in sorted(others)]
        given = Tree(tuple(arg for place, arg in enumerate(args) if place not in others), _may_vary)
        device = device_in(args)
        recorded = Recorded(name, lambda own: fun(*_merged(others, fixed, own)), given, device)

        def rule(operands: list[Tensor], results: list[Tensor], some: list[Tensor]) -> list[Tensor]:
            taken, wanted = (given, recorded.result)[:: 1 if is_forward else -1]
            found = rules[0](fixed, given.with_arguments(operands), taken.with_arguments(some))
            what = f"{name}: what the rule gives"
            return wanted.tensors_in(found, what, results if is_forward else operands)

        values = _core._with_rule(recorded, rule, is_forward, given.tensors(device))
        return recorded.result.with_arrays(values)

    vars(ruled)[define.__name__] = define
    return ruled


def _may_vary(value: Any) -> bool:
    return hasattr(value, "__dlpack__") or isinstance(value, (float, complex))


def _positional(fun: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """A rule gets all arguments by their places."""
    try:
        bound = inspect.signature(fun).bind(*args, **kwargs)
    except ValueError:  # Compiled code has no signature.
        return args
    bound.apply_defaults()
    if kwargs.keys() & bound.kwargs.keys():
        raise TypeError(f"a function with a rule takes no keyword-only argument: {list(kwargs)}")
    return bound.args


def _merged(places: Sequence[int], fixed: list[Any], rest: Sequence[Any]) -> list[Any]:
    merged = list(rest)
    for place, arg in zip(sorted(places), fixed, strict=True):
        merged.insert(place, arg)
    return merged
