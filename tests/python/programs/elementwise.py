"""Steps that apply elementwise functions."""

import operator

import numpy as np

import tilery as ty

from . import functions
from .program import agree
from .values import DTYPES, Value, array_of, cast, check, common_dtype, storage, tensor_of, upload

OPERATORS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv",
    "floor_divide": "floordiv", "remainder": "mod", "pow": "pow", "bitwise_and": "and",
    "bitwise_or": "or", "bitwise_xor": "xor", "bitwise_left_shift": "lshift",
    "bitwise_right_shift": "rshift", "equal": "eq", "not_equal": "ne", "less": "lt",
    "less_equal": "le", "greater": "gt", "greater_equal": "ge", "negative": "neg",
    "positive": "pos", "abs": "abs", "bitwise_invert": "invert",
}  # fmt: skip
IN_PLACE = [
    name
    for name, short in OPERATORS.items()
    if hasattr(operator, f"i{short}") and short != "invert"
]


def exact_result(program, name, operands, expected):
    """The bits that the function must give wherever it is fused.

    Where NumPy only bounds them, the function runs by itself, is held to the bound, and sets them.
    """
    array, dtype, tolerance = expected
    if tolerance is None:
        return array
    alone = [
        upload(x.array.copy(), x.dtype, program.device) if isinstance(x, Value) else x
        for x in operands
    ]
    return check(
        Value(getattr(ty, name)(*alone), array, dtype, np.broadcast_to(tolerance, array.shape))
    )


def with_positive_zeros(value):
    """For results such as max(0, -0), where either zero is right."""
    if value.kind not in "fc" or value.array.all() and value.kind == "f":
        return value
    return Value(value.tensor + 0, np.asarray(value.array + 0), value.dtype)


def _without_nan(operand):
    """The sign of a NaN is not specified, so no program may look at it."""
    if not isinstance(operand, Value) or operand.kind != "f" or not np.isnan(operand.array).any():
        return operand
    tensor, array = operand.tensor, operand.array
    return Value(
        ty.where(ty.isnan(tensor), -1, tensor), np.where(np.isnan(array), -1, array), operand.dtype
    )


def _apply(program, name, operands):
    program.log(name, *operands)
    if name in ("signbit", "copysign"):
        operands = [_without_nan(x) for x in operands]
    # `x ** 0.5` has the special cases of `sqrt`.
    is_root = name == "pow" and isinstance(operands[1], float) and operands[1] == 0.5
    as_operator = name in OPERATORS and program.one_in(2) and not is_root
    function = getattr(operator, f"__{OPERATORS[name]}__") if as_operator else getattr(ty, name)
    results = agree(
        lambda: function(*map(tensor_of, operands)),
        lambda: functions.expect(name, operands, program.device),
    )
    if results:
        tensor, expected = results
        value = Value(tensor, exact_result(program, name, operands, expected), expected[1])
        program.add(with_positive_zeros(value) if name in ("maximum", "minimum") else value)


def unary(program):
    _apply(program, program.choice(functions.UNARY), [program.operand()])


def binary(program, names=functions.BINARY):
    x = program.operand()
    operands = [x, program.partner(x.shape, x.dtype)]
    _apply(program, program.choice(names), program.choice([operands, operands[::-1]]))


def arithmetic(program):
    binary(program, ["add", "multiply", "subtract"])


def astype(program):
    x, dtype = program.operand(), program.choice(DTYPES)
    program.log("astype", x, dtype)
    if results := agree(
        lambda: ty.astype(x.tensor, getattr(ty, dtype)), lambda: cast(x.array, dtype)
    ):
        program.add(Value(*results, dtype))


def converted(operand, dtype):
    """A plain integer must fit the dtype."""
    if isinstance(operand, Value) or dtype == "bfloat16":
        return cast(array_of(operand), dtype)
    return np.array(operand, storage(dtype))


def where(program):
    a = program.operand()
    b = program.partner(a.shape, a.dtype)
    condition = program.partner(a.shape, "bool", numbers=False)
    a, b = program.choice([(a, b), (b, a)])
    dtype = common_dtype(a, b)
    program.log("where", condition, a, b)
    if results := agree(
        lambda: ty.where(*map(tensor_of, (condition, a, b))),
        lambda: np.where(condition.array, converted(a, dtype), converted(b, dtype)),
    ):
        program.add(Value(*results, dtype))


def clip(program):
    x = program.operand()
    if x.kind == "c":
        return
    numbers = {"b": [False, True], "f": [-1.5, 0, 2, np.inf, np.nan]}.get(x.kind, [0, 2, 100])
    bounds = [
        program.input(x.shape[1:], x.dtype)
        if program.one_in(3)
        else program.choice([*numbers, None])
        for _ in range(2)
    ]
    program.log("clip", x, *bounds)
    array = x.array
    for function, bound in zip((np.maximum, np.minimum), bounds, strict=True):
        array = array if bound is None else np.asarray(function(array, array_of(bound)))
    program.add(
        with_positive_zeros(Value(ty.clip(x.tensor, *map(tensor_of, bounds)), array, x.dtype))
    )
