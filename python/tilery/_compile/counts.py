"""What stands for an integer that the function changes in each call, such as a number of steps."""

import operator
from typing import Any

from tilery import _core
from tilery._compile.formulas import Formula, Formulas, Function, refuse_as_key
from tilery._core import Tensor


class Count:
    """It is no tensor, which as a subscript would give a copy where an integer gives a view."""

    __slots__ = ("__weakref__", "formula", "formulas")
    __array_ufunc__ = None

    def __init__(self, formulas: Formulas, formula: Formula) -> None:
        self.formulas, self.formula = formulas, formula
        formulas.link(self, formula)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    def __index__(self) -> int:
        self.formulas.has_pinned_number = True
        return int(self.formulas.pinned(self.formula))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__index__(), name)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("an array would promote otherwise than an integer")

    def __hash__(self) -> int:
        refuse_as_key(self)
        return hash(self.__index__())

    def __repr__(self) -> str:
        return repr(self.__index__())

    def __format__(self, style: str) -> str:
        return format(self.__index__(), style)

    def __deepcopy__(self, _: Any = None) -> "Count":
        return self

    __copy__ = __deepcopy__

    def operate(self, function: Function, *operands: Any) -> Any:
        """This is among the operands."""
        if formula := self.formulas.derive(function, operands):
            is_count = type(formula.value) is int
            return Count(self.formulas, formula) if is_count else self.formulas.computed(formula)
        other = operands[operands[0] is self]
        is_float = type(other) is Tensor and _core._dtype_of(other).kind in "fc"
        may_be_float = is_float and function not in (operator.pow, operator.ipow)
        own = self.operate(float, self) if may_be_float else self.__index__()
        return function(*(own if each is self else each for each in operands))


def _add_operators() -> None:
    def add(name: str, function: Function, step: int = 1) -> None:
        setattr(Count, name, lambda self, *rest: self.operate(function, *(self, *rest)[::step]))

    for name in "add and floordiv lshift mod mul or pow rshift sub truediv xor".split():
        add(f"__{name}__", getattr(operator, f"__{name}__"))
        add(f"__r{name}__", getattr(operator, f"__{name}__"), -1)
    for name in "abs eq ge gt invert le lt ne neg pos".split():
        add(f"__{name}__", getattr(operator, name))
    add("__bool__", bool)


_add_operators()
