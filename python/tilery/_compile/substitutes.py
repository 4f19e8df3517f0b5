"""Python's functions that have no hook for what stands for a run-time number.

The copy of a function that is captured finds these in their place.
"""

import builtins
import functools
import math
from types import BuiltinFunctionType, ModuleType
from typing import Any

from tilery._compile import formulas
from tilery._compile.formulas import Function
from tilery._compile.spelling import Spelling

#: They would give a wrong answer, where the others would put the number in the signature.
QUESTIONS = frozenset({"getattr", "hasattr", "type"})
BUILTINS = QUESTIONS | {"float"}


def is_math(value: Any) -> bool:
    """Whether it is that module, or one of its functions."""
    return value is math or (type(value) is BuiltinFunctionType and value.__self__ is math)


def substitute_for(value: Any, spelling: Spelling) -> Any:
    """For what `is_math`, or for the builtins."""
    if type(value) is BuiltinFunctionType:
        return functools.partial(_compute, value)
    if value is not math:
        return vars(builtins) | {
            name: functools.partial(_ask if name in QUESTIONS else _compute, vars(builtins)[name])
            for name in filter(spelling.is_only_called, BUILTINS)
        }
    module = ModuleType("math")
    for name, member in vars(math).items():
        setattr(module, name, substitute_for(member, spelling) if is_math(member) else member)
    return module


def _compute(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = None if kwargs else formulas.computed(function, *args)
    return function(*args, **kwargs) if result is None else result


def _ask(question: Function, subject: Any, /, *rest: Any, **kwargs: Any) -> Any:
    """The class of a number belongs to the signature, and so does what it lacks."""
    known = formulas.in_use(None)
    formula = known and known.formula_of(subject)
    if formula and not (question is getattr and hasattr(formula.value, rest[0])):
        subject = formula.value
    return question(subject, *rest, **kwargs)
