"""Numbers that follow from the run-time numbers of a call alone, such as `2 * rate`.

A capture knows their values, and how Python computes them. So the body may read one: the guards of
a later call compute it again, and find the same answer or give the program a new number.
"""

import contextlib
import contextvars
import dataclasses
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tilery import _core
from tilery._compile.guards import Fetch, Guards
from tilery._core import Device, Tensor

Function = Callable[..., Any]

FLOATS = (float, np.float16, np.float32, np.float64)
_NUMBERS = (int, float, complex, np.number, np.bool_)
#: Python raises an error, or turns to complex numbers, where a kernel gives infinity or NaN.
_PARTIAL = frozenset({operator.floordiv, operator.mod, operator.pow, operator.truediv})


@dataclasses.dataclass(eq=False)
class Formula:
    value: Any
    #: None for a constant, and for what the survey has found.
    function: Function | None = None
    operands: "Sequence[Formula]" = ()
    #: Among the values that the guards fetch, once they do.
    number: int | None = None
    parameter: Tensor | None = None
    is_pinned: bool = False


class Formulas:
    #: Whether a number itself has joined the signature, and not only an answer about it.
    has_pinned_number = False

    def __init__(
        self, guards: Guards, capture: _core._Capture, device: Device, are_all_weak: bool
    ) -> None:
        """`are_all_weak` is for PyTorch, to which NumPy's scalars are plain numbers."""
        self._guards, self._capture, self._device = guards, capture, device
        self._are_all_weak = are_all_weak
        self._formulas: dict[tuple[Any, ...], Formula] = {}
        #: By the id of what stands for each. A tensor that is held would be stored.
        self._links: dict[int, tuple[weakref.ref[Any], Formula]] = {}

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    def parameter_for(self, value: Any, number: int) -> Tensor:
        """For each float that the survey has found, in its order."""
        return self._add_parameter(Formula(value, number=number))

    def link(self, stand_in: Any, formula: Formula) -> None:
        self._links[id(stand_in)] = weakref.ref(stand_in), formula

    def number_of(self, value: Any) -> int | None:
        """Where the guards have what this stands for, if it has a formula."""
        formula = self.formula_of(value)
        return None if formula is None else self._fetched(formula)

    def derive(self, function: Function, operands: Sequence[Any]) -> Formula | None:
        """None unless all are known, and one is no constant."""
        known = list(map(self.formula_of, operands))
        if not any(known):
            return None
        parts = []
        for formula, value in zip(known, operands, strict=True):
            if formula is None and not issubclass(type(value), _NUMBERS):
                return None
            parts.append(formula or self._constant(value))
        if (key := (function, *parts)) not in self._formulas:
            try:
                value = function(*(part.value for part in parts))
            except (ArithmeticError, ValueError):  # The body may catch it.
                self._guards.add(self._application(function, parts), "absent")
                raise
            self._formulas[key] = Formula(value, function, parts)
        return self._formulas[key]

    def pinned(self, formula: Formula) -> Any:
        """Its value, which so joins the signature."""
        if not formula.is_pinned:
            formula.is_pinned = True
            self._guards.add(Fetch("again", self._fetched(formula)), "equal", formula.value)
            self.has_pinned_number |= formula.function is None or type(formula.value) in FLOATS
        return formula.value

    def computed(self, formula: Formula) -> Any:
        """A float as a new number of the program. Anything else joins the signature."""
        if type(formula.value) not in FLOATS:
            return self.pinned(formula)
        if formula.parameter is not None:
            return formula.parameter
        self._guards.add(Fetch("again", self._fetched(formula)), "number", type(formula.value))
        return self._add_parameter(formula)

    def noted(self, formula: Formula, result: Any) -> Any:
        """`result`, which a kernel computes, if that promotes as Python's own does."""
        value = formula.value
        is_weak = self._are_all_weak or not isinstance(value, np.generic)
        if not (
            type(result) is Tensor
            and _core._is_weak(result) == is_weak
            and _core._dtype_of(result).name == np.result_type(type(value)).name
        ):
            return self.computed(formula)
        if formula.function in _PARTIAL and _may_fail(formula):
            self._fetched(formula)
        self.link(result, formula)
        return result

    def formula_of(self, value: Any) -> Formula | None:
        stand_in, formula = self._links.get(id(value), (None, None))
        return formula if stand_in is not None and stand_in() is value else None

    def _constant(self, value: Any) -> Formula:
        return self._formulas.setdefault((type(value), repr(value)), Formula(value))

    def _add_parameter(self, formula: Formula) -> Tensor:
        x = self._capture.add_number(self._device)
        if type(formula.value) is not float and not self._are_all_weak:
            x = _core._scalar(_core.astype(x, formula.value.dtype))
        formula.parameter = x
        self.link(x, formula)
        return x

    def _fetched(self, formula: Formula) -> int:
        waiting = [formula]
        while formula.number is None:
            last = waiting[-1]
            if missing := [part for part in last.operands if part.number is None]:
                waiting.append(missing[0])
                continue
            fetch = Fetch("constant", key=last.value)
            if last.function is not None:
                fetch = self._application(last.function, last.operands)
            waiting.pop().number = self._guards.add(fetch, "of_type", type(last.value))
        return formula.number

    def _application(self, function: Function, operands: Sequence[Formula]) -> Fetch:
        return Fetch("apply", key=(function, *map(self._fetched, operands)))


def _may_fail(formula: Formula) -> bool:
    right = formula.operands[1]
    is_constant = right.function is None and right.parameter is None
    return formula.function is operator.pow or not is_constant


_in_use: contextvars.ContextVar[Formulas] = contextvars.ContextVar("formulas")
in_use: Callable[[None], Formulas | None] = _in_use.get


def noted(function: Function, result: Any, *operands: Any) -> Any:
    """For each operation on scalars, with the tensor that it has given."""
    formulas = in_use(None)
    formula = formulas and result is not NotImplemented and formulas.derive(function, operands)
    return formulas.noted(formula, result) if formulas and formula else result


def computed(function: Function, *operands: Any) -> Any:
    """What stands for `function(*operands)`. None unless that has a formula."""
    formulas = in_use(None)
    formula = formulas and formulas.derive(function, operands)
    return formulas.computed(formula) if formulas and formula else None


def read(x: Tensor) -> Any:
    """Its value as a Python number. None unless it has a formula."""
    formulas = in_use(None)
    formula = formulas and formulas.derive(_plain, (x,))
    return formulas.pinned(formula) if formulas and formula else None


def text_of(x: Tensor, method: str, *style: str) -> str | None:
    """What its `__str__`, or the like, gives. None unless it has a formula."""
    formulas = in_use(None)
    formula = formulas and formulas.formula_of(x)
    return getattr(formulas.pinned(formula), method)(*style) if formulas and formula else None


def refuse_as_key(number: Any) -> None:
    """A cache would keep the stand-in. The next attempt has the number in its signature."""
    if (formulas := in_use(None)) and formulas.formula_of(number):
        raise TypeError("a run-time number is no key")


def _plain(number: Any) -> Any:
    return number.item() if isinstance(number, np.generic) else number
